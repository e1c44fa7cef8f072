"""Targets as linear constraints, and the last small step that makes them exact.

A model is conditioned on the targets' tangent at a central path that meets them. A target that is not linear,
such as the average of a price that is modelled in logs, is then missed by a little. Newton's method closes
that gap with the smoothest change to the variables named (Denton 1971).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.errors import StresskitError
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Quantities
from stresskit.expressions.identities import Identities
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import SUMMARIES
from stresskit.limits import MAX_GIVEN_CELLS
from stresskit.prose import listed
from stresskit.statespace.coordinates import Coordinates

_EXTREMES = set(SUMMARIES) - {"mean", "sum"}
_EXACT = 1e-10
_MOST_TANGENTS, _MOST_STEPS = 25, 80
# A target of which less than this share is independent of the others is implied by them.
_INDEPENDENT = 3e-3
# An implied target may be missed by the rounding of three figures to 0.1, or a quarter of its spread.
_ROUNDED_POINTS, _ROUNDED_SPREAD = 0.151, 0.25
_PATHS_NEAR_AN_EXTREME = 16
_CELLS_AT_ONCE = 4_000_000


def is_smooth(condition: Condition, origin: Origin) -> bool:
    """A peak or a trough has no one tangent, since it may come in any period."""
    return not condition.quantity.functions(origin.names) & _EXTREMES


@dataclass(frozen=True)
class Tangent:
    """Near `centre` `(H, d)`, the targets say that `slopes` `(m, H, d)` times a change equals `gaps`."""

    names: list[str]
    centre: Floats
    """In the user's units. The change is in linked levels."""
    slopes: Floats
    gaps: Floats
    spreads: Floats


