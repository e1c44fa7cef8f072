"""Model coordinates: the stationary series, standardised, without those that the others determine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.statespace.coordinates import Coordinates

_NEGLIGIBLE = 1e-7
_SPARE_ROWS = 8


@dataclass(frozen=True)
class Basis:
    """stationary series `(D,)` = center + states `(K,)` @ loading.

    A constant series loads on nothing, and a collinear one on those it is made of, so both stay exact.
    """

    coordinates: Coordinates
    kept: Integers
    center: Floats
    loading: Floats

    @classmethod
    def of(cls, coordinates: Coordinates, series: Floats, levels: Floats) -> "Basis":
        """Fit to the rows of stationary `series`, which come from linked `levels`."""
        for variable, count in zip(coordinates.variables, (~np.isnan(series)).sum(axis=0), strict=True):
            if count < 2:
                raise StresskitError(
                    f"{variable.name!r} has too few values once transformed. Leave it out or change its base."
                )
        center, spread = np.nanmean(series, axis=0), np.nanstd(series, axis=0)
        varying = spread > 1e-11 * np.nanmax(np.abs(levels), axis=0)
        if not varying.any():
            raise StresskitError("No variable in the history varies, so there is nothing to model.")
        standard = (series - center) / np.where(varying, spread, 1)
        kept, mixing = _independent(standard, np.flatnonzero(varying))
        loading = mixing * spread
        # A collinear series with its own gaps has another mean, so take its constant from the shared rows.
        for i in np.setdiff1d(np.flatnonzero(varying), kept):
            used = loading[:, i] != 0
            center[i] = np.nanmean(series[:, i] - standard[:, kept[used]] @ loading[used, i])
        return cls(coordinates, kept, center, loading)

    @cached_property
    def scale(self) -> Floats:
        return self.loading[np.arange(len(self.kept)), self.kept]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variable behind each state."""
        return tuple(self.coordinates.variables[i] for i in self.kept)

    @property
    def differenced(self) -> Booleans:
        return self.coordinates.differenced[self.kept]

    @property
    def is_level(self) -> Booleans:
        """Whether each state is a level, as opposed to a change or a growth rate."""
        return np.array([not v.differenced and v.kind != "growth_rate" for v in self.variables])

    @cached_property
    def projection(self) -> Floats:
        """How states `(K,)` respond to changes `(D,)`."""
        return self.coordinates.subtract_bases[:, self.kept] / self.scale

    @cached_property
    def response(self) -> Floats:
        """How changes `(D,)` respond to states `(K,)`."""
        return self.loading @ self.coordinates.add_bases

    def states(self, levels: Floats) -> Floats:
        """Linked levels `(..., T, D)` as states `(..., T, K)`."""
        return (self.coordinates.stationary(levels) - self.center)[..., self.kept] / self.scale

    def trend(self, anchor: Floats, horizon: int) -> Floats:
        """The linked levels `(..., H, D)` that follow `anchor` `(..., D)` while every state is zero."""
        change = self.center @ self.coordinates.add_bases
        steps = np.arange(1, horizon + 1)[:, None]
        return np.where(self.coordinates.differenced, anchor[..., None, :] + steps * change, change)

    def levels(self, states: Floats, anchor: Floats) -> Floats:
        """States `(n, H, K)` as the linked levels that follow `anchor`, `(D,)` or `(n, D)`."""
        # Paths go last in memory, so that every later step works on long contiguous rows.
        changes = self.response.T.astype(states.dtype) @ states.transpose(1, 2, 0)
        summed = np.flatnonzero(self.coordinates.differenced)
        for step in range(1, len(changes)):
            changes[step, summed] += changes[step - 1, summed]
        levels = changes.astype(float)
        levels += self.trend(np.atleast_2d(anchor), len(changes)).transpose(1, 2, 0)
        return levels.transpose(2, 0, 1)


def _independent(standard: Floats, candidates: Integers) -> tuple[Integers, Floats]:
    """The columns to keep, and the weights `(K, D)` with which they make up every column."""
    present = ~np.isnan(standard)
    counts = present.sum(axis=0)
    kept: list[int] = []
    mixing = np.zeros((standard.shape[1],) * 2)
    for i in sorted(candidates, key=lambda i: -counts[i]):
        rows = present[:, i]
        others = [j for j in kept if present[rows, j].all()]
        weights = _exact_fit(standard[rows][:, others], standard[rows, i])
        if weights is None:
            kept.append(i)
            mixing[i, i] = 1
        else:
            mixing[others, i] = weights
    kept.sort()
    return np.array(kept), mixing[kept]


def _exact_fit(others: Floats, column: Floats) -> Floats | None:
    """The weights that give `column` exactly, if there are enough rows for that to mean anything."""
    usable = min(others.shape[1], len(column) - _SPARE_ROWS)
    if usable < 1:
        return None
    others, column = others - others.mean(axis=0), column - column.mean()
    nearest = np.argsort(-np.abs(column @ others))[:usable]
    gram = others[:, nearest].T @ others[:, nearest]
    weights = np.zeros(others.shape[1])
    weights[nearest] = np.linalg.solve(gram + 1e-11 * np.eye(usable), column @ others[:, nearest])
    weights[np.abs(weights) < _NEGLIGIBLE] = 0
    return weights if np.abs(column - others @ weights).max() < 10 * _NEGLIGIBLE else None
