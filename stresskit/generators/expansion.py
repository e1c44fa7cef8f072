"""Paths conditional on fixed cells, over the whole horizon at once.

Given the hidden variables a path is Gaussian, so the fixed cells have a likelihood in closed form and the
shocks can be moved to meet them exactly (Waggoner and Zha 1999). The hidden variables are drawn from their
posterior by tempered sequential Monte Carlo (Del Moral, Doucet and Jasra 2006).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import brentq

from stresskit.arrays import Floats, Integers
from stresskit.errors import StresskitError
from stresskit.generators.basis import Basis
from stresskit.generators.dynamics import Dynamics
from stresskit.generators.linear import LinearSource, pick
from stresskit.generators.particles import Lineage, Mover, standard_normal
from stresskit.limits import MAX_GIVEN_CELLS

_PARTICLES = 128
_MOST_LEVELS = 20
_MOVES = 2
_SWEEPS = 4
# The most numbers that the particles' sensitivities may hold at once.
_BUDGET = 6_000_000


@dataclass(frozen=True)
class Constraints:
    """The sums `weights` `(m, H, K)` of a path's states equal `targets` `(m,)`."""

    weights: Floats
    targets: Floats

    @classmethod
    def of_levels(cls, fixed: Floats, basis: Basis, anchor: Floats) -> "Constraints":
        """From linked levels `(H, D)`, NaN where free."""
        steps, columns = np.nonzero(~np.isnan(fixed))
        if len(steps) > MAX_GIVEN_CELLS:
            raise StresskitError(f"{len(steps):,} cells are given; the limit is {MAX_GIVEN_CELLS:,}.")
        horizon = np.arange(len(fixed))
        summed = basis.coordinates.differenced[columns, None]
        counted = np.where(summed, horizon <= steps[:, None], horizon == steps[:, None])
        weights = counted[:, :, None] * basis.response.T[columns, None, :]
        return cls(weights, (fixed - basis.trend(anchor, len(fixed)))[steps, columns])

    def misses(self, states: Floats) -> Floats:
        """`(n, m)`: what each path lacks to meet the targets."""
        flat = self.weights.reshape(len(self.targets), -1)
        return self.targets - states.reshape(len(states), -1) @ flat.T

    def whitened(self, source: LinearSource, rng: np.random.Generator) -> "Constraints":
        """Equivalent constraints, none redundant, that are roughly independent and of unit variance."""
        hidden = standard_normal(rng, 4, source.hidden_size)
        response = source.dynamics(hidden).sensitivity(self.weights, len(hidden))
        flat = response.swapaxes(0, 1).reshape(len(self.targets), -1) / np.sqrt(len(hidden))
        size = np.linalg.norm(flat, axis=1)
        size[size == 0] = np.abs(self.targets[size == 0]).clip(1e-3)
        variances, directions = np.linalg.eigh((flat @ flat.T) / np.outer(size, size))
        free = variances > 1e-10
        if np.abs((self.targets / size) @ directions[:, ~free]).max(initial=0) > 1e-2:
            raise StresskitError(
                "The given values are impossible under this model: they move a series that is constant or "
                "has no noise, or break an identity that holds throughout the history. Leave those cells "
                "free."
            )
        whiten = (directions[:, free] / np.sqrt(variances[free])).T / size
        return Constraints(np.tensordot(whiten, self.weights, 1), whiten @ self.targets)


