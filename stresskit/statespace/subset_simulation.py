"""Paths that meet rare conditions, by subset simulation (Au and Beck 2001)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.errors import StresskitError
from stresskit.statespace.particles import Lineage, Mover, standard_normal

RAREST = 1e-12
_KEPT_SHARE = 0.1
_MOVES = 8
_FINAL_MOVES = 40


class NoPath(StresskitError):
    """The conditions are impossible under the model, or rarer than `RAREST`."""


@dataclass(frozen=True)
class RareDraws:
    noise: Floats
    families: Integers
    probability: float


def subset_simulation(
    shortfall: Callable[[Floats], Floats], size: int, count: int, rng: np.random.Generator
) -> RareDraws | None:
    """`count` rows of standard normal noise whose shortfall is 0, or None if that is rarer than `RAREST`.

    Each level keeps the tenth of the particles that come nearest, copies them, and moves the copies apart
    without letting any fall back. The probability is the product of the shares kept.
    """
    particles = standard_normal(rng, count, size)
    distance = shortfall(particles)
    mover, lineage, probability = Mover(rng), Lineage(), 1.0
    while probability > RAREST:
        level = np.quantile(distance, _KEPT_SHARE, method="lower")
        near = np.flatnonzero(distance <= level)
        if level > 0 and len(near) > 0.9 * count:
            # Most paths are equally far off, as they are at a bound. Only the nearer ones can lead on.
            near = np.flatnonzero(distance < level)
            if not len(near):
                return None
            level = distance[near].max()
        probability *= len(near) / count
        parents = np.resize(rng.permutation(near), count)
        particles, distance = particles.T[:, parents].T, distance[parents]
        lineage.resampled(parents)
        for _ in range(_MOVES if level > 0 else _FINAL_MOVES):
            proposed = mover.propose(particles)
            proposed_distance = shortfall(proposed)
            accepted = proposed_distance <= level
            particles = np.where(accepted, proposed.T, particles.T).T
            distance = np.where(accepted, proposed_distance, distance)
            mover.adapt(accepted.mean())
        if level == 0:
            return RareDraws(particles, lineage.families(count), probability)
    return None
