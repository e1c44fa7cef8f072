"""Estimating the backbone.

Each series is regressed on every series' last value, last change and distance from its four-year average.
The priors depend on what a series is: rates are close to random walks, levels have momentum, growth returns
to its mean, and asset prices owe little to anything else. The figures, in assumptions.toml, are for quarters.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stresskit.api import Assumptions, Booleans, Floats
from stresskit.statespace import (
    Basis,
    Dynamics,
    Prior,
    Regression,
    Training,
    fit_autoregression,
    robust_spread,
    shrunken_covariance,
    square_root,
)
from stresskit_cvae.backbone import CLIPPED_AT, Backbone, lagged_states

Assumed = Callable[[str], float]


@dataclass(frozen=True)
class Kinds:
    """Which prior each state gets."""

    level: Booleans
    rate: Booleans
    prices: Booleans
    asset: Booleans

    @classmethod
    def of(cls, basis: Basis) -> "Kinds":
        variables = basis.variables
        level = basis.is_level
        rate = np.array([v.kind == "interest_rate" and v.base is None for v in variables])
        prices = np.array([v.category == "prices" or v.role == "inflation" for v in variables])
        asset = np.array([v.category in ("equity", "exchange_rate", "commodity") for v in variables])
        return cls(level, rate, prices & ~level, asset & ~level)


def fit_backbone(
    training: Training, basis: Basis, periods_per_year: int, assumptions: Assumptions
) -> Backbone:
    def assumed(name: str) -> float:
        return assumptions[f"cvae.backbone.{name}"]

    states, depth, quarters = training.completions[0], training.depth, 4 / periods_per_year
    rows = np.flatnonzero(depth > 2)
    memory = int(min(max(3, assumed("memory") * periods_per_year), depth.max()))
    last, second, older = (lagged[rows] for lagged in lagged_states(states, depth, memory - 3))
    age = (rows[-1] - rows) / periods_per_year * training.is_one_history
    weights = 0.5 ** (age / assumed("half_life"))
    plain = Regression(states[rows], last, rows, training.observed[rows])
    counted = weights[:, None] * plain.observed + 1e-9
    correlation, shock = plain.persistence()
    kinds = Kinds.of(basis)
    rest = _rest(plain, age, basis, kinds, assumed)

    slow = (last + second + older) / memory - last
    regressors = np.hstack([last - rest, last - second, slow, np.ones((len(rows), 1))])
    regression = Regression(plain.targets - rest, regressors, rows, plain.observed)
    prior = _prior(kinds, correlation, shock, quarters, assumed)
    fitted = fit_autoregression(regression, prior, weights, assumed("tail"))
    on_last, on_change, on_slow = fitted.lags
    on_each = on_slow / memory
    lags = np.array([on_last + on_change - on_slow + on_each, on_each - on_change, on_each])
    lags = _stable(lags, memory - 3)

    residuals = fitted.residuals(regression)
    spread = robust_spread(residuals, counted)
    clipped = (residuals / spread).clip(-CLIPPED_AT, CLIPPED_AT)
    covariance = shrunken_covariance(clipped, weights)
    sizes = np.sqrt(np.diag(covariance))
    drift = np.select(
        [kinds.level, kinds.asset], [assumed("drift.level"), assumed("drift.asset")], assumed("drift.growth")
    ) * np.sqrt(quarters)
    fades = 0.5 ** (
        1 / periods_per_year / np.array([assumed("volatility.memory"), assumed("volatility.fading")])
    )
    return Backbone(
        lags=lags,
        reach=memory - 3,
        intercept=fitted.intercept + rest - rest @ (lags[0] + lags[1] + (memory - 2) * lags[2]),
        correlation_root=square_root(covariance / np.outer(sizes, sizes)),
        shock=spread
        * np.where(kinds.level, assumed("level_shock"), assumed("growth_shock"))
        / (1 - _leverage(regression, prior, weights)),
        drift=drift * min(1, np.sqrt(50 * periods_per_year / len(rows))),
        rest=rest,
        persistence=np.diag(prior.mean).clip(0, 1),
        is_level=kinds.level,
        volatility_memory=np.array(
            [
                fades[0],
                assumed("volatility.weight") * training.is_one_history / max(1, quarters**0.5),
                fades[1],
            ]
        ),
        outsized=assumed("outsized"),
        common_volatility=assumed("volatility.common"),
    )


def _leverage(regression: Regression, prior: Prior, weights: Floats) -> float:
    """The share of a typical residual that the fit absorbs, which grows with the variables per period."""
    scaled = regression.regressors * np.sqrt(weights[:, None] / np.median(prior.penalty, axis=1))
    strengths = np.linalg.svd(scaled, compute_uv=False) ** 2
    own_coefficients = 2
    return float(min(0.5, ((strengths / (1 + strengths)).sum() + own_coefficients) / len(scaled)))


def _rest(regression: Regression, age: Floats, basis: Basis, kinds: Kinds, assumed: Assumed) -> Floats:
    """A recent mean that outliers barely move, since what is normal shifts. An exchange rate has no trend."""
    half_lives = np.select(
        [kinds.asset, kinds.rate, kinds.level],
        [assumed("half_life"), assumed("normal.rate"), assumed("normal.level")],
        assumed("normal.growth"),
    )
    states, weights = regression.targets, (regression.observed + 1e-9) * 0.5 ** (age[:, None] / half_lives)
    mean = np.average(states, axis=0, weights=weights)
    spread = robust_spread(states, weights)
    mean += np.average((states - mean).clip(-2 * spread, 2 * spread), axis=0, weights=weights)
    trendless = [v.category == "exchange_rate" and v.differenced for v in basis.variables]
    return np.where(trendless, -basis.center[basis.kept] / basis.scale, mean)


def _prior(kinds: Kinds, correlation: Floats, shock: Floats, quarters: float, assumed: Assumed) -> Prior:
    """On the last value, the last change and the slow average, for periods of so many `quarters`."""
    level, rate, asset, width = kinds.level, kinds.rate, kinds.asset, len(shock)
    slow = np.select([level | asset, kinds.prices], [0, assumed("slow_inflation")], assumed("slow_growth"))
    # A sample autocorrelation understates persistence.
    lasting = np.minimum(
        np.where(rate, 1, correlation + 0.025 * quarters), assumed("most_persistence") ** quarters
    )
    last = np.select([level, asset], [lasting, 0.05], correlation + slow * (1 - correlation))
    smooth = ((np.maximum(correlation, 0) ** (1 / quarters) - 0.8) / 0.15).clip(0, 1)
    momentum = assumed("momentum") * level * smooth * min(quarters, 1 / quarters) ** 0.5
    mean = np.vstack([np.diag(last), np.diag(momentum), np.diag(slow), np.zeros(width)])

    # Prior standard deviations: of a series' own coefficient, and of its coefficient in others' equations.
    likely, unlikely, of_level = (
        assumed("doubt.likely"),
        assumed("doubt.unlikely"),
        assumed("doubt.level") * quarters,
    )
    on_last = (
        np.select([rate, level], [assumed("doubt.rate") * quarters, of_level], assumed("doubt.growth")),
        np.where(level, of_level / 10, likely),
    )
    on_change = (
        np.where(level, assumed("doubt.momentum"), likely),
        np.where(level, assumed("doubt.level_change"), unlikely),
    )
    on_slow = np.where(asset, likely / 2, likely), np.full(width, unlikely * min(1, quarters))
    # The others together may explain the same share however many they are.
    openness = np.sqrt(16 / max(width, 8)) * np.select(
        [asset, kinds.prices], [assumed("doubt.asset"), assumed("doubt.prices")], 1
    )
    penalties = [
        (shock[:, None] / np.where(np.eye(width, dtype=bool), own, cross[:, None] * openness)) ** 2
        for own, cross in (on_last, on_change, on_slow)
    ]
    return Prior(mean, np.vstack([*penalties, np.full(width, 100 / quarters)]))


def _stable(lags: Floats, reach: int) -> Floats:
    """Damp the lags until a shock no longer grows over the long run."""
    width = lags.shape[1]
    steps = 25 * (reach + 3)
    noise = np.zeros((4, steps + 1, width))
    noise[:, 0] = np.random.default_rng(0).standard_normal((4, width))
    for _ in range(100):
        dynamics = Dynamics(lags[None], np.eye(width)[None], np.zeros(width), reach=reach)
        with np.errstate(over="ignore", invalid="ignore"):
            size = np.abs(dynamics.simulate(np.zeros((1, 1, width)), noise)).max(axis=(0, 2))
        if size[-steps // 5 :].max() <= size[: steps // 5].max():
            break
        lags = lags * 0.997
    return lags
