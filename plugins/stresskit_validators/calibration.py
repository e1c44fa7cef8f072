"""Whether the forecast's probabilities came true as often as it said."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit.api import Floats, counted, listed, unit_of
from stresskit.api.validators import (
    Backtest,
    Context,
    Interval,
    Outcome,
    Status,
    Validator,
    mean_of,
    ratio,
    seed_for,
    threshold,
)
from stresskit.exhibits import Band, Chart, Exhibit, Panel, Series, Table
from stresskit_validators.comparison import lost_origins, own_backtest
from stresskit_validators.coverage import (
    ALL_STEPS,
    BAND,
    FIRST_STEP,
    HORIZONS,
    TAIL,
    ByHorizon,
    by_horizon,
    indicator,
    inside_band,
    min_coverage,
    pooled,
    too_narrow,
)
from stresskit_validators.wording import (
    Concern,
    about,
    conclude,
    numbers,
    one_sided_confidence,
    percent,
    rounded,
    span,
    variable_table,
    with_interval,
)

SHUFFLES = 999
CHARTED_VARIABLES = 4


@dataclass(frozen=True)
class Marginal:
    """One variable's record."""

    name: str
    coverage: ByHorizon
    rank: ByHorizon
    """The mean PIT."""


@dataclass(frozen=True)
class Clustering:
    """One-step breaches of the band."""

    usual: float
    after_breach: float
    p_value: float


