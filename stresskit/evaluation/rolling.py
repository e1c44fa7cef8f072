"""Forecasts from past origins, reduced at once to their scores so that memory stays bounded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.history import last_values
from stresskit.data.library import Scenario
from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation import scores
from stresskit.evaluation.attempts import Arrays, Failure, seed_for
from stresskit.evaluation.scales import Scales, reorder
from stresskit.evaluation.statistics import thinned
from stresskit.evaluation.summaries import summarise
from stresskit.generators.affordable import distinct_sample
from stresskit.generators.protocols import NotOffered
from stresskit.statespace.scoring import fair_crps

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

BY_CELL = ("crps", "tail_crps", "pit", "lower", "median", "upper", "centre", "outcome", "error")
EXACT = 1e-3
"""A value is exact if it is off by no more than this share of its usual move."""
ENERGY_PATHS = 200
"""The energy score is fair at any number of paths, and its cost grows with their square."""
BY_ORIGIN = ("energy", "variogram", "given_error", "sizes")


@dataclass(frozen=True, eq=False)
class Backtest:
    """One generator's scores. Cells are (origins, steps, variables), and NaN where nothing was scored."""

    rows: Integers
    """Each origin's row in the history."""
    origins: pd.PeriodIndex
    variables: list[str]
    crps: Floats
    tail_crps: Floats
    pit: Floats
    lower: Floats
    median: Floats
    upper: Floats
    """The forecast's 5%, 50% and 95% points, in the history's units."""
    centre: Floats
    """The central forecast, in the same units: the median of simulations, or the mean of weighted paths."""
    outcome: Floats
    error: Floats
    """The central forecast less the outcome, on the scoring scale."""
    jump_off: Floats
    """(origins, variables) the last known values."""
    energy: Floats
    variogram: Floats
    given_error: Floats
    """By origin: the largest miss of a cell that was held fixed, as a share of the variable's usual move."""
    sizes: Floats
    """By origin: how many paths were scored."""
    kept: dict[str, Floats]
    """What `summarise` makes of the paths of the generator under validation, by cell or by variable."""
    problems: dict[str, str]
    """Why an origin has no forecast."""
    not_offered: dict[str, str]
    """The same for the origins that lie outside what an outside model supplies."""
    crash: PluginError | None
    is_sample: bool
    """Whether the paths are simulations, as opposed to a point or a few weighted scenarios."""

    @property
    def scored(self) -> Booleans:
        return np.asarray(~np.isnan(self.crps).all(axis=(1, 2)))

    @property
    def overlap(self) -> float:
        """How many successive origins forecast the same period."""
        return self.overlap_with(self)

    def overlap_with(self, other: Backtest) -> float:
        """The same, on the origins and steps that both have."""
        shared = np.asarray(~np.isnan(self.crps + other.crps).all(axis=2))
        rows = self.rows[shared.any(axis=1)]
        spacing = float(np.diff(rows).mean()) if len(rows) > 1 else 1.0
        return max(float(shared.any(axis=0).sum()) / spacing, 1.0)


