"""Responses to a shock series: local projections (Jordà 2005), shrunk toward the model's smooth response.

The series is an instrument for the shock's own variable, so its units do not matter (Stock and Watson 2018).
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.arrays import Floats
from stresskit.shocks.measures import change

FEWEST_ROWS = 24
_OUTLYING = 4.0
_WEAK = 2.0
"""Below this t-ratio, the own variable's first response is too uncertain to divide by."""


@dataclass(frozen=True)
class Estimate:
    """A response `(steps,)`, and the share of its prior variance that the data removed."""

    mean: Floats
    covariance: Floats
    weight: float

    def draw(self, rng: np.random.Generator | None) -> Floats:
        return (
            self.mean
            if rng is None
            else rng.multivariate_normal(self.mean, self.covariance, check_valid="ignore")
        )


class Projections:
    """On `shocks` `(T,)`. `own` is the history of their own variable, if the table holds it."""

    def __init__(self, shocks: Floats, own: Floats | None, steps: int, periods_per_year: int) -> None:
        self.shocks, self.steps, self.periods_per_year = shocks, steps, periods_per_year
        self.own_changes = np.zeros(len(shocks)) if own is None else change(own, 1, np.nan)
        self.impact, self.own_errors, self.is_weak = 1.0, np.zeros(len(shocks)), False
        if own is not None and (first := self._regression(self.own_changes[:, None], [])) is not None:
            slopes, errors, variation = first
            self.is_weak = bool(slopes[0] ** 2 * variation < _WEAK**2 * np.nanvar(errors))
            if not self.is_weak:
                self.impact, self.own_errors = float(slopes[0]), errors[:, 0]

    def estimate(self, levels: Floats, prior: Floats, doubt: float) -> Estimate | None:
        """For a history of `levels` `(T,)`, or None if too little of it overlaps the series."""
        padded = np.concatenate([[np.nan], levels, np.full(self.steps - 1, np.nan)])
        windows = sliding_window_view(padded, self.steps + 1)
        found = self._regression(windows[:, 1:] - windows[:, :1], [change(levels, 1, np.nan)])
        if found is None:
            return None
        slopes, errors, variation = found
        slopes = slopes / self.impact
        errors = errors - self.own_errors[:, None] * slopes
        errors = errors[np.isfinite(errors).all(axis=1)]
        noise = errors.T @ errors / (len(errors) - 6) / (variation * self.impact**2)
        years = np.arange(self.steps) / self.periods_per_year
        smooth = (
            doubt**2
            * np.exp(-np.abs(years - years[:, None]) / 2)
            * np.sqrt(np.outer(years + 0.25, years + 0.25).clip(None, 1))
        )
        gain = smooth @ np.linalg.pinv(smooth + noise, hermitian=True)
        covariance = smooth - gain @ smooth
        weight = 1 - np.trace(covariance) / np.trace(smooth)
        return Estimate(prior + gain @ (slopes - prior), (covariance + covariance.T) / 2, float(weight))

    def _regression(self, outcomes: Floats, changes: list[Floats]) -> tuple[Floats, Floats, float] | None:
        """The slopes on the shocks, the errors by period, and the shocks' own sum of squares."""
        lags = [
            np.append([np.nan] * lag, each[:-lag]) for each in (self.own_changes, *changes) for lag in (1, 2)
        ]
        x = np.column_stack([self.shocks, np.ones(len(outcomes)), *lags])
        rows = np.isfinite(x).all(axis=1) & np.isfinite(outcomes).all(axis=1)
        if rows.sum() < FEWEST_ROWS or not np.ptp(self.shocks[rows]):
            return None
        x, y, solver = x[rows], outcomes[rows], np.linalg.pinv(x[rows])
        # One step of Huber's method, so that a pandemic does not decide it.
        fitted = x @ solver @ y
        most = _OUTLYING * 1.48 * np.median(np.abs(y - fitted), axis=0)
        y = fitted + (y - fitted).clip(-most, most)
        errors = np.full(outcomes.shape, np.nan)
        errors[rows] = y - x @ solver @ y
        return solver[0] @ y, errors, 1 / float(solver[0] @ solver[0])
