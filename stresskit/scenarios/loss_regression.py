"""A loss series explained by its own past and by lagged macro variables.

    f(loss[t]) = c + φ·f(loss[t-1]) + Σ β·move[t-lag]

It is fitted to the errors of whole simulated paths. Fitting single steps understates a long crisis.
Drivers move together, so free coefficients can have a boom raise losses; those of known sign are held to it.

Each path gets its own coefficients, from a refit on reweighted stretches of the history (Rubin's Bayesian
bootstrap, in blocks), and its own run of consecutive residuals, which keeps their persistence. A loss's usual
level shifts with lending standards, so the constant is also in doubt by as much as the last year's misses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear

from stresskit.arrays import Floats, Integers
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.quality import moves, robust_scores
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths

_EXTREME_SCORE = 8.0
_PERIODS_PER_COEFFICIENT = 3
_REFITS, _BLOCK_YEARS = 200, 3
_FREE = (-np.inf, np.inf)
_SIGNS: dict[str | None, tuple[float, float]] = {
    **dict.fromkeys(("activity", "property", "equity"), (-np.inf, 0)),
    **dict.fromkeys(("unemployment", "credit_spread", "volatility"), (0, np.inf)),
}


def loss_history(series: pd.Series, history: pd.DataFrame) -> pd.Series:
    """`series` on the history's periods, so that nothing after the jump-off is left."""
    table = as_history(series.rename(str(series.name or "loss")).to_frame())
    if table.index.dtype != history.index.dtype:
        raise StresskitError(
            f"The loss series has {periods_per_year(table.index)} periods a year and the history "
            f"{periods_per_year(history.index)}. Read it with the history's frequency."
        )
    aligned = table.iloc[:, 0].reindex(history.index)
    if aligned.isna().all():
        raise StresskitError(f"The loss series has no value from {history.index[0]} to {history.index[-1]}.")
    return aligned


@dataclass(frozen=True)
class _Link:
    """Logarithmic up to the worst loss seen, to stay positive; linear above it, so as not to explode."""

    knee: float | None

    def forward(self, losses: Floats) -> Floats:
        if self.knee is None:
            return losses
        relative = losses / self.knee
        return np.where(relative < 1, np.log(relative), relative - 1)

    def backward(self, linked: Floats) -> Floats:
        return linked if self.knee is None else self.knee * (np.exp(linked.clip(None, 0)) + linked.clip(0))