class CalibrationValidator(Validator):
    title = "Calibration"
    purpose = "Did outcomes fall inside the model's ranges as often as the model said that they would?"
    method = (
        "Each outcome in the backtest is ranked among the paths forecast for it (the probability integral "
        "transform, or PIT). The null is that the ranks are uniform: 90% lie in the central band, 5% in "
        "each tail, and they average one half. It is tested one step ahead, where forecasts do not overlap "
        "and the test is sharpest, and over all steps, with intervals that allow for the overlap. Tests of "
        "single variables allow for their number. Whether breaches come in runs is tested one step ahead, "
        "against the same origins in shuffled order."
    )
    section = "outcomes"
    uses = ("forecast",)
    challengers_too = False

    min_coverage: float = min_coverage()
    max_coverage: float = threshold(
        0.98, "Above this the band is about 1.4 times as wide as it need be, and says little.", gt=BAND, le=1
    )
    coverage_margin: float = threshold(
        0.05,
        "Coverage clearly outside 85 to 95% changes the number of breaches by half, and draws a warning.",
        gt=0,
    )
    max_bias: float = threshold(
        0.15,
        "A mean rank this far from one half is a forecast off by over half a standard deviation. One such "
        "variable draws a warning, and more than a third of them a failure.",
        gt=0,
    )
    max_clustering: float = threshold(
        2.0, "A breach should not make the next one more than twice as likely.", ge=1
    )
    confidence: float = one_sided_confidence()

    def check(self, context: Context, generator: str) -> Outcome:
        context.require(generator, simulations=True)
        backtest = own_backtest(context, generator)
        if not backtest.scored.any():
            return conclude("The model could not be backtested.", lost_origins(backtest), {}, [])
        pit = backtest.pit[..., pooled(backtest, context.material)]
        shares = {
            "Inside the 90% band": (BAND, inside_band(pit)),
            "Inside the 50% band": (0.5, indicator(np.abs(pit - 0.5) <= 0.25, pit)),
            "Below the band": (TAIL, indicator(pit < TAIL, pit)),
            "Above the band": (TAIL, indicator(pit > 1 - TAIL, pit)),
        }
        seen = {name: by_horizon(v, backtest, self.confidence) for name, (_, v) in shares.items()}
        coverage, half, below, above = (both[ALL_STEPS] for both in seen.values())
        marginals = self._marginals(backtest)
        runs = _clustering(1 - inside_band(pit[backtest.scored, 0]), seed_for(context.seed, "breaches"))
        concerns = [
            *self._judge_coverage(pit, backtest, marginals, context.material),
            *self._judge_bias(marginals, context.material),
            *self._judge_clustering(runs),
            *lost_origins(backtest),
        ]
        metrics = {
            "coverage_90": coverage.estimate,
            "coverage_90_low": coverage.low,
            "coverage_90_high": coverage.high,
            "coverage_90_first_step": seen["Inside the 90% band"][FIRST_STEP].estimate,
            "coverage_50": half.estimate,
            "share_below": below.estimate,
            "share_above": above.estimate,
            "breach_after_breach": runs.after_breach,
            "independence_p_value": runs.p_value,
        }
        table = Table(
            title="Where the outcomes fell",
            columns=["Outcomes", "Expected", *map(str.capitalize, HORIZONS)],
            rows=[
                [name, percent(shares[name][0]), *map(with_interval, both.values())]
                for name, both in seen.items()
            ],
            note=f"With {self.confidence:.0%} intervals. {_clustering_evidence(runs)}",
        )
        exhibits: list[Exhibit] = [
            table,
            _histograms(pit),
            _by_variable(marginals),
            _record(context, backtest, marginals),
        ]
        headline = (
            f"The 90% band held {coverage.estimate:.0%} of outcomes (interval: {span(coverage, '.0%')})."
        )
        return conclude(headline, concerns, metrics, exhibits, context.material)

    def _marginals(self, backtest: Backtest) -> list[Marginal]:
        by_name = zip(backtest.variables, np.moveaxis(backtest.pit, 2, 0), strict=True)
        scored = {name: pit for name, pit in by_name if not np.isnan(pit).all()}
        # Four tests of each variable share the false alarms of one.
        each = 1 - (1 - self.confidence) / (2 * 4 * len(scored))
        return [
            Marginal(name, by_horizon(inside_band(pit), backtest, each), by_horizon(pit, backtest, each))
            for name, pit in scored.items()
        ]

    def _judge_coverage(
        self, pit: Floats, backtest: Backtest, marginals: list[Marginal], material: list[str]
    ) -> Iterator[Concern]:
        coverage = by_horizon(inside_band(pit), backtest, self.confidence)
        held = listed(f"{with_interval(share)} {horizon}" for horizon, share in coverage.items())
        evidence = f"The share of outcomes in the 90% band was {held}."
        widen = "Do not read the model's percentiles as probabilities until its ranges are corrected."
        first, every = coverage[FIRST_STEP], coverage[ALL_STEPS]
        if any(too_narrow(share, self.min_coverage) for share in coverage.values()):
            yield Concern("fail", "The ranges are too narrow, so risk is understated.", evidence, widen)
            return
        # The four tests of lesser faults share the false alarms of one.
        shared = 1 - (1 - self.confidence) / 4
        off = {
            horizon: share.estimate
            for horizon, share in by_horizon(inside_band(pit), backtest, shared).items()
            if share.excludes(BAND) and abs(share.estimate - BAND) > self.coverage_margin
        }
        if every.low > BAND and every.estimate > self.max_coverage:
            yield Concern("fail", "The ranges are far too wide.", evidence, widen)
        elif off:
            fault = "wide" if off.get(ALL_STEPS, first.estimate) > BAND else "narrow"
            where = f" {FIRST_STEP}" * (ALL_STEPS not in off)
            yield Concern("warn", f"The ranges are somewhat too {fault}{where}.", evidence, widen)
        elif not self._rules_out_gross_error(first, every):
            fault = "wide" if every.estimate > self.max_coverage else "narrow"
            text = f"The history is too short to rule out ranges that are much too {fault}."
            yield Concern("inconclusive", text, evidence, "Monitor breaches of the band as data comes in.")
        for side, beyond in (("below", pit < TAIL), ("above", pit > 1 - TAIL)):
            tail = by_horizon(indicator(beyond, pit), backtest, shared)[ALL_STEPS]
            if tail.low > TAIL and tail.estimate > (1 - self.min_coverage) / 2:
                seen = f"{tail.estimate:.0%} did ({span(tail, '.0%')}), against the 5% expected."
                yield Concern("warn", f"Too many outcomes fell {side} the band.", seen, widen)
        narrow = {
            marginal.name: f"the 90% band held {share.estimate:.0%} {horizon}"
            for marginal in marginals
            for horizon, share in marginal.coverage.items()
            if too_narrow(share, self.min_coverage)
        }
        yield from about(narrow, material, "warn", "The ranges are too narrow for {}.", widen)

    def _rules_out_gross_error(self, first: Interval, every: Interval) -> bool:
        """First steps do not overlap, so they can settle what all steps together only suggest."""
        agrees = self.min_coverage <= every.estimate <= self.max_coverage and not np.isnan(every.low)
        return bool(agrees and max(first.low, every.low) >= self.min_coverage)

    def _judge_bias(self, marginals: list[Marginal], material: list[str]) -> Iterator[Concern]:
        biased = {
            marginal.name: f"too {'high' if rank.estimate < 0.5 else 'low'}, with a mean rank of "
            f"{rank.estimate:.2f} {horizon}"
            for marginal in marginals
            for horizon, rank in marginal.rank.items()
            if rank.excludes(0.5) and abs(rank.estimate - 0.5) > self.max_bias
        }
        judged = [marginal.name for marginal in marginals if marginal.name in material]
        status: Status = "fail" if sum(name in biased for name in judged) > len(judged) / 3 else "warn"
        action = "Correct the central path of these variables, or centre it on a house view."
        yield from about(biased, material, status, "The forecasts of {} are biased.", action)

    def _judge_clustering(self, runs: Clustering) -> Iterator[Concern]:
        if runs.p_value <= (1 - self.confidence) / 2 and runs.after_breach > self.max_clustering * runs.usual:
            action = "Expect the ranges to be too narrow just after a shock, and too wide in calm times."
            yield Concern("warn", "Breaches of the band come in runs.", _clustering_evidence(runs), action)


