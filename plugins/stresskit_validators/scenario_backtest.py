"""Whether the severe scenario, as it would have been drawn at past dates, bounded what came."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from stresskit import StresskitError
from stresskit.api import Booleans, Floats, Variable, counted
from stresskit.api.validators import (
    Backtest,
    Context,
    Interval,
    Measures,
    NotOffered,
    Outcome,
    ScenarioCase,
    share_interval,
    threshold,
)
from stresskit.exhibits import Cell, Chart, Exhibit, Panel, Series, Table
from stresskit_validators.comovement import Comovement, credit_bases
from stresskit_validators.comparison import lost_origins
from stresskit_validators.direction import SEVERE, JudgesDirection
from stresskit_validators.wording import (
    Concern,
    about,
    conclude,
    in_units,
    numbers,
    of_level,
    one_sided_confidence,
    percent,
    rounded,
    signed,
    span,
    variable_table,
)

PATHS = 200
CHARTED_VARIABLES = 4
_HARSHER = "Make the scenario more severe for these variables, or add a margin to losses that depend on them."


@dataclass(frozen=True, eq=False)
class Bound:
    """One variable's worst move from each origin, in its stressed direction. NaN where there is none."""

    variable: Variable
    sign: int
    judged: bool
    """Whether the stressed direction is known. If not, it is the scenario's own, and only shown."""
    scenario: Floats
    """The median over the severe paths."""
    came: Floats
    beyond_every_path: Booleans

    @property
    def breached(self) -> Floats:
        return np.where(np.isnan(self.came), np.nan, self.came > self.scenario)

    def worst(self, among: Booleans) -> int:
        return int(np.where(among, np.nan_to_num(self.came - self.scenario, nan=-np.inf), -np.inf).argmax())

    def account(self, among: Booleans, origins: pd.PeriodIndex) -> str:
        at = self.worst(among)
        came, scenario = (signed(self.variable, self.sign * size[at]) for size in (self.came, self.scenario))
        return f"from {origins[at]}, {came}{of_level(self.variable)} against the scenario's {scenario}"


