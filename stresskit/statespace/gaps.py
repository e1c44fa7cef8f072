"""The distribution of a history's missing cells, given all the observed ones.

A missing cell is a target and a lag, and in a differenced series it touches two states. The residuals of an
autoregression are linear in the linked levels, so the missing levels are jointly Gaussian with a banded
precision (Chan, Poon and Zhu 2023). That is what a Kalman smoother gives, in one factorisation.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded, solve_banded

from stresskit.arrays import Floats
from stresskit.fingerprints import once_for_same_content
from stresskit.statespace.autoregression import Autoregression, Prior, Regression, fit_autoregression
from stresskit.statespace.basis import Basis
from stresskit.statespace.dynamics import square_root

_ORDER = 2
_REFITS = 2


class Gaps:
    """The missing cells of linked `levels` `(T, D)` under `model`."""

    def __init__(self, levels: Floats, basis: Basis, model: Autoregression) -> None:
        self.expected = _interpolated(levels)
        # Cells that no state depends on (constant or collinear series) keep their interpolated values.
        self.missing = np.isnan(levels) & basis.projection.any(axis=1)
        if not self.missing.any():
            return
        residuals, jacobian = _residuals(self.expected, basis, model, np.nonzero(self.missing))
        precision = (jacobian.T @ jacobian).tocoo()
        below = precision.row >= precision.col
        offsets = (precision.row - precision.col)[below]
        bands = np.zeros((offsets.max() + 1, precision.shape[0]))
        bands[offsets, precision.col[below]] = precision.data[below]
        # A level that only its own first difference speaks of would be free without this.
        bands[0] += 1e-8 * np.abs(basis.projection).max(axis=1)[np.nonzero(self.missing)[1]] ** 2
        self._root = cholesky_banded(bands, lower=True)
        self.expected[self.missing] -= cho_solve_banded((self._root, True), jacobian.T @ residuals)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Completed histories, `(count, T, D)`."""
        completed = np.repeat(self.expected[None], count, axis=0)
        if self.missing.any():
            upper = np.array([np.roll(band, offset) for offset, band in enumerate(self._root)])[::-1]
            noise = rng.standard_normal((self.missing.sum(), count))
            completed[:, self.missing] += solve_banded((0, len(upper) - 1), upper, noise).T
        return completed


@once_for_same_content
def fit_gap_model(levels: Floats, basis: Basis) -> Autoregression:
    """An autoregression fitted by stochastic EM: draw the gaps, refit, and repeat."""
    states = basis.states(levels)
    observed, rows = ~np.isnan(states), np.arange(_ORDER + 1, len(states))
    rng = np.random.default_rng(0)
    # Until there is a model, a missing state is the nearest observed one plus a typical change.
    jitter = np.array([np.diff(column[~np.isnan(column)]).std() for column in states.T])
    states = np.where(
        observed, states, _interpolated(states) + jitter * rng.standard_normal(states.shape) / 2
    )

    def fitted(states: Floats) -> Autoregression:
        regression = Regression.of(states, rows, _ORDER, observed)
        return fit_autoregression(regression, Prior.minnesota(regression), passes=1)

    model = fitted(states)
    for _ in range(_REFITS if np.isnan(levels).any() else 0):
        model = fitted(np.nan_to_num(basis.states(Gaps(levels, basis, model).draw(1, rng)[0])))
    return model


def _interpolated(table: Floats) -> Floats:
    rows = np.arange(len(table))
    known = ~np.isnan(table)
    return np.column_stack(
        [np.interp(rows, rows[seen], column[seen]) for column, seen in zip(table.T, known.T, strict=True)]
    )


def _residuals(
    levels: Floats, basis: Basis, model: Autoregression, missing: tuple[np.ndarray, ...]
) -> tuple[Floats, sparse.csc_array]:
    """Whitened residuals `(T·K,)` at `levels`, and their derivatives by the `missing` cells."""
    length, width, order = len(levels), len(basis.kept), len(model.lags)
    whiten = np.linalg.inv(square_root(model.covariance))
    states = np.nan_to_num(basis.states(levels))
    # The first states have no lags; standardised, they are roughly N(0, 1).
    residuals = states.copy()
    later = np.arange(order + 1, length)
    residuals[later] = model.residuals(Regression.of(states, later, order)) @ whiten

    now = basis.projection
    before = -now * basis.coordinates.differenced[:, None]
    filters = [whiten, *(-model.lags @ whiten), np.zeros_like(whiten)]
    effects = np.array([now @ filters[k] + before @ filters[k - 1] for k in range(order + 2)])
    direct = np.array([now, before, *np.zeros((order, *now.shape))])

    rows, columns = missing
    touched = rows[:, None] + np.arange(order + 2)
    early = (touched <= order)[..., None]
    values = np.where(early, direct[:, columns].swapaxes(0, 1), effects[:, columns].swapaxes(0, 1))
    values[touched >= length] = 0
    values[touched == 0] *= ~basis.differenced
    positions = touched.clip(None, length - 1)[..., None] * width + np.arange(width)
    cells = np.broadcast_to(np.arange(len(rows))[:, None, None], values.shape)
    shape = (length * width, len(rows))
    return residuals.ravel(), sparse.csc_array((values.ravel(), (positions.ravel(), cells.ravel())), shape)