class Projection:
    """`targets` on paths like the `pilot`'s `(n, H, D)`. Cells of `fixed` `(H, D)` that are not NaN stay."""

    def __init__(
        self,
        targets: Sequence[Condition],
        origin: Origin,
        identities: Identities,
        fixed: Floats,
        pilot: Floats,
    ) -> None:
        self.origin, self.identities = origin, identities
        self.names = _moved(targets, origin, identities)
        self.positions = [origin.positions[name] for name in self.names]
        self.coordinates = Coordinates([origin.variable(name) for name in self.names])
        self.fixed = fixed[:, self.positions]
        self.quantities = Quantities([target.quantity for target in targets], origin, len(fixed))
        levels = self.coordinates.link(pilot[..., self.positions])
        parts = self._parts(levels.copy(), bounded=False)
        self.rows = [target for target, part in zip(targets, parts, strict=True) for _ in part.T]
        if len(self.rows) > MAX_GIVEN_CELLS:
            raise StresskitError(f"{len(self.rows):,} values are given; the limit is {MAX_GIVEN_CELLS:,}.")
        found = np.hstack(parts)
        if len(undefined := np.flatnonzero(np.isnan(found).all(axis=0))):
            raise StresskitError(f"{self.rows[undefined[0]].quantity} needs more history than there is.")
        self.targets = np.array([row.at_least for row in self.rows])
        self.usual = np.maximum(np.nanstd(found, axis=0), 1e-6 * np.abs(self.targets).clip(1e-3))
        self.step_sizes = np.diff(
            levels, axis=1, prepend=levels.mean(axis=0)[None, :1].repeat(len(levels), 0)
        )
        self.step_sizes = self.step_sizes.std(axis=(0, 1))
        self.smooth = np.array([is_smooth(row, origin) for row in self.rows])
        self.soft = np.array([row.spread > 0 for row in self.rows])
        self.centre, self.slopes = self._central_path(np.median(levels, axis=0))
        for row in np.flatnonzero(~self.smooth):
            nearest = np.argsort(np.abs(found[:, row] - self.targets[row]))[:_PATHS_NEAR_AN_EXTREME]
            self.slopes[row] = np.mean([self._slopes(path)[row] for path in levels[nearest]], axis=0)
        self.held = self._independent(self.slopes, ~self.soft)
        self.gain = self._gain(self.slopes[self.held])
        self.largest_rounding = self._check_implied()

    def tangent(self) -> Tangent:
        rows = np.union1d(self.held[self.smooth[self.held]], np.flatnonzero(self.soft))
        gaps = self.targets - self._measure(self.centre[None], bounded=False)[0]
        spreads = np.array([self.rows[row].spread for row in rows])
        return Tangent(
            self.names, self.coordinates.unlink(self.centre), self.slopes[rows], gaps[rows], spreads
        )

    def apply(self, values: Floats) -> Booleans:
        """Move paths `(n, H, D)` on to the targets, in place, and say which of them got there."""
        levels = self.coordinates.link(values[..., self.positions])
        size = np.maximum(np.abs(self.targets), self.usual)[self.held]
        active, reached = np.arange(len(levels)), np.zeros(len(levels), bool)
        stride, before = np.ones((len(levels), 1)), None
        for _ in range(_MOST_STEPS):
            gaps = (self.targets - self._measure(levels[active], bounded=True))[:, self.held]
            worst = (np.abs(gaps) / size).max(axis=1, initial=0)
            reached[active] = worst < 100 * _EXACT
            scaled, going = gaps / self.usual[self.held], worst > _EXACT
            if before is not None:  # A secant step, since each path has slopes of its own.
                closed = before - scaled
                ratio = (before * closed).sum(axis=1) / (closed**2).sum(axis=1).clip(1e-300)
                stride = (stride * np.where(ratio > 0, ratio, 2)[:, None]).clip(0.1, 30)
            active, before, stride = active[going], scaled[going], stride[going]
            if not len(active):
                break
            levels[active] += np.tensordot(stride * gaps[going], self.gain, 1)
        values[..., self.positions] = self.coordinates.bounded_values(levels, self.fixed)
        return reached

    def _parts(self, levels: Floats, bounded: bool) -> list[Floats]:
        with np.errstate(all="ignore"):
            if bounded:
                values = self.coordinates.bounded_values(levels.copy(), self.fixed)
            else:
                values = np.where(np.isnan(self.fixed), self.coordinates.unlink(levels), self.fixed)
            columns: Mapping[str, Floats] = dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True))
            return self.quantities(self.identities.complete(self.origin, columns))

    def _measure(self, levels: Floats, bounded: bool) -> Floats:
        return np.hstack(self._parts(levels, bounded))

    def _slopes(self, path: Floats) -> Floats:
        """`(m, H, d)`, by differences, so that the language needs no derivatives of its own."""
        nudges = np.broadcast_to(1e-5 * self.step_sizes.clip(1e-6), path.shape).ravel()
        here, slopes = self._measure(path[None], bounded=False), np.zeros((path.size, len(self.rows)))
        free = np.flatnonzero(np.isnan(self.fixed))
        for cells in np.array_split(free, 1 + len(free) * path.size // _CELLS_AT_ONCE) if len(free) else ():
            moved = np.tile(path.ravel(), (len(cells), 1))
            moved[np.arange(len(cells)), cells] += nudges[cells]
            found = self._measure(moved.reshape(-1, *path.shape), bounded=False)
            slopes[cells] = (found - here) / nudges[cells, None]
        return np.nan_to_num(slopes.T, posinf=0, neginf=0).reshape(-1, *path.shape)

    def _central_path(self, start: Floats) -> tuple[Floats, Floats]:
        path = np.where(np.isnan(self.fixed), start, self.coordinates.link(self.fixed))
        for _ in range(_MOST_TANGENTS):
            slopes = self._slopes(path)
            rows = self._independent(slopes, self.smooth & ~self.soft, self.smooth & self.soft)
            gaps = (self.targets - self._measure(path[None], bounded=False)[0])[rows]
            if (np.abs(gaps) < 1e-5 * self.usual[rows]).all():
                return path, slopes
            step = np.tensordot(gaps, self._gain(slopes[rows]), 1)
            # No more than a factor of e at once, as the tangent of an exponential overshoots.
            path = path + step * 100 / np.abs(step[:, self.coordinates.logged]).max(initial=100)
        raise self.unreachable([self.rows[rows[np.argmax(np.abs(gaps) / self.usual[rows])]]])

    def _by_increment(self, slopes: Floats) -> Floats:
        """The slopes with respect to each period's change, in usual steps."""
        lasting: Floats = slopes[:, ::-1].cumsum(axis=1)[:, ::-1] * self.step_sizes
        return lasting.reshape(len(slopes), self.fixed.size)

    def _independent(self, slopes: Floats, *groups: Booleans) -> Integers:
        """Rows of the groups, the earlier group first, of which none is implied by the others."""
        rows = self._by_increment(slopes)
        sizes = np.linalg.norm(rows, axis=1)
        rows = np.where((sizes > 1e-5 * self.usual)[:, None], rows / sizes.clip(1e-300)[:, None], 0)
        chosen: list[int] = []
        for group in map(np.flatnonzero, filter(np.any, groups)):
            directions, triangle, order = qr(rows[group].T, mode="economic", pivoting=True)
            rank = int((np.abs(triangle.diagonal()) > _INDEPENDENT).sum())
            chosen += group[order[:rank]].tolist()
            rows = rows - rows @ directions[:, :rank] @ directions[:, :rank].T
        return np.array(sorted(chosen), dtype=int)

    def _gain(self, slopes: Floats) -> Floats:
        """`(m, H, d)`: the smoothest change that moves one quantity by 1 and the others not at all."""
        rows = self._by_increment(slopes)
        increments = np.linalg.solve(rows @ rows.T, rows).reshape(slopes.shape) * self.step_sizes
        gain: Floats = increments.cumsum(axis=1) * np.isnan(self.fixed)
        return gain

    def _check_implied(self) -> float:
        """Refuse a target that the others contradict, and return the largest miss that is only rounding."""
        misses = np.abs(self.targets - self._measure(self.centre[None], bounded=False)[0])
        implied = np.setdiff1d(np.flatnonzero(self.smooth & ~self.soft), self.held)
        for row in implied:
            names = self.rows[row].quantity.variables(self.origin.names)
            behind = self.identities.behind(names)
            point = min(self.origin.variable(name).point for name in names)
            rounding = max(_ROUNDED_POINTS * point, _ROUNDED_SPREAD * self.usual[row]) * (len(behind) > 1)
            if misses[row] > max(rounding, 2 * self.identities.rounding_of(behind), 1e-4 * self.usual[row]):
                rules = [str(each) for each in self.identities.members if behind.intersection(each.outputs)]
                raise StresskitError(
                    f"{self.rows[row]} misses by {misses[row]:.3g} what the other given values imply"
                    + (f", since {listed(rules)}" if rules else "")
                    + ". Correct it, or leave one of them free."
                )
        return float(misses[implied][misses[implied] > 1e-6 + 1e-4 * self.usual[implied]].max(initial=0))

    def unreachable(self, targets: Sequence[Condition] = ()) -> StresskitError:
        wanted = listed(map(str, targets or [self.rows[row] for row in self.held]), 3)
        return StresskitError(
            f"No path meets {wanted}. Check that against the variables' bounds and the other given values."
        )


def _moved(targets: Sequence[Condition], origin: Origin, identities: Identities) -> list[str]:
    """The variables that the targets depend on, with any that are tied to them as spreads."""
    found = identities.behind(name for target in targets for name in target.quantity.variables(origin.names))
    pairs = [{variable.name, variable.base} for variable in origin.variables if variable.base]
    while more := {name for pair in pairs if pair & found for name in pair} - found:
        found |= more
    return [name for name in origin.names if name in found and name not in identities.derived]
