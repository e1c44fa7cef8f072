"""The forecast as a few scenarios with probabilities, as IFRS 9 and CECL want it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.library import Scenario
from stresskit.errors import StresskitError
from stresskit.generators import checks
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.scenarios.ranking import AverageStress, Between, Score, as_score
from stresskit.scenarios.representative import blend
from stresskit.scenarios.settings import MOST_WEIGHTED

_FEWEST_PATHS = 200


@dataclass(frozen=True, eq=False)
class WeightedSet:
    scenarios: dict[str, Paths]
    """One path each, from the best to the worst."""
    weights: pd.DataFrame
    """By scenario: the `model`'s probability and, if given, the `committee`'s weight."""
    accuracy: pd.DataFrame
    """By loss: its mean over paths that had no part in the reduction, beside what the set gives."""
    ranked_by: str
    notes: list[str]


def weighted_scenarios(
    generator: Generator,
    forecast: Paths,
    count: int = 3,
    loss: Score | None = None,
    by: Score | str | None = None,
    house_baseline: pd.DataFrame | Scenario | None = None,
    committee: Sequence[float] | None = None,
) -> WeightedSet:
    """Cut a forecast sample into `count` bands of severity, each with one path and the band's probability.

    Each path is tuned to its band's mean `loss`, since the loss of an average path understates a convex one.
    Half of the sample is kept back to measure how well that works.
    """
    _check(forecast, checks.whole_number(count, "count", 2, MOST_WEIGHTED), committee)
    score = _ranking(generator, by, loss)
    names = _names(count)
    bands = _bands(score(forecast)[::2], count)
    centre, notes = None, []
    if house_baseline is not None:
        centre = _house_path(generator, forecast, house_baseline)
        notes = centre.notes
        forecast = _centred(
            generator, forecast, forecast.values[::2][bands == names.index("central")], centre
        )
    used, kept_back = (replace(forecast, values=forecast.values[half::2]) for half in (0, 1))
    losses = _test_losses(score(used), score)
    if loss is not None:
        losses = {"the stated loss": loss, **losses}
    tuned_to = next(iter(losses.values()))

    scenarios = {}
    for band, name in enumerate(names):
        members = replace(used, values=used.values[bands == band])
        path = centre if centre is not None and name == "central" else _tuned(generator, members, tuned_to)
        scenarios[name] = replace(path, scenario=name)
    weights = pd.DataFrame({"model": np.bincount(bands) / len(bands)}, index=pd.Index(names, name="scenario"))
    if committee is not None:
        weights["committee"] = np.divide(committee, sum(committee))
    accuracy = _accuracy(losses, scenarios, weights, kept_back)
    return WeightedSet(scenarios, weights, accuracy, str(getattr(score, "__name__", score)), notes)


def _check(forecast: Paths, count: int, committee: Sequence[float] | None) -> None:
    if forecast.scenario is not None:
        raise StresskitError(
            f"Probabilities come from the forecast, not {forecast.scenario!r}. Sample with scenario=None."
        )
    if len(forecast) < _FEWEST_PATHS:
        raise StresskitError(f"Weights need at least {_FEWEST_PATHS} paths; got {len(forecast)}.")
    if committee is None:
        return
    adds_up = any(abs(sum(committee) - whole) <= 0.011 * whole for whole in (1, 100))
    if len(committee) != count or min(committee) < 0 or not adds_up:
        raise StresskitError(
            f"The committee needs {count} weights that add up to 1 or 100, for {', '.join(_names(count))}; "
            f"got {list(committee)}."
        )


def _ranking(generator: Generator, by: Score | str | None, loss: Score | None) -> Score:
    if by is not None:
        return as_score(by)
    if loss is not None and not generator.labeller_.available:
        return loss
    return AverageStress(generator.labeller_)


def _names(count: int) -> list[str]:
    def side(word: str, size: int) -> list[str]:
        return [word if place == 1 else f"{word}_{place}" for place in range(1, size + 1)]

    return [*side("upside", (count - 1) // 2)[::-1], "central", *side("downside", count // 2)]


def _bands(scores: Floats, count: int) -> Integers:
    """One-dimensional k-means, on a scale that keeps a few extreme paths from taking a band of their own."""
    scale = np.arcsinh((scores - np.median(scores)) / (np.abs(scores - np.median(scores)).mean() or 1))
    cuts = np.quantile(scale, np.arange(1, count) / count)
    for _ in range(50):
        bands = np.searchsorted(cuts, scale)
        sizes = np.bincount(bands, minlength=count)
        if not sizes.all():
            raise StresskitError(
                f"Too many paths tie to form {count} scenarios. Ask for fewer, or rank by something else."
            )
        means = np.bincount(bands, scale) / sizes
        cuts = (means[1:] + means[:-1]) / 2
    return bands


def _test_losses(scores: Floats, score: Score) -> dict[str, Score]:
    """Convex losses for any user, in standard deviations of the ranking."""
    mean, spread = scores.mean(), scores.std()

    def of(shape: Callable[[Floats], Floats]) -> Score:
        return lambda paths: shape((score(paths) - mean) / spread)

    return {
        "quadratic in stress": of(lambda z: np.logaddexp(0, z) ** 2),
        "stress above its mean": of(lambda z: z.clip(0)),
    }


def _tuned(generator: Generator, members: Paths, loss: Score) -> Paths:
    losses = loss(members)
    slack = 0.005 * losses.std()
    target = Between(loss, losses.mean() - slack, losses.mean() + slack)
    return blend(members, generator.coordinates_, wanted=[target] if slack else [])


def _house_path(generator: Generator, forecast: Paths, house: pd.DataFrame | Scenario) -> Paths:
    """The house baseline, with the cells that it lacks filled in from the model."""
    expanded = generator.sample(2000, history=forecast.history, given=house, random_state=0)
    return blend(expanded, generator.coordinates_)


def _centred(generator: Generator, forecast: Paths, central: Floats, centre: Paths) -> Paths:
    """Move every path by what takes the mean of the `central` band to `centre`."""
    link = generator.coordinates_.link
    levels = link(forecast.values) + link(centre.values) - link(central).mean(axis=0)
    return forecast.reconciled(generator.coordinates_.bounded_values(levels))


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
