"""Forecast accuracy from past origins, against simpler models."""

from collections.abc import Iterator

import numpy as np

from stresskit.api import Booleans, listed
from stresskit.api.validators import Context, Interval, Outcome, mean_of
from stresskit.exhibits import Chart, Exhibit, Panel, Series, Table
from stresskit_validators.comparison import Contest, contest, lost_origins, own_backtest
from stresskit_validators.contested import PREFER, Contested, by_variable, evidence, standing
from stresskit_validators.coverage import inside_band
from stresskit_validators.wording import Concern, conclude, numbers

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

    challengers: tuple[str, ...] = ("var", "bvar", "ar", "random_walk", "historical")
    """Installed generators to compare with, besides the others in the run."""
    leave_out_years: tuple[int, ...] = (2020,)
    """The results are shown a second time without these years."""

    def check(self, context: Context, generator: str) -> Outcome:
        own = own_backtest(context, generator)
        if not own.scored.any():
            return conclude("The model could not be backtested.", lost_origins(own), {}, [])
        names = [name for name in dict.fromkeys([*context.keys, *self.challengers]) if name != generator]
        field = contest(context, own, names, self.confidence)
        ratios = {name: field.ratio(name) for name in field.others}
        best = field.confidence_set(generator)
        concerns = [*self.judge(field, ratios), *self._judge_other_scores(field, ratios)]
        metrics = {
            "origins": own.scored.sum(),
            "independent_windows": own.scored.sum() / own.overlap,
            "coverage_90": mean_of(inside_band(own.pit)),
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
        exhibits: list[Exhibit] = []
        if ratios:
            exhibits = [
                self.table("Forecast error against each challenger", field, ratios, note),
                _other_scores(field, self._subsets(context, field)),
                _by_step(field, generator),
                by_variable("Forecast error by variable", field),
            ]
        return conclude(standing(field, ratios), concerns, metrics, exhibits)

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


def _other_scores(field: Contest, subsets: dict[str, Booleans]) -> Table:
    def cell(interval: Interval) -> str | None:
        limits = "" if np.isnan(interval.low) else f" ({interval.low:.2f}–{interval.high:.2f})"
        return None if np.isnan(interval.estimate) else f"{interval.estimate:.2f}{limits}"

    return Table(
        title="Other scores and periods",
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
