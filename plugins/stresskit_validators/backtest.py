"""Forecast accuracy from past origins, against simpler models."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from stresskit.api import Booleans, listed, unit_of
from stresskit.api.validators import (
    Backtest,
    Context,
    HasNetwork,
    Interval,
    Outcome,
    mean_of,
    ratio,
    standard_error,
)
from stresskit.exhibits import Cell, Chart, Exhibit, Panel, Series, Table
from stresskit_validators.comparison import Contest, contest, lost_origins, own_backtest
from stresskit_validators.contested import PREFER, Contested, by_variable, evidence, standing
from stresskit_validators.coverage import inside_band
from stresskit_validators.wording import Concern, conclude, finite, numbers, span, variable_table

USUAL_CHALLENGERS = ("var", "bvar", "ar", "random_walk", "historical")
OTHER_SCORES = {"tail_crps": "Tail-weighted CRPS", "energy": "Energy score", "variogram": "Variogram score"}


class RollingBacktest(Contested):
    title = "Backtest against challengers"
    purpose = "Would the model's forecasts have been at least as accurate as those of simpler models?"
    method = (
        "Every model is refitted at intervals through the later part of the history, on earlier data only, "
        "and forecasts from each origin. The error is the continuous ranked probability score (CRPS), which "
        "rewards a range that is both narrow and right. It is averaged over origins for each variable and "
        "step, divided by the challenger's on the same origins, and combined as a geometric mean. Three more "
        "scores stress the tails, the whole path (energy) and the links between variables (variogram). "
        "Intervals allow for the overlap of successive forecasts. The data is today's revision, not what was "
        "known at the time."
    )
    uses = ("forecast",)

    challengers: tuple[str, ...] = ()
    """Installed generators to compare with, besides those that the suite names. If neither names any, the
    usual five."""
    without_network: bool = True
    """Whether a model that can do without its neural network is also run that way."""
    leave_out_years: tuple[int, ...] = (2020,)
    """The results are shown a second time without these years."""

    def check(self, context: Context, generator: str) -> Outcome:
        own = own_backtest(context, generator)
        if not own.scored.any():
            return conclude("The model could not be backtested.", lost_origins(own), {}, [])
        field = contest(context, own, self._rivals(context, generator), self.confidence)
        ratios = {name: field.ratio(name) for name in field.others}
        best = field.confidence_set(generator)
        concerns = [*self.judge(field, ratios), *self._judge_other_scores(field, ratios)]
        if not own.is_sample:
            text = "Only the central forecast was tested, since the model gives no simulations."
            seen = "Calibration and tails cannot be tested on a point or a few weighted paths."
            action = "Do not read probabilities or percentiles from it."
            concerns.append(Concern("pass", text, seen, action, restricts=True))
        metrics = {
            "origins": own.scored.sum(),
            "independent_windows": own.scored.sum() / own.overlap,
            "coverage_90": mean_of(inside_band(own.pit)) if own.is_sample else np.nan,
            "energy_score": mean_of(own.energy),
            "variogram_score": mean_of(own.variogram),
            "in_confidence_set": generator in best if ratios else np.nan,
        }
        for name, interval in ratios.items():
            metrics |= {
                f"crps_ratio_{name}": interval.estimate,
                f"crps_ratio_{name}_low": interval.low,
                f"crps_ratio_{name}_high": interval.high,
                **{f"{score}_ratio_{name}": field.ratio(name, score).estimate for score in OTHER_SCORES},
            }
        note = self._confidence_set(generator, best)
        exhibits: list[Exhibit] = [_natural_errors(context, own, self.confidence)]
        if ratios:
            exhibits = [
                self.table("Forecast error against each challenger", field, ratios, note),
                _other_scores(field, self._subsets(context, field)),
                _by_step(field, generator),
                by_variable("Forecast error by variable", field).model_copy(update={"annex": True}),
                *exhibits,
            ]
        headline = standing(field, ratios)
        if (gain := self._network_gain(context, generator, own)) is not None:
            metrics |= {
                f"crps_ratio_without_network{end}": value
                for end, value in zip(("", "_low", "_high"), astuple(gain), strict=True)
            }
            headline += f" {(answer := _whether_it_pays(gain))}"
            if not gain.high < 1:
                seen = f"With it, the error is {gain.estimate:.2f} times that without it ({span(gain)})."
                concerns.append(
                    Concern("pass", answer, seen, "Consider the simpler model, without the network.")
                )
        return conclude(headline, concerns, metrics, exhibits)

    def check_settings(self, context: Context) -> None:
        for name in self._rivals(context, context.subject):
            context.unfitted(name)

    def _rivals(self, context: Context, generator: str) -> list[str]:
        is_set = "challengers" in self.model_fields_set
        in_run = context.keys if context.challengers_named or not self.challengers else [context.subject]
        usual = () if is_set or len(context.keys) > 1 else USUAL_CHALLENGERS
        return [name for name in dict.fromkeys([*in_run, *self.challengers, *usual]) if name != generator]

    def _network_gain(self, context: Context, generator: str, own: Backtest) -> Interval | None:
        """The model's error over that of the same model without its network."""
        model = context.unfitted(generator)
        if not (self.without_network and generator == context.subject and isinstance(model, HasNetwork)):
            return None
        if not (settings := model.without_network()):
            return None
        twin = context.variant(generator, f"{generator} without its network", settings)
        field = contest(context, own, [twin], self.confidence)
        return field.ratio(twin) if field.others else None

    def _judge_other_scores(self, field: Contest, ratios: dict[str, Interval]) -> Iterator[Concern]:
        rivals = [name for name in ratios if self.reading(ratios[name]) != "much worse"]
        for score, title in OTHER_SCORES.items():
            others = {name: field.ratio(name, score) for name in rivals}
            if lost := {name: r for name, r in others.items() if self.reading(r) == "much worse"}:
                yield Concern(
                    "warn", f"{title}: the model clearly loses to {listed(lost)}.", evidence(lost), PREFER
                )

    def _subsets(self, context: Context, field: Contest) -> dict[str, Booleans]:
        """Masks of (origins, steps, 1), for the subsets that the backtest reaches."""
        index = context.history.index
        starts = field.own.rows[:, None, None]
        targets = np.minimum(starts + np.arange(1, context.horizon + 1)[:, None], len(index) - 1)
        crisis = np.zeros(len(index), bool)
        for episode in context.episodes():
            crisis |= (index > episode.start) & (index <= episode.worst)
        left_out = np.isin([period.year for period in index], self.leave_out_years)
        touched = left_out[starts] | left_out[targets]
        subsets = {"CRPS in crises": crisis[targets]} if crisis[targets].any() else {}
        if touched.any():
            subsets[f"CRPS without {listed(map(str, self.leave_out_years))}"] = ~touched
        return subsets

    def _confidence_set(self, key: str, best: list[str]) -> str:
        dropped = "" if key in best else f", but not {key}"
        return (
            f"The {(1 + self.confidence) / 2:.0%} model confidence set, the models that cannot be told from "
            f"the best once the number of comparisons is allowed for, holds {listed(best, 10)}{dropped}."
        )


