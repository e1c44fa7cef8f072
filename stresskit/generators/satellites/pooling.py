"""Many like regressions at once, each drawn toward their common mean, and that toward a prior.

    y[t, i] = x[t, i] · b[i] + Student-t noise,    b[i] ~ N(m, own²),    m ~ N(prior, common²)

The noise's variance changes over time, so a series' noisy early decades and its outliers count for little.
"""

from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.generators.satellites.signals import decay, smoothed

_ROUNDS = 4


@dataclass(frozen=True)
class Prior:
    """Each is `(K,)`. Spreads are standard deviations."""

    mean: Floats
    common: Floats
    own: Floats


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    """`(S, K)`"""
    covariance: Floats

    def at_least(self, rows: Floats, floors: Floats) -> Floats:
        """The means, each moved as little as its covariance allows for `rows @ b >= floors` to hold."""
        mean, binding = self.mean, np.zeros((len(self.mean), len(rows)), bool)
        reach = self.covariance @ rows.T
        spread = rows @ reach
        while (broken := (mean @ rows.T < floors) & ~binding).any():
            # One at a time, as meeting the worst may mend the others.
            misses = (floors - mean @ rows.T) / np.sqrt(spread.diagonal(axis1=1, axis2=2))
            binding |= broken & (misses == np.where(broken, misses, 0).max(axis=1, keepdims=True))
            system = np.where(binding[:, None] & binding[..., None], spread, np.eye(len(rows)))
            pushes = np.linalg.solve(system, (binding * (floors - self.mean @ rows.T))[..., None])
            mean = self.mean + (reach @ pushes)[..., 0]
        return mean


def pooled_regression(
    x: Floats, y: Floats, weights: Floats, prior: Prior, periods_per_year: int, assumptions: Assumptions
) -> Posterior:
    """`x` is `(T, S, K)`, or `(T, 1, K)` if shared. `y` is `(T, S)` and `weights` `(T,)`. NaN drops a row."""
    known = ~np.isnan(y) & ~np.isnan(x).any(axis=2)
    x, y = np.nan_to_num(x).transpose(1, 0, 2), np.where(known, y, 0)
    count, freedom = y.shape[1], assumptions["satellites.degrees_of_freedom"]
    worth = min(1, assumptions["satellites.independent_in_a_pool"] / count)
    slopes, own, shared = np.tile(prior.mean, (count, 1)), prior.own**2, prior.common**2
    for _ in range(_ROUNDS):
        errors = np.where(known, y - (x @ slopes[..., None])[..., 0].T, np.nan)
        variance = local_variance(errors, periods_per_year, assumptions)
        precision = np.nan_to_num(weights[:, None] * (freedom + 1) / (freedom * variance + errors**2))
        weighted = (x * precision.T[..., None]).transpose(0, 2, 1)
        gram, moment = weighted @ x, weighted @ y.T[..., None]
        covariance = np.linalg.inv(gram + np.diag(1 / own))
        shrunk = covariance / own[:, None]
        common = np.linalg.solve(
            worth * (shrunk @ gram).sum(axis=0) + np.diag(1 / shared),
            worth * (shrunk @ moment).sum(axis=0)[:, 0] + prior.mean / shared,
        )
        slopes = (covariance @ (moment + (common / own)[:, None]))[..., 0]
        # Where the members prove less alike than the prior says, they are held together less.
        own = np.maximum(prior.own**2, ((slopes - common) ** 2 + covariance.diagonal(0, 1, 2)).mean(axis=0))
        # The prior has a Student-t's tails, so it gives way to a pool that is clearly elsewhere.
        shared = np.maximum(prior.common**2, (slopes.mean(axis=0) - prior.mean) ** 2 / freedom)
    doubt = np.linalg.inv(worth * (shrunk @ gram).sum(axis=0) + np.diag(1 / shared))
    return Posterior(slopes, covariance + shrunk.transpose(0, 2, 1) @ doubt @ shrunk)


def local_variance(errors: Floats, periods_per_year: int, assumptions: Assumptions) -> Floats:
    """`(T, S)`: the mean square of the errors around each period, and a little of that of all."""
    usual = weighted_mean(errors**2, np.ones(len(errors))) + 1e-12
    squares = np.where(np.isnan(errors), usual, errors**2)
    left = decay(assumptions["satellites.half_lives.local_variance"], periods_per_year)
    return np.asarray(0.45 * (smoothed(squares, left) + smoothed(squares[::-1], left)[::-1]) + 0.1 * usual)


def recency(count: int, left: float | Floats) -> Floats:
    """Weights `(count, ...)` that are 1 in the last period. None is so small that an old series is lost."""
    return np.asarray(np.power.outer(left, np.arange(count)[::-1]).T.clip(1e-100))


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Of the known values in each column of `(T, S)`, or 0."""
    weights = weights.reshape(len(weights), -1) * ~np.isnan(values)
    return np.asarray((weights * np.nan_to_num(values)).sum(axis=0) / weights.sum(axis=0).clip(1e-300))