class LossRegression:
    """Fitted on the generator's history. Called on `Paths`, it draws a loss for each path and period.

    The draws are seeded, and average to `expected`. So a single path has its expected loss.
    """

    def __init__(self, series: pd.Series, generator: Generator, drivers: Sequence[str] | None = None) -> None:
        history = generator.history_
        self.series = loss_history(series, history)
        self.drivers = _chosen_drivers(generator, drivers)
        self.names = [driver.name for driver in self.drivers]
        self.lags = max(2, periods_per_year(history.index))
        self._groups = np.array_split(np.arange(self.lags), min(4, self.lags))

        driver_moves = moves(history[self.names].to_numpy(), self.drivers)
        extreme = np.any([np.abs(robust_scores(each)) > _EXTREME_SCORE for each in driver_moves.T], axis=0)
        set_aside = np.convolve(extreme, np.ones(self.lags * 3 // 2))[: len(history)] > 0
        self.set_aside = history.index[set_aside & self.series.notna()]
        """Periods in and after an extreme move, such as 2020's, which would decide the fit alone."""
        regressors = np.where(set_aside[:, None], np.nan, self._regressors(driver_moves))
        signs = [_SIGNS.get(driver.category, _FREE) for driver in self.drivers]
        bounds = np.array([_FREE, *signs * len(self._groups)]).T
        self._link = _Link(float(self.series.max()) if self.series.min() > 0 else None)
        linked = self._link.forward(self.series.to_numpy())
        fits = _fits(linked, regressors, bounds, generator.horizon_, self.lags)
        self.persistence, self.coefficients, self._refits = float(fits[0, 0]), fits[0, 1:], fits[1:]
        residuals = linked[1:] - self.persistence * linked[:-1] - regressors[1:] @ self.coefficients
        residuals, fitted = residuals[np.isfinite(residuals)], 1 + np.count_nonzero(self.coefficients)
        # Errors to come exceed those that a fit leaves, by Akaike's factor.
        self.residuals = residuals * np.sqrt((len(residuals) + fitted) / (len(residuals) - fitted))

    def __call__(self, paths: Paths) -> Floats:
        start, regressors = self._inputs(paths)
        rng, (n, steps, _) = np.random.default_rng(0), regressors.shape
        refits = self._refits[rng.integers(len(self._refits), size=n)]
        runs = (rng.integers(len(self.residuals), size=(n, 1)) + np.arange(steps)) % len(self.residuals)
        central = _simulated(start, regressors @ self.coefficients, self.persistence)
        refitted = _simulated(start, (regressors @ refits[:, 1:, None])[..., 0], refits[:, 0])
        signs = rng.choice([-1, 1], (2, n, 1))
        shifts = rng.normal(0, abs(self.residuals[-self.lags :].mean()), (n, 1))
        noise = _simulated(0, signs[1] * self.residuals[runs] + shifts, self.persistence)
        errors = signs[0] * (refitted - central) + noise
        expected, drawn = (
            self._link.backward(each[:, -len(paths.periods) :]) for each in (central, central + errors)
        )
        if self.logarithmic:
            return np.asarray(drawn / drawn.mean(axis=0) * expected.mean(axis=0))
        return np.asarray(drawn - drawn.mean(axis=0) + expected.mean(axis=0))

    def expected(self, paths: Paths) -> Floats:
        """The loss `(n, H)` that each path's economy explains, without the regression's own noise."""
        start, regressors = self._inputs(paths)
        linked = _simulated(start, regressors @ self.coefficients, self.persistence)
        return self._link.backward(linked[:, -len(paths.periods) :])

    def _inputs(self, paths: Paths) -> tuple[float, Floats]:
        """The last known loss, linked, and the regressors `(n, steps, K)` of the periods since."""
        known = self.series.reindex(paths.history.index).to_numpy()
        if np.isnan(known).all():
            raise StresskitError(
                f"The loss series has no value up to {paths.history.index[-1]} to start from."
            )
        # A series that ends early is carried to the jump-off on the drivers that came.
        start = np.flatnonzero(~np.isnan(known))[-1]
        columns = [paths.variables.index(name) for name in self.names]
        past = paths.history[self.names].ffill().to_numpy()[max(0, start - self.lags) :]
        values = np.concatenate(
            [np.broadcast_to(past, (len(paths), *past.shape)), paths.values[..., columns]], 1
        )
        steps = len(known) - 1 - start + len(paths.periods)
        linked = float(self._link.forward(known[start : start + 1])[0])
        return linked, self._regressors(moves(values, self.drivers))[:, -steps:]

    def effects(self) -> pd.Series:
        """Each driver's coefficients, summed over its lags."""
        return pd.Series(self.coefficients[1:].reshape(-1, len(self.names)).sum(axis=0), index=self.names)

    @property
    def logarithmic(self) -> bool:
        return self._link.knee is not None

    def _regressors(self, driver_moves: Floats) -> Floats:
        """A constant and the moves of the past year, of which monthly ones are averaged by quarter."""
        padding = [*[(0, 0)] * (driver_moves.ndim - 2), (self.lags, 0), (0, 0)]
        padded, count = np.pad(driver_moves, padding, constant_values=np.nan), driver_moves.shape[-2]
        lagged = [
            sum(padded[..., self.lags - lag :, :][..., :count, :] for lag in group) / len(group)
            for group in self._groups
        ]
        return np.concatenate([np.ones((*driver_moves.shape[:-1], 1)), *lagged], axis=-1)


def _chosen_drivers(generator: Generator, names: Sequence[str] | None) -> list[Variable]:
    variables = generator.variables_
    by_name = {variable.name: variable for variable in variables}
    if names is not None:
        names = [names] if isinstance(names, str) else names
        for name in names:
            if name not in by_name:
                raise unknown_name("driver", name, by_name)
        chosen = [by_name[name] for name in dict.fromkeys(names)]
    else:
        chosen = [variable for variable in variables if variable.role in ("unemployment", "output")]
        homes = [v for v in variables if v.category == "property" and "commercial" not in v.name.lower()]
        homes = [variable for variable in homes if variable.name in generator.core_]
        chosen += homes if len(homes) == 1 else []
    if not chosen:
        raise StresskitError(
            "The loss regression needs drivers. Name some, such as drivers = ['GDP growth']."
        )
    return chosen


def _simulated(start: float, pushes: Floats, persistence: float | Floats) -> Floats:
    linked, last = np.empty_like(pushes), np.full(len(pushes), start)
    for step in range(pushes.shape[1]):
        last = linked[:, step] = persistence * last + pushes[:, step]
    return linked


def _fits(linked: Floats, regressors: Floats, bounds: Floats, horizon: int, year: int) -> Floats:
    """φ and the other coefficients, for the history as it is and then for each reweighting of it.

    Given φ, every step ahead is linear in the other coefficients. So search φ, and solve for the rest.
    """
    usable = int((np.isfinite(linked[1:] + linked[:-1]) & np.isfinite(regressors[1:]).all(axis=1)).sum())
    needed = _PERIODS_PER_COEFFICIENT * (regressors.shape[1] + 1)
    if usable < needed:
        raise StresskitError(
            f"The loss series shares {usable} usable periods with its drivers up to the jump-off, and the "
            f"regression needs {needed}. Give a longer series, fewer drivers or a function of your own."
        )
    steps = range(1, min(horizon, len(linked) - 1) + 1)
    blocks = np.concatenate([np.arange(step, len(linked)) for step in steps]) // (_BLOCK_YEARS * year)
    shares = np.random.default_rng(0).exponential(size=(_REFITS, blocks.max() + 1))
    fits, errors = [], []
    for persistence in np.linspace(0, 1, 51) ** min(1, 4 / year):
        summed, rows, targets = np.zeros_like(regressors), [], []
        for step in steps:
            summed = persistence * summed[:-1] + regressors[step:]
            rows.append(summed)
            targets.append(linked[step:] - persistence**step * linked[:-step])
        design, target = np.vstack(rows), np.concatenate(targets)
        whole = np.isfinite(design).all(axis=1) & np.isfinite(target)
        units = design[whole].std(axis=0)
        units[units < 1e-12 * np.abs(design[whole]).max(axis=0).clip(1e-100)] = 1
        design, target = design[whole] / units, target[whole]
        best = lsq_linear(design, target, tuple(bounds), "bvls").x
        refits, misses = _refitted(design, target, best, blocks[whole], shares)
        fits.append(np.insert(np.vstack([best, refits]) / units, 0, persistence, axis=1))
        errors.append([((design @ best - target) ** 2).sum(), *misses])
    return np.asarray(np.array(fits)[np.argmin(errors, axis=0), np.arange(_REFITS + 1)])


def _refitted(
    design: Floats, target: Floats, best: Floats, blocks: Integers, shares: Floats
) -> tuple[Floats, Floats]:
    """Coefficients and squared errors under each row of `shares`. One held at 0 by its sign stays 0."""
    table = np.column_stack([design * (best != 0), target])
    by_block = [table[blocks == block].T @ table[blocks == block] for block in range(shares.shape[1])]
    moments = np.tensordot(shares, by_block, 1)
    gram = moments[:, :-1, :-1] + 1e-9 * np.eye(len(best))
    refits = np.linalg.solve(gram, moments[:, :-1, -1:])[..., 0]
    misses = moments[:, -1, -1] - (refits * moments[:, :-1, -1]).sum(axis=1)
    return refits, misses
