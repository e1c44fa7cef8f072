"""Whether the forecast's far tails, and its paths' largest swings, were as large as what came."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from stresskit.api import Booleans, Floats, listed
from stresskit.api.validators import (
    SHORTFALL_LEVEL,
    Backtest,
    Context,
    Interval,
    NotOffered,
    Outcome,
    Validator,
    mean_of,
    quantiles_of,
    ratio,
    reorder,
    share_interval,
    threshold,
)
from stresskit.exhibits import Cell, Chart, Exhibit, Panel, Series, Table
from stresskit_validators.comparison import lost_origins, own_backtest
from stresskit_validators.coverage import (
    ALL_STEPS,
    FIRST_STEP,
    HORIZONS,
    ByHorizon,
    by_horizon,
    indicator,
    pooled,
)
from stresskit_validators.wording import (
    Concern,
    about,
    conclude,
    numbers,
    one_sided_confidence,
    rounded,
    variable_table,
    with_interval,
)

LEVEL = 0.01
FEWEST_PATHS = 100
"""With fewer, the 1st percentile lies beyond every path, and the tail's shape is not seen."""
FEWEST_OUTCOMES = 100
NORMAL_SHAPE = 1.42
TESTS = 11
"""Five rates at two horizons and the single variables share the false alarms of one test."""
_WIDEN = (
    "Do not use the model's extreme percentiles, or losses read from them, until its tails are corrected."
)


@dataclass(frozen=True)
class Rate:
    """How often something rare happened, and how often it should have."""

    title: str
    expected: float
    seen: ByHorizon
    complaint: str

    def excess(self) -> float:
        """The largest multiple of the expected rate that is beyond chance, or 0."""
        return max(
            (s.estimate / self.expected for s in self.seen.values() if s.low > self.expected), default=0
        )

    def __str__(self) -> str:
        seen = listed(f"{with_interval(share, '.1%')} {horizon}" for horizon, share in self.seen.items())
        return f"{self.title}: {seen}, against the {self.expected:.1%} expected."


