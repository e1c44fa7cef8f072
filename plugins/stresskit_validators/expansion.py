"""Expansion from past origins, given the drivers that actually came."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap

import numpy as np
import pandas as pd
from pydantic import Field

from stresskit import StresskitError
from stresskit.api import Variable, listed, unknown_name
from stresskit.api.validators import (
    EXACT,
    Backtest,
    Context,
    Interval,
    Outcome,
    ScenarioCase,
    ratio_interval,
    seed_for,
    share_interval,
)
from stresskit_validators.comovement import Comovement
from stresskit_validators.comparison import contest, lost_origins, own_backtest
from stresskit_validators.contested import Contested, by_variable, standing
from stresskit_validators.coverage import inside_band, min_coverage, pooled, too_narrow
from stresskit_validators.direction import (
    SEVERE,
    JudgesDirection,
    Move,
    count_wrong,
    judge_moves,
    moves_table,
    unstressed,
)
from stresskit_validators.wording import Concern, conclude, span

EXPANDED = "expanded"
EXPANDED_PATHS = 300


class ExpansionBacktest(JudgesDirection, Contested):
    title = "Expansion backtest"
    purpose = "Given the true path of a few drivers, does the model fill in the other variables well?"
    method = (
        "At some of the backtest's origins, the drivers are fixed at the values that came, and the model, "
        "fitted on earlier data only, draws the other variables. These are scored by CRPS against a "
        "challenger that is given the same drivers, and against the model's own forecast without them. The "
        "fixed values must come back exactly, and the 90% band must hold about 90% of the outcomes. The "
        "model is also given the unemployment and output of its severe scenario, and nothing else. The other "
        "variables must then go the way that convention or this history expects in a downturn."
    )
    uses = ("expansion",)
    challengers_too = False

    drivers: tuple[str, ...] = ()
    """By default output, unemployment, a short rate and a long rate, as far as the history has them."""
    challengers: tuple[str, ...] = ("bvar",)
    origins: int = Field(default=20, ge=1)
    """About this many of the backtest's origins are used, since conditioning is slow."""
    min_coverage: float = min_coverage()

    def check_settings(self, context: Context) -> None:
        super().check_settings(context)
        for name in self.drivers:
            if name not in context.scales().names:
                raise unknown_name("driver in [validators.expansion]:", name, context.scales().names)

    def check(self, context: Context, generator: str) -> Outcome:
        if not context.fitted(generator).holds_values:
            return Outcome(status="skipped", summary="The generator cannot hold values fixed.")
        drivers = self._drivers(context.scales().variables)
        if not 0 < len(drivers) < len(context.scales().names):
            return Outcome(status="skipped", summary="No variable is left to fill in beside the drivers.")
        per_refit = -(-self.origins // max(len(context.origins), 1))
        own = own_backtest(context, generator, drivers, per_refit)
        if not own.scored.any():
            return conclude("Expansion could not be backtested.", lost_origins(own), {}, [])
        names = [name for name in self.challengers if name != generator] or ["var"]
        field = contest(context, own, names, self.confidence, drivers, per_refit)
        ratios = {name: field.ratio(name) for name in field.others}
        judged = pooled(own, context.material)

        def gain_of(name: str, expanded: Backtest) -> Interval:
            forecast = context.backtest(name)
            free = forecast.crps[np.isin(forecast.rows, own.rows)][..., judged]
            return ratio_interval(expanded.crps[..., judged], free, own.overlap, self.confidence)

        gain, rivals_gains = gain_of(generator, own), starmap(gain_of, field.others.items())
        coverage = share_interval(inside_band(own.pit[..., judged]), own.overlap, self.confidence)
        record = (
            f"Knowing the drivers {'cut' if gain.estimate < 1 else 'raised'} its error on the other "
            f"variables by {abs(gain.estimate - 1):.0%}, and its 90% band held {coverage.estimate:.0%} of "
            "their outcomes."
        )
        metrics = {
            "origins": own.scored.sum(),
            "crps_ratio_own_forecast": gain.estimate,
            "coverage_90": coverage.estimate,
            "given_error": np.nanmax(own.given_error),
            **{f"crps_ratio_{name}": ratio.estimate for name, ratio in ratios.items()},
        }
        note = f"The drivers are {listed(drivers, limit=8)}."
        exhibits = [self.table("Expansion error against each challenger", field, ratios, note)]
        if ratios:
            exhibits.append(
                by_variable("Expansion error by variable", field).model_copy(update={"annex": True})
            )
        concerns = [*self._judge_alone(own, gain, rivals_gains, coverage), *self.judge(field, ratios)]
        if moves := self._expanded_downturn(context, generator):
            concerns += judge_moves({EXPANDED: moves}, context.material)
            exhibits.append(moves_table(EXPANDED, moves, annex=True))
            metrics["wrong_way"] = count_wrong([moves])
        return conclude(f"{standing(field, ratios)} {record}", concerns, metrics, exhibits, context.material)

    def _expanded_downturn(self, context: Context, generator: str) -> list[Move]:
        """With no label to lean on, the other variables can only follow the given ones."""
        try:
            severe = ScenarioCase.drawn(context, generator, SEVERE)
            given = pd.DataFrame(severe.median, severe.periods, severe.names).iloc[:, severe.labeller.drivers]
            paths = context.fitted(generator).sample(
                EXPANDED_PATHS, given=given, random_state=seed_for(context.seed, EXPANDED)
            )
        except StresskitError:
            return []  # The test of the scenarios reports it.
        case = ScenarioCase.of(context, generator, paths, SEVERE)
        moves = self.moves(case, Comovement.of(case.adjusted), unstressed(context, generator))
        return [move for move in moves if move.variable.name not in given and move.reading != "not stressed"]

    def _drivers(self, variables: Sequence[Variable]) -> list[str]:
        names = [variable.name for variable in variables]
        usual = [v.name for v in variables if v.role in ("output", "unemployment")]
        for category in ("short_rate", "long_rate"):
            usual += [v.name for v in variables if v.category == category and v.base is None][:1]
        return list(dict.fromkeys(self.drivers or usual[: len(names) - 1] or names[:1]))

    def _judge_alone(
        self, own: Backtest, gain: Interval, rivals_gains: Iterable[Interval], coverage: Interval
    ) -> Iterator[Concern]:
        action = "Do not use the model to expand a given scenario until this is corrected."
        if (miss := np.nanmax(own.given_error)) > EXACT:
            seen = f"One was off by {miss:.2g} times its usual move."
            yield Concern("fail", "Values that were fixed did not come back exactly.", seen, action)
        if gain.estimate > 1 - self.tie:
            is_harmful = self.reading(gain) == "much worse"
            yield Concern(
                "fail" if is_harmful else "warn",
                "Knowing the drivers did not improve the other variables in the backtest.",
                f"The error is {gain.estimate:.2f} of that of the model's own forecast ({span(gain)}).",
                "Check that the other variables respond to the drivers as they should.",
                # If they help no challenger either, the drivers say little of the rest in this economy.
                restricts=not is_harmful and all(other.estimate > 1 - self.tie for other in rivals_gains),
            )
        seen = (
            f"The 90% band held {coverage.estimate:.1%} of outcomes ({span(coverage, '.0%')}), where the "
            f"threshold is {self.min_coverage:.0%}."
        )
        if too_narrow(coverage, self.min_coverage):
            yield Concern("fail", "The ranges around the expanded variables are too narrow.", seen, action)
        elif coverage.estimate < self.min_coverage:
            text = "The ranges look too narrow, but the history is too short to be sure."
            yield Concern("inconclusive", text, seen, "Treat the ranges as a lower limit.")
