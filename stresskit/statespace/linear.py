"""Paths of a generator that can condition, as a function of standard normal noise."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.special import ndtr

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.statespace.dynamics import Dynamics
from stresskit.statespace.particles import standard_normal
from stresskit.statespace.training import Start


@runtime_checkable
class CanCondition(Protocol):
    """Paths are linear and Gaussian once some standard normal `hidden` variables are known."""

    @property
    def hidden_size(self) -> int: ...

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        """The law of one path for each row of `hidden` `(n, hidden_size)`."""
        ...


def pick(normal: Floats, count: int) -> Integers:
    """Turn standard normal values into equally likely choices among `count`."""
    choices: Integers = (ndtr(normal) * count).astype(np.intp).clip(0, count - 1)
    return choices


@dataclass(frozen=True)
class LinearSource:
    """One generator's paths from one start. Noise holds the hidden variables first, then the shocks."""

    generator: CanCondition
    start: Start
    scenario: str | None
    horizon: int
    differenced: Booleans

    @property
    def hidden_size(self) -> int:
        """The generator's own, and one that chooses how the gaps at the jump-off are filled."""
        return self.generator.hidden_size + 1

    @property
    def shock_size(self) -> int:
        return (self.horizon + 1) * len(self.differenced)

    @property
    def size(self) -> int:
        return self.hidden_size + self.shock_size

    def dynamics(self, hidden: Floats) -> Dynamics:
        return self.generator.dynamics(hidden[:, 1:], self.start, self.scenario)

    def simulate(self, dynamics: Dynamics, hidden: Floats, shocks: Floats) -> Floats:
        noise = shocks.reshape(len(shocks), self.horizon + 1, -1)
        if self.start.edges is None:
            return dynamics.simulate(self.start.states[None], noise)
        edges = self.start.edges[pick(hidden[:, 0], len(self.start.edges))]
        states = dynamics.simulate(self.start.states[-edges.shape[1] :] + edges, noise)
        # Levels are summed from the expected anchor, so the first change makes up this draw's difference.
        states[:, 0] += edges.sum(axis=1) * self.differenced
        return states

    def states(self, noise: Floats) -> Floats:
        hidden = noise[:, : self.hidden_size]
        return self.simulate(self.dynamics(hidden), hidden, noise[:, self.hidden_size :])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.states(standard_normal(rng, n, self.size))
