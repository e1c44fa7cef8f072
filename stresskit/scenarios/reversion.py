"""Straight-line reversion after a reasonable and supportable period, which can carry paths past a horizon."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import BadSetting
from stresskit.generators.base import Generator
from stresskit.generators.long_run import leaders, ramp, settled, settling, trends, unsettled
from stresskit.generators.paths import Paths
from stresskit.scenarios.losses import Loss
from stresskit.scenarios.ranking import Score
from stresskit.scenarios.settings import LongRunDesign
from stresskit.statespace.coordinates import Coordinates

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Reversion:
    """A function of paths. Rates revert in their level, and what trends in its growth."""

    plain: Paths
    """Paths of which nothing was given, for their identities."""
    toward: Floats
    """`(periods, D)`, in the terms of `settling`."""
    start: int
    length: float
    reference: Floats | None = None
    """Like `toward`: a path whose levels the others may catch up with as they revert, but not overtake."""

    @classmethod
    def to_long_run(cls, generator: Generator, plain: Paths, settings: LongRunDesign) -> Self:
        """Toward each variable's `long_run`, or else its mean in the recent history."""
        origin, assumed = plain.origin, generator.assumptions_
        variables, per_year = origin.variables, origin.periods_per_year
        horizon = round(settings.years * per_year)
        if horizon < len(plain.periods):
            raise BadSetting(
                f"[design.long_run] asks for {settings.years:g} years, less than the model's horizon."
            )
        own = assumed["long_run.supportable_years"]
        supportable = own if settings.supportable_years is None else settings.supportable_years
        years = (
            assumed["long_run.reversion_years"]
            if settings.reversion_years is None
            else settings.reversion_years
        )
        anchored = [i for i, variable in enumerate(variables) if variable.long_run is not None]
        if anchored and own < min(supportable, len(plain.periods) / per_year):
            raise BadSetting(
                f"The model's own paths start to revert after {own:g} years. For {supportable:g}, set the "
                "assumption long_run.supportable_years in place of the key in [design.long_run]."
            )
        if settings.supportable_years is not None and round(supportable * per_year) > len(plain.periods):
            raise BadSetting(
                f"A supportable period of {supportable:g} years needs a model with a horizon of "
                f"{round(supportable * per_year)}."
            )
        past = plain.adjusted.history.to_numpy()[-round(assumed["long_run.history_years"] * per_year) - 1 :]
        # A series with no whole step in those years stays where it is.
        still = settling(np.tile(plain.adjusted.jump_off, (2, 1)), variables)[0]
        means = pd.DataFrame(settling(past, variables)).mean().fillna(pd.Series(still)).to_numpy()
        gaps = np.array([settled(variables[i], per_year) for i in anchored]) - means[anchored]
        toward = means + gaps @ leaders(variables, per_year)
        start = min(round(supportable * per_year), len(plain.periods))
        return cls(plain, np.tile(toward, (horizon, 1)), start, years * per_year)

    @classmethod
    def to_path(cls, generator: Generator, path: Paths, plain: Paths) -> Self:
        per_year, assumed = path.origin.periods_per_year, generator.assumptions_
        start = round(assumed["long_run.supportable_years"] * per_year)
        series = _settling(path)[0]
        return cls(plain, series, start, assumed["long_run.reversion_years"] * per_year, series)

    def beside(self, reverted: Paths) -> Self:
        return replace(self, reference=_settling(reverted)[0])

    def after(self, periods: int) -> Self:
        """The same, but leaving at least so many periods alone."""
        return replace(self, start=max(self.start, periods))

    def __call__(self, paths: Paths) -> Paths:
        horizon, variables = len(self.toward), paths.origin.variables
        if horizon <= self.start:
            return paths
        series = _settling(paths)[:, np.minimum(np.arange(horizon), len(paths.periods) - 1)]
        series += ramp(horizon, self.start, self.length)[:, None] * (self.toward - series)
        if self.reference is not None:
            growth = [trends(variable) or variable.kind == "growth_rate" for variable in variables]
            series[:, self.start :, growth] -= _overshoot((series - self.reference)[..., growth], self.start)
        coordinates, trending = Coordinates(variables), [trends(variable) for variable in variables]
        start = coordinates.link(paths.adjusted.jump_off)
        series[..., trending] = start[trending] + series[..., trending].cumsum(axis=1)
        periods = pd.period_range(paths.periods[0], periods=horizon, name="period")
        values = coordinates.unlink(series)
        if paths.making and paths.making.seasons:
            values = paths.making.seasons.unadjusted(values, periods, paths.variables)
        values = coordinates.bounded_values(coordinates.link(values))
        values[:, : self.start] = paths.values[:, : self.start]
        values[:, self.start :] = self.plain.reconciled(values).values[:, self.start :]
        prescribed = paths.prescribed.reindex(paths.periods).reindex(periods, method="ffill")
        return replace(paths, values=values, periods=periods, making=self.plain.making, prescribed=prescribed)

    def values(self) -> pd.Series:
        """Where each variable settles, in the units of `long_run`."""
        origin = self.plain.origin
        found = {
            v.name: unsettled(v, end, origin.periods_per_year)
            for v, end in zip(origin.variables, self.toward[-1], strict=True)
        }
        return pd.Series(found)


def reverted_loss(loss: Loss, reversion: Reversion) -> Score:
    """`loss` on paths as they revert. Its horizon may then be longer than the model's."""
    shortened = replace(reversion, toward=reversion.toward[: loss.horizon])

    def the_loss(paths: Paths) -> Floats:
        parts = np.array_split(paths.values, 1 + len(paths) * shortened.toward.size // _CELLS_AT_ONCE)
        return np.concatenate([loss(shortened(replace(paths, values=part))) for part in parts])

    the_loss.__name__ = str(loss)
    return the_loss


def _overshoot(gaps: Floats, start: int) -> Floats:
    """The part of the later gaps in growth `(n, H, d)` that would do more than undo the earlier ones."""
    earlier, later = (part.sum(axis=1, keepdims=True) for part in np.split(gaps, [start], axis=1))
    is_over = (earlier * later < 0) & (np.abs(later) > np.abs(earlier))
    return np.asarray(gaps[:, start:] * np.where(is_over, 1 + earlier / np.where(is_over, later, 1), 0))


def _settling(paths: Paths) -> Floats:
    paths = paths.adjusted
    start = np.broadcast_to(paths.jump_off, (len(paths), 1, len(paths.variables)))
    return settling(np.concatenate([start, paths.values], axis=1), paths.origin.variables)
