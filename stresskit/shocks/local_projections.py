"""Responses to a shock series: local projections (Jordà 2005), shrunk toward the model's smooth response.

The series is an instrument for the shock's own variable, so its units do not matter (Stock and Watson 2018).
Measured surprises are partly predictable (Bauer and Swanson 2023), so the economy's recent past is a control.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from stresskit.arrays import Floats
from stresskit.shocks.measures import change

FEWEST_ROWS = 24
_OUTLYING = 6.0
"""Median absolute errors at which an error is cut, so that a pandemic does not decide the estimate."""
_WEAK = 2.0
"""Below this t-ratio, the own variable's first response is too uncertain to divide by."""
_WIDENINGS = np.array([1, 3, 10, 30])
_EVIDENCE_TO_WIDEN = 3.0
"""The log Bayes factor that each widening of the prior takes, so that strong data can overrule it."""


@dataclass(frozen=True)
class Estimate:
    """A response `(steps,)`, and the share of its prior variance that the data removed."""

    mean: Floats
    covariance: Floats
    weight: float

    def draw(self, rng: np.random.Generator | None) -> Floats:
        if rng is None:
            return self.mean
        return rng.multivariate_normal(self.mean, self.covariance, check_valid="ignore")


@dataclass(frozen=True)
class _Regression:
    slopes: Floats
    errors: Floats
    """`(T, steps)`, and 0 in rows that were not used."""
    influence: Floats
    """`(T,)`: each row's weight in the slopes."""
    freedom: int

    def noise(self, errors: Floats) -> Floats:
        """The slopes' covariance. Large shocks come in wild times, so each variance is at least White's."""
        usual = errors.T @ errors / self.freedom * (self.influence @ self.influence)
        robust = self.influence**2 @ errors**2
        widening = np.sqrt(np.maximum(1, robust / np.diag(usual).clip(1e-300)))
        covariance: Floats = usual * np.outer(widening, widening)
        return covariance


class Projections:
    """On `shocks` `(T,)`. `own` is the history of their own variable, if the table holds it."""

    def __init__(
        self,
        shocks: Floats,
        own: Floats | None,
        controls: Sequence[Floats],
        steps: int,
        periods_per_year: int,
    ) -> None:
        self.shocks, self.steps, self.controls = shocks, steps, [*controls]
        self.years = np.arange(1, steps + 1) / periods_per_year
        self.impact, self.is_weak = 1.0, False
        self.own_errors: Floats = np.zeros((len(shocks), 1))
        if own is None:
            return
        self.controls += [own, change(own, 1, np.nan)]
        if (first := self._regression(own, 1)) is not None:
            self.is_weak = bool(first.slopes[0] ** 2 < _WEAK**2 * first.noise(first.errors)[0, 0])
            if not self.is_weak:
                self.impact, self.own_errors = float(first.slopes[0]), first.errors

    def estimate(self, levels: Floats, prior: Floats, doubt: float) -> Estimate | None:
        """For a history of `levels` `(T,)`, or None if too little of it overlaps the series."""
        if (found := self._regression(levels, self.steps)) is None:
            return None
        slopes = found.slopes / self.impact
        errors = (found.errors - self.own_errors * slopes) * (found.influence != 0)[:, None]
        noise, gap = found.noise(errors) / self.impact**2, slopes - prior
        # The model's error is smooth, and grows over the first year.
        spreads = doubt * np.sqrt(self.years.clip(None, 1))
        shape = np.outer(spreads, spreads) * np.exp(-np.abs(self.years - self.years[:, None]) / 2)
        totals = _WIDENINGS[:, None, None] ** 2 * shape + noise
        evidence = -(np.linalg.slogdet(totals)[1] + np.linalg.inv(totals) @ gap @ gap) / 2
        best = (evidence - _EVIDENCE_TO_WIDEN * np.arange(len(totals))).argmax()
        before = _WIDENINGS[best] ** 2 * shape
        gain = before @ np.linalg.inv(totals[best])
        after = before - gain @ before
        return Estimate(
            prior + gain @ gap, (after + after.T) / 2, float(1 - np.trace(after) / np.trace(before))
        )

    def _regression(self, levels: Floats, steps: int) -> _Regression | None:
        padded = np.concatenate([[np.nan], levels, np.full(steps - 1, np.nan)])
        windows = sliding_window_view(padded, steps + 1)
        outcomes = windows[:, 1:] - windows[:, :1]
        rows = np.isfinite(self.shocks) & np.isfinite(outcomes).all(axis=1)
        if rows.sum() < FEWEST_ROWS or not np.ptp(self.shocks[rows]):
            return None
        lagged = pd.DataFrame(np.column_stack([*self.controls, change(levels, 1, np.nan)])).shift()[rows]
        controls = (lagged - lagged.mean()).fillna(0).to_numpy()
        x, y = np.column_stack([self.shocks[rows], np.ones(rows.sum()), controls]), outcomes[rows]
        solver = np.linalg.pinv(x)
        fitted = x @ solver @ y
        most = _OUTLYING * np.median(np.abs(y - fitted), axis=0)
        y = fitted + (y - fitted).clip(-most, most)
        errors, influence = np.zeros(outcomes.shape), np.zeros(len(rows))
        errors[rows], influence[rows] = y - x @ solver @ y, solver[0]
        return _Regression(solver[0] @ y, errors, influence, len(x) - x.shape[1])
