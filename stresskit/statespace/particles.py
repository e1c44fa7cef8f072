"""What the two particle samplers share. Particles are rows of standard normal variables."""

from collections.abc import Sequence

import numpy as np

from stresskit.arrays import Floats, Integers

_TARGET_ACCEPTANCE = 0.35
_FEWEST_FAMILIES = 24


class Mover:
    """Preconditioned Crank-Nicolson proposals (Cotter et al. 2013), which leave N(0, I) as it is."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.step = 0.6

    def propose(self, particles: Floats) -> Floats:
        fresh = standard_normal(self.rng, *particles.shape)
        fresh *= self.step
        fresh += float(np.sqrt(1 - self.step**2)) * particles
        return fresh

    def adapt(self, accepted: float) -> None:
        self.step = float(np.clip(self.step * np.exp(1.5 * (accepted - _TARGET_ACCEPTANCE)), 1e-3, 1))


class Lineage:
    """Who descends from whom, so that relatives are not counted as independent paths."""

    def __init__(self) -> None:
        self._ancestors: list[Integers] = []

    def resampled(self, parents: Integers) -> None:
        self._ancestors = [*(generation[parents] for generation in self._ancestors), parents]

    def families(self, count: int) -> Integers:
        """Each particle's ancestor, in the oldest generation that has enough of them to compare."""
        if not self._ancestors:
            return np.arange(count)
        varied = (g for g in self._ancestors if len(np.unique(g)) >= _FEWEST_FAMILIES)
        return next(varied, self._ancestors[-1])


def effective_sample_size(values: Floats, groupings: Sequence[Integers]) -> float:
    """How many independent paths would estimate a mean as well: n over the design effect of the families."""
    flat = values.reshape(len(values), -1)
    flat = flat[:, np.ptp(flat, axis=0) > 0]
    if not flat.size:
        return 1.0
    standard = (flat - flat.mean(axis=0)) / flat.std(axis=0)
    effect = 1.0
    for families in groupings:
        order = np.argsort(families, kind="stable")
        _, firsts, sizes = np.unique(families[order], return_index=True, return_counts=True)
        # Centring removes this share of the family sums' variance.
        left = 1 - ((sizes / len(values)) ** 2).sum()
        sums = np.add.reduceat(standard[order], firsts)
        effect = max(effect, (sums**2).sum(axis=0).mean() / len(values) / left if left else len(values))
    return float(max(1.0, len(values) / effect))


def standard_normal(rng: np.random.Generator, n: int, size: int) -> Floats:
    """`(n, size)` in single precision, with paths last in memory.

    Box-Muller on whole arrays is about three times as quick as NumPy's own sampler. It reaches 5.8 sigma.
    """
    pairs = (size + 1) // 2
    bits = rng.bit_generator.random_raw(pairs * n).view(np.int32).reshape(2, pairs, n)
    radius, angle = bits.astype(np.float32)
    np.abs(radius, out=radius)
    radius *= 2.0**-31
    np.log(radius.clip(2.0**-24, 1, out=radius), out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle *= np.pi * 2.0**-31
    noise = np.empty((2, pairs, n), np.float32)
    np.cos(angle, out=noise[0])
    np.sin(angle, out=noise[1])
    noise *= radius
    return noise.reshape(-1, n)[:size].T
