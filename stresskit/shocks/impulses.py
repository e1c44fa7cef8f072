"""Each shock's response for one table: the model's, or what the user's evidence makes of it.

The series are the model's factors, then one for each other column that the evidence names, and one for each
shock of the user's own making.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import StresskitError, unknown_name
from stresskit.prose import listed, spoken
from stresskit.shocks import economy, evidence
from stresskit.shocks.economy import FACTORS, IN_PERCENT
from stresskit.shocks.effect import POLICY, Effect, Gauge, Pin
from stresskit.shocks.loadings import Loadings, Source
from stresskit.shocks.local_projections import FEWEST_ROWS, Estimate, Projections
from stresskit.shocks.measures import change, in_logs
from stresskit.shocks.narrative import FACTOR_OF, Shock

_YEARS_ESTIMATED = 4
_CONTROLS = ("output", "prices", "equity", "credit_spread")


class Impulses:
    """`estimated` are the columns whose responses a shock series may move."""

    def __init__(
        self, shocks: Mapping[str, Shock], loadings: Loadings, estimated: Sequence[str], horizon: int
    ) -> None:
        self.loadings, self.own, self.horizon = loadings, loadings.own, horizon
        self.okun, self.numbers = loadings.okun(), economy.coefficients(loadings.assumptions)
        self.notes: list[str] = []
        self.tables = {
            name: self._table(each) for name, each in shocks.items() if each.elasticities is not None
        }
        with_series = {name: each for name, each in shocks.items() if each.series is not None}
        named = [
            *(name for table in self.tables.values() for name in table),
            *(estimated if with_series else ()),
        ]
        self.extras = [name for name in dict.fromkeys(named) if name not in self.own.factor_of]
        self.own_making = [name for name in shocks if name not in FACTOR_OF]
        self.estimates: dict[str, dict[str, Estimate]] = {}
        for name, shock in with_series.items():
            self.estimates[name] = self._estimates(name, shock, [*self.own.factor_of, *estimated])

    def model(self, rng: np.random.Generator | None = None) -> "Model":
        """With the central coefficients, or with a draw of them."""
        numbers, doubt = dict(self.numbers), self.loadings.assumptions["shocks.uncertainty"]
        if rng is not None:
            numbers = {name: value * rng.lognormal(0, abs(doubt)) for name, value in numbers.items()}
        if self.okun.source == "data":
            numbers["unemployment.output"] = float(self.okun.vector(rng).sum())
        per_year, known = self.own.periods_per_year, len(FACTORS)
        size = known + len(self.extras) + len(self.own_making)
        responses = np.zeros((size, self.horizon, size))
        responses[:known, :, :known] = economy.impulse_responses(numbers, self.horizon, per_year)
        fade = economy.kept(self.loadings.assumptions["shocks.columns.persistence"], per_year)
        for i in range(known, size):
            responses[i, :, i] = (fade if i < known + len(self.extras) else 0) ** np.arange(self.horizon)
        return Model(self, responses, rng, {})

    def series_of_shock(self, name: str) -> int:
        if name in FACTOR_OF:
            return FACTORS.index(FACTOR_OF[name])
        return len(FACTORS) + len(self.extras) + self.own_making.index(name)

    def series_of_column(self, name: str) -> int | None:
        """The series whose own shock moves it."""
        if name in self.own.factor_of:
            return FACTORS.index(self.own.factor_of[name])
        return len(FACTORS) + self.extras.index(name) if name in self.extras else None

    def is_percent(self, shock: str) -> bool:
        return FACTOR_OF.get(shock) in IN_PERCENT and shock != "cost_push"

    def source(self, name: str) -> tuple[Source, str]:
        """Where a column's response comes from, and how."""
        if any(name in table for table in self.tables.values()):
            return "user", "the table of elasticities"
        if weights := [found[name].weight for found in self.estimates.values() if name in found]:
            return "data", f"the shock series, which removes {min(weights):.0%} of the prior's variance"
        factor = self.own.factor_of.get(name)
        if factor and factor != "unemployment":
            return "prior", f"the model's {spoken(factor)}"
        loading = self.okun if factor else self.loadings[name]
        terms = [f"{weight:+.2f} × {spoken(key)}" for key, weight in loading.weights.items() if weight]
        return loading.source, " ".join(terms).removeprefix("+") or "nothing that it could follow"

    def _table(self, shock: Shock) -> dict[str, Floats]:
        table = {}
        for stated, values in evidence.elasticities(shock).items():
            if stated not in self.own.variables:
                raise unknown_name("variable in the elasticities:", stated, self.own.variables)
            name, is_percent = self.own.modelled(stated), self.own.measure(stated).is_percent
            if is_percent and (values <= -100).any():
                raise StresskitError(
                    f"The elasticities of {stated!r} are in percent, and must be above -100."
                )
            if name in self.own.derived and name not in self.own.factor_of:
                self.notes.append(f"{stated} is derived, so it follows its formula and not its elasticities.")
            else:
                table[stated] = in_logs(values) if is_percent else values
        return table

    def _estimates(self, name: str, shock: Shock, columns: Sequence[str]) -> dict[str, Estimate]:
        loadings, per_year, model = self.loadings, self.own.periods_per_year, self.model()
        shocks, own = (
            evidence.series(shock, pd.PeriodIndex(loadings.history.index)),
            loadings.own_variable(name),
        )
        steps = min(self.horizon, _YEARS_ESTIMATED * per_year)
        controls = [changes for factor, changes in loadings.drivers.items() if factor in _CONTROLS]
        projections = Projections(shocks, own, controls, steps, per_year)
        if projections.is_weak:
            self.notes.append(
                f"The series of {spoken(name)} shocks says little of how its own variable first moves, so "
                "it is taken to be in that variable's units."
            )
        response = model.responses[self.series_of_shock(name)]
        response = response / model.gauge_of_shock(name)(response)[0]
        moves = shocks * np.sqrt(per_year) if own is None else change(own, per_year, np.nan)
        share = loadings.assumptions["shocks.series.doubt"]
        found = {}
        for column in dict.fromkeys(columns):
            prior = (response @ model.weights(column))[:steps]
            doubt = max(
                loadings.assumptions["shocks.uncertainty"] * np.abs(prior).max(),
                share * _spread(loadings.yearly_changes(column)) / _spread(moves),
            )
            if doubt > 0 and (estimate := projections.estimate(loadings.levels(column), prior, doubt)):
                found[column] = estimate
        if not found:
            raise StresskitError(
                f"The series of {spoken(name)} shocks must vary over {FEWEST_ROWS} periods of the history "
                f"that have {steps} more after them; it shares {np.isfinite(shocks).sum()} periods with it."
            )
        if left := [column for column in columns if column not in found]:
            self.notes.append(
                f"The shock series shares too little history with {listed(left)}, which follow the rest."
            )
        return found


