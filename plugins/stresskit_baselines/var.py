"""The unrestricted vector autoregression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stresskit.api import unknown_name
from stresskit.api.generators import Description, whole_number
from stresskit.statespace import Regression, Training, square_root
from stresskit_baselines.linear import LinearGenerator, note_rows_used

_CRITERIA = ("aic", "bic", "hqic")
MOST_LAGS = 12


@dataclass(eq=False, repr=False, kw_only=True)
class VAR(LinearGenerator):
    lags: int | None = None
    """By default `criterion` chooses, up to `max_lags`."""
    max_lags: int = 4
    criterion: str = "bic"

    def _fit(self, training: Training) -> None:
        width = training.states.shape[1]
        order = (
            self._chosen_order(training)
            if self.lags is None
            else whole_number(self.lags, "lags", 1, MOST_LAGS)
        )
        regression = training.complete_regression(order, _rows_needed(order, width))
        result = _least_squares(regression, order)
        # statsmodels puts the constant first.
        self.coefficients_ = np.roll(result.params, -1, axis=0)[None]
        covariance = result.resid.T @ result.resid / (len(regression.rows) - order * width - 1)
        self.impact_ = square_root(covariance)[None]
        note_rows_used(self, training, regression)

    def _chosen_order(self, training: Training) -> int:
        if self.criterion not in _CRITERIA:
            raise unknown_name("criterion", self.criterion, _CRITERIA)
        width = training.states.shape[1]
        # An order is a candidate only with two rows for each coefficient; the criteria fail with fewer.
        for longest in range(whole_number(self.max_lags, "max_lags", 1, MOST_LAGS), 1, -1):
            regression = training.complete_regression(longest, 0)
            if len(regression.rows) >= 2 * _rows_needed(longest, width):
                orders = range(1, longest + 1)
                try:
                    return min(orders, key=lambda p: getattr(_least_squares(regression, p), self.criterion))
                except np.linalg.LinAlgError:  # A series that its lags determine has no likelihood.
                    break
        return 1

    def describe(self) -> Description:
        order = (self.coefficients_.shape[1] - 1) // self.coefficients_.shape[2]
        chosen = f"chosen by {self.criterion.upper()}" if self.lags is None else "set by the user"
        return Description(
            f"A vector autoregression of order {order} ({chosen}), fitted by least squares with statsmodels. "
            "A scenario is made of the forecast's paths that meet the label rule.",
            ("Dynamics are linear and constant.", "Shocks are Gaussian, with constant volatility."),
            (
                "It ignores uncertainty about its coefficients, so its bands tend to be too narrow.",
                "It needs complete rows, and overfits when there are many variables.",
            ),
        )


def _rows_needed(order: int, width: int) -> int:
    return (order + 1) * width + 2


def _least_squares(regression: Regression, order: int) -> Any:
    """Lags go in as exogenous columns, so that the rows need not be consecutive."""
    from statsmodels.regression.linear_model import OLS
    from statsmodels.tsa.vector_ar.var_model import VAR as Model

    width = regression.targets.shape[1]
    lagged = regression.regressors[:, : order * width]
    if width > 1:
        return Model(regression.targets, exog=lagged).fit(maxlags=0, trend="c")
    result = OLS(regression.targets[:, 0], np.hstack([regression.regressors[:, -1:], lagged])).fit()
    return _OneSeries(result.params[:, None], result.resid[:, None], *map(result.info_criteria, _CRITERIA))


@dataclass(frozen=True)
class _OneSeries:
    """statsmodels' VAR refuses a single series."""

    params: Any
    resid: Any
    aic: float
    bic: float
    hqic: float