def _clustering(breaches: Floats, seed: int) -> Clustering:
    """`breaches` is (origins, variables). Shuffling whole origins keeps the links between variables."""
    hits = np.nan_to_num(breaches)
    together = hits @ hits.T
    repeats = np.trace(together, offset=1)
    orders = np.random.default_rng(seed).permuted(np.tile(np.arange(len(hits)), (SHUFFLES, 1)), axis=1)
    by_chance = together[orders[:, :-1], orders[:, 1:]].sum(axis=1)
    p_value = (1 + np.count_nonzero(by_chance >= repeats)) / (1 + SHUFFLES)
    return Clustering(float(mean_of(breaches)), float(ratio(repeats, hits[:-1].sum())), p_value)


def _clustering_evidence(runs: Clustering) -> str:
    if np.isnan(runs.after_breach):
        return "One step ahead there were too few breaches to look for runs."
    return (
        f"One step ahead, {runs.usual:.0%} of outcomes breached the band, and {runs.after_breach:.0%} of "
        f"those that followed a breach (p = {runs.p_value:.3f})."
    )


def _histograms(pit: Floats) -> Chart:
    bins = [float(middle) for middle in range(5, 100, 10)]
    panels = []
    for title, ranks in (("One step ahead", pit[:, 0]), ("All steps", pit)):
        counts = np.histogram(ranks[~np.isnan(ranks)], bins=10, range=(0, 1))[0]
        bars = Series(name="Outcomes", x=bins, y=numbers(100 * ratio(counts, counts.sum())), style="bars")
        panels.append(
            Panel(title=title, x_label="Percentile", y_label="% of outcomes", series=[bars], reference=10)
        )
    note = "A calibrated model gives level bars. A U means ranges too narrow, a hump too wide, a slope bias."
    return Chart(
        title="Rank of the outcomes among the forecast paths (PIT)", panels=panels, note=note, annex=True
    )


def _by_variable(marginals: list[Marginal]) -> Table:
    return variable_table(
        "Calibration by variable",
        [f"{measure}, {horizon}" for measure in ("In the 90% band", "Mean rank") for horizon in HORIZONS],
        [
            [
                m.name,
                *(percent(share.estimate) for share in m.coverage.values()),
                *(rounded(rank.estimate) for rank in m.rank.values()),
            ]
            for m in marginals
        ],
        [abs(marginal.coverage[ALL_STEPS].estimate - BAND) for marginal in marginals],
        "A mean rank below 0.5 means that the forecasts ran too high.",
        annex=True,
    )


def _record(context: Context, backtest: Backtest, marginals: list[Marginal]) -> Chart:
    """The forecasts from a third of the horizon earlier, under what came."""
    step = max(context.horizon // 3, 1)
    reached = backtest.rows + step < len(context.history)
    came = context.history.iloc[backtest.rows[reached] + step]
    periods = [str(period) for period in came.index]
    units = {v.name: unit_of(v, context.periods_per_year) for v in context.scales().variables}
    panels = []
    for marginal in sorted(
        marginals, key=lambda m: (m.name not in context.material, m.coverage[ALL_STEPS].estimate)
    )[:CHARTED_VARIABLES]:
        cells = (reached, step - 1, backtest.variables.index(marginal.name))
        lower, median, upper = (numbers(q[cells]) for q in (backtest.lower, backtest.median, backtest.upper))
        series = [
            Series(name="Outcome", x=periods, y=numbers(came[marginal.name]), style="observed"),
            Series(name="Median forecast", x=periods, y=median),
        ]
        band = Band(name="90% band", x=periods, lower=lower, upper=upper)
        panels.append(Panel(title=marginal.name, y_label=units[marginal.name], series=series, bands=[band]))
    note = "The variables whose bands held the fewest outcomes."
    return Chart(
        title=f"Outcomes beside the forecasts made {counted(step, 'period')} earlier",
        panels=panels,
        note=note,
    )
