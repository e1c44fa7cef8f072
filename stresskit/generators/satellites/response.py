"""How the satellites of one pool respond to their drivers.

Each driver has three coefficients, on the parts of its signal: the impact, the effect after a year or so,
and the one that lasts. They are estimated from changes, so that trends do not pass for a link.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.generators.satellites.drivers import Term
from stresskit.generators.satellites.pooling import Prior, pooled_regression, recency, weighted_mean
from stresskit.generators.satellites.signals import PARTS, Pace, Shape, bridged, decay, parts

# The three coefficients from the lasting one, what arrives slowly and what arrives within a year.
_FROM_DELAYS = np.array([[1.0, -1, -1], [1, -1, 0], [1, 0, 0]])
_FREE = 1e3
_YEARS_OF_A_CYCLE = 10


@dataclass(frozen=True)
class Response:
    """In the satellites' points for each point of a signal."""

    effects: Floats
    """`(S, terms, PARTS)`"""
    spreads: Floats
    """`(S, terms)`: the standard deviation of each effect."""
    priors: Floats
    drift: Floats
    """`(S,)`, a period."""
    drift_spread: Floats


def fixed_response(weights: Sequence[float], count: int) -> Response:
    effects = np.tile(np.array(weights)[:, None], (count, 1, PARTS))
    return Response(effects, 0 * effects[..., 0], effects[..., 0], np.zeros(count), np.zeros(count))


def estimated_response(
    points: Floats,
    signals: Sequence[Floats],
    terms: Sequence[Term],
    shape: Shape,
    is_copy: bool,
    least_scales: Floats,
    pace: Pace,
    assumptions: Assumptions,
) -> Response:
    """`points` is `(T, S)` and each signal `(T,)`. A copy is a region's or a twin's measure of its driver."""
    year, is_relative = pace.periods_per_year, any(term.is_counterpart for term in terms)
    scales = np.maximum(_scale(points, shape, year), least_scales)
    units = np.ones_like(scales) if is_relative else scales
    ratios = np.median(scales / units) / _scale(np.column_stack(signals), shape, year)
    beliefs = [
        _belief(term, ratio, terms, is_copy, assumptions) for term, ratio in zip(terms, ratios, strict=True)
    ]
    prior = Prior(*np.hstack([*beliefs, _constant(shape, is_relative, year, assumptions)]))

    series = [(_FROM_DELAYS.T @ parts(bridged(signal), pace) + 0 * signal).T for signal in signals]
    x = np.column_stack([_changes(np.hstack(series), shape, year), np.ones(len(points))])
    weights = _weights(x[:, :-1:PARTS], shape, year, assumptions)
    y = _changes(points / units, shape, year)
    posterior = pooled_regression(x[:, None], y, weights / year, prior, year, assumptions)
    # A year's periods count as one observation, unless the residuals are nearly independent.
    if (worth := _independence(y - x @ posterior.mean.T, weights, year)) > max(0.6, 1 / year):
        posterior = pooled_regression(x[:, None], y, weights * worth, prior, year, assumptions)

    to_effects = np.pad(np.kron(np.eye(len(terms)), _FROM_DELAYS), [(0, 0), (0, 1)])
    signs = np.repeat([term.sign for term in terms], PARTS)
    floors = _floors(terms, prior.mean[:-1:PARTS], np.isfinite(points).sum(axis=0) / year, assumptions)
    mean = (
        posterior.at_least((signs[:, None] * to_effects)[signs != 0], floors[:, signs != 0]) * units[:, None]
    )
    effects = (mean @ to_effects.T).reshape(len(units), len(terms), PARTS)
    error = assumptions["satellites.estimate_error"] * units[:, None]
    variances = (to_effects @ posterior.covariance @ to_effects.T).diagonal(0, 1, 2)[:, 1::PARTS]
    # A coefficient that had changed much would have left large residuals, which a close twin has not.
    room = np.outer(_spread(y - x @ posterior.mean.T) * units, 1 / _spread(x[:, :-1:PARTS]))
    change = np.minimum(assumptions["satellites.coefficient_change"] * np.abs(effects[..., 1]), room / 2)
    trends = shape == "trending"
    return Response(
        effects,
        np.hypot(error * np.sqrt(variances), change),
        prior.mean[:-1:PARTS] * units[:, None],
        trends * mean[:, -1],
        trends * error[:, 0] * np.sqrt(posterior.covariance[:, -1, -1]),
    )


