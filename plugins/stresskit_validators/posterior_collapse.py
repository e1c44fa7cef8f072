"""Whether a latent-variable model uses its latent."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stresskit import Generator, PluginError
from stresskit.api import Floats
from stresskit.api.validators import (
    Context,
    Fit,
    HasLatent,
    Interval,
    Outcome,
    Validator,
    seed_for,
    share_interval,
    threshold,
)
from stresskit.exhibits import Table
from stresskit_validators import latent
from stresskit_validators.latent_exhibits import latent_exhibits
from stresskit_validators.wording import (
    Concern,
    conclude,
    one_sided_confidence,
    percent,
    rounded,
    span,
)

MIN_HORIZONS = 3
LONGER = "Supply a longer history, or shorten the horizon."
RETRAIN = "Train again with a lower weight on the KL term, or use the simpler model that this one amounts to."


class PosteriorCollapse(Validator):
    title = "Posterior collapse"
    purpose = (
        "Does the network use its latent code, the few numbers in which it sums up a stretch of history? If "
        "not, its complexity buys nothing."
    )
    method = (
        "Each window of history is decoded twice: with its own code, and with that of another window that "
        "has the same label and does not overlap it. A model that uses its code explains the window better "
        "with its own (null: in half of the windows). This is measured for the final fit, and for the "
        "backtest's refits on windows that they never saw. The KL divergence, active dimensions and mutual "
        "information show what the code holds. They cannot earn a pass, because training can inflate them "
        "while the decoder ignores the code."
    )
    section = "soundness"
    uses = ("forecast", "scenarios", "expansion")

    min_gain: float = threshold(
        1.0,
        "In nats. With its own code, the median window must be about three times as likely as with "
        "another's, the least that is usually counted as evidence. A collapsed model gains 0.",
        gt=0,
    )
    min_output_change: float = threshold(
        0.05,
        "A code that moves the output by under 5% of a usual move would not show in any fan chart.",
        ge=0,
    )
    min_activity: float = threshold(
        0.01, "The customary variance, between windows, above which a dimension counts as active.", gt=0
    )
    confidence: float = one_sided_confidence()

    def check(self, context: Context, generator: str) -> Outcome:
        model = context.fitted(generator)
        if not isinstance(model, HasLatent):
            return Outcome(status="skipped", summary="The generator has no latent code.")
        if len(context.history) < MIN_HORIZONS * context.horizon:
            summary = "The history is too short to hold windows that do not overlap."
            return Outcome(status="inconclusive", summary=summary)
        rng = np.random.default_rng(seed_for(context.seed, "latent"))
        codes = model.encode(context.history)
        kl, activity = latent.kl_by_dimension(codes), latent.activity(codes)
        active = int((activity > self.min_activity).sum())
        seen = _shuffle(context, model, context.history, rng)
        unseen = _unseen(context, generator, rng)
        overlap = context.horizon / max(np.diff(unseen.index).mean() if len(unseen) > 1 else 1, 1)
        wins = share_interval(_wins(unseen), max(overlap, 1), self.confidence)
        metrics = {
            "kl": kl.sum(),
            "latent_size": len(kl),
            "active_units": active,
            "dimensions_in_use": latent.dimensions_in_use(kl),
            "mutual_information": latent.mutual_information(codes, rng),
            "gain_in_sample": seen["gain"].median(),
            "gain_held_out": unseen["gain"].median(),
            "own_code_wins_held_out": wins.estimate,
            "output_change_in_sample": seen["change"].mean(),
            "output_change_held_out": unseen["change"].mean(),
        }
        holds = (
            f"The code's KL divergence is {kl.sum():.1f} nats, and its mutual information with the window "
            f"{metrics['mutual_information']:.1f}."
        )
        table = Table(
            title="What changes when a window is given another's code",
            columns=["Windows", "Number", "Own code is better", "Median gain, nats", "Change in output"],
            rows=[
                [
                    title,
                    len(w),
                    percent(_wins(w).mean() if len(w) else np.nan),
                    rounded(w["gain"].median(), 1),
                    percent(w["change"].mean()),
                ]
                for title, w in (("Seen by the final fit", seen), ("Never seen by the refit", unseen))
            ],
            note=f"The change in output is a share of the variables' usual moves. {holds}",
        )
        headline = (
            f"It takes {latent.dimensions_in_use(kl)} of the code's {len(kl)} dimensions to hold "
            f"{latent.MOST:.0%} of what it encodes."
            if active
            else "The code encodes next to nothing."
        )
        if len(unseen):
            headline += (
                f" In {wins.estimate:.0%} of the windows that the model never saw, their own code fitted "
                f"better than another's; the median gain was {metrics['gain_held_out']:.1f} nats."
            )
        exhibits = [table, *latent_exhibits(codes, model.training_curves_)]
        return conclude(headline, self._judge(active, seen, unseen, wins), metrics, exhibits)

    def _judge(
        self, active: int, seen: pd.DataFrame, unseen: pd.DataFrame, wins: Interval
    ) -> Iterator[Concern]:
        if seen.empty:
            text = "No two windows share a label without overlapping, so none can be given another's code."
            yield Concern("inconclusive", text, "The history is too short.", LONGER)
            return
        gains = f"Median gain from the own code: {seen['gain'].median():.1f} nats on the training windows"
        if not active or seen["gain"].median() < self.min_gain:
            text = "The latent has collapsed, or nearly: the model makes too little use of its code."
            yield Concern("fail", text, f"{gains}. Active dimensions: {active}.", RETRAIN)
            return
        if np.isnan(wins.low):
            text = "There are too few unseen windows to tell whether the code is of use on new data."
            yield Concern("inconclusive", text, f"{gains}.", LONGER)
            return
        gain = unseen["gain"].median()
        evidence = f"{gains}, and {gain:.1f} on unseen ones, of which it won {span(wins, '.0%')}."
        if gain < self.min_gain:
            yield Concern("fail", "The code is of too little use on unseen windows.", evidence, RETRAIN)
        elif wins.low <= 0.5:
            text = "The code's advantage on unseen windows could be chance."
            yield Concern("inconclusive", text, evidence, "Test again when there is more history.")
        if (change := unseen["change"].mean()) < self.min_output_change:
            text = "The code hardly moves the central path."
            yield Concern("warn", text, f"Another code moves it by {change:.1%} of a usual move.", RETRAIN)


def _shuffle(
    context: Context, model: Generator, history: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """The gain and the change of each window, by the row of its jump-off."""
    assert isinstance(model, HasLatent)
    names = [variable.name for variable in model.variables_]
    found = latent.shuffle(model, history, names, context.scales(), rng)
    table = pd.DataFrame({"gain": found.gain, "change": found.change})
    return table.set_axis(history.index.get_indexer(table.index)).dropna(subset="gain")


def _unseen(context: Context, generator: str, rng: np.random.Generator) -> pd.DataFrame:
    """Each refit on the windows that follow its own origins."""
    parts = []
    refits = context.fit_all(Fit(generator, last) for last in context.origins)
    for rows, model in zip(context.origins.values(), refits, strict=True):
        if isinstance(model, PluginError):
            raise model
        if not isinstance(model, Exception) and rows[0] + context.horizon < len(context.history):
            table = _shuffle(context, model, context.history.iloc[: rows[-1] + context.horizon + 1], rng)
            parts.append(table[table.index.isin(rows)])
    return pd.concat(parts) if parts else pd.DataFrame({"gain": [], "change": []})


def _wins(windows: pd.DataFrame) -> Floats:
    """A tie counts as half."""
    return np.asarray((np.sign(windows["gain"]) + 1) / 2)