class Tails(Validator):
    title = "Tails"
    purpose = "Were extreme outcomes, and the largest swings, as rare and as mild as the model said?"
    method = (
        "The null is that each outcome in the backtest is one more of the paths forecast for it. Then 1% "
        "lie below the 1st percentile and 1% above the 99th, and few lie beyond every path. Expected "
        f"shortfall at {SHORTFALL_LEVEL:.1%} is tested by the cumulative violation of Du and Escanciano "
        "(2017), which counts an exceedance for more the deeper in the tail it lies. The largest "
        "peak-to-trough and trough-to-peak move that followed each origin is ranked among the paths' own. "
        "The tests of rates share one allowance for false alarms. The tails' shape is read from the paths "
        "alone: a tail that is thinner than a normal distribution's, and that outcomes passed, has been "
        "cut off."
    )
    section = "outcomes"
    uses = ("forecast",)
    challengers_too = False

    max_excess: float = threshold(
        3.0,
        "Exceedances three times as frequent as claimed make a 1-in-100 loss a 1-in-33 one, and fail. Half "
        "as many draw a warning.",
        gt=2,
    )
    min_shape: float = threshold(
        1.3,
        f"Expected shortfall over the distance to the 5th or 95th percentile. A normal distribution has "
        f"{NORMAL_SHAPE}, and one that is cut off at its 2nd percentile 1.24.",
        ge=1,
    )
    max_swing_bias: float = threshold(
        0.15, "A mean rank this far from one half has swings off by about a quarter of their size.", gt=0
    )
    confidence: float = one_sided_confidence()

    def check(self, context: Context, generator: str) -> Outcome:
        context.require(generator, simulations=True)
        backtest = own_backtest(context, generator)
        if not backtest.scored.any():
            return conclude("The model could not be backtested.", lost_origins(backtest), {}, [])
        if not backtest.kept:
            raise NotOffered("The tails are tested only for the generator under validation.")
        chosen, each = pooled(backtest, context.material), 1 - (1 - self.confidence) / TESTS
        rates = _rates(backtest, chosen, each)
        ranks = {name: backtest.kept[f"{name}_rank"][:, chosen] for name in ("drawdown", "runup")}
        # Chance alone all but never takes this mean as far as its threshold, so it needs no allowance.
        swings = share_interval(np.stack(list(ranks.values()), axis=1), backtest.overlap, self.confidence)
        record = _Record.of(context, backtest)
        cut_off = list(self._judge_shape(backtest, record.shape, context.material))
        concerns = [
            *cut_off,
            *self._judge_rates(rates),
            *self._judge_swings(swings),
            *([] if cut_off else self._judge_variables(backtest, context.material, each)),
        ]
        outcomes, paths = int((~np.isnan(backtest.pit[:, 0, chosen])).sum()), int(np.nanmin(backtest.sizes))
        if outcomes < FEWEST_OUTCOMES or np.isnan(rates[0].seen[FIRST_STEP].low):
            text = "There are too few outcomes to tell whether the tails are right."
            evidence = f"One step ahead there are {outcomes}, and a 1% tail needs {FEWEST_OUTCOMES}."
            concerns.append(
                Concern("inconclusive", text, evidence, "Supply a longer history, or more vintages.")
            )
        if paths < FEWEST_PATHS:
            text = "The paths are too few to show a 1% tail."
            action = f"Draw {FEWEST_PATHS} or more before reading a percentile beyond the 5th or 95th."
            concerns.append(Concern("pass", text, f"An origin has {paths}.", action, restricts=True))
        both, below, above, *_ = (rate.seen[ALL_STEPS].estimate for rate in rates)
        metrics = {
            "exceedances": both,
            "exceedances_first_step": rates[0].seen[FIRST_STEP].estimate,
            "share_below_1": below,
            "share_above_99": above,
            "beyond_every_path": rates[-1].seen[ALL_STEPS].estimate,
            "expected_shortfall_ratio": mean_of(record.shortfall[..., chosen]),
            "tail_shape": mean_of(record.shape[..., chosen]),
            **{f"{name}_mean_rank": mean_of(rank) for name, rank in ranks.items()},
        }
        headline = (
            f"{below:.1%} of outcomes fell below the 1st percentile, and {above:.1%} above the 99th. "
            f"Peak-to-trough falls ranked {metrics['drawdown_mean_rank']:.2f} among the paths', where 0.5 "
            "is right."
        )
        table = Table(
            title="How often outcomes reached the tails",
            columns=["Outcomes", "Expected", *map(str.capitalize, HORIZONS)],
            rows=[
                [rate.title, f"{rate.expected:.1%}", *(with_interval(s, ".1%") for s in rate.seen.values())]
                for rate in rates
            ],
            note=f"With {each:.1%} intervals, since {TESTS} tests share the false alarms of one.",
        )
        exhibits: list[Exhibit] = [table, _by_variable(backtest, record), _swing_chart(ranks)]
        return conclude(headline, [*concerns, *lost_origins(backtest)], metrics, exhibits, context.material)

    def _judge_rates(self, rates: list[Rate]) -> Iterator[Concern]:
        """They tell one story, so they make one concern. One tail alone can only warn."""
        both, below, above, shortfall, outrun = rates
        found = [rate for rate in (both, shortfall, below, above) if rate.excess() > self.max_excess / 2]
        if found:
            is_grave = max(both.excess(), shortfall.excess()) > self.max_excess
            evidence = " ".join(map(str, found[:2]))
            yield Concern("fail" if is_grave else "warn", found[0].complaint, evidence, _WIDEN)
        elif outrun.excess() > self.max_excess:
            yield Concern("warn", outrun.complaint, str(outrun), _WIDEN)

    def _judge_shape(self, backtest: Backtest, shape: Floats, material: list[str]) -> Iterator[Concern]:
        """A bound, such as a rate's floor, cuts a tail off rightly. Then no outcome passes it."""
        outrun, chance = _outrun(backtest)
        thinnest, cut = np.fmin.reduce(shape, axis=1), set()
        thin = thinnest < self.min_shape
        for group in (np.isin(backtest.variables, material), ~np.isin(backtest.variables, material)):
            passed = np.moveaxis(outrun[thin & group], 0, -1)
            if passed.size and any(
                s.low > chance for s in by_horizon(passed, backtest, self.confidence).values()
            ):
                cut |= set(np.flatnonzero(thin.any(axis=0) & group).tolist())

        def evidence(columns: list[int]) -> dict[str, str]:
            return {
                backtest.variables[i]: f"a tail shape of {np.nanmin(thinnest[:, i]):.2f} against a normal "
                f"distribution's {NORMAL_SHAPE}, and {2 * mean_of(outrun[:, i]):.1%} of outcomes beyond "
                "every path"
                for i in sorted(columns)
            }

        yield from about(evidence(list(cut)), material, "fail", "The tails are cut off for {}.", _WIDEN)
        light = [i for i in np.flatnonzero(thin.all(axis=0)).tolist() if i not in cut]
        yield from about(evidence(light), material, "warn", "Both tails are unusually thin for {}.", _WIDEN)

    def _judge_variables(
        self, backtest: Backtest, material: list[str], confidence: float
    ) -> Iterator[Concern]:
        beyond = indicator(np.abs(backtest.pit - 0.5) > 0.5 - LEVEL, backtest.pit)[:, 0]
        seen, outcomes = np.nansum(beyond, axis=0), (~np.isnan(beyond)).sum(axis=0)
        # One variable's first steps are independent under the null, so its count is binomial.
        is_clear = binom.sf(seen - 1, outcomes, 2 * LEVEL) < (1 - confidence) / 2 / np.count_nonzero(outcomes)
        found = {
            backtest.variables[
                i
            ]: f"{seen[i]:.0f} of {outcomes[i]} outcomes beyond the 1st or 99th percentile"
            for i in np.flatnonzero(is_clear & (seen > 2 * LEVEL * self.max_excess * outcomes))
        }
        yield from about(found, material, "warn", "The tails are too thin for {}.", _WIDEN)

    def _judge_swings(self, swings: Interval) -> Iterator[Concern]:
        if swings.excludes(0.5) and abs(swings.estimate - 0.5) > self.max_swing_bias:
            yield Concern(
                "warn",
                f"The paths' peak-to-trough moves are too {'small' if swings.estimate > 0.5 else 'large'}.",
                f"The mean rank of those that came was {with_interval(swings, '.2f')}, where 0.5 is right.",
                "Review any loss that depends on a path's worst stretch.",
            )


