"""Forecasts from past origins, reduced at once to their scores so that memory stays bounded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.library import Scenario
from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation import scores
from stresskit.evaluation.attempts import Failure, attempt, seed_for
from stresskit.evaluation.yardstick import Yardstick, reorder
from stresskit.statespace.scoring import fair_crps

if TYPE_CHECKING:
    from stresskit.generators.base import Generator

Arrays = dict[str, NDArray[Any]]
BY_CELL = ("crps", "tail_crps", "pit", "lower", "median", "upper")
EXACT = 1e-3
"""A value is exact if it is off by no more than this share of its usual move."""
BY_ORIGIN = ("energy", "variogram", "given_error")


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
    energy: Floats
    variogram: Floats
    given_error: Floats
    """By origin: the largest miss of a cell that was held fixed, as a share of the variable's usual move."""
    problems: dict[str, str]
    """Why an origin has no forecast."""
    crash: PluginError | None

    @property
    def scored(self) -> Booleans:
        return np.asarray(~np.isnan(self.crps).all(axis=(1, 2)))

    @property
    def overlap(self) -> float:
        """How many successive origins forecast the same period."""
        spacing = float(np.diff(self.rows).mean()) if len(self.rows) > 1 else 1.0
        return max(float(self.crps.shape[1]) / spacing, 1.0)


@dataclass(frozen=True, eq=False)
class Piece:
    """The origins of one refit. `history` runs on to the last outcome, which the generator is never shown."""

    history: pd.DataFrame
    origins: tuple[int, ...]
    horizon: int
    given: tuple[str, ...]
    n: int
    seed: int

    def unscored(self, problem: str) -> Arrays:
        cells = (len(self.origins), self.horizon, self.history.shape[1])
        return {
            **{name: np.full(cells, np.nan, np.float32) for name in BY_CELL},
            **{name: np.full(len(self.origins), np.nan) for name in BY_ORIGIN},
            "problems": np.array([problem] * len(self.origins)),
        }


def score_piece(task: tuple[Piece, Generator, Yardstick]) -> Arrays | Failure:
    """Forecast from each origin of a piece and score it. An origin that the generator refuses is left out."""
    return attempt("forecasting from a past origin", lambda: _score_origins(*task))


def join(history: pd.DataFrame, pieces: Sequence[tuple[Piece, Arrays | Failure]]) -> Backtest:
    parts = [piece.unscored(str(got)) if isinstance(got, Exception) else got for piece, got in pieces]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = np.concatenate([piece.origins for piece, _ in pieces])
    origins = pd.PeriodIndex(history.index[rows])
    problems = {str(at): str(why) for at, why in zip(origins, joined.pop("problems"), strict=True) if why}
    crash = next((got for _, got in pieces if isinstance(got, PluginError)), None)
    return Backtest(rows, origins, list(history.columns), problems=problems, crash=crash, **joined)


def _score_origins(piece: Piece, generator: Generator, yardstick: Yardstick) -> Arrays:
    arrays = piece.unscored("")
    problems = [""] * len(piece.origins)
    columns = piece.history.columns.get_indexer(pd.Index(yardstick.names))
    known = yardstick.link(piece.history[yardstick.names].to_numpy(float))
    latest = pd.DataFrame(known).ffill().to_numpy()
    for number, origin in enumerate(piece.origins):
        try:
            values = _forecast(piece, origin, generator, yardstick)
        except StresskitError as refusal:
            problems[number] = str(refusal)
            continue
        outcome = known[origin + 1 : origin + 1 + piece.horizon]
        by_cell, by_origin = _score(piece, origin, values, yardstick, outcome, latest[origin])
        for name, cells in by_cell.items():
            arrays[name][number][: len(cells), columns] = cells
        for name, score in by_origin.items():
            arrays[name][number] = score
    return {**arrays, "problems": np.array(problems)}


def _forecast(piece: Piece, origin: int, generator: Generator, yardstick: Yardstick) -> Floats:
    """(n, steps that have come to pass, the yardstick's variables)."""
    came = piece.history.iloc[origin + 1 : origin + 1 + piece.horizon]
    past = piece.history.iloc[: origin + 1]
    # As a Scenario with its own history, a true crash is not mistaken for a change of vintage.
    given = Scenario("actual", "", came[list(piece.given)], past) if piece.given else None
    seed = seed_for(piece.seed, "backtest", origin)
    paths = generator.sample(piece.n, history=past, given=given, random_state=seed)
    if paths.values.shape[1] < len(came):
        raise StresskitError(f"Its horizon is shorter than the backtest's {piece.horizon} steps.")
    return reorder(paths.values[:, : len(came)], paths.variables, yardstick.names).astype(float, copy=False)


def _score(
    piece: Piece, origin: int, values: Floats, yardstick: Yardstick, outcome: Floats, start: Floats
) -> tuple[dict[str, Floats], dict[str, float]]:
    """`outcome` and the jump-off `start` are on the scoring scale."""
    samples, scale = yardstick.link(values), yardstick.step_scale[: len(outcome)]
    fixed = np.isin(yardstick.names, piece.given)
    given_error = np.nanmax(np.abs(samples[..., fixed] - outcome[:, fixed]) / scale[:, fixed], initial=0.0)
    if piece.given:
        # What the given values determine exactly, such as a copy of one, would be scored on rounding error.
        fixed |= ~(np.abs(samples - outcome) > EXACT * scale).any(axis=(0, 1)) & ~np.isnan(samples[0, 0])
    outcome = np.where(fixed | np.isnan(scale), np.nan, outcome)
    rng = np.random.default_rng(seed_for(piece.seed, "ties", origin))
    positions = np.round(np.array([0.05, 0.5, 0.95]) * (len(values) - 1)).astype(int)
    by_cell = {
        "crps": fair_crps(samples, outcome),
        "tail_crps": scores.tail_crps(samples, outcome),
        "pit": np.where(np.isnan(samples[0]), np.nan, scores.rank_of(samples, outcome, rng)),
        **dict(zip(("lower", "median", "upper"), np.sort(values, axis=0)[positions], strict=True)),
    }
    joint = _joint_scores((samples - start) / scale, (outcome - start) / scale)
    return by_cell, {**joint, "given_error": float(given_error)}


def _joint_scores(samples: Floats, outcome: Floats) -> dict[str, float]:
    """Scores of the whole path. They are NaN for a generator that lacks one of its variables."""
    flat, happened = samples.reshape(len(samples), -1), outcome.ravel()
    known = ~np.isnan(happened)
    pairs = scores.neighbouring_pairs(*outcome.shape)
    pairs = pairs[:, known[pairs].all(axis=0)]
    if not pairs.size or np.isnan(flat[0, known]).any():
        return {}
    return {
        "energy": scores.energy_score(flat[:, known], happened[known]) / float(np.sqrt(known.sum())),
        "variogram": scores.variogram_score(flat, happened, pairs),
    }
