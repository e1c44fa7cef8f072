"""Paths conditional on fixed cells, over the whole horizon at once.

Given the hidden variables a path is Gaussian, so the fixed cells have a likelihood in closed form and the
shocks can be moved to meet them exactly (Waggoner and Zha 1999). The hidden variables are drawn from their
posterior by tempered sequential Monte Carlo (Del Moral, Doucet and Jasra 2006). A cell that is only
known to be at or beyond a bound adds a hidden variable for how far beyond (the GHK simulator).

The posterior reads only the leading principal components of a large table, so that its cost grows no faster
than the horizon. Every cell is still met exactly.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri_exp

from stresskit.arrays import Floats, Integers
from stresskit.statespace.constraints import Constraints
from stresskit.statespace.dynamics import Dynamics
from stresskit.statespace.linear import LinearSource, pick
from stresskit.statespace.particles import Lineage, Mover, standard_normal

_PARTICLES = 128
_MOST_LEVELS = 20
_MOVES = 2
_SWEEPS = 4
# The most numbers that the particles' sensitivities may hold at once.
_BUDGET = 6_000_000
_MOST_COMPONENTS = 56
# Each particle that makes paths needs the covariance of all the cells: its products, and its numbers to keep.
_MOST_PRODUCTS, _MOST_KEPT = 1.2e10, 2.4e7


class _Likelihood:
    """Of whitened `constraints`, given the hidden variables."""

    def __init__(self, source: LinearSource, constraints: Constraints) -> None:
        self.source, self.constraints = source, constraints
        self.observed = int((~constraints.censored).sum())
        self._weights = constraints.weights.astype(np.float32)
        self._chunk = max(1, _BUDGET // (len(constraints) * source.shock_size))
        self._memo: dict[bytes, Floats] = {}

    def chunks(self, rows: NDArray[Any]) -> list[NDArray[Any]]:
        return np.array_split(rows, -(-len(rows) // self._chunk))

    def responses(self, dynamics: Dynamics, count: int) -> Floats:
        """`(count, m, shocks)`: how each path's sums respond to its shocks."""
        return dynamics.sensitivity(self._weights, count, self._memo).reshape(count, len(self._weights), -1)

    def __call__(self, particles: Floats) -> Floats:
        return np.concatenate([self.solved(part)[0] for part in self.chunks(particles)])

    def solved(self, particles: Floats) -> tuple[Floats, Floats, Floats]:
        """Log likelihoods, roots of the sums' covariance, and each censored sum's depth below its target."""
        hidden, depths = np.hsplit(particles, [self.source.hidden_size])
        dynamics, count, seen = self.source.dynamics(hidden), len(hidden), self.observed
        calm = self.source.simulate(dynamics, hidden, np.zeros((count, self.source.shock_size), np.float32))
        misses, responses = self.constraints.misses(calm), self.responses(dynamics, count)
        roots = responses @ responses.swapaxes(1, 2) + np.diag(1e-5 + self.constraints.spreads**2)
        scores, failed = np.zeros_like(misses), np.zeros(count, bool)
        for i, covariance in enumerate(roots):
            root, failed[i] = dpotrf(covariance, lower=True)
            roots[i] = np.eye(len(root)) if failed[i] else root
            scores[i] = dtrtrs(root, misses[i], lower=True)[0] if not failed[i] else 0
        sizes = roots.diagonal(axis1=1, axis2=2)
        fit = -(scores[:, :seen] ** 2).sum(axis=1) / 2 - np.log(sizes[:, :seen]).sum(axis=1)
        slack = np.zeros(depths.shape)
        for j, row in enumerate(range(seen, misses.shape[1])):
            bound = (misses[:, row] - (roots[:, row, :row] * scores[:, :row]).sum(axis=1)) / sizes[:, row]
            fit += (chance := log_ndtr(bound))
            scores[:, row] = ndtri_exp(log_ndtr(depths[:, j].astype(float)) + chance)
            slack[:, j] = (bound - scores[:, row]) * sizes[:, row]
        return np.where(failed, -1e30, fit), roots, slack


