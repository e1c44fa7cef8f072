"""Where paths in the user's units come from: the contract, and its form in model coordinates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.errors import PluginError
from stresskit.statespace.basis import Basis
from stresskit.statespace.conditioning import ConditionalSource
from stresskit.statespace.constraints import Constraints, Held
from stresskit.statespace.linear import LinearSource
from stresskit.statespace.particles import standard_normal


@dataclass(frozen=True)
class Draws:
    values: Floats
    groupings: list[Integers]
    """Ways in which paths may be related, each a family number for every path."""


class Source(Protocol):
    """One generator's paths of one scenario from one jump-off, before any selection."""

    @property
    def noise_size(self) -> int | None:
        """How many standard normal variables make a path, or None if `from_noise` is not on offer."""
        ...

    @property
    def plausibility(self) -> float | None:
        """The share of the model's own paths that are as unusual as what is held."""
        ...

    def draw(self, n: int, rng: np.random.Generator) -> Draws: ...

    def from_noise(self, noise: Floats) -> Draws: ...

    def holding(self, held: Held, n: int, rng: np.random.Generator) -> "Source":
        """The same, conditional on `held`, for a sample of `n`."""
        ...


@dataclass(frozen=True)
class Cushion:
    """Values of one column that are below `knee` approach `floor`, and never reach it."""

    column: int
    floor: float
    knee: float

    def apply(self, levels: Floats) -> None:
        values, depth = levels[..., self.column], self.knee - self.floor
        low = values < self.knee
        values[low] = self.floor + depth * np.exp((values[low] - self.knee) / depth)


@dataclass(frozen=True)
class StateSource:
    """A generator's states as paths in the user's units. A column that is held loses its cushion."""

    simulate: Callable[[int, np.random.Generator], Floats]
    linear: LinearSource | ConditionalSource | None
    basis: Basis
    anchor: Floats
    horizon: int
    fixed: Floats | None = None
    cushions: tuple[Cushion, ...] = ()

    @property
    def noise_size(self) -> int | None:
        return None if self.linear is None else self.linear.size

    @property
    def plausibility(self) -> float | None:
        return self.linear.plausibility if isinstance(self.linear, ConditionalSource) else None

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        if isinstance(self.linear, ConditionalSource):
            return self.from_noise(standard_normal(rng, n, self.linear.size))
        return Draws(self._values(self.simulate(n, rng), n), [])

    def from_noise(self, noise: Floats) -> Draws:
        assert self.linear is not None
        groupings = self.linear.groupings(noise) if isinstance(self.linear, ConditionalSource) else []
        return Draws(self._values(self.linear.states(noise), len(noise)), groupings)

    def holding(self, held: Held, n: int, rng: np.random.Generator) -> "StateSource":
        assert isinstance(self.linear, LinearSource)
        constraints = Constraints.of(held, self.basis, self.anchor).whitened(self.linear, rng)
        linear = ConditionalSource(self.linear, constraints, n, rng) if len(constraints) else self.linear
        free = np.asarray(np.isnan(held.cells).all(axis=0) & ~held.slopes.any(axis=(0, 1)))
        cushions = tuple(cushion for cushion in self.cushions if free[cushion.column])
        return replace(self, linear=linear, fixed=held.cells, cushions=cushions)

    def _values(self, states: Floats, n: int) -> Floats:
        states = checked(states, (n, self.horizon, len(self.basis.kept)))
        levels = self.basis.levels(states, self.anchor)
        for cushion in self.cushions:
            cushion.apply(levels)
        return self.basis.coordinates.bounded_values(levels, self.fixed)


def checked(returned: object, shape: tuple[int, int, int]) -> Floats:
    """What a generator returned, if it keeps the contract."""
    if not isinstance(returned, np.ndarray) or returned.shape != shape or returned.dtype.kind != "f":
        found = getattr(returned, "shape", type(returned).__name__)
        raise PluginError(f"The generator returned {found}, not an array of floats of shape {shape}.")
    if not np.isfinite(returned).all():
        raise PluginError("The generator returned NaN or infinite values.")
    return returned
