"""Whether a model's forecasts know of what came after their origins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit.api import Booleans, Floats, listed
from stresskit.api.validators import (
    Backtest,
    Context,
    Fit,
    Interval,
    Outcome,
    Validator,
    correlate_columns,
    mean_of,
    ranks,
    ratio,
    thinned,
    threshold,
)
from stresskit.exhibits import Cell, Table
from stresskit_validators.comparison import Contest, contest, lost_origins, own_backtest
from stresskit_validators.leakage_trials import AlteredFuture, OtherDates
from stresskit_validators.wording import Concern, conclude, rounded, span

DISGUISED_ORIGINS = 20
FEWEST_ORIGINS = 4
CONFIDENCE = 0.9
BEYOND_CHANCE = 4.0
"""In standard errors. Every variable is tested, and an accusation of hindsight must be rare."""
TRACE = "Find how later data reaches the model. Until then, its backtest is no evidence of its accuracy."


@dataclass(frozen=True)
class Probe:
    """One way of looking for hindsight, and what it showed."""

    metric: str
    question: str
    value: float
    concern: Concern | None = None

    @property
    def reading(self) -> str:
        if self.concern and self.concern.status != "pass":
            return "found" if self.concern.status == "fail" else "suspect"
        return "not tested" if np.isnan(self.value) else "none"


class Leakage(Validator):
    title = "Look-ahead"
    purpose = "Do the model's forecasts use anything that came after their origins?"
    method = (
        "A model that can be rerun is shown a history whose later part is altered, and is then refitted at "
        "an origin before that part: its forecast must not follow the alteration. It is also given its "
        "history under other dates, so that a private copy of the data no longer lines up: its forecasts "
        "must not get worse. Pre-trained weights must end before the origin. For any model, the backtest "
        "must not show skill beyond belief: an error far below that of every simple model, or foresight of "
        "the turns from one period to the next more than a year ahead."
    )
    uses = ("forecast", "scenarios", "expansion")
    challengers_too = False

    references: tuple[str, ...] = ("bvar", "ar", "random_walk")
    """Installed generators that show what skill is possible without hindsight."""
    max_response: float = threshold(
        0.05, "An honest forecast does not move at all. This leaves room for a fit that has no seed.", gt=0
    )
    suspect_ratio: float = threshold(
        0.75,
        "Good models beat the best simple one by a tenth or a fifth. A quarter needs explaining.",
        gt=0,
        lt=1,
    )
    incredible_ratio: float = threshold(
        0.6, "A model whose error is clearly 40% below that of every simple one fails.", gt=0, lt=1
    )
    max_foresight: float = threshold(
        0.3,
        "No honest model can time the turns of single periods over a year ahead, so the rank correlation "
        "between its turns and those that came is near 0, as the references' is.",
        gt=0,
        lt=1,
    )

    def check_settings(self, context: Context) -> None:
        for name in self.references:
            context.unfitted(name)

    def check(self, context: Context, generator: str) -> Outcome:
        own = own_backtest(context, generator)
        if not own.scored.any():
            return conclude("The model could not be backtested.", lost_origins(own), {}, [])
        field = contest(context, own, [name for name in self.references if name != generator], CONFIDENCE)
        probes = [*self._skills(field), self._foresight(context, field)]
        if rerunnable := context.offering(generator).rerunnable:
            probes += [self._altered(context, generator, own), self._disguised(context, generator, own)]
        concerns = [*filter(None, (probe.concern for probe in probes)), *_late_weights(context, generator)]
        if all(np.isnan(probe.value) for probe in probes):
            text = "There are too few past forecasts to look for hindsight."
            concerns.append(Concern("inconclusive", text, f"Origins: {own.scored.sum()}.", "Supply more."))
        found = any(concern.status != "pass" for concern in concerns)
        headline = "" if found else "No sign was found that the forecasts know what came after their origins."
        if not rerunnable:
            headline += " The model cannot be rerun, so only its skill was tested."
        rows: list[list[Cell]] = [[probe.question, rounded(probe.value), probe.reading] for probe in probes]
        table = Table(title="Signs of hindsight", columns=["Measure", "Value", "Hindsight"], rows=rows)
        return conclude(headline, concerns, {probe.metric: probe.value for probe in probes}, [table])

    def _skills(self, field: Contest) -> Iterator[Probe]:
        names = [name for name in field.others if field.shared_origins(name) >= FEWEST_ORIGINS]
        metric, question = "crps_ratio_best_reference", "Error over that of the best simple model"
        text = "The model's skill is too good to be true, and suggests that it has seen the future."
        yield (whole := self._skill(metric, question, text, {name: field.ratio(name) for name in names}))
        if whole.concern is None:
            text = "The model's skill one step ahead is too good to be true, as if it had seen that period."
            first = {name: field.first_steps(name, 1) for name in names}
            # A good model can gain more at the first step, so it is allowed the same gain twice over.
            yield self._skill(f"{metric}_first_step", f"{question}, one step ahead", text, first, power=2)

    def _skill(
        self, metric: str, question: str, text: str, ratios: dict[str, Interval], power: int = 1
    ) -> Probe:
        if not ratios:
            return Probe(metric, question, np.nan)
        name, best = max(ratios.items(), key=lambda item: item[1].estimate)
        is_clear, is_incredible = best.high < 1, best.estimate < self.incredible_ratio**power
        seen = f"Its error is {best.estimate:.2f} times that of {name}, the best simple model ({span(best)})."
        concern = Concern("fail" if is_clear and is_incredible else "warn", text, seen, TRACE)
        is_suspect = is_incredible or (is_clear and best.estimate < self.suspect_ratio**power)
        return Probe(metric, question, best.estimate, concern if is_suspect else None)

    def _foresight(self, context: Context, field: Contest) -> Probe:
        own, first = field.own, context.periods_per_year + 1  # Base effects are known for a year.
        metric, question = "foresight", "Correlation with the turns that came over a year later"

        def turns(values: Floats) -> Floats:
            return ranks(np.diff(values[:, first:], 2, axis=1).reshape(-1, values.shape[2]))

        if context.horizon < first + 3:
            return Probe(metric, question, np.nan)
        came = turns(own.outcome)
        honest = [correlate_columns(turns(other.centre), came) for other in field.others.values()]
        usual = np.fmax.reduce([np.zeros(came.shape[1]), *honest])
        excess = correlate_columns(turns(own.centre), came) - usual
        periods = (own.rows[:, None] + np.arange(context.horizon - first - 2)).ravel()
        independent = np.array([len(set(periods[~np.isnan(column)])) for column in came.T]) / 2
        noise = 1 / np.sqrt(independent.clip(1))
        clear = excess > np.maximum(self.max_foresight, BEYOND_CHANCE * noise)
        # Variables move together, so their average is no surer than that of a few.
        pooled_noise = np.median(noise) / np.sqrt(min(np.isfinite(excess).sum(), 3) or 1)
        if mean_of(excess) > max(self.max_foresight, BEYOND_CHANCE * pooled_noise):
            clear = excess > self.max_foresight
        if not clear.any():
            return Probe(metric, question, float(mean_of(excess)))
        names = np.array(own.variables)[clear].tolist()
        text = f"The model has seen the future: it times the turns of {listed(names)} over a year ahead."
        seen = f"Its rank correlation with them is up to {np.nanmax(excess):.2f} above a simple model's."
        return Probe(metric, question, float(excess[clear].max()), Concern("fail", text, seen, TRACE))

    def _altered(self, context: Context, generator: str, own: Backtest) -> Probe:
        metric, question = "response_to_later_data", "Share of a change in later data that it follows"
        last = next((row for row in context.origins if own.scored[own.rows == row].any()), None)
        if last is None or last + 2 >= len(context.history):
            return Probe(metric, question, np.nan)
        origin = context.history.index[last]
        task = AlteredFuture(context.history, last, context.library, context.seed)
        (answer,) = context.from_fits(f"altering the future of {generator}", [(Fit(generator, last), task)])
        if isinstance(answer, Exception):
            return Probe(metric, question, np.nan, _untested("with altered data", answer))
        response = float(answer["response"])
        text = "The model looks ahead: its forecast moves when data after the origin is altered."
        seen = f"From {origin}, it followed {response:.0%} of the alteration."
        concern = Concern("fail", text, seen, TRACE) if response > self.max_response else None
        return Probe(metric, question, response, concern)

    def _disguised(self, context: Context, generator: str, own: Backtest) -> Probe:
        metric, question = "error_ratio_other_dates", "Error over that with the history under other dates"
        each, jobs = -(-DISGUISED_ORIGINS // len(context.origins)), []
        for last, rows in context.origins.items():
            scored = [row for row in rows if own.scored[own.rows == row].any()]
            if chosen := tuple(thinned(np.array(scored, int), each).tolist()):
                table = context.history.iloc[: chosen[-1] + 1 + context.horizon]
                jobs.append((Fit(generator, last), OtherDates(table, chosen, context.horizon, context.seed)))
        answers = context.from_fits(f"disguising the dates for {generator}", jobs)
        if not (done := [answer["errors"] for answer in answers if not isinstance(answer, Exception)]):
            return Probe(metric, question, np.nan, _untested("under other dates", answers[0]))
        errors = np.concatenate(done)
        # (origins, 2, variables): the first step, where a look at the next period shows, and all steps.
        true, other = np.moveaxis(np.stack([errors[:, :, 0], mean_of(errors, axis=2)], axis=2), 1, 0)
        ratios = ratio(mean_of(true, axis=0), mean_of(other, axis=0))
        gains = ratio(other - true, other + true)
        is_sure = _is_clearly_positive(gains) | _is_clearly_positive(mean_of(gains[:, 1], axis=1))
        # Seasons drift, so a seasonal model rightly needs the true dates.
        seasonal = np.isin(own.variables, [v.name for v in context.scales().variables if v.seasonal])
        clear = (ratios < 1 - 2 * self.max_response) & is_sure & ~seasonal
        if len(errors) < FEWEST_ORIGINS or not clear.any():
            return Probe(metric, question, float(mean_of(ratios[1])))
        names, least = np.array(own.variables)[clear.any(axis=0)].tolist(), float(ratios[clear].min())
        text = f"The model looks ahead: it forecasts {listed(names)} better when it is told the true dates."
        seen = f"Its error is as little as {least:.2f} of that on the same history under other dates."
        return Probe(metric, question, least, Concern("fail", text, seen, TRACE))


def _is_clearly_positive(gains: Floats) -> Booleans:
    """Whether the mean over the origins, on the first axis, is above zero beyond chance."""
    mean = mean_of(gains, axis=0)
    noise = np.sqrt(ratio(mean_of((gains - mean) ** 2, axis=0), np.isfinite(gains).sum(axis=0) - 1))
    return np.asarray(mean > BEYOND_CHANCE * noise)


def _untested(how: str, reason: object) -> Concern:
    return Concern(
        "pass", f"The model could not be run {how}.", str(reason), "Review its code for look-ahead."
    )


def _late_weights(context: Context, generator: str) -> Iterator[Concern]:
    if context.fitted(generator).pretrained_until_ is None:
        return
    for last, model in zip(
        context.origins, context.fit_all(Fit(generator, row) for row in context.origins), strict=True
    ):
        origin = context.history.index[last]
        until = None if isinstance(model, Exception) else model.pretrained_until_
        if until is not None and until.end_time > origin.end_time:
            text = "The model looks ahead: its pre-trained weights have seen periods after an origin."
            yield Concern("fail", text, f"The fit at {origin} has weights trained to {until}.", TRACE)
            return
