"""A vector autoregression with a Minnesota prior and Student-t errors, fitted by reweighted least squares.

The prior follows Litterman (1986): each series is first of all its own autoregression, and other series and
longer lags must earn their coefficients.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from stresskit.arrays import Booleans, Floats, Integers


@dataclass(frozen=True)
class Regression:
    """States `(N, K)` beside their regressors `(N, p·K + 1)`: lag 1, ..., lag p, then a constant."""

    targets: Floats
    regressors: Floats
    rows: Integers
    observed: Booleans
    """Which targets were observed rather than imputed."""

    @classmethod
    def of(cls, states: Floats, rows: Integers, order: int, observed: Booleans | None = None) -> "Regression":
        lagged = [states[rows - lag] for lag in range(1, order + 1)]
        seen = ~np.isnan(states) if observed is None else observed
        return cls(states[rows], np.hstack([*lagged, np.ones((len(rows), 1))]), rows, seen[rows])

    @property
    def order(self) -> int:
        return int((self.regressors.shape[1] - 1) // self.targets.shape[1])

    def persistence(self) -> tuple[Floats, Floats]:
        """Each series' first autocorrelation and the size of its usual shock, both resistant to outliers."""
        now, before = self.targets, self.regressors[:, : self.targets.shape[1]]
        together, apart = (robust_spread(now + sign * before, self.observed) ** 2 for sign in (1, -1))
        correlation = (together - apart) / (together + apart)
        return correlation, robust_spread(now - correlation * before, self.observed)


@dataclass(frozen=True)
class Autoregression:
    coefficients: Floats
    """`(p·K + 1, K)`, in the order of the regressors."""
    covariance: Floats
    """Of a usual shock, with outliers down-weighted."""

    @property
    def lags(self) -> Floats:
        width = self.coefficients.shape[1]
        return self.coefficients[:-1].reshape(-1, width, width)

    @property
    def intercept(self) -> Floats:
        intercept: Floats = self.coefficients[-1]
        return intercept

    def residuals(self, regression: Regression) -> Floats:
        return regression.targets - regression.regressors @ self.coefficients


@dataclass(frozen=True)
class Prior:
    """The coefficients' means, and their precisions relative to that of the errors. Both `(p·K + 1, K)`."""

    mean: Floats
    penalty: Floats

    @classmethod
    def minnesota(cls, regression: Regression, own: float = 0.3, cross: float = 0.1) -> "Prior":
        """`own` and `cross` are prior standard deviations at lag 1; at lag j they are divided by j."""
        correlation, shock = regression.persistence()
        width, order = len(shock), regression.order
        mean = np.zeros((order * width + 1, width))
        mean[:width] = np.diag(correlation)
        tightness = np.where(np.eye(width, dtype=bool), own, cross)
        penalty = [(lag * shock[:, None] / tightness) ** 2 for lag in range(1, order + 1)]
        return cls(mean, np.vstack([*penalty, np.full((1, width), 1e-3)]))


def fit_autoregression(
    regression: Regression, prior: Prior, weights: Floats | None = None, tail: float = 5.0, passes: int = 3
) -> Autoregression:
    """The posterior mode after so many reweighting `passes`. Errors have `tail` degrees of freedom."""
    x, width = regression.regressors, regression.targets.shape[1]
    weights = np.ones(len(x)) if weights is None else weights
    counted = weights[:, None] * regression.observed
    surprise = regression.targets - x @ prior.mean
    change = np.zeros_like(prior.mean)
    residuals = surprise - np.median(surprise, axis=0)
    for _ in range(passes):
        trust = counted * outlier_weights(residuals, counted, tail)
        for k in range(width):
            change[:, k] = _ridge(x, surprise[:, k], trust[:, k], prior.penalty[:, k])
        residuals = surprise - x @ change
    damped = residuals * np.sqrt(outlier_weights(residuals, counted, tail))
    return Autoregression(prior.mean + change, shrunken_covariance(damped, weights))


def _ridge(x: Floats, y: Floats, weights: Floats, penalty: Floats) -> Floats:
    """Weighted ridge regression, solved over the rows or the coefficients, whichever are fewer."""
    scaled = x * np.sqrt(weights)[:, None]
    scaled /= np.sqrt(penalty)
    wide, target = x.shape[1] > len(x), y * np.sqrt(weights)
    gram = scaled @ scaled.T if wide else scaled.T @ scaled
    gram[np.diag_indices_from(gram)] += 1
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, target if wide else target @ scaled, check_finite=False)
    coefficients: Floats = (solved @ scaled if wide else solved) / np.sqrt(penalty)
    return coefficients


def outlier_weights(residuals: Floats, weights: Floats, tail: float) -> Floats:
    """Student-t weights for each cell, lower still in a period when every series is an outlier."""
    squared = (residuals / robust_spread(residuals, weights)) ** 2
    by_cell = (tail + 1) / (tail + squared)
    by_period = np.minimum(1, 4 / squared.mean(axis=1, keepdims=True).clip(1e-12))
    result: Floats = by_cell * by_period
    return result


def shrunken_covariance(residuals: Floats, weights: Floats) -> Floats:
    """Correlations are shrunk as by one extra uncorrelated row for every four series."""
    covariance = (residuals.T * weights) @ residuals / weights.sum()
    variances = np.diag(covariance).clip(1e-10)
    extra = len(variances) / 4
    share = extra / (extra + weights.sum() ** 2 / (weights**2).sum())
    shrunken: Floats = (1 - share) * covariance + share * np.diag(variances)
    return shrunken


def robust_spread(values: Floats, weights: Floats | Booleans) -> Floats:
    """A standard deviation for each column, in which nothing counts as further out than three of them."""
    weights = (weights + 1e-9) / (weights + 1e-9).sum(axis=0)
    distance = np.abs(values - (weights * values).sum(axis=0))
    spread = 1.25 * (weights * distance).sum(axis=0)
    for _ in range(2):
        spread = np.sqrt((weights * np.minimum(distance, 3 * spread) ** 2).sum(axis=0))
    floored: Floats = spread.clip(1e-5)
    return floored
