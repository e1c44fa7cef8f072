"""Whether the history is fit to build a model on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.api import Floats, Variable, counted, listed
from stresskit.api.validators import OUTLIER_SCORE, Context, Outcome, Outlier, Validator, outliers, threshold
from stresskit_validators.wording import Concern, about, conclude, percent, variable_table

MIN_ROWS_FOR_TESTS = 30


@dataclass(frozen=True)
class ColumnQuality:
    variable: Variable
    observations: int
    missing: float
    """The share of its periods, from its first value on."""
    behind: int
    """Periods from its last value to the jump-off."""
    stationary: str

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def drifts(self) -> bool:
        """Rates and shares move slowly within bounds, which the tests mistake for a drift."""
        bounded = self.variable.kind == "interest_rate" or self.variable.upper is not None
        return self.stationary == "no" and not bounded


class DataQuality(Validator):
    title = "Data quality and stationarity"
    purpose = "Is the history long, complete and steady enough to support a model?"
    method = (
        "The history is counted in windows of one horizon that do not overlap, and in distinct episodes of "
        "stress. Each variable is checked for gaps, outliers and a stale end. The series that is modelled, "
        "after any differencing, is called stationary if the augmented Dickey-Fuller test rejects a unit "
        "root and the KPSS test does not reject stationarity, not stationary if both say the opposite, and "
        "otherwise unclear. A warning here limits the model's use, and does not count against it."
    )
    section = "data"
    challengers_too = False

    min_windows: float = threshold(
        8,
        "With fewer, half the history holds under 4 windows, which is too few for most backtests to decide.",
        gt=0,
    )
    min_episodes: float = threshold(
        3,
        "With one or two episodes, a model cannot tell what is typical of stress from what happened once.",
        ge=0,
    )
    max_missing: float = threshold(
        0.1,
        "With more gaps than this, a variable's dynamics come mostly from the model's assumptions.",
        ge=0,
        le=1,
    )
    significance: float = threshold(
        0.05, "The usual level, for both tests of stationarity.", ge=0.02, le=0.09
    )

    def check(self, context: Context, generator: str) -> Outcome:
        scales, history = context.scales(), context.history
        modelled = scales.coordinates.encode(scales.history.to_numpy(float))
        material = set(context.material)
        columns = [
            self._column(v, scales.history[v.name], series if v.name in material else series[:0])
            for v, series in zip(scales.variables, modelled.T, strict=True)
        ]
        windows = (
            float(np.median([c.observations for c in columns if c.name in material] or 0)) / context.horizon
        )
        episodes = len(context.episodes()) if context.labeller().available else np.nan
        concerns = [
            *self._judge_length(windows, episodes),
            *self._judge_columns(columns, context),
        ]
        if extremes := outliers(scales.history, scales.variables):
            concerns.append(_outliers(extremes))
        if left_out := [name for name in history.columns if name in scales.left_out]:
            text = f"Too short to be modelled: {listed(left_out)}."
            concerns.append(
                Concern("warn", text, "The paths lack them.", "Supply their history, or drop them.")
            )
        headline = (
            f"The history runs from {history.index[0]} to {history.index[-1]}. It holds "
            f"{windows:.1f} independent windows of {context.horizon} periods"
            + ("." if np.isnan(episodes) else f" and {counted(int(episodes), 'episode')} of stress.")
        )
        metrics = {
            "independent_windows": windows,
            "episodes": episodes,
            "largest_share_missing": max(column.missing for column in columns),
            "outliers": len(extremes),
            "not_stationary": sum(column.stationary == "no" for column in columns),
        }
        table = variable_table(
            "Completeness and stationarity",
            ["Observations", "Missing since its start", "Stationary as modelled"],
            [[c.name, c.observations, percent(c.missing), c.stationary] for c in columns],
            [c.missing + c.behind + c.drifts for c in columns],
            "Rates often test as not stationary, because they move slowly within bounds. Only material "
            "variables are tested.",
            annex=True,
        )
        weighed = (concern.weighed(material) for concern in concerns)
        limits = [replace(concern, restricts=concern.status == "warn") for concern in weighed]
        return conclude(headline, limits, metrics, [table])

    def _column(self, variable: Variable, values: pd.Series, modelled: Floats) -> ColumnQuality:
        known = np.flatnonzero(values.notna())
        missing = 1 - len(known) / (len(values) - known[0])
        verdict = self._stationary(modelled[~np.isnan(modelled)])
        behind = len(values) - 1 - int(known[-1])
        return ColumnQuality(variable, len(known), missing, behind, verdict)

    def _stationary(self, series: Floats) -> str:
        from statsmodels.tsa.stattools import adfuller, kpss

        if len(series) < MIN_ROWS_FOR_TESTS or np.ptp(series) <= 1e-9 * np.abs(series).max():
            return "not tested"
        series = (series - series.mean()) / series.std()
        with warnings.catch_warnings(action="ignore"):  # KPSS warns whenever p lies outside its table.
            reverts = adfuller(series, maxlag=4, autolag="BIC")[1] < self.significance
            drifts = kpss(series, nlags=int(12 * (len(series) / 100) ** 0.25))[1] < self.significance
        return "unclear" if reverts == drifts else "yes" if reverts else "no"

    def _judge_length(self, windows: float, episodes: float) -> Iterator[Concern]:
        if windows < self.min_windows:
            evidence = f"A typical variable covers {windows:.1f} horizons."
            action = "Supply a longer history, or shorten the horizon."
            yield Concern("warn", "The history is short for this horizon.", evidence, action)
        if episodes < self.min_episodes:
            evidence = f"The label rule finds {counted(int(episodes), 'episode')}."
            action = "Add published scenarios as a library, and have an economist review the paths."
            yield Concern("warn", "The history holds little stress to learn from.", evidence, action)

    def _judge_columns(self, columns: list[ColumnQuality], context: Context) -> Iterator[Concern]:
        late = max(context.periods_per_year // 2, 1)
        stale = {c.name: f"{counted(c.behind, 'period')} behind" for c in columns if c.behind > late}
        text, action = (
            "The data ends well before the jump-off for {}.",
            "Update it, or move the jump-off back.",
        )
        yield from about(stale, context.material, "warn", text, action)
        gappy = {
            c.name: f"{c.missing:.0%} missing"
            for c in columns
            if c.missing > self.max_missing and c.name not in stale
        }
        action = "Fill the gaps from the source."
        yield from about(gappy, context.material, "warn", "There are many gaps in {}.", action)
        drifting = {
            c.name: "both tests of stationarity say so"
            + f" of its spread over {c.variable.base}" * bool(c.variable.base)
            for c in columns
            if c.drifts
        }
        action = "Model the changes, or confirm that the model does not pull them back to an old average."
        yield from about(
            drifting, context.material, "warn", "There may be no fixed mean for {}, as modelled.", action
        )


def _outliers(extremes: list[Outlier]) -> Concern:
    """Only a remark: a crisis and a slip of the keyboard look alike to a test."""
    largest = (f"{o.variable} in {o.period} moved by {abs(o.score):.1f} (to {o.value:g})" for o in extremes)
    return Concern(
        "pass",
        f"The history has {counted(len(extremes), 'move')} of {OUTLIER_SCORE:g} or more standard deviations.",
        f"In standard deviations: {listed(largest, limit=4)}.",
        "Confirm against the source that they happened.",
    )