class ConditionalSource:
    """Paths that meet whitened `constraints`. Noise holds a choice of posterior particle, then the shocks."""

    def __init__(self, source: LinearSource, constraints: Constraints, n: int, rng: np.random.Generator):
        self.source = source
        self.constraints = constraints
        self._weights = self.constraints.weights.astype(np.float32)
        self._chunk = max(1, _BUDGET // (len(self._weights) * source.shock_size))
        self.plausibility = self._plausibility(rng)
        wanted = int(np.clip(n // 16, _PARTICLES, 4 * _PARTICLES))
        self.particles, self._families = self._posterior(int(np.clip(4 * self._chunk, 32, wanted)), rng)

    @property
    def size(self) -> int:
        return 1 + self.source.shock_size

    def groupings(self, noise: Floats) -> list[Integers]:
        """The family of each path's particle, unless the generator has nothing hidden to share."""
        return [self._families[pick(noise[:, 0], len(self.particles))]] if len(self.particles) > 1 else []

    def states(self, noise: Floats) -> Floats:
        chosen = pick(noise[:, 0], len(self.particles))
        hidden, shocks = self.particles[chosen], noise[:, 1:].copy()
        dynamics = self.source.dynamics(hidden)
        misses = self.constraints.misses(self.source.simulate(dynamics, hidden, shocks))
        used = np.unique(chosen)
        for part in np.array_split(used, -(-len(used) // self._chunk)):
            responses, covariances = self._responses(self.source.dynamics(self.particles[part]), len(part))
            for particle, response, covariance in zip(part, responses, covariances, strict=True):
                own = chosen == particle
                shocks[own] += dposv(covariance, misses[own].T)[1].T.astype(np.float32) @ response
        return self.source.simulate(dynamics, hidden, shocks)

    def _responses(self, dynamics: Dynamics, count: int) -> tuple[Floats, Floats]:
        """For each of `count` paths: how its misses respond to the shocks, and their covariance."""
        response = dynamics.sensitivity(self._weights, count).reshape(count, len(self._weights), -1)
        covariance = (response @ response.swapaxes(1, 2)) + 1e-5 * np.eye(len(self._weights))
        return response, covariance

    def _log_likelihood(self, hidden: Floats) -> Floats:
        result = []
        for part in np.array_split(hidden, -(-len(hidden) // self._chunk)):
            dynamics = self.source.dynamics(part)
            calm = self.source.simulate(dynamics, part, np.zeros((len(part), self.source.shock_size)))
            _, covariances = self._responses(dynamics, len(part))
            for miss, covariance in zip(self.constraints.misses(calm), covariances, strict=True):
                root, solved, failed = dposv(covariance, miss)
                result.append(-1e30 if failed else -miss @ solved / 2 - np.log(root.diagonal()).sum())
        return np.array(result)

    def _posterior(self, count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """Draws of the hidden variables given the constraints, and the family of each."""
        particles = standard_normal(rng, count, self.source.hidden_size)
        fit = self._log_likelihood(particles)
        mover, lineage, heat = Mover(rng), Lineage(), 0.0

        def move() -> None:
            # Proposals follow a Gaussian fitted to the particles, so they are bold where they can be.
            center, spread = particles.mean(axis=0), (1.1 * particles.std(axis=0)).clip(0.05)
            standard = (particles - center) / spread
            moved = mover.propose(standard)
            proposed = center + spread * moved
            proposed_fit = self._log_likelihood(proposed)
            correction = (particles**2 - proposed**2 + moved**2 - standard**2).sum(axis=1) / 2
            accepted = np.log(rng.random(count)) < heat * (proposed_fit - fit) + correction
            particles[accepted], fit[accepted] = proposed[accepted], proposed_fit[accepted]
            mover.adapt(accepted.mean())

        if np.ptp(fit) < 1e-6 and self.source.generator.hidden_size == 0:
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
        count = max(1000, 4 * len(self._weights))
        misses = self.constraints.misses(self.source.draw(2 * count, rng))
        center = misses[:count].mean(axis=0)
        precision = np.linalg.inv(np.atleast_2d(np.cov(misses[:count].T)))
        offsets = misses[count:] - center
        return float((((offsets @ precision) * offsets).sum(axis=1) >= center @ precision @ center).mean())


def _next_rise(fit: Floats, most: float) -> float:
    """The step in temperature that leaves the particles 40% of their effective number."""

    def surplus(rise: float) -> float:
        weights = np.exp(rise * (fit - fit.max()))
        return float(weights.sum() ** 2 / (weights**2).sum() - 0.4 * len(fit))

    return most if surplus(most) >= 0 else float(brentq(surplus, 0, most))
