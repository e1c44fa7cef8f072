"""A textbook recession and a textbook bout of inflation: the prior for what a stress does.

Fifty years hold a handful of recessions, and many histories lack a kind altogether. These shapes say which
way each category of variable goes, and roughly how far and how soon, in a recession that just reaches the
severe threshold. History's own episodes then correct them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stresskit.api import Floats, Labeller, Variable
from stresskit.statespace import Basis
from stresskit_cvae.backbone import Backbone


class Hump(NamedTuple):
    size: float
    """In percent or percentage points; for spreads and volatility, in usual quarterly shocks."""
    peak: float
    """Years to the worst."""
    recovery: float
    """Years from there until half is undone."""


_RECESSION = {
    "equity": Hump(-30, 1.0, 2.5),
    "property": Hump(-13, 2.2, 4.0),
    "volatility": Hump(2.2, 0.6, 1.0),
    "credit_spread": Hump(4.5, 0.9, 1.5),
    "lending_rate": Hump(3.0, 0.9, 1.5),
    "short_rate": Hump(-3.0, 1.5, 5.0),
    "long_rate": Hump(-1.0, 1.2, 4.0),
    "prices": Hump(-0.8, 1.2, 2.0),
}
_INFLATION = {"short_rate": Hump(3.5, 1.2, 3.5), "long_rate": Hump(2.0, 1.2, 3.5)}
_UNEMPLOYMENT_PEAK = 1.75
_DEEPEST_CUT = {"short_rate": 1.3, "long_rate": 0.75}
_USUAL_ROOM = 4.0
_LEAST_COMOVEMENT = 0.5
# Inflation heads for these multiples of the stagflation threshold.
_COOL, _HOT = 0.6, 1.7


@dataclass(frozen=True)
class Stylised:
    """Deviations `(H, K)` in model coordinates. A cell on which the textbook is silent is NaN."""

    basis: Basis
    backbone: Backbone
    labeller: Labeller
    horizon: int

    @property
    def years(self) -> Floats:
        """Time since the onset. In a short horizon it runs faster, so that the worst falls inside."""
        years = np.arange(1, self.horizon + 1) / self.labeller.periods_per_year
        hastened: Floats = years * max(1, _UNEMPLOYMENT_PEAK / min(years[-1], self.labeller.rule.years))
        return hastened

    def recession(self) -> Floats:
        return self.with_companions(self._table([self._recession_hump(v) for v in self.basis.variables]))

    def with_companions(self, deviation: Floats) -> Floats:
        """Other measures of activity go with output, however loosely their quarterly figures do."""
        variables, backbone = self.basis.variables, self.backbone
        output = next((k for k, variable in enumerate(variables) if variable.role == "output"), None)
        if output is None:
            return deviation
        correlation = backbone.correlation_root[output] @ backbone.correlation_root
        alike = [v.category == "activity" for v in variables] & (
            backbone.is_level == backbone.is_level[output]
        )
        share = np.maximum(correlation, _LEAST_COMOVEMENT) * backbone.shock / backbone.shock[output]
        return np.where(
            np.isnan(deviation) & alike & (correlation > -0.2), deviation[:, [output]] * share, deviation
        )

    def inflation(self) -> Floats:
        rise = Hump((_HOT - _COOL) * self.labeller.rule.stagflation_inflation, 0.9, 2.0)
        return self._table(
            [
                rise
                if v.role == "inflation"
                else _INFLATION.get(v.category or "")
                if v.base is None
                else None
                for v in self.basis.variables
            ]
        )

    def calm(self) -> Floats:
        """What a recession is measured against: no trend in what falls until it has, and modest inflation."""
        table = np.full((self.horizon, len(self.basis.kept)), np.nan)
        usual = self.backbone.rest + self.basis.center[self.basis.kept] / self.basis.scale
        for k, variable in enumerate(self.basis.variables):
            hump = self._recession_hump(variable)
            if variable.role == "inflation" and not self.backbone.is_level[k]:
                cool = self._per_point(k) * _COOL * self.labeller.rule.stagflation_inflation
                table[:, k] = min(0, cool - usual[k]) * (1 - 0.1**self.years)
            elif hump and variable.category != "prices" and not self.backbone.is_level[k]:
                table[:, k] = -usual[k] * (1 - (self.years - hump.peak).clip(0, 1))
        return self.with_companions(table)

    def rate_cuts(self, deviation: Floats) -> tuple[Floats, Floats]:
        """A fall in rates as a share `(H, K)` of their room above the floor, and the floors `(K,)`.

        A rate of 2% cannot fall as far as one of 6%. A short rate may overshoot, and so stay at its floor.
        """
        shares, floors = np.zeros_like(deviation), np.zeros(deviation.shape[1])
        for k, variable in enumerate(self.basis.variables):
            deepest = _DEEPEST_CUT.get(variable.category or "")
            if (
                deepest
                and variable.lower is not None
                and variable.base is None
                and variable.transform == "none"
            ):
                floors[k] = (variable.lower - self.basis.center[self.basis.kept[k]]) / self.basis.scale[k]
                room = max(self.backbone.rest[k] - floors[k], _USUAL_ROOM * self._per_point(k))
                shares[:, k] = deepest * np.tanh((-deviation[:, k] / room / deepest).clip(1e-9))
        return shares, floors

    def severity(self, deviation: Floats) -> float:
        """How far a deviation from calm goes, as a multiple of the severe threshold."""
        rule, reached = self.labeller.rule, [0.0]
        for k, variable in enumerate(self.basis.variables):
            path = deviation[: self.labeller.span, k] / self._per_point(k)
            if variable.role == "unemployment":
                reached.append(self._as_level(k, path).max() / rule.severe_unemployment_rise)
            elif variable.role == "output":
                reached.append(-self._as_level(k, path).min() / rule.severe_output_fall)
        return max(reached)

    def _recession_hump(self, variable: Variable) -> Hump | None:
        rule = self.labeller.rule
        if variable.role == "unemployment":
            return Hump(rule.severe_unemployment_rise, _UNEMPLOYMENT_PEAK, 2.5)
        if variable.role == "output":
            return Hump(-rule.severe_output_fall * 0.9, 1.25, 4.0)
        if variable.base is not None or variable.category == "lending_rate":
            # Lending rates widen over long yields, but keep their distance from the policy rate.
            bases = [v.category for v in self.basis.coordinates.variables if v.name == variable.base]
            widens = variable.category == "lending_rate" and bases == ["long_rate"]
            return _RECESSION["lending_rate"] if widens else None
        return _RECESSION.get("prices" if variable.role == "inflation" else variable.category or "")

    def _table(self, humps: list[Hump | None]) -> Floats:
        table = np.full((self.horizon, len(humps)), np.nan)
        for k, (variable, hump) in enumerate(zip(self.basis.variables, humps, strict=True)):
            if hump is None:
                continue
            rising = np.sin(np.pi / 2 * np.minimum(1, self.years / hump.peak)) ** 1.3
            path = hump.size * rising / (1 + ((self.years - hump.peak).clip(0) / hump.recovery) ** 2)
            if variable.category in ("volatility", "credit_spread", "lending_rate"):
                unit = self.backbone.shock[k] * np.sqrt(self.labeller.periods_per_year / 4)
                table[:, k] = unit * (np.diff(path, prepend=0) if variable.differenced else path)
            elif self._is_inflation(k) or self.backbone.is_level[k]:
                table[:, k] = self._per_point(k) * path
            else:
                table[:, k] = self._per_point(k) * np.diff(path, prepend=0) * self.labeller.periods_per_year
        return table

    def _as_level(self, k: int, path: Floats) -> Floats:
        return path if self.backbone.is_level[k] else path.cumsum() / self.labeller.periods_per_year

    def _is_inflation(self, k: int) -> bool:
        variable = self.basis.variables[k]
        return variable.role == "inflation" or variable.category == "prices"

    def _per_point(self, k: int) -> float:
        """State k's change for one point of a level, or for one percent a year of growth."""
        variable = self.basis.variables[k]
        per_period = variable.differenced or (variable.kind == "growth_rate" and not variable.annualised)
        size = (1 if variable.logged else variable.point) / self.basis.scale[k]
        if variable.transform == "log" and (
            variable.role == "unemployment" or variable.kind == "interest_rate"
        ):
            size *= 100 * variable.point / np.exp(self.basis.center[self.basis.kept[k]] / 100)
        return float(size / self.labeller.periods_per_year if per_period else size)
