"""The gap between a satellite and what its drivers explain.

    step[t] = a · step[t-1] + b · momentum[t-1] + c · (gap[t-1] - usual gap) + noise

Momentum is an exponential average of past steps. The coefficients are pooled, and c < 0 pulls the gap back.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.errors import StresskitError
from stresskit.generators.satellites.pooling import (
    Prior,
    local_variance,
    pooled_regression,
    recency,
    weighted_mean,
)
from stresskit.generators.satellites.signals import Pace, Shape, decay, smoothed

_NOISE_ROWS = 60


@dataclass(frozen=True)
class GapFit:
    dynamics: Floats
    """`(S, 3)`: a, b and c."""
    volatility: Floats
    residuals: Floats
    """`(rows, S)`: the latest, standardised, with estimates where a satellite has none but others do."""


def check_overlap(gaps: Floats, names: Sequence[str]) -> None:
    if len(lost := np.flatnonzero(np.isnan(gaps).all(axis=0))):
        raise StresskitError(
            f"{names[lost[0]]!r} has no value in a period in which all that it follows has one. "
            "Give a longer history, or let it follow something else."
        )


def fit_gaps(gaps: Floats, usual: Floats, shape: Shape, pace: Pace, assumptions: Assumptions) -> GapFit:
    """`gaps` `(T, S)` are those of one pool."""
    year, steps = pace.periods_per_year, np.diff(gaps, axis=0, prepend=np.nan)
    momentum = smoothed(np.nan_to_num(steps), pace.momentum)
    x, y = np.stack([np.nan_to_num(steps), momentum, gaps - usual], axis=-1)[:-1], steps[1:]
    pull = 1 - decay(assumptions[f"satellites.half_lives.{shape}_gap"], year)
    common, own = (assumptions[f"satellites.priors.momentum_{key}"] for key in ("common", "own"))
    # How fast a rate or a share comes back is left to the data. A trend's gap is too slow for that.
    spreads = (
        [pull / 2, pull / 4]
        if shape == "trending"
        else [assumptions[f"satellites.priors.pull_{key}"] for key in ("common", "own")]
    )
    prior = Prior(
        np.array([0, 0, -pull]), np.array([common, common, spreads[0]]), np.array([own, own, spreads[1]])
    )
    weights = recency(len(y), decay(assumptions["satellites.half_lives.usual_gap"], year))
    dynamics = pooled_regression(x, y, weights, prior, year, assumptions).mean
    # A few years always seem to swing about their own mean, which overstates the pull (Kendall 1954).
    count = np.isfinite(y).sum(axis=0).clip(4)
    shortness = (assumptions["satellites.short_history"] * year / count).clip(None, 1) * (shape != "trending")
    dynamics[:, 2] = (dynamics[:, 2] + shortness * (4 + 3 * dynamics[:, 2]) / count).clip(-1, -pull / 4)
    dynamics = _stable(dynamics, pace)

    errors = y - (x * dynamics).sum(axis=-1)
    recent = recency(len(y), decay(assumptions["satellites.half_lives.volatility"], year))
    volatility = np.full(errors.shape[1], np.inf)
    for _ in range(3):  # One quarter such as 2020Q2 must not set the noise for years.
        sizes = np.minimum(np.abs(errors), assumptions["satellites.extreme_move"] * volatility)
        volatility = np.sqrt(np.pi / 2) * weighted_mean(sizes, recent)
    standard = (errors / np.sqrt(local_variance(errors, year, assumptions))).clip(-3, 3)
    return GapFit(dynamics, volatility, standard)


def noise_loadings(residuals: Floats, rng: np.random.Generator) -> Floats:
    """`(S, rank)` with rows of length 1, so that the noise is as correlated as the residuals were."""
    rows = residuals[~np.isnan(residuals).all(axis=1)][-_NOISE_ROWS:]
    rows = rows if len(rows) else np.full((1, residuals.shape[1]), np.nan)
    rows = np.where(np.isnan(rows), rng.standard_normal(rows.shape), rows) + 1e-6 * rng.standard_normal(
        rows.shape
    )
    if rows.shape[1] < len(rows):
        rows = np.linalg.qr(rows).R
    return np.asarray((rows / np.linalg.norm(rows, axis=0)).T)


def completed(residuals: Floats, rng: np.random.Generator) -> Floats:
    """A pool's residuals, where a member that has none takes its usual share of the others' average."""
    known = ~np.isnan(residuals)
    counts, filled = known.sum(axis=1, keepdims=True), np.nan_to_num(residuals)
    totals = filled.sum(axis=1, keepdims=True)
    pairs = (counts * (counts - 1)).sum()
    shared = np.clip(((totals**2).sum() - (filled**2).sum()) / max(1, pairs), 0, 0.99)
    common = totals * shared / (1 + (counts - 1) * shared)
    guessed = common + np.sqrt(1 - shared) * rng.standard_normal(residuals.shape)
    return np.where(known | (counts == 0), residuals, guessed)


def carried_on(gaps: Floats, usual: Floats, dynamics: Floats, pace: Pace) -> Floats:
    """Gaps `(T, S)` with their expected values wherever they are unknown, from the first that is known."""
    filled, (step, momentum) = gaps.copy(), np.zeros((2, gaps.shape[1]))
    a, b, c = dynamics.T
    for t in range(1, len(gaps)):
        expected = filled[t - 1] + a * step + b * momentum + c * (filled[t - 1] - usual)
        filled[t] = np.where(np.isnan(gaps[t]), expected, gaps[t])
        step = np.nan_to_num(filled[t] - filled[t - 1])
        momentum = pace.momentum * momentum + (1 - pace.momentum) * step
    return filled


def impulse_responses(dynamics: Floats, count: int, pace: Pace) -> Floats:
    """`(S, count)`: the gap in the periods from one unit of noise."""
    gaps = np.full((count + 1, len(dynamics)), np.nan)
    gaps[0], gaps[1] = 0, 1
    return carried_on(gaps, gaps[0], dynamics, pace)[1:].T


def _stable(dynamics: Floats, pace: Pace) -> Floats:
    """With momentum cut until no gap explodes, or swings for decades."""
    kept, slowest_swing = pace.momentum, decay(4, pace.periods_per_year)
    while True:
        transitions = np.array([1, 1 - kept, 1])[:, None] * dynamics[:, None] + np.diag([0, kept, 1])
        roots = np.linalg.eigvals(transitions)
        swings = (roots.imag != 0) | (roots.real < 0)
        unstable = (np.abs(roots) > np.where(swings, slowest_swing, 1)).any(axis=1)
        if not (unstable := unstable & (np.abs(dynamics[:, :2]).max(axis=1) > 1e-3)).any():
            return dynamics
        dynamics[unstable, :2] *= 0.95