@dataclass(frozen=True, eq=False)
class _Record:
    """The lower and the upper tail of each variable, on the scoring scale."""

    shape: Floats
    """(2 tails, 2 horizons, variables) the expected shortfall over the distance to the band's edge."""
    shortfall: Floats
    """(2 tails, variables) how far the outcomes in the tail lay from the median, over how far they should."""

    @classmethod
    def of(cls, context: Context, backtest: Backtest) -> "_Record":
        scales = context.scales()
        lower, median, upper = (
            reorder(
                scales.link(reorder(q, backtest.variables, scales.names)), scales.names, backtest.variables
            )
            for q in (backtest.lower, backtest.median, backtest.upper)
        )
        expected = np.stack([backtest.kept["lower_shortfall"], backtest.kept["upper_shortfall"]])
        shape = ratio(expected, np.stack([median - lower, upper - median]))
        shape[:, backtest.sizes < FEWEST_PATHS] = np.nan
        by_step = (shape[:, :, 0], shape.reshape(2, -1, shape.shape[-1]))
        in_tail = np.stack([backtest.pit, 1 - backtest.pit]) < SHORTFALL_LEVEL
        depth = np.where(in_tail, ratio(np.abs(backtest.error), expected), np.nan)
        return cls(
            np.stack([quantiles_of(each, [0.5])[0] for each in by_step], axis=1), mean_of(depth, axis=(1, 2))
        )


