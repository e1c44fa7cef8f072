"""An expert's adjustment of a scenario, with the other variables following.

No path is drawn again. Each is moved by the forecast's regression of every cell on the adjusted quantities
and on those that the scenario states, as in an ensemble Kalman update (Evensen 1994). So an overlay of
zero changes nothing, and a small one shows its own effect and no sampling noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats
from stresskit.errors import StresskitError
from stresskit.expressions.expression import Expression, Quantities
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import SUMMARIES, Name, Within, quoted
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths, average_of
from stresskit.generators.satellites.plan import TIED
from stresskit.scenarios.settings import Overlay
from stresskit.scenarios.stated import Stated, steps_of

_MOST_STEPS = 40
_EXACT = 1e-10
# In standard deviations. A combination of quantities that varies less is implied by the others.
_INDEPENDENT = 1e-3


@dataclass(frozen=True)
class Change:
    """One number of an overlay."""

    overlay: Overlay
    period: str
    quantity: Expression
    amount: float
    is_shift: bool


class Adjustment:
    """The overlays of one scenario, as a function of its paths."""

    def __init__(
        self, generator: Generator, forecast: Paths, overlays: Sequence[Overlay], stated: Stated
    ) -> None:
        self.forecast, self.coordinates = forecast, generator.coordinates_
        self.changes = [change for overlay in overlays for change in _changes(overlay, forecast)]
        origin, horizon, identities = forecast.origin, len(forecast.periods), generator.structure_.identities
        adjusted = [change.quantity for change in self.changes]
        if twice := [each for place, each in enumerate(adjusted) if each in adjusted[:place]]:
            raise StresskitError(f"Two overlays set {twice[0]} of {overlays[0].scenario}. Keep one.")

        def reach(quantity: Expression) -> Booleans:
            names = list(identities.behind(quantity.variables(origin.names)))
            return np.outer(steps_of(quantity, origin, horizon), np.isin(origin.names, names))

        touched = np.any([reach(quantity) for quantity in adjusted], axis=0)
        held = [_cell(forecast, *at) for at in np.argwhere(stated.cells)] + stated.quantities
        # An overlay overrules what was stated for the same variables and periods.
        kept = [each for each in held if each not in adjusted and not (reach(each) * touched).any()]
        self.overrules = len(kept) < len(held)
        self.length = int(np.flatnonzero(touched.any(axis=1))[-1]) + 1
        self._quantities = Quantities([*adjusted, *kept], origin, horizon)
        parts = self._quantities(forecast.columns)
        self._rows = np.cumsum([0, *(part.shape[1] for part in parts)])
        if wrong := [q for q, part in zip(adjusted, parts, strict=False) if np.isnan(part).any()]:
            raise StresskitError(f"The overlay on {wrong[0]} needs more history than there is.")
        self._cells = {
            row: at
            for row, quantity in zip(self._rows, [*adjusted, *kept], strict=False)
            if (at := _place(quantity, origin, horizon)) and origin.names[at[1]] not in identities.outputs
        }
        self._own = np.any([reach(quantity).any(axis=0) for quantity in (*adjusted, *kept)], axis=0)
        found = np.hstack(parts)
        self._spread = found.std(axis=0).clip(1e-9)
        levels = self.coordinates.link(forecast.values).reshape(len(forecast), -1)
        standard = (found - found.mean(axis=0)) / self._spread
        reads = [set(each.variables(origin.names)) for each in (*adjusted, *kept)]
        sources = [identities.behind(names) - identities.derived for names in reads]
        followers = generator.satellites_[~generator.satellites_["reason"].isin(TIED)]
        is_apart = np.array([names <= set(followers["satellite"]) for names in sources])
        rows = np.repeat(is_apart, np.diff(self._rows))
        self._gain = np.zeros((len(rows), *forecast.values.shape[1:]))
        for group in filter(np.any, (rows, ~rows)):
            gain = np.linalg.pinv(standard[:, group], rcond=_INDEPENDENT) @ levels / self._spread[group, None]
            self._gain[group] = gain.reshape(-1, *forecast.values.shape[1:])
        # A satellite never feeds back, so its overlay moves only it and those that follow it.
        moved = {name for names, apart in zip(sources, is_apart, strict=True) if apart for name in names}
        while more := set(followers.loc[followers["driver"].isin(moved), "satellite"]) - moved:
            moved |= more
        self._gain[rows] *= np.isin(origin.names, list(moved))

    def __call__(self, paths: Paths) -> Paths:
        if paths.variables != self.forecast.variables:
            raise StresskitError("It has other variables than the model that the overlay was made for.")
        targets, moved, gain = self._targets(paths), paths, self._gain
        levels = self.coordinates.link(paths.values)
        for _ in range(_MOST_STEPS):
            gaps = targets - self._measure(moved)
            if (np.abs(gaps) <= _EXACT * np.maximum(np.abs(targets), self._spread)).all():
                break
            levels += np.tensordot(gaps, gain, 1)
            values = self.coordinates.bounded_values(levels.copy())
            for row, (step, column) in self._cells.items():
                values[:, step, column] = targets[:, row]
            moved = replace(paths, values=self.forecast.reconciled(values).values)
            # What a bound or a curve leaves of a gap is closed by the quantity's own variables.
            gain = self._gain * self._own
        return replace(moved, making=self.forecast.making) if self.overrules else moved

    def table(self, before: Paths, after: Paths) -> pd.DataFrame:
        """Each adjusted quantity of one path. Raises if the overlay has not come about."""
        was, now, wanted = self._measure(before)[0], self._measure(after)[0], self._targets(before)[0]
        for change, row in zip(self.changes, self._rows, strict=False):
            if abs(now[row] - wanted[row]) > 1e-3 * self._spread[row]:
                raise StresskitError(
                    f"The overlay asks for {change.quantity} == {wanted[row]:g}, but it only reaches "
                    f"{now[row]:g}. Check it against the variables' bounds and the other overlays."
                )
        return pd.DataFrame(
            (change.overlay.variable, change.period, was[row], now[row], change.overlay.owner)
            for change, row in zip(self.changes, self._rows, strict=False)
        ).set_axis(["variable", "period", "before", "after", "owner"], axis=1)

    def _measure(self, paths: Paths) -> Floats:
        return np.hstack(self._quantities(paths.columns))

    def _targets(self, paths: Paths) -> Floats:
        targets = self._measure(paths)
        for row, change in enumerate(self.changes):
            was = targets[:, row].copy()
            targets[:, row] = change.amount + change.is_shift * was
            if row in self._cells:
                variable = self.forecast.origin.variables[self._cells[row][1]]
                lower = -np.inf if variable.lower is None else variable.lower
                upper = np.inf if variable.upper is None else variable.upper
                # As with given values, a stated rate may overrule the model's floor.
                if change.is_shift:
                    targets[:, row] = targets[:, row].clip(np.minimum(lower, was), np.maximum(upper, was))
                elif variable.kind != "interest_rate" and not lower <= change.amount <= upper:
                    raise StresskitError(f"The overlay takes {change.quantity} beyond its bounds.")
                if variable.logged and (targets[:, row] <= 0).any():
                    raise StresskitError(
                        f"The overlay takes {change.quantity} to zero or below in some paths. Put it on "
                        f"log({variable.name}) or on its growth."
                    )
        return targets


def _changes(overlay: Overlay, paths: Paths) -> Iterator[Change]:
    origin, horizon, text = paths.origin, len(paths.periods), overlay.variable
    subject = Expression(quoted(text) if text in origin.names else text)
    functions = subject.functions(origin.names)
    if "in" in functions:
        raise StresskitError(f"The overlay on {text!r} names a period. Put that in `values` or `shifts`.")
    for amounts, is_shift in ((overlay.values, False), (overlay.shifts, True)):
        for period, amount in amounts.items():
            steps = origin.steps(period, horizon)
            if functions & {*SUMMARIES, "growth", "deviation"}:
                spans = {period: str(subject)}
            elif len(steps) == 1 or ":" in period or " to " in period:
                spans = {str(paths.periods[step]): str(subject) for step in steps if step >= 0}
            elif text in origin.names and len(steps) == origin.periods_per_year:
                spans = {period: average_of(origin.variable(text))}
            else:
                spans = {period: f"mean({subject})"}
            for span, quantity in spans.items():
                yield Change(overlay, span, Expression(f"{quantity} in {span}"), amount, is_shift)


def _cell(paths: Paths, step: int, column: int) -> Expression:
    return Expression(f"{quoted(paths.variables[column])} in {paths.periods[step]}")


def _place(quantity: Expression, origin: Origin, horizon: int) -> tuple[int, int] | None:
    """The step and the column, if the quantity is one cell."""
    match quantity.tree(origin.names):
        case Within(Name(name), span) if len(steps := origin.steps(span, horizon)) == 1:
            return steps.start, origin.positions[name]
    return None


@dataclass(frozen=True, eq=False)
class Overlaid:
    """One scenario's path before and after its overlays."""

    before: Paths
    after: Paths
    table: pd.DataFrame
    """For each adjusted number: `variable`, `period`, `before`, `after` and `owner`."""
    losses: tuple[float, float] | None
    """The mean loss before and after."""

    @property
    def broken(self) -> list[str]:
        """The scenario's rule and ranges that the path no longer meets."""
        return [
            str(condition)
            for condition in self.before.conditions
            if condition.shortfall(self.after).any() and not condition.shortfall(self.before).any()
        ]
