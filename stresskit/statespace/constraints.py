"""What is to be held, as linear statements about a path's states."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from stresskit.arrays import Booleans, Floats
from stresskit.errors import StresskitError
from stresskit.limits import MAX_GIVEN_CELLS
from stresskit.statespace.basis import Basis
from stresskit.statespace.linear import LinearSource
from stresskit.statespace.particles import standard_normal


@dataclass(frozen=True)
class Held:
    """Cells, and sums of linked levels, that paths are to be conditioned on."""

    cells: Floats
    """`(H, D)` in the user's units, NaN where free."""
    slopes: Floats
    """`(m, H, D)`"""
    targets: Floats
    spreads: Floats
    """The standard deviation with which each sum is observed: 0 if it is exact."""
    central: Floats
    """`(H, D)`: a smooth path that meets the sums, in the cells that they read, and otherwise NaN."""


@dataclass(frozen=True)
class Constraints:
    """The sums `weights` `(m, H, K)` of a path's states equal `targets` `(m,)`, give or take `spreads`."""

    weights: Floats
    targets: Floats
    spreads: Floats
    censored: Booleans
    """Whether a sum is only known to be at most its target. Those come last, once whitened."""

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def of(cls, held: Held, basis: Basis, anchor: Floats) -> Self:
        coordinates, horizon = basis.coordinates, np.arange(len(held.cells))
        steps, columns = np.nonzero(~np.isnan(held.cells))
        if (count := len(steps) + len(held.targets)) > MAX_GIVEN_CELLS:
            raise StresskitError(f"{count:,} cells are given; the limit is {MAX_GIVEN_CELLS:,}.")
        trend = basis.trend(anchor, len(horizon))
        gaps, responses = coordinates.link(held.cells) - trend, basis.response.T[columns]
        targets, beyond = gaps[steps, columns], coordinates.at_bounds(held.cells)[steps, columns]
        # A spread rides on its base after the floor, so beside a given base it is the spread that is known.
        for spread, base in coordinates.bases.items():
            rides = (columns == spread) & ~np.isnan(gaps[steps, base])
            targets[rides] -= gaps[steps[rides], base]
            responses[rides] -= basis.response.T[base]
        summed = coordinates.differenced[columns, None]
        counted = np.where(summed, horizon <= steps[:, None], horizon == steps[:, None])
        signs = np.where(beyond > 0, -1, 1)
        lasting = np.where(coordinates.differenced, held.slopes[:, ::-1].cumsum(axis=1)[:, ::-1], held.slopes)
        return cls(
            np.vstack(
                [(signs[:, None] * counted)[:, :, None] * responses[:, None], lasting @ basis.response.T]
            ),
            np.append(signs * targets, held.targets - np.tensordot(held.slopes, trend, 2)),
            np.append(np.zeros(len(steps)), held.spreads),
            np.append(beyond != 0, np.zeros(len(held.targets), bool)),
        )

    def misses(self, states: Floats) -> Floats:
        """`(n, m)`: what each path lacks to meet the targets."""
        return self.targets - states.reshape(len(states), -1) @ self.weights.reshape(len(self), -1).T

    def whitened(self, source: LinearSource, rng: np.random.Generator) -> "Constraints":
        """Equivalent constraints of about unit variance. The exact ones become principal components."""
        if not len(self):
            return self
        hidden = standard_normal(rng, 4, source.hidden_size)
        response = source.dynamics(hidden).sensitivity(self.weights, len(hidden))
        flat = response.swapaxes(0, 1).reshape(len(self), -1) / np.sqrt(len(hidden))
        size = np.linalg.norm(flat, axis=1)
        exact = (self.spreads == 0) & ~(self.censored & (size > 0))
        size[size == 0] = np.abs(self.targets[size == 0]).clip(1e-3)
        rows = flat[exact] / size[exact, None]
        variances, directions = np.linalg.eigh(rows @ rows.T)
        free = variances > 1e-10
        if np.abs((self.targets / size)[exact] @ directions[:, ~free]).max(initial=0) > 1e-2:
            raise StresskitError(
                "The given values are impossible under this model: they move a series that is constant or "
                "has no noise, or break an identity that holds throughout the history. Leave them free."
            )
        whiten = (directions[:, free] / np.sqrt(variances[free])).T / size[exact]
        none = np.zeros(len(whiten))
        parts = [
            Constraints(
                np.tensordot(whiten, self.weights[exact], 1), whiten @ self.targets[exact], none, none > 0
            ),
            self._scaled(self.spreads > 0, size),
            self._scaled(self.censored & ~exact, size),
        ]
        return Constraints(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(self)))

    def leading(self, most: int) -> "Constraints":
        """Of whitened constraints, the `most` largest exact components, and those that are not exact."""
        minor = int(((self.spreads == 0) & ~self.censored).sum()) - most
        return self if minor <= 0 else Constraints(*(getattr(self, f.name)[minor:] for f in fields(self)))

    def _scaled(self, rows: Booleans, size: Floats) -> "Constraints":
        weights = self.weights[rows] / size[rows, None, None]
        return Constraints(
            weights, (self.targets / size)[rows], (self.spreads / size)[rows], self.censored[rows]
        )
