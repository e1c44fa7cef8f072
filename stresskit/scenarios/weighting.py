"""The forecast as a few scenarios with probabilities, as IFRS 9 and CECL want it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.errors import StresskitError
from stresskit.evaluation.statistics import percentile_of
from stresskit.generators.base import Generator
from stresskit.generators.given import Given
from stresskit.generators.paths import Paths
from stresskit.scenarios import shapes
from stresskit.scenarios.bands import Bands, as_shares
from stresskit.scenarios.ranking import AverageStress, Score, as_score
from stresskit.scenarios.representative import blend
from stresskit.scenarios.reversion import Reversion
from stresskit.scenarios.tuning import Demand, tuned

_FEWEST_PATHS = 200
_FEWEST_IN_A_BAND = 5
_HOUSE_PATHS = 4_000
_PEERS = 0.05
"""Paths within this share of the forecast on either side of a rank are typical of it."""


@dataclass(frozen=True, eq=False)
class WeightedSet:
    """Scenarios with probabilities.

    Attributes
    ----------
    scenarios : dict of str to Paths
        One path each, from the best to the worst.
    weights : pandas.DataFrame
        By scenario: the `model`'s probability and, if given, the `committee`'s weight.
    standing : pandas.DataFrame
        By scenario: the `percentile` of its path. With a house view, also the path's `unmoved percentile`
        and its band's `unmoved weight` in the model's own forecast.
    accuracy : pandas.DataFrame
        By loss: its mean over paths that had no part in the reduction, beside what the set gives.
    """

    scenarios: dict[str, Paths]
    weights: pd.DataFrame
    standing: pd.DataFrame
    accuracy: pd.DataFrame
    ranked_by: str
    has_story: bool
    notes: list[str]

    @property
    def figures(self) -> pd.DataFrame:
        return self.weights.join(self.standing)


def weighted_scenarios(
    generator: Generator,
    forecast: Paths,
    count: int | None = None,
    loss: Score | None = None,
    by: Score | str | None = None,
    house_baseline: Given | None = None,
    committee: Sequence[float] | None = None,
    *,
    percentiles: Sequence[float] | None = None,
    weights: Sequence[float] | None = None,
) -> WeightedSet:
    """Cut a forecast sample into bands of severity, each with one path and the band's probability.

    Parameters
    ----------
    generator : Generator
    forecast : Paths
        Half of it is kept back, to measure how well the set reproduces a mean loss.
    count : int, optional
        By default 3, weighted 30/40/30.
    loss : callable, optional
        Each path is tuned to its band's mean of it, since an average path understates a convex loss.
    by : callable or str, optional
        What ranks the paths. By default their average rise in unemployment and fall in output.
    house_baseline : table, optional
        Values, as `sample` takes for `given`, that make the central path. The forecast is moved on to it.
    committee : sequence of float, optional
        Weights to show beside the model's.
    percentiles : sequence of float, optional
        The rank of each path. The bands meet halfway between them.
    weights : sequence of float, optional
        The size of each band, from the best to the worst.

    Returns
    -------
    WeightedSet
    """
    bands = Bands.of(count, percentiles, weights, generator.assumptions_)
    table = _weights(forecast, bands, committee)
    loss = loss and as_score(loss)
    score = _ranking(generator, by, loss)
    own_scores, house = score(forecast), None
    if house_baseline is not None:
        expanded = generator.sample(_HOUSE_PATHS, None, forecast.history, house_baseline, random_state=0)
        house = blend(expanded, generator.coordinates_)
        forecast = _centred(generator, forecast, _members(own_scores, bands)[bands.central], house)
    used, kept_back = (replace(forecast, values=forecast.values[half::2]) for half in (0, 1))
    scores = score(forecast)
    losses = ({} if loss is None else {"the stated loss": loss}) | _test_losses(scores, score)
    has_story = generator.labeller_.available and not isinstance(by, str)
    tuned_to = next(iter(losses.values()))
    tuner = _Tuner(generator, used, bands, score, tuned_to, house, loss is not None, has_story)
    scenarios = {
        name: replace(path, scenario=name) for name, path in zip(bands.names, tuner.paths(), strict=True)
    }

    reached = np.array([score(path)[0] for path in scenarios.values()])
    standing = pd.DataFrame({"percentile": percentile_of(reached, scores[:, None])}, table.index)
    if house is not None:
        standing["unmoved percentile"] = percentile_of(reached, own_scores[:, None])
        cuts = np.quantile(scores, bands.edges[1:-1])
        standing["unmoved weight"] = np.diff([0, *(own_scores[:, None] <= cuts).mean(axis=0), 1])
    accuracy = _accuracy(losses, scenarios, table, kept_back)
    ranked_by = str(getattr(score, "__name__", score))
    return WeightedSet(
        scenarios, table, standing, accuracy, ranked_by, has_story, house.notes if house else []
    )


def _weights(forecast: Paths, bands: Bands, committee: Sequence[float] | None) -> pd.DataFrame:
    if forecast.scenario is not None:
        raise StresskitError(
            f"Probabilities come from the forecast, not {forecast.scenario!r}. Sample with scenario=None."
        )
    if len(forecast) < (fewest := max(_FEWEST_PATHS, round(2 * _FEWEST_IN_A_BAND / bands.weights.min()))):
        raise StresskitError(f"These weights need at least {fewest:,} paths; got {len(forecast)}.")
    table = pd.DataFrame({"model": bands.weights}, pd.Index(bands.names, name="scenario"))
    if committee is not None:
        complaint = (
            f"The committee needs {len(table)} weights that add up to 1 or 100, for "
            f"{', '.join(bands.names)}; got {list(committee)}."
        )
        if len(committee) != len(table):
            raise StresskitError(complaint)
        table["committee"] = as_shares(committee, complaint)
    return table


def _ranking(generator: Generator, by: Score | str | None, loss: Score | None) -> Score:
    if by is not None:
        return as_score(by)
    if loss is not None and not generator.labeller_.available:
        return loss
    return AverageStress(generator.labeller_)


def _members(scores: Floats, bands: Bands) -> list[Integers]:
    """The rows of each band."""
    order = np.argsort(scores, kind="stable")
    members: list[Integers] = np.split(order, np.round(bands.edges[1:-1] * len(order)).astype(int))
    if (np.diff([scores[rows].mean() for rows in members]) <= 0).any():
        raise StresskitError(
            f"Too many paths tie to form {len(members)} scenarios. Ask for fewer, or rank by something else."
        )
    return members


def _centred(generator: Generator, forecast: Paths, central: Integers, centre: Paths) -> Paths:
    """Move every path by what takes the mean of the `central` rows to `centre`."""
    levels = generator.coordinates_.link(forecast.values)
    levels += generator.coordinates_.link(centre.values) - levels[central].mean(axis=0)
    moved = forecast.reconciled(generator.coordinates_.bounded_values(levels))
    return replace(moved, prescribed=centre.prescribed)


@dataclass(eq=False)
class _Tuner:
    """Makes each band's path from its members."""

    generator: Generator
    sample: Paths
    bands: Bands
    score: Score
    loss: Score
    house: Paths | None
    is_stated: bool
    """Whether the loss is the user's."""
    has_story: bool
    """Whether a worse path means a weaker economy."""

    def __post_init__(self) -> None:
        self.scores, self.losses = self.score(self.sample), self.loss(self.sample)
        self.members = _members(self.scores, self.bands)
        self.sample = shapes.within_record(self.sample, self.house)

    def paths(self) -> list[Paths]:
        bands, worst = self.bands, len(self.members) - 1
        targets = np.array([self.losses[rows].mean() for rows in self.members])
        central = self.house or self._path(bands.central, targets[bands.central])
        paths: list[Paths] = []
        for band in range(worst + 1):
            if band == worst:  # It makes up what the others have missed of the mean.
                missed = targets[:worst] - [self.loss(path)[0] for path in paths]
                targets[worst] += missed @ bands.weights[:worst] / bands.weights[worst]
            paths.append(central if band == bands.central else self._path(band, targets[band], central))
        return paths

    def _path(self, band: int, mean_loss: float, central: Paths | None = None) -> Paths:
        rows, percentiles = self.members[band], self.bands.percentiles
        rank = self.bands.edges[band : band + 2].mean() if percentiles is None else percentiles[band] / 100
        reach = min(_PEERS, (1 - rank) / 2)
        low, at, high = np.quantile(self.scores, [max(0, rank - reach), rank, rank + reach], method="nearest")
        peers = (self.scores >= low) & (self.scores <= high)
        if percentiles is None:  # However flat the loss, the path stays well inside its band.
            demands = [Demand(self.score, *np.quantile(self.scores[rows], [0.1, 0.9]))]
        else:  # At a chosen rank, the loss may only be what is usual there.
            demands = [Demand(self.score, at, at)]
            mean_loss = np.clip(mean_loss, *np.quantile(self.losses[peers], [0.25, 0.75]))
        if percentiles is None or self.is_stated:
            demands.append(Demand(self.loss, mean_loss, mean_loss, firm=percentiles is None))
        if central is not None and self.has_story:
            demands.append(
                shapes.upside(self.generator.labeller_, central)
                if band < self.bands.central
                else shapes.downside(self.generator, central, self._of(peers))
            )
        finish = Reversion.to_path(self.generator, central, self.sample) if central else None
        return tuned(self._of(rows), demands, finish)

    def _of(self, rows: Integers | Booleans) -> Paths:
        return replace(self.sample, values=self.sample.values[rows])


def _test_losses(scores: Floats, score: Score) -> dict[str, Score]:
    """Convex losses for any user, in standard deviations of the ranking."""
    mean, spread = scores.mean(), scores.std() or 1.0

    def of(shape: Callable[[Floats], Floats]) -> Score:
        return lambda paths: shape((score(paths) - mean) / spread)

    return {
        "quadratic in stress": of(lambda z: np.logaddexp(0, z) ** 2),
        "stress above its mean": of(lambda z: z.clip(0)),
    }


def _accuracy(
    losses: dict[str, Score], scenarios: dict[str, Paths], weights: pd.DataFrame, sample: Paths
) -> pd.DataFrame:
    rows = {}
    for name, loss in losses.items():
        full = loss(sample)
        each = pd.Series({scenario: loss(path)[0] for scenario, path in scenarios.items()})
        rows[name] = {
            "sample mean": full.mean(),
            # Both halves of the sample are noisy.
            "Monte Carlo error": full.std() * np.sqrt(2 / len(full)),
            **{f"{column} weights": each @ weights[column] for column in weights},
            "central alone": each["central"],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("loss")
