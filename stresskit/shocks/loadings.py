"""How each column moves with the model's variables: a prior from its category, then its own history.

Regressions are on yearly changes, which have no seasons and take in a lag of a few months.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.shocks.economy import FACTORS
from stresskit.shocks.measures import change
from stresskit.shocks.narrative import FACTOR_OF
from stresskit.shocks.own_variables import OwnVariables, factor_of_category

Source = Literal["prior", "data", "user"]

_RATES = ("policy_rate", "long_rate")
_MOST_DRIVERS = 3
_FEWEST_SPANS = 3
_OUTLYING = 3.0
"""Robust standard deviations beyond which a year, such as 2020, counts for less."""
_NEARLY_A_RATE = 0.6
"""The R² from which a series is taken to be made of interest rates, and not to share their booms."""


@dataclass(frozen=True)
class Loading:
    """A column's deviation is the sum of `weights` times the factors'."""

    weights: Mapping[str, float]
    source: Source = "prior"
    covariance: Floats | None = field(default=None, repr=False)

    def vector(self, rng: np.random.Generator | None = None) -> Floats:
        """On all the factors. With `rng`, a draw from what is known of it."""
        weights = np.array(list(self.weights.values()))
        if rng is not None and self.covariance is not None:
            weights = rng.multivariate_normal(weights, self.covariance, check_valid="ignore")
        vector = np.zeros(len(FACTORS))
        vector[[FACTORS.index(name) for name in self.weights]] = weights
        return vector


class Loadings:
    """Each column's loading, estimated when first asked for. `drivers` are the factors' yearly changes."""

    def __init__(self, history: pd.DataFrame, own: OwnVariables, assumptions: Assumptions) -> None:
        self.history, self.own, self.assumptions = history, own, assumptions
        self._found: dict[str, Loading] = {}
        self.drivers = {
            factor: change(levels, own.periods_per_year, np.nan)
            for factor in FACTORS
            if (levels := self.factor_levels(factor, self._column)) is not None
        }

    def __getitem__(self, name: str) -> Loading:
        if name not in self._found:
            self._found[name] = self._estimated(name)
        return self._found[name]

    def levels(self, name: str) -> Floats:
        return self.own.measure(name).levels(self._column(name))

    def factor_levels(self, factor: str, column: Callable[[str], Floats]) -> Floats | None:
        """A factor in the values `(..., T)` that `column` gives by name, or None if the table lacks it."""
        if (name := self.own.of.get(factor)) is None:
            return None
        levels, weights = self.own.measure(name).levels(column(name)), self[name].weights
        if len(weights) == 1:
            return levels / weights[factor]
        base = self.factor_levels("long_rate", column)
        return None if base is None else levels - base

    def own_variable(self, shock: str, column: Callable[[str], Floats] | None = None) -> Floats | None:
        """A shock's own variable, by default in the history."""
        if (levels := self.factor_levels(FACTOR_OF.get(shock, ""), column or self._column)) is None:
            return None
        if shock == "exchange_rate":
            return levels * self._direction(self.own.of["currency"])
        if shock != "cost_push":
            return levels
        name = self.own.of["prices"]
        if self.own.measure(name).span:
            return (column or self._column)(name) / self.own.variables[name].point
        return self.own.periods_per_year * change(levels, 1, np.nan)

    def _column(self, name: str) -> Floats:
        return self.history[name].to_numpy(float)

    def yearly_changes(self, name: str) -> Floats:
        return change(self.levels(name), self.own.periods_per_year, np.nan)

    def okun(self) -> Loading:
        """Unemployment's on output, over two years since jobs lag. It is at least a fifth of the prior."""
        entry = self.assumptions.entries["shocks.unemployment.output"]
        prior = Loading({"output": entry.value})
        if "unemployment" not in self.drivers or entry.value != entry.default:
            return prior
        doubt = self.assumptions["shocks.uncertainty"] * entry.value
        found = (
            self._updated(self.drivers["unemployment"], prior.weights, doubt, over_two_years=True) or prior
        )
        return Loading(
            {"output": min(found.weights["output"], entry.value / 5)}, found.source, found.covariance
        )

    def _estimated(self, name: str) -> Loading:
        own, number = self.own, self.assumptions
        if factor := own.factor_of.get(name):
            if factor == "credit_spread" and own.variables[name].kind == "interest_rate":
                return Loading({"long_rate": 1, factor: 1})
            return Loading({factor: self._direction(name) if factor == "currency" else 1})
        prior, changes = self._prior(name), self.yearly_changes(name)
        if not prior:
            return self._follower(changes)
        if own.is_abroad(name):
            return Loading({key: weight * number["shocks.columns.abroad"] for key, weight in prior.items()})
        return self._updated(changes, prior, number["shocks.columns.doubt"]) or Loading(prior)

    def _direction(self, name: str) -> float:
        stated = np.sign(self.assumptions["shocks.quote"]) if name in self.own.factor_of else 0
        return float(stated or (1 if self.own.rises_with_currency(name) else -1))

    def _prior(self, name: str) -> Mapping[str, float]:
        own, number = self.own, self.assumptions
        variable = own.variables[name]
        base = own.variables.get(variable.base or "")
        match variable.category:
            case None if base is not None and base.category == "activity":  # A nominal growth rate
                return {"output": 1, "prices": 1}
            case "lending_rate" if base is not None and base.category == "short_rate":
                return {"policy_rate": 1}
            case "lending_rate":
                spread = 1 if own.is_corporate(name) else number["shocks.columns.loan_spread"]
                return {"policy_rate": 0, "long_rate": 1, "credit_spread": spread}
            case "long_rate" | None if variable.kind == "interest_rate":
                short = number["shocks.columns.middle_maturity"]
                return {"policy_rate": short, "long_rate": 1 - short}
            case "commodity" if not own.is_oil(name):
                return {"oil": number["shocks.columns.other_commodities"]}
            case "credit":
                return {"output": 1, "prices": 1, "house_prices": number["shocks.columns.collateral"]}
            case "exchange_rate":
                return {"currency": self._direction(name)}
        return {factor: 1} if (factor := factor_of_category(variable.category)) else {}

    def _updated(
        self, changes: Floats, prior: Mapping[str, float], doubt: float, over_two_years: bool = False
    ) -> Loading | None:
        """The normal posterior, with the prior's signs. It stays at the prior on absent factors."""
        seen = [name for name in prior if name in self.drivers]
        if not seen or (fit := self._regression(changes, seen, over_two_years)) is None:
            return None
        mean = np.array([prior[name] for name in seen])
        gain = doubt**2 * np.linalg.pinv(doubt**2 * np.eye(len(seen)) + fit.covariance)
        posterior = mean + gain @ (fit.slopes - mean)
        if "currency" not in prior:  # Its sign is only read from a name.
            posterior[posterior * mean < 0] = 0
        weights = dict(zip(seen, posterior.tolist(), strict=True))
        weights |= {name: weight for name, weight in prior.items() if name not in seen}
        covariance = np.pad(gain @ fit.covariance, (0, len(prior) - len(seen)))
        return Loading(weights, "data", covariance)

    def _follower(self, changes: Floats) -> Loading:
        """Forward selection by BIC, then shrinkage toward no effect.

        Rates rise in booms, so a series that merely grows with them must not take them as its cause.
        """
        rates = [name for name in _RATES if name in self.drivers]
        on_rates = self._regression(changes, rates) if rates else None
        are_causes = on_rates is not None and on_rates.explained > _NEARLY_A_RATE
        alone = {
            name: fit
            for name in self.drivers
            if (are_causes or name not in rates) and (fit := self._regression(changes, [name])) is not None
        }
        best: _Fit | None = None
        for _ in range(_MOST_DRIVERS):
            chosen = best.drivers if best else []
            tried = [self._regression(changes, [*chosen, name]) for name in alone if name not in chosen]
            fits = [
                fit
                for fit in tried
                if fit is not None
                and (best is None or fit.t_squared[-1] > 2 * np.log(fit.spans))
                # A driver that changes sign beside another only cancels it.
                and (are_causes or all(fit.slopes * [alone[name].slopes[0] for name in fit.drivers] > 0))
            ]
            if not fits:
                break
            best = max(fits, key=lambda fit: fit.t_squared[-1])
        if best is None:
            return Loading({})
        shrunk = best.slopes * best.t_squared / (1 + best.t_squared)
        return Loading(dict(zip(best.drivers, shrunk.tolist(), strict=True)), "data", best.covariance)

    def _regression(
        self, changes: Floats, drivers: Sequence[str], over_two_years: bool = False
    ) -> "_Fit | None":
        data = np.column_stack([*(self.drivers[name] for name in drivers), changes])
        span = self.own.periods_per_year
        if over_two_years:
            data, span = data[span:] + data[:-span], 2 * span
        data = data[np.isfinite(data).all(axis=1)]
        spans = len(data) / span
        if spans < _FEWEST_SPANS + len(drivers) or not np.ptp(data, axis=0).all():
            return None
        distance = np.abs(data - np.median(data, axis=0))
        usual = 1.25 * distance.mean(axis=0)
        weights = 1 / np.maximum(1, (distance / (_OUTLYING * usual)).max(axis=1)) ** 4
        data = (data - np.average(data, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        x, y = data[:, :-1], data[:, -1]
        inverse = np.linalg.pinv(x.T @ x, hermitian=True)
        slopes = inverse @ x.T @ y
        left = max(float(np.sum((y - x @ slopes) ** 2)), 1e-12 * (y @ y))
        # Overlapping changes count each span once.
        covariance = inverse * left / (spans - len(drivers) - 1)
        return _Fit(list(drivers), slopes, covariance, spans, 1 - left / (y @ y))


@dataclass(frozen=True)
class _Fit:
    drivers: list[str]
    slopes: Floats
    covariance: Floats
    spans: float
    explained: float

    @property
    def t_squared(self) -> Floats:
        return self.slopes**2 / np.diag(self.covariance)