@dataclass(frozen=True, eq=False)
class Piece:
    """The origins of one refit. `history` runs on to the last outcome, which the generator is never shown."""

    history: pd.DataFrame
    origins: tuple[int, ...]
    horizon: int
    given: tuple[str, ...]
    scenario: str | None
    n: int
    seed: int
    summarised: bool
    weighted: bool
    """Whether the paths are a few scenarios, repeated by their weights."""
    material: tuple[str, ...] | None
    """The variables that the scores of the whole path cover, if not all."""

    def __call__(self, generator: Generator, scales: Scales) -> Arrays:
        """Forecast from each origin and score it. An origin that the generator refuses is left out."""
        arrays = self.unscored("")
        reasons = {kind: [""] * len(self.origins) for kind in ("problems", "not_offered")}
        columns = self.history.columns.get_indexer(pd.Index(scales.names))
        table = self.history[scales.names]
        came, latest = table.to_numpy(float), table.ffill().to_numpy(float)
        for number, origin in enumerate(self.origins):
            try:
                values = self._forecast(origin, generator, scales)
            except StresskitError as refusal:
                reasons["not_offered" if isinstance(refusal, NotOffered) else "problems"][number] = str(
                    refusal
                )
                continue
            outcome = came[origin + 1 : origin + 1 + values.shape[1]]
            for name, found in self._score(origin, values, scales, outcome, latest[origin]).items():
                if name not in arrays:
                    shape = (self.horizon, self.history.shape[1])[2 - np.ndim(found) :]
                    arrays[name] = np.full((len(self.origins), *shape), np.nan, np.float32)
                arrays[name][number, ...][(slice(len(outcome)), columns)[2 - np.ndim(found) :]] = found
        return arrays | {kind: np.array(texts) for kind, texts in reasons.items()}

    def unscored(self, problem: str) -> Arrays:
        cells = (len(self.origins), self.horizon, self.history.shape[1])
        return {
            **{name: np.full(cells, np.nan, np.float32) for name in BY_CELL},
            **{name: np.full(len(self.origins), np.nan) for name in BY_ORIGIN},
            "problems": np.array([problem] * len(self.origins)),
            "not_offered": np.array([""] * len(self.origins)),
        }

    def _forecast(self, origin: int, generator: Generator, scales: Scales) -> Floats:
        """(n, steps that have come to pass, the variables of the scales)."""
        came = self.history.iloc[origin + 1 : origin + 1 + self.horizon]
        past = self.history.iloc[: origin + 1]
        seed = seed_for(self.seed, "backtest", origin)
        if self.given:
            # As a Scenario with its own history, a true crash is not mistaken for a change of vintage.
            given = Scenario("actual", "", came[list(self.given)], past)
            paths = generator.sample(self.n, self.scenario, history=past, given=given, random_state=seed)
        else:
            paths = distinct_sample(
                generator, self.n, scenario=self.scenario, history=past, random_state=seed
            )
        return reorder(paths.values[:, : len(came)], paths.variables, scales.names).astype(float, copy=False)

    def _score(self, origin: int, values: Floats, scales: Scales, came: Floats, latest: Floats) -> Arrays:
        size, steps = len(values), min(self.horizon, len(self.history) - 1 - origin)
        values = values if size > 1 else values.repeat(2, axis=0)  # A point is a sample without spread.
        samples, outcome, start = scales.link(values), scales.link(came), scales.link(latest)
        scale = scales.step_scale[: len(outcome)]
        fixed = np.isin(scales.names, self.given)
        given_error = np.nanmax(
            np.abs(samples[..., fixed] - outcome[:, fixed]) / scale[:, fixed], initial=0.0
        )
        if self.given:
            # What the given values determine, such as a copy of one, would be scored on rounding error.
            fixed |= ~(np.abs(samples - outcome) > EXACT * scale).any(axis=(0, 1)) & ~np.isnan(samples[0, 0])
        outcome = np.where(fixed | np.isnan(scale), np.nan, outcome)
        covered = np.isin(scales.names, self.material or scales.names)
        joint = _joint_scores(*(((each - start) / scale)[..., covered] for each in (samples, outcome)))
        outcome = np.where(np.isnan(samples[0]), np.nan, outcome)
        came = np.where(np.isnan(outcome), np.nan, came)
        rng = np.random.default_rng(seed_for(self.seed, "ties", origin))
        positions = np.round(np.array([0.05, 0.5, 0.95]) * (len(values) - 1)).astype(int)
        lower, median, upper = np.sort(values, axis=0)[positions]
        centre = values.mean(axis=0) if self.weighted else median
        return {
            "crps": fair_crps(samples, outcome),
            "tail_crps": scores.tail_crps(samples, outcome),
            "pit": scores.rank_of(samples, outcome, rng),
            "lower": lower,
            "median": median,
            "upper": upper,
            "centre": centre,
            "outcome": came,
            "error": scales.link(centre) - outcome,
            "given_error": np.array(given_error),
            "sizes": np.array(size),
            **(joint if len(outcome) == steps else {}),
            **self._summary(origin, values, came, scales, rng),
        }

    def _summary(
        self, origin: int, values: Floats, came: Floats, scales: Scales, rng: np.random.Generator
    ) -> Arrays:
        """Without the seasons, which would pass for peaks and troughs."""
        if not self.summarised:
            return {}
        past, periods = (
            self.history[scales.names].iloc[: origin + 1],
            self.history.index[origin + 1 :][: len(came)],
        )
        start = last_values(pd.DataFrame(scales.adjusted(past.to_numpy(float), past.index)))
        samples, outcome = (scales.link(scales.adjusted(each, periods)) for each in (values, came))
        return summarise(samples, outcome, scales.link(start), scales, rng)


def join(
    history: pd.DataFrame, pieces: Sequence[tuple[Piece, Arrays | Failure]], is_sample: bool
) -> Backtest:
    parts = [piece.unscored(str(got)) if isinstance(got, Exception) else got for piece, got in pieces]
    shapes = {name: array.shape[1:] for part in parts for name, array in part.items()}
    joined = {
        name: np.concatenate(
            [part.get(name, np.full((len(part["sizes"]), *shape), np.nan)) for part in parts]
        )
        for name, shape in shapes.items()
    }
    rows = np.concatenate([piece.origins for piece, _ in pieces])
    origins = pd.PeriodIndex(history.index[rows])
    problems, not_offered = (
        {str(at): str(why) for at, why in zip(origins, joined.pop(kind), strict=True) if why}
        for kind in ("problems", "not_offered")
    )
    return Backtest(
        rows=rows,
        origins=origins,
        variables=list(history.columns),
        jump_off=history.ffill().to_numpy(float)[rows],
        **{name: joined.pop(name) for name in (*BY_CELL, *BY_ORIGIN)},
        kept=joined,
        is_sample=is_sample,
        problems=problems,
        not_offered=not_offered,
        crash=next((got for _, got in pieces if isinstance(got, PluginError)), None),
    )


def _joint_scores(samples: Floats, outcome: Floats) -> Arrays:
    """Scores of the whole path. There are none for a generator that lacks one of its variables."""
    flat, happened = samples.reshape(len(samples), -1), outcome.ravel()
    known = ~np.isnan(happened)
    pairs = scores.neighbouring_pairs(*outcome.shape)
    pairs = pairs[:, known[pairs].all(axis=0)]
    if not pairs.size or np.isnan(flat[0, known]).any():
        return {}
    some = thinned(np.arange(len(flat)), ENERGY_PATHS)
    return {
        "energy": np.array(scores.energy_score(flat[some][:, known], happened[known]) / np.sqrt(known.sum())),
        "variogram": np.array(scores.variogram_score(flat, happened, pairs)),
    }