def _outrun(backtest: Backtest) -> tuple[Floats, float]:
    """(2 tails, variables, origins, steps): whether the outcome lay beyond every path; and its chance."""
    chance = 1 / (np.nanmin(backtest.sizes) + 1)
    sides = np.stack([backtest.pit, 1 - backtest.pit])
    return np.moveaxis(indicator(sides < chance, sides), 3, 1), float(chance)


def _rates(backtest: Backtest, chosen: Booleans, confidence: float) -> list[Rate]:
    pit = backtest.pit[..., chosen]
    nearer = np.minimum(pit, 1 - pit)
    outrun, chance = _outrun(backtest)
    thin = "The tails are too thin: extreme outcomes came more often than the model allows."
    events = {
        "Beyond the 1st or 99th percentile": (2 * LEVEL, indicator(nearer < LEVEL, pit), thin),
        "Below the 1st": (LEVEL, indicator(pit < LEVEL, pit), "The lower tail is too thin."),
        "Above the 99th": (LEVEL, indicator(pit > 1 - LEVEL, pit), "The upper tail is too thin."),
        "Cumulative violation": (
            SHORTFALL_LEVEL,
            (1 - nearer / SHORTFALL_LEVEL).clip(0),
            "Expected shortfall is understated.",
        ),
        "Beyond every path": (
            2 * chance,
            np.moveaxis(outrun[:, chosen].sum(axis=0), 0, -1),
            "Outcomes too often lay beyond every path.",
        ),
    }
    return [
        Rate(title, expected, by_horizon(values, backtest, confidence), complaint)
        for title, (expected, values, complaint) in events.items()
    ]


def _by_variable(backtest: Backtest, record: _Record) -> Table:
    pit, scored = backtest.pit, np.flatnonzero(~np.isnan(backtest.pit).all(axis=(0, 1)))
    below, above = (
        100 * mean_of(indicator(side, pit), axis=(0, 1)) for side in (pit < LEVEL, pit > 1 - LEVEL)
    )
    figures = [
        *record.shortfall,
        mean_of(record.shape[:, 1], axis=0),
        mean_of(backtest.kept["drawdown_rank"], axis=0),
    ]
    rows: list[list[Cell]] = [
        [backtest.variables[i], rounded(below[i], 1), rounded(above[i], 1), *(rounded(f[i]) for f in figures)]
        for i in scored
    ]
    return variable_table(
        "Tails by variable",
        [
            "Below 1st, %",
            "Above 99th, %",
            "Lower shortfall",
            "Upper shortfall",
            "Tail shape",
            "Rank of falls",
        ],
        rows,
        (below + above)[scored],
        f"Over all steps. A shortfall is how far the outcomes in the outer {SHORTFALL_LEVEL:.1%} lay from "
        "the median, over the model's expected shortfall: 1 is right. A normal tail has the shape "
        f"{NORMAL_SHAPE}.",
        annex=True,
    )


def _swing_chart(ranks: dict[str, Floats]) -> Chart:
    panels = []
    for title, found in zip(("Peak to trough", "Trough to peak"), ranks.values(), strict=True):
        counts = np.histogram(found[~np.isnan(found)], bins=5, range=(0, 1))[0]
        shares = numbers(100 * ratio(counts, counts.sum()))
        bars = Series(name="Outcomes", x=[10.0, 30.0, 50.0, 70.0, 90.0], y=shares, style="bars")
        panels.append(
            Panel(title=title, x_label="Percentile", y_label="% of outcomes", series=[bars], reference=20)
        )
    note = "Level bars are right. Bars that rise to the right mean that the paths swing too little."
    return Chart(
        title="Rank of the largest moves that came among the paths' own", panels=panels, note=note, annex=True
    )