class ScenarioBacktest(JudgesDirection):
    title = "Scenario backtest"
    purpose = "From past dates, would the severely adverse scenario have been at least as bad as what came?"
    method = (
        "At some of the backtest's origins the model, fitted on earlier data only, draws its severely "
        "adverse scenario. For each variable, the worst move from the jump-off within the horizon, on the "
        "median path by that measure, is set beside the worst move that came. The stressed direction comes "
        "from convention or the history, not from the model. For unemployment and output, the null is that "
        "few windows breach the scenario. A real crisis may do so by chance, so each such breach limits "
        "the scenario's use, and only a gross one counts against the model."
    )
    section = "scenarios"
    uses = ("scenarios",)
    challengers_too = False

    origins: int = Field(default=20, ge=1)
    """About this many of the backtest's origins are used, since stress is slow to draw."""
    max_breaches: float = threshold(
        0.1,
        "A severe recession comes about once in five windows of three years, and half are worse than the "
        "median one. Clearly more breaches of unemployment and output fail, and three times as many warn.",
        gt=0,
        lt=1,
    )
    max_overshoot: float = threshold(
        2.0, "A downturn that passed every path and went twice as far as the scenario draws a warning.", gt=1
    )
    confidence: float = one_sided_confidence()

    def check(self, context: Context, generator: str) -> Outcome:
        if SEVERE not in context.fitted(generator).scenarios_:
            raise NotOffered("The model has no severely adverse scenario.")
        if context.offering(generator).fitted_here:
            try:
                context.paths(generator, SEVERE)
            except StresskitError as refusal:  # Seeking it in vain at every origin would be slow.
                raise NotOffered(str(refusal)) from None
        per_refit = -(-self.origins // max(len(context.origins), 1))
        backtest = context.backtest(generator, per_refit=per_refit, scenario=SEVERE, paths=PATHS)
        if backtest.crash:
            raise backtest.crash
        if not backtest.scored.any() or not backtest.kept:
            return conclude("The scenario could not be backtested.", lost_origins(backtest), {}, [])
        bounds = self._bounds(context, backtest)
        labels = _what_came(context, backtest)
        downturn, severe = backtest.scored & (labels.adverse >= 1), backtest.scored & (labels.severe >= 1)
        drivers = [bound.breached for bound in bounds if bound.variable.role in ("unemployment", "output")]
        breaches = share_interval(
            np.reshape(drivers, (len(drivers), len(backtest.rows))).T, backtest.overlap, self.confidence
        )
        concerns = [
            *self._judge_drivers(breaches),
            *self._judge_downturns(bounds, downturn, severe, backtest.origins, context.material),
            *lost_origins(backtest),
        ]
        origins = backtest.origins[backtest.scored]
        judged = [bound for bound in bounds if bound.judged]
        held = [bound for bound in judged if not (bound.breached[downturn] == 1).any()]
        headline = f"Of {counted(len(origins), 'origin')} from {origins[0]} to {origins[-1]}, "
        if downturn.any():
            headline += (
                f"a downturn followed {downturn.sum()}. The scenario bounded every one for "
                f"{len(held)} of {counted(len(judged), 'variable')}."
            )
        else:
            headline += "a downturn followed none."
        if not severe.any():
            text = "The severe scenario has not been tested against a severe downturn."
            evidence = f"None followed any origin from {origins[0]} to {origins[-1]}."
            concerns.append(
                Concern("pass", text, evidence, "Compare it with crises elsewhere.", restricts=True)
            )
        metrics = {
            "origins": len(origins),
            "downturns": downturn.sum(),
            "severe_downturns": severe.sum(),
            "share_breached": breaches.estimate,
            "variables_not_bounded": len(judged) - len(held),
        }
        exhibits: list[Exhibit] = [
            _table(bounds, backtest, downturn),
            _chart(bounds, backtest, context.material),
        ]
        return conclude(headline, concerns, metrics, exhibits, context.material)

    def _bounds(self, context: Context, backtest: Backtest) -> list[Bound]:
        history, kept = context.scales().history, backtest.kept
        case = ScenarioCase("", np.empty((1, 0, history.shape[1])), history, context.labeller())
        expected, spreads = self.expectations(case, Comovement.of(case), SEVERE), credit_bases(case)
        bounds = []
        for place, (variable, expectation) in enumerate(zip(case.variables, expected, strict=True)):
            i = backtest.variables.index(variable.name)
            if np.isnan(kept["rise_came"][:, i]).all():
                continue
            # The backtest keeps a lending rate's own moves, and only its spread has a direction.
            known = expectation.sign * (place not in spreads)
            sign = known or (1 if np.nansum(kept["rise"][:, i] - kept["fall"][:, i]) > 0 else -1)
            move = "rise" if sign > 0 else "fall"
            scenario, came, rank = (kept[move + part][:, i] for part in ("", "_came", "_rank"))
            judged = bool(known) and expectation.firm and variable.kind != "interest_rate"
            bounds.append(
                Bound(variable, sign, judged, scenario, came, rank > backtest.sizes / (backtest.sizes + 1))
            )
        return bounds

    def _judge_drivers(self, breaches: Interval) -> Iterator[Concern]:
        evidence = (
            f"Unemployment or output did worse in {percent(breaches.estimate)} of the windows "
            f"({span(breaches, '.0%')}), where up to {self.max_breaches:.0%} is expected."
        )
        if breaches.estimate > 3 * self.max_breaches:
            text = "The severe scenario is too mild: what came was often worse."
            yield Concern("fail" if breaches.low > self.max_breaches else "warn", text, evidence, _HARSHER)

    def _judge_downturns(
        self,
        bounds: list[Bound],
        downturn: Booleans,
        severe: Booleans,
        origins: pd.PeriodIndex,
        material: list[str],
    ) -> Iterator[Concern]:
        gross, breached = {}, {}
        for bound in (bound for bound in bounds if bound.judged):
            overshot = severe & bound.beyond_every_path & (bound.came > self.max_overshoot * bound.scenario)
            if overshot.any():
                gross[bound.variable.name] = bound.account(overshot, origins)
            elif (bound.breached[downturn] == 1).any():
                breached[bound.variable.name] = bound.account(downturn, origins)
        yield from about(
            gross, material, "warn", "A past downturn went far beyond the severe scenario, for {}.", _HARSHER
        )
        text = "The severe scenario did not bound every past downturn, for {}."
        yield from about(breached, material, "pass", text, _HARSHER, restricts=True)


def _what_came(context: Context, backtest: Backtest) -> Measures:
    """The label rule's reading of what followed each origin."""
    values = context.scales().history.to_numpy(float)
    padded = np.pad(values, ((0, context.horizon), (0, 0)), constant_values=np.nan)
    following = padded[backtest.rows[:, None] + np.arange(1, context.horizon + 1)]
    return context.labeller().from_rows(values, backtest.rows).measure(following, values[backtest.rows])


def _table(bounds: list[Bound], backtest: Backtest, downturn: Booleans) -> Table:
    def count(bound: Bound, among: Booleans) -> str | None:
        found = bound.breached[among]
        return f"{(found == 0).sum()} of {(found >= 0).sum()}" if among.any() else None

    rows: list[list[Cell]] = []
    for bound in bounds:
        at = bound.worst(downturn if downturn.any() and bound.judged else backtest.scored)
        sizes = (in_units(bound.variable, bound.sign * size[at]) for size in (bound.scenario, bound.came))
        (scenario, unit), (came, _) = sizes
        rows.append(
            [
                bound.variable.name,
                ("rise" if bound.sign > 0 else "fall") + " *" * (not bound.judged),
                count(bound, backtest.scored),
                count(bound, downturn),
                str(backtest.origins[at]),
                rounded(scenario, 1),
                rounded(came, 1),
                unit,
            ]
        )
    return variable_table(
        "Did the severe scenario bound what came?",
        ["Worst", "Bounded", "In downturns", "Hardest origin", "Scenario", "Came", "Unit"],
        rows,
        [bound.judged + np.nanmean(bound.breached) for bound in bounds],
        "Moves are from the jump-off, and for a growth rate they are those of the level behind it. * marks a "
        "variable that is shown but not judged, since a downturn may take it either way.",
    )


def _chart(bounds: list[Bound], backtest: Backtest, material: list[str]) -> Chart:
    periods = pd.period_range(backtest.origins[0], backtest.origins[-1])
    origins, panels = [str(period) for period in periods], []
    first = sorted(
        bounds,
        key=lambda b: (
            not b.judged,
            not b.variable.role,
            b.variable.name not in material,
            -np.nanmean(b.breached),
        ),
    )
    for bound in first[:CHARTED_VARIABLES]:
        scenario, came = (
            numbers(
                in_units(bound.variable, size)[0]
                for size in pd.Series(bound.sign * sizes, backtest.origins).reindex(periods)
            )
            for sizes in (bound.scenario, bound.came)
        )
        series = [
            Series(name="Severe scenario", x=origins, y=scenario, style="points"),
            Series(name="What came", x=origins, y=came, style="outcomes"),
        ]
        y_label = f"Change{of_level(bound.variable)}, {in_units(bound.variable, 0)[1]}"
        panels.append(Panel(title=bound.variable.name, x_label="Origin", y_label=y_label, series=series))
    return Chart(
        title="The worst change in the severe scenario from each origin, and in what came",
        panels=panels,
        annex=True,
    )