def _belief(
    term: Term, ratio: float, terms: Sequence[Term], is_copy: bool, assumptions: Assumptions
) -> Floats:
    """The fields of a `Prior`, for the lasting effect and two delays. `ratio` compares usual moves."""
    kind = ("copy" if is_copy else "counterpart") if term.is_counterpart else "other"
    signed = sum(each.is_expected and bool(each.sign) for each in terms)
    cyclical = term.is_expected * term.sign * assumptions["satellites.priors.cyclical"] / max(1, signed)
    common, own, delay = (
        assumptions[f"satellites.priors.{key}"] for key in (f"{kind}_common", f"{kind}_own", "delay")
    )
    belief = np.array(
        [[1 if term.is_counterpart else cyclical, 0, 0], [common, delay, delay], [own, delay, delay]]
    )
    return belief if term.is_counterpart else belief * ratio


def _constant(shape: Shape, is_relative: bool, year: int, assumptions: Assumptions) -> Floats:
    """The same for the constant. A stationary series has no drift, and a region's is near the others'."""
    spreads = [1 / _FREE**2 if shape == "stationary" else _FREE] * 2
    if shape == "trending" and is_relative:
        spreads = [assumptions[f"satellites.priors.drift_{key}"] / year for key in ("common", "own")]
    return np.array([0, *spreads])[:, None]


def _floors(terms: Sequence[Term], priors: Floats, years: Floats, assumptions: Assumptions) -> Floats:
    """`(S, terms × PARTS)`: how large an effect of known sign must be. A long history may take it near 0."""
    share = assumptions["satellites.priors.least_share"] * (_YEARS_OF_A_CYCLE / years).clip(None, 1)
    least = np.abs(priors) * [not term.is_counterpart for term in terms]
    return np.outer(share, np.kron(least, [0, 1, 1]))


def _weights(changes: Floats, shape: Shape, year: int, assumptions: Assumptions) -> Floats:
    """`(T,)`, from the drivers' changes."""
    moves = changes - weighted_mean(changes, np.ones(len(changes)))
    moves = np.nan_to_num(moves / _spread(moves))
    short, long = (
        recency(len(moves), decay(assumptions[f"satellites.half_lives.{key}"], year))
        for key in ("trending_response", "response")
    )
    # A slump is remembered for long, since it alone shows how far a series can fall.
    weights = np.where(moves[:, 0] < -1, long, short) if shape == "trending" else long
    extreme = (moves / assumptions["satellites.extreme_move"]) ** 2
    return np.asarray(weights / extreme.max(axis=1).clip(1))


def _independence(residuals: Floats, weights: Floats, year: int) -> float:
    """What one period is worth to a pool, from 0 to 1: the inverse of its two-year variance ratio."""
    if np.median(np.isfinite(residuals).sum(axis=0)) < _YEARS_OF_A_CYCLE * year:
        return 0.0  # What a short fit leaves always looks independent.
    standard = np.nan_to_num(residuals / _spread(residuals)).clip(-3, 3)
    sums = lfilter(np.ones(2 * year), [1.0], standard, axis=0)
    return min(1.0, float(2 * year * (weights @ standard**2).sum() / max(1e-9, (weights @ sums**2).sum())))


def _changes(series: Floats, shape: Shape, year: int) -> Floats:
    """What is regressed: a trend's steps, a level's moves over half a year, and growth over a year."""
    span = {"trending": 1, "stationary": max(1, year // 2), "growth": year}[shape]
    padded = np.pad(series, [(span, 0), (0, 0)], constant_values=np.nan)
    if shape == "growth":
        return np.asarray(sum(padded[lag + 1 :][: len(series)] for lag in range(span)) / span)
    return series - padded[:-span]


def _scale(series: Floats, shape: Shape, year: int) -> Floats:
    """`(S,)`: the usual size of a year's move."""
    if shape == "growth":
        return _spread(_changes(series, shape, year))
    return _spread(series[year:] - series[:-year])


def _spread(values: Floats) -> Floats:
    """A standard deviation for each column that a few outliers do not decide."""
    evenly = np.ones(len(values))
    spread = 1.25 * weighted_mean(np.abs(values - weighted_mean(values, evenly)), evenly)
    return np.where(np.isnan(values).all(axis=0), 1, spread.clip(1e-6))
