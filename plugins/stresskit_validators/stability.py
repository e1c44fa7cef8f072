"""Whether the results depend on the random seed or on the sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from stresskit.arrays import Floats
from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation.attempts import answer_of, seed_for
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.results import Outcome
from stresskit.evaluation.statistics import mean_of, ratio
from stresskit.evaluation.validator import Validator, threshold
from stresskit.evaluation.yardstick import reorder
from stresskit.exhibits import Table
from stresskit.generators.base import Generator
from stresskit.prose import spoken
from stresskit_validators.wording import Concern, conclude, percent

PATHS = 1_000
SHARE_DROPPED = 0.2
STRESS = "severely_adverse"


@dataclass(frozen=True)
class Shift:
    """How far one refit moves one sample's percentiles, as a share of the 90% band's width."""

    change: str
    is_seed: bool
    sample: str
    average: float
    largest: float
    variable: str

    def __str__(self) -> str:
        return (
            f"{self.change}: the {self.sample} paths move by {self.average:.0%} of the band's width on average, "
            f"and by {self.largest:.0%} for {self.variable}."
        )


class Stability(Validator):
    title = "Stability"
    purpose = "Would another random seed, or a slightly different sample, have given the same answer?"
    method = (
        "The model is refitted with other seeds, without the oldest fifth of the history, and without its last "
        "year. Each refit draws the forecast and the severely adverse scenario from the same jump-off. The shift "
        "is how far the 5th, 50th and 95th percentiles move, averaged over the horizon, as a share of the width "
        "of the 90% band. Drawing 1,000 paths afresh gives about 2%."
    )
    section = "stability"
    uses = ("forecast", "scenarios")
    challengers_too = False

    seeds: int = Field(default=2, ge=1)
    max_seed_shift: float = threshold(
        0.1,
        "A tenth of the band is a third of a standard deviation. A seed is arbitrary, so a larger shift fails if "
        "it is the average over variables, and warns if it is one variable's.",
        gt=0,
    )
    max_sample_shift: float = threshold(
        0.2,
        "Other data should move a model somewhat, so twice as much is allowed, and more only warns.",
        gt=0,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        fits = self._refits(context, generator)
        model = context.fitted(generator)
        scenarios = [None, STRESS] if STRESS in model.scenarios_ else [None]
        original = _percentiles(context, model, scenarios)
        shifts, concerns = [], []
        for (change, fit), refit in zip(fits.items(), context.fit_all(fits.values()), strict=True):
            if isinstance(refit, PluginError):
                raise refit
            try:
                moved = _percentiles(context, answer_of(refit), list(original))
            except StresskitError as refusal:
                text = f"The model could not be tested {change.lower()}."
                concerns.append(Concern("inconclusive", text, str(refusal), "Supply a longer history."))
                continue
            for scenario in moved:
                by_variable = _shift(original[scenario], moved[scenario])
                most = context.yardstick().names[int(np.nan_to_num(by_variable).argmax())]
                figures = float(mean_of(by_variable)), float(np.nan_to_num(by_variable).max())
                shifts.append(Shift(change, fit.random_state is not None, spoken(scenario), *figures, most))
        seed, sample = (
            max((s.average for s in shifts if s.is_seed == kind), default=np.nan) for kind in (True, False)
        )
        headline = (
            f"Another seed moves the percentiles by up to {percent(seed) or 'an unknown share'} of the band's "
            f"width, and another sample by up to {percent(sample) or 'an unknown share'}."
        )
        table = Table(
            title="How far the percentiles move when the model is refitted",
            columns=["Refit", "Paths", "Average shift", "Largest shift", "In"],
            rows=[[s.change, s.sample, percent(s.average), percent(s.largest), s.variable] for s in shifts],
            note="As a share of the width of the 90% band.",
        )
        metrics = {"seed_shift": seed, "sample_shift": sample}
        return conclude(headline, [*self._judge(shifts), *concerns], metrics, [table])

    def _refits(self, context: Context, generator: str) -> dict[str, Fit]:
        index = context.history.index
        first, last = int(SHARE_DROPPED * len(index)), max(len(index) - 1 - context.periods_per_year, 0)
        return {
            **{
                f"With other seed {n + 1}": Fit(
                    generator, random_state=seed_for(context.seed, "stability", n)
                )
                for n in range(self.seeds)
            },
            f"On data from {index[first]}": Fit(generator, first=first),
            f"On data to {index[last]}": Fit(generator, last=last),
        }

    def _judge(self, shifts: list[Shift]) -> Iterator[Concern]:
        seeds = [s for s in shifts if s.is_seed and s.largest > self.max_seed_shift]
        if seeds:
            gravest = max(seeds, key=lambda shift: shift.average)
            general = gravest.average > self.max_seed_shift
            yield Concern(
                "fail" if general else "warn",
                f"The results{'' if general else f' for {gravest.variable}'} depend on the random seed.",
                str(gravest),
                "Average several fits, or report the range over seeds.",
            )
        samples = [s for s in shifts if not s.is_seed and s.largest > self.max_sample_shift]
        if samples:
            gravest = max(samples, key=lambda shift: shift.largest)
            yield Concern(
                "warn",
                f"The results for {gravest.variable} depend on which years the model is fitted to.",
                str(gravest),
                "Record why this sample was chosen, and expect the scenarios to move at the next refit.",
            )


def _percentiles(context: Context, model: Generator, scenarios: list[str | None]) -> dict[str | None, Floats]:
    """(3, steps, variables) on the scoring scale, for the forecast and any stress that can be drawn."""
    yardstick, found = context.yardstick(), {}
    for scenario in scenarios:
        seed = seed_for(context.seed, "stability paths")
        try:
            paths = model.sample(PATHS, scenario=scenario, history=context.history, random_state=seed)
        except StresskitError:
            if scenario is None:
                raise
            continue  # The test of the scenarios reports it.
        levels = np.quantile(paths.values, [0.05, 0.5, 0.95], axis=0)
        found[scenario] = yardstick.link(reorder(levels, paths.variables, yardstick.names))
    return found


def _shift(original: Floats, moved: Floats) -> Floats:
    """By variable. The two bands are averaged, since one alone may have no width at a floor."""
    width = (original[2] - original[0] + moved[2] - moved[0]).mean(axis=0) / 2
    return ratio(np.abs(moved - original).mean(axis=(0, 1)), width)