class ConditionalSource:
    """Paths that meet whitened `constraints`.

    Noise holds a choice of posterior particle, the shocks, and then the error of each soft constraint.
    """

    def __init__(self, source: LinearSource, constraints: Constraints, n: int, rng: np.random.Generator):
        self.source, self.constraints = source, constraints
        self._whole = _Likelihood(source, constraints)
        self._leading = _Likelihood(source, constraints.leading(_MOST_COMPONENTS))
        self._soft = np.flatnonzero(constraints.spreads)
        self.plausibility = self._plausibility(rng)
        affordable = min(_MOST_PRODUCTS / source.shock_size, _MOST_KEPT) / len(constraints) ** 2
        count = int(np.clip(affordable, 32, np.clip(n // 16, _PARTICLES, 4 * _PARTICLES)))
        particles, families = self._posterior(count, rng)
        kept = max(count, int(affordable))
        self.particles, self._families = particles[-kept:], families[-kept:]
        _, roots, slacks = zip(*map(self._whole.solved, self._whole.chunks(self.particles)), strict=True)
        self._roots, self._slack = list(chain.from_iterable(roots)), np.concatenate(slacks)

    @property
    def size(self) -> int:
        return 1 + self.source.shock_size + len(self._soft)

    def groupings(self, noise: Floats) -> list[Integers]:
        """The family of each path's particle, unless the generator has nothing hidden to share."""
        return [self._families[pick(noise[:, 0], len(self.particles))]] if len(self.particles) > 1 else []

    def states(self, noise: Floats) -> Floats:
        chosen, last = pick(noise[:, 0], len(self.particles)), 1 + self.source.shock_size
        particles = self.particles[:, : self.source.hidden_size]
        hidden, shocks = particles[chosen], noise[:, 1:last].copy()
        dynamics = self.source.dynamics(hidden)
        misses = self.constraints.misses(self.source.simulate(dynamics, hidden, shocks))
        misses[:, self._soft] += noise[:, last:] * self.constraints.spreads[self._soft]
        misses[:, self._whole.observed :] -= self._slack[chosen]
        for part in self._whole.chunks(np.unique(chosen)):
            responses = self._whole.responses(self.source.dynamics(particles[part]), len(part))
            for particle, response in zip(part, responses, strict=True):
                own = chosen == particle
                pull = dpotrs(self._roots[particle].T, misses[own].T)[0]
                shocks[own] += pull.T.astype(np.float32) @ response
        return self.source.simulate(dynamics, hidden, shocks)

    def _posterior(self, count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """Draws of the hidden variables given the constraints, and the family of each."""
        censored = len(self.constraints) - self._whole.observed
        particles = standard_normal(rng, count, self.source.hidden_size + censored)
        fit = self._leading(particles)
        mover, lineage, heat = Mover(rng), Lineage(), 0.0

        def move() -> None:
            # Proposals follow a Gaussian fitted to the particles, so they are bold where they can be.
            center, spread = particles.mean(axis=0), (1.1 * particles.std(axis=0)).clip(0.05)
            standard = (particles - center) / spread
            moved = mover.propose(standard)
            proposed = center + spread * moved
            proposed_fit = self._leading(proposed)
            correction = (particles**2 - proposed**2 + moved**2 - standard**2).sum(axis=1) / 2
            accepted = np.log(rng.random(count)) < heat * (proposed_fit - fit) + correction
            particles[accepted], fit[accepted] = proposed[accepted], proposed_fit[accepted]
            mover.adapt(accepted.mean())

        if np.ptp(fit) < 1e-6 and self.source.generator.hidden_size + censored == 0:
            return particles[:1], np.arange(1)
        for level in range(_MOST_LEVELS):
            rise = _next_rise(fit, 1 - heat) if level < _MOST_LEVELS - 1 else 1 - heat
            weights = np.exp(rise * (fit - fit.max()))
            parents = np.searchsorted(
                weights.cumsum() / weights.sum(), (rng.random() + np.arange(count)) / count
            )
            particles, fit, heat = particles[parents], fit[parents], heat + rise
            lineage.resampled(parents)
            for _ in range(_MOVES):
                move()
            if heat > 1 - 1e-9:
                break
        sweeps = []
        for _ in range(_SWEEPS):
            move()
            sweeps.append(particles.copy())
        return np.vstack(sweeps), np.tile(lineage.families(count), _SWEEPS)

    def _plausibility(self, rng: np.random.Generator) -> float:
        """The share of the model's own paths that lie further from its centre, in the given cells."""
        constraints = self._leading.constraints
        count = max(1000, 4 * len(constraints))
        misses = constraints.misses(self.source.draw(2 * count, rng))
        misses += rng.standard_normal(misses.shape) * constraints.spreads
        center = misses[:count].mean(axis=0)
        precision = np.linalg.inv(np.cov(misses[:count].T) + 1e-9 * np.eye(len(center)))
        offsets = misses[count:] - center
        center[constraints.censored] = center[constraints.censored].clip(None, 0)
        return float((((offsets @ precision) * offsets).sum(axis=1) >= center @ precision @ center).mean())


def _next_rise(fit: Floats, most: float) -> float:
    """The step in temperature that leaves the particles 40% of their effective number."""

    def surplus(rise: float) -> float:
        weights = np.exp(rise * (fit - fit.max()))
        return float(weights.sum() ** 2 / (weights**2).sum() - 0.4 * len(fit))

    return most if surplus(most) >= 0 else float(brentq(surplus, 0, most))