def _whether_it_pays(gain: Interval) -> str:
    size = f"{'cuts' if gain.estimate < 1 else 'raises'} the error by {abs(gain.estimate - 1):.1%}"
    if gain.excludes(1):
        return f"The network {'pays' if gain.estimate < 1 else 'does not pay'} on this data: it {size}."
    return f"The network cannot be shown to pay on this data: it {size}, which could be chance."


def _natural_errors(context: Context, own: Backtest, confidence: float) -> Table:
    """The size and the sign of the central forecast's errors, one step, one year and the horizon ahead."""
    reached = int((~np.isnan(own.error).all(axis=(0, 2))).sum())
    steps = sorted({1, min(context.periods_per_year, reached), reached})
    rows: list[list[Cell]] = []
    leanings = []
    for variable in context.scales().variables:
        column = own.variables.index(variable.name)
        in_percent = variable.is_amount
        errors = own.error[..., column] if in_percent else own.centre[..., column] - own.outcome[..., column]
        by_origin = mean_of(errors, axis=1)
        if not len(by_origin := by_origin[~np.isnan(by_origin)]):
            continue
        error, multiple = standard_error(by_origin - by_origin.mean(), own.overlap, confidence)
        leanings.append(abs(ratio(by_origin.mean(), error * multiple)))
        leaning = (
            f"too {'high' if by_origin.mean() > 0 else 'low'}" if leanings[-1] > 1 else "not clearly off"
        )
        at = errors[:, np.array(steps) - 1]
        unit = "% of the level" if in_percent else _points(unit_of(variable, context.periods_per_year))
        rows.append(
            [
                variable.name,
                unit,
                *_rounded_alike([*mean_of(np.abs(at), axis=0), *mean_of(at, axis=0)]),
                leaning,
            ]
        )
    return variable_table(
        "Errors and bias in natural units",
        [
            "Unit",
            *(f"{what}, {step} ahead" for what in ("Mean absolute error", "Bias") for step in steps),
            "Forecasts are",
        ],
        rows,
        leanings,
        "The central forecast less the outcome, so many periods ahead: a positive bias means forecasts "
        f"that were too high. The last column covers all steps, and needs the {confidence:.0%} interval to "
        "exclude zero.",
    )


