"""Whether the results depend on the random seed or on the sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import pandas as pd
from pydantic import Field

from stresskit import Generator, StresskitError
from stresskit.api import Floats, listed, spoken
from stresskit.api.validators import (
    Arrays,
    Context,
    Fit,
    Outcome,
    Scales,
    Validator,
    answer_of,
    distinct_sample,
    mean_of,
    ratio,
    reorder,
    seed_for,
    threshold,
)
from stresskit.exhibits import Table
from stresskit_validators.wording import Concern, conclude, percent

PATHS = 1_000
SHARE_DROPPED = 0.2
STRESS = "severely_adverse"
BEYOND_NOISE = 2.0
"""A shift counts only at this multiple of the shift from drawing again."""


@dataclass(frozen=True, eq=False)
class _Percentiles:
    history: pd.DataFrame
    scenarios: tuple[str | None, ...]
    names: tuple[str, ...]
    seed: int
    draw: int = 0

    def __call__(self, model: Generator, scales: Scales) -> Arrays:
        """By scenario: the 5th, 50th and 95th percentiles (3, steps, variables)."""
        found, seed = {}, seed_for(self.seed, "stability paths", self.draw)
        for scenario in self.scenarios:
            try:
                paths = distinct_sample(model, PATHS, scenario, history=self.history, random_state=seed)
            except StresskitError:
                if scenario is None:
                    raise
                continue  # The test of the scenarios reports it.
            levels = np.quantile(paths.values, [0.05, 0.5, 0.95], axis=0)
            found[spoken(scenario)] = reorder(levels, paths.variables, self.names)
        return found


@dataclass(frozen=True)
class Shift:
    """How far one sample's percentiles move, as a share of the 90% band's width."""

    change: str
    sample: str
    average: float
    largest: float
    variable: str

    def __str__(self) -> str:
        return (
            f"{self.change}: the {self.sample} paths move by {self.average:.0%} of the band's width on "
            f"average, and by {self.largest:.0%} for {self.variable}."
        )


class Stability(Validator):
    title = "Stability"
    purpose = "Would another random seed, or a slightly different sample, have given the same answer?"
    method = (
        "The model is refitted with other seeds, without the oldest fifth of the history, and without its "
        "last year. Each refit draws the forecast and the severely adverse scenario from the same jump-off. "
        "The shift is how far the 5th, 50th and 95th percentiles move, averaged over the horizon, as a "
        "share of the width of the 90% band, in the material variables. It counts only if it is also "
        "twice the shift from merely drawing the paths again."
    )
    section = "stability"
    uses = ("forecast", "scenarios")
    challengers_too = False

    seeds: int = Field(default=2, ge=1)
    max_seed_shift: float = threshold(
        0.1,
        "A tenth of the band is a third of a standard deviation. A seed is arbitrary, so a larger shift "
        "fails if it is the average over variables, and warns if it is one variable's.",
        gt=0,
    )
    max_sample_shift: float = threshold(
        0.2,
        "Other data should move a model somewhat, so twice as much is allowed, and more only warns.",
        gt=0,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        context.require(generator, simulations=True, rerun=True)
        scenarios = (None, STRESS) if STRESS in context.fitted(generator).scenarios_ else (None,)
        drawing = _Percentiles(context.history, scenarios, tuple(context.scales().names), context.seed)
        changes = self._changes(context, generator, drawing)
        jobs = [(Fit(generator), drawing), (Fit(generator), replace(drawing, draw=1)), *changes.values()]
        first, again, *refitted = context.from_fits(f"refitting {generator}", jobs)
        original = answer_of(first)
        noise = _shifts(context, "The same fit, drawn again", original, answer_of(again))
        seeds: list[Shift] = []
        samples: list[Shift] = []
        untested = []
        for (change, (fit, _)), answer in zip(changes.items(), refitted, strict=True):
            try:
                moved = _shifts(context, change, original, answer_of(answer))
            except StresskitError as refusal:
                text = f"The model could not be tested {change[0].lower()}{change[1:]}."
                untested.append(Concern("inconclusive", text, str(refusal), "Supply a longer history."))
            else:
                (samples if fit.random_state is None else seeds).extend(moved)
        kinds = {"seed_shift": seeds, "sample_shift": samples, "redraw_shift": noise}
        metrics = {name: max((s.average for s in shifts), default=np.nan) for name, shifts in kinds.items()}
        causes = zip(
            ("another seed", "another sample", "a fresh draw of paths"), metrics.values(), strict=True
        )
        sizes = listed(f"{percent(share)} with {cause}" for cause, share in causes if not np.isnan(share))
        headline = (
            f"Averaged over the variables, the percentiles move by up to {sizes}, as a share of the band."
        )
        table = Table(
            title="How far the percentiles move when the model is refitted",
            columns=["Refit", "Paths", "Average shift", "Largest shift", "In"],
            rows=[
                [s.change, s.sample, percent(s.average), percent(s.largest), s.variable]
                for s in (*noise, *seeds, *samples)
            ],
            note="As a share of the width of the 90% band.",
        )
        concerns = [*self._judge(seeds, samples, {shift.sample: shift for shift in noise}), *untested]
        return conclude(headline, concerns, metrics, [table])

    def _changes(
        self, context: Context, generator: str, drawing: _Percentiles
    ) -> dict[str, tuple[Fit, _Percentiles]]:
        index = context.history.index
        first, last = int(SHARE_DROPPED * len(index)), max(len(index) - 1 - context.periods_per_year, 0)
        seeds = [seed_for(context.seed, "stability", number) for number in range(self.seeds)]
        reseeded = {
            f"With other seed {n}": Fit(generator, random_state=seed) for n, seed in enumerate(seeds, 1)
        }
        later = f"On data from {index[first]}"
        if not context.offering(generator).fitted_here:
            # A program fits itself on the history that it jumps off from, with the seed of its paths.
            return {
                **{
                    change: (fit, replace(drawing, draw=n))
                    for n, (change, fit) in enumerate(reseeded.items(), 2)
                },
                later: (Fit(generator), replace(drawing, history=context.history.iloc[first:])),
            }
        fits = reseeded | {
            later: Fit(generator, first=first),
            f"On data to {index[last]}": Fit(generator, last=last),
        }
        return {change: (fit, drawing) for change, fit in fits.items()}

    def _judge(self, seeds: list[Shift], samples: list[Shift], noise: dict[str, Shift]) -> Iterator[Concern]:
        def gravest(shifts: list[Shift], measure: str, limit: float) -> Shift | None:
            size = attrgetter(measure)
            beyond = [s for s in shifts if size(s) > max(limit, BEYOND_NOISE * size(noise.get(s.sample, s)))]
            return max(beyond, key=size, default=None)

        action = "Average several fits, or report the range over seeds."
        if shift := gravest(seeds, "average", self.max_seed_shift):
            yield Concern("fail", "The results depend on the random seed.", str(shift), action)
        elif shift := gravest(seeds, "largest", self.max_seed_shift):
            yield Concern(
                "warn", f"The results for {shift.variable} depend on the random seed.", str(shift), action
            )
        if shift := gravest(samples, "largest", self.max_sample_shift):
            yield Concern(
                "warn",
                f"The results for {shift.variable} depend on which years the model is fitted to.",
                str(shift),
                "Record why this sample was chosen, and expect the scenarios to move at the next refit.",
            )


def _shifts(context: Context, change: str, original: Arrays, moved: Arrays) -> list[Shift]:
    scales, shifts = context.scales(), []
    for sample in (name for name in moved if name in original):
        by_variable = _shift(scales.link(original[sample]), scales.link(moved[sample]))
        by_variable = np.where(np.isin(scales.names, context.material), by_variable, np.nan)
        most = int(np.nan_to_num(by_variable).argmax())
        shifts.append(
            Shift(change, sample, float(mean_of(by_variable)), float(by_variable[most]), scales.names[most])
        )
    return shifts


def _shift(original: Floats, moved: Floats) -> Floats:
    """By variable. The two bands are averaged, since one alone may have no width at a floor."""
    width = (original[2] - original[0] + moved[2] - moved[0]).mean(axis=0) / 2
    return ratio(np.abs(moved - original).mean(axis=(0, 1)), width)