def _spread(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known.std()) or np.nan if len(known) else np.nan


@dataclass(frozen=True, eq=False)
class Model:
    """One set of coefficients. `responses` `(S, H, S)` are to each series' own shock."""

    impulses: Impulses
    responses: Floats
    rng: np.random.Generator | None
    _weights: dict[str, Floats]

    def weights(self, name: str) -> Floats:
        """`(S,)`: a column's deviation in terms of the series."""
        if name not in self._weights:
            weights = np.zeros(len(self.responses))
            weights[: len(FACTORS)] = self.impulses.loadings[name].vector(self.rng)
            if name in self.impulses.extras:
                weights[self.impulses.series_of_column(name)] = 1
            self._weights[name] = weights
        return self._weights[name]

    def gauge_of_shock(self, name: str) -> Gauge:
        """Its own variable."""
        own, weights = self.impulses.own, np.eye(len(self.responses))[self.impulses.series_of_shock(name)]
        if name == "exchange_rate" and "currency" in own.of:
            return Gauge(self.weights(own.of["currency"]))
        if name != "cost_push":
            return Gauge(weights)
        if "prices" in own.of and (measure := own.measure(own.of["prices"])).span:
            return Gauge(weights, measure.span, measure.gain)
        return Gauge(weights, 1, own.periods_per_year)

    def pin(self, column: str, values: Floats, span: int = 0, gain: float = 1.0) -> Pin:
        """Hold a column's deviation, or its change, at those of `values` that are not NaN."""
        series = self.impulses.series_of_column(column)
        assert series is not None
        steps = np.flatnonzero(np.isfinite(values[: self.impulses.horizon]))
        return Pin(
            series, Gauge(self.weights(column), span, gain), steps, values[steps], self.responses[series]
        )

    def impulse(self, name: str) -> Floats:
        """`(H, S)`. What the evidence leaves out follows from what it states."""
        impulses, series = self.impulses, self.impulses.series_of_shock(name)
        pins = [
            self.pin(column, found.draw(self.rng))
            for column, found in impulses.estimates.get(name, {}).items()
        ]
        for stated, values in impulses.tables.get(name, {}).items():
            measure = impulses.own.measure(stated)
            in_points = () if measure.is_percent else (measure.span, measure.gain)
            pins.append(self.pin(impulses.own.modelled(stated), values, *in_points))
        if not pins:
            return np.asarray(self.responses[series])
        unit = np.array([in_logs(np.array(1.0)) if impulses.is_percent(name) else 1.0])
        first = Pin(series, self.gauge_of_shock(name), np.zeros(1, int), unit, self.responses[series])
        ordered = [first, *pins] if name in impulses.estimates else [*pins, first]
        return Effect.of(ordered, self.responses[POLICY]).deviations