def _points(unit: str) -> str:
    return "points" if unit.startswith("%") else "its own units" if unit == "level" else unit


def _rounded_alike(values: list[float]) -> list[float | None]:
    """To two decimals, or to two figures of the largest if that is small."""
    largest = max(abs(value) for value in np.nan_to_num(values)) or 1.0
    return [finite(round(value, max(2, 1 - int(np.floor(np.log10(largest)))))) for value in values]


def _other_scores(field: Contest, subsets: dict[str, Booleans]) -> Table:
    def cell(interval: Interval) -> str | None:
        limits = "" if np.isnan(interval.low) else f" ({interval.low:.2f}–{interval.high:.2f})"
        return None if np.isnan(interval.estimate) else f"{interval.estimate:.2f}{limits}"

    return Table(
        title="Other scores and periods",
        annex=True,
        columns=["Challenger", *OTHER_SCORES.values(), *subsets],
        rows=[
            [
                name,
                *(cell(field.ratio(name, score)) for score in OTHER_SCORES),
                *(cell(field.ratio(name, cells=cells)) for cells in subsets.values()),
            ]
            for name in field.others
        ],
        note="Ratios as before, with intervals where the data allow. A crisis runs from the start of a "
        "labelled episode to its worst period. Crises are picked with hindsight, which favours gloomy "
        "models, so they do not count toward the verdict.",
    )


def _by_step(field: Contest, key: str) -> Chart:
    steps = list(map(float, range(1, field.own.crps.shape[1] + 1)))
    errors = [Series(name=name, x=steps, y=numbers(field.ratios_along(name, 1))) for name in field.others]
    coverage = [
        Series(name=name, x=steps, y=numbers(100 * mean_of(inside_band(backtest.pit), axis=(0, 2))))
        for name, backtest in {key: field.own, **field.others}.items()
        if backtest.is_sample
    ]
    return Chart(
        title="Accuracy and coverage by horizon",
        panels=[
            Panel(
                title="Outcomes inside the 90% band, %", x_label="Steps ahead", series=coverage, reference=90
            ),
            Panel(
                title="The model's CRPS over each challenger's",
                x_label="Steps ahead",
                series=errors,
                reference=1,
            ),
        ],
    )
