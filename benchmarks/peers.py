"""The models that stresskit is measured against. They share no modelling code with it."""

from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR

import stresskit
from benchmarks.datasets import HORIZON, Dataset
from stresskit.arrays import Floats


class Contender:
    def fit(self, history: pd.DataFrame) -> Self:
        return self

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        """Paths `(n, 13, D)` in published units, from the last row of `history`."""
        raise NotImplementedError

    def expand(self, history: pd.DataFrame, given: pd.DataFrame, n: int, seed: int) -> Floats:
        """A model that cannot hold values is told nothing."""
        return self.sample(history, n, seed)

    def severe(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        """A model without scenarios gives its forecast."""
        return self.sample(history, n, seed)


class Product(Contender):
    def __init__(self, name: str = "cvae", seed: int = 0, **settings: Any) -> None:
        self.generator = stresskit.make_generator(name, horizon=HORIZON, random_state=seed, **settings)

    def fit(self, history: pd.DataFrame) -> Self:
        self.generator.fit(history)
        return self

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        return self.generator.sample(n, history=history, random_state=seed).values

    def expand(self, history: pd.DataFrame, given: pd.DataFrame, n: int, seed: int) -> Floats:
        return self.generator.sample(n, history=history, given=given, random_state=seed).values

    def severe(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        return self.generator.sample(n, "severely_adverse", history=history, random_state=seed).values


class _Stationary(Contender):
    def __init__(self, data: Dataset) -> None:
        self.data = data

    def series(self, history: pd.DataFrame) -> Floats:
        linked = self.data.link(history.dropna().to_numpy())
        return np.where(self.data.differenced, np.diff(linked, axis=0), linked[1:])

    def published(self, series: Floats, history: pd.DataFrame) -> Floats:
        last = self.data.link(history.to_numpy()[-1])
        return self.data.unlink(np.where(self.data.differenced, last + series.cumsum(axis=1), series))


class PlainVAR(_Stationary):
    """VAR(1) with a constant and Gaussian shocks, on the complete rows."""

    def fit(self, history: pd.DataFrame) -> Self:
        self.result = VAR(self.series(history)).fit(1)
        return self

    def simulate(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        start, rng = self.series(history)[-1:], np.random.default_rng(seed)
        paths: Floats = self.result.simulate_var(HORIZON + 1, rng=rng, initial_values=start, nsimulations=n)
        return paths[:, 1:]

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        return self.published(self.simulate(history, n, seed), history)


class ResampledAR(_Stationary):
    """One AR(2) for each variable, with whole rows of residuals resampled."""

    def fit(self, history: pd.DataFrame) -> Self:
        series = self.series(history)
        regressors = np.stack([np.ones_like(series[2:]), series[1:-1], series[:-2]], axis=2).swapaxes(0, 1)
        self.coefficients = (np.linalg.pinv(regressors) @ series[2:].T[..., None])[..., 0]
        self.residuals = series[2:] - np.einsum("dtk,dk->td", regressors, self.coefficients)
        return self

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        paths = self.residuals[np.random.default_rng(seed).integers(len(self.residuals), size=(n, HORIZON))]
        before, last = self.series(history)[-2:]
        constant, first, second = self.coefficients.T
        for step in range(HORIZON):
            paths[:, step] += constant + first * last + second * before
            before, last = last, paths[:, step]
        return self.published(paths, history)


class BankOfEngland(Contender):
    """The `bvar` package: conjugate prior, 2 lags, levels, optimised hyperparameters, COVID dummies."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def fit(self, history: pd.DataFrame) -> Self:
        import bvar

        covid = history.index[-1] >= pd.Period("2021Q4")
        # With 40 variables its optimiser drives the dummy-observation priors to a singular matrix.
        narrow = history.shape[1] < 40
        prior = bvar.NaturalConjugate(
            soc=narrow, sur=narrow, covid=covid, covid_dates=["2020Q1", "2021Q4"] if covid else None
        )
        self.model = bvar.BVAR(2, prior, stationary=False, random_state=0)
        self.model.optimise_hyperparameters(self._levels(history))
        return self

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        self.draw_coefficients(history, n, seed)
        return self.forecast(n)

    def expand(self, history: pd.DataFrame, given: pd.DataFrame, n: int, seed: int) -> Floats:
        following = pd.period_range(history.index[-1] + 1, periods=HORIZON)
        return self.draw_coefficients(history, n, seed).forecast(n, given.reindex(following))

    def draw_coefficients(self, history: pd.DataFrame, n: int, seed: int) -> Self:
        self.model.sample(self._levels(history), N_draws=n, progressbar=False, random_state=seed)
        return self

    def forecast(self, n: int, given: pd.DataFrame | None = None) -> Floats:
        fixed = None
        if given is not None:
            fixed = self.data.link(given.reindex(columns=self.data.history.columns).to_numpy())
        self.model.forecast(HORIZON, constraint_mean=fixed, N_draws=n, N_burn=0)
        paths = self.model.forecast_unconditional if given is None else self.model.forecast_conditional
        return self.data.unlink(paths[:, -HORIZON:])

    def _levels(self, history: pd.DataFrame) -> pd.DataFrame:
        complete = history.dropna()
        return pd.DataFrame(self.data.link(complete.to_numpy()), complete.index, complete.columns)


class Chronos(Contender):
    """Chronos-2, given an economy's variables together, as they are scored.

    It gives quantiles for each cell, not paths, and the score needs no more.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def sample(self, history: pd.DataFrame, n: int, seed: int) -> Floats:
        pipeline = _chronos()
        context = self.data.link(history.to_numpy()).T[None].astype(np.float32)
        quantiles = np.sort(pipeline.predict(context, prediction_length=HORIZON)[0].numpy(), axis=1)
        levels = np.random.default_rng(seed).random(n)
        paths = np.apply_along_axis(lambda cell: np.interp(levels, pipeline.quantiles, cell), 1, quantiles)
        return self.data.unlink(paths.transpose(1, 2, 0))


@cache
def _chronos() -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu", use_kernels=False)
