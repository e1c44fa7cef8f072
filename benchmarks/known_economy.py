"""A simulated economy whose law is known, that law as a generator, and versions of it broken on purpose."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import solve_discrete_lyapunov

from stresskit.generators.base import Generator
from stresskit.generators.protocols import LatentCodes
from stresskit.statespace.dynamics import Dynamics

_PLAIN = {"transform": "none", "lower": "none", "upper": "none", "role": "none"}
VARIABLES = {
    "Output growth": {**_PLAIN, "kind": "growth_rate", "role": "output"},
    "Unemployment": {**_PLAIN, "kind": "level", "role": "unemployment", "upper": 100},
    "Inflation": {**_PLAIN, "kind": "growth_rate", "role": "inflation"},
    "Policy rate": {**_PLAIN, "kind": "interest_rate"},
    "Investment growth": {**_PLAIN, "kind": "growth_rate"},
}
MEAN = np.array([2.0, 7.0, 3.5, 6.0, 4.0])
# Row i holds the effect of variable i on each variable's next value.
LAGS = np.array(
    [
        [0.45, -0.03, 0.03, 0.03, 0.80],
        [0.10, 0.95, -0.05, -0.03, 0.00],
        [0.00, 0.00, 0.70, 0.04, 0.00],
        [0.00, 0.00, 0.00, 0.92, 0.00],
        [0.00, 0.00, 0.00, 0.00, 0.10],
    ]
)
# Row i holds the effect of shock i. The first is the business cycle.
IMPACT = np.array(
    [
        [3.2, -0.2, 0.3, 0.25, 7.0],
        [0.0, 0.1, 0.0, -0.10, 0.0],
        [0.0, 0.0, 1.6, 0.15, 0.0],
        [0.0, 0.0, 0.0, 0.35, 0.0],
        [0.0, 0.0, 0.0, 0.00, 6.0],
    ]
)
COVARIANCE = solve_discrete_lyapunov(LAGS.T, IMPACT.T @ IMPACT)
SHOCK_SIZE = np.linalg.norm(IMPACT, axis=0)


def simulate(quarters, seed):
    rng = np.random.default_rng(seed)
    rows = [rng.multivariate_normal(np.zeros(len(MEAN)), COVARIANCE)]
    for shock in rng.standard_normal((quarters - 1, len(MEAN))) @ IMPACT:
        rows.append(rows[-1] @ LAGS + shock)
    return pd.DataFrame(MEAN + rows, pd.period_range("1950Q1", periods=quarters, freq="Q"), list(VARIABLES))


@dataclass(eq=False, repr=False, kw_only=True)
class TrueProcess(Generator):
    """The economy's own law. With other settings than the defaults it is too narrow, too wide or biased."""

    width: float = 1.0
    bias: float = 0.0
    """Added at each step, in standard deviations of the shocks."""

    hidden_size = 0

    def _fit(self, training):
        self.states_ = training.states

    def law(self):
        return LAGS, self.width * IMPACT, self.bias * SHOCK_SIZE

    def dynamics(self, hidden, start, scenario):
        lags, impact, push = self.law()
        centre, scale = self.basis_.center, self.basis_.scale
        shift = ((centre - MEAN) @ lags + MEAN - centre + push) / scale
        return Dynamics(
            (scale[:, None] * lags / scale)[None, None], (impact / scale)[None], shift[None, None]
        )


class Decorrelated(TrueProcess):
    """Each variable has the right spread and persistence, and nothing to do with the others."""

    def law(self):
        variance = np.diag(COVARIANCE)
        persistence = np.diag(COVARIANCE @ LAGS) / variance
        return np.diag(persistence), np.diag(np.sqrt(variance * (1 - persistence**2))), 0


class IgnoresJumpOff(TrueProcess):
    """Every path starts from a random period of the history."""

    def _simulate(self, n, start, scenario, rng):
        elsewhere = self.states_[rng.integers(len(self.states_), size=n), None]
        noise = rng.standard_normal((n, self.horizon_ + 1, len(MEAN)))
        return self.dynamics(None, start, scenario).simulate(elsewhere, noise)


class Memorising(TrueProcess):
    """One path in five is a training window with a little noise."""

    def _simulate(self, n, start, scenario, rng):
        paths = super()._simulate(n, start, scenario, rng)
        firsts = rng.integers(len(self.states_) - self.horizon_, size=(len(paths[::5]), 1))
        copies = self.states_[firsts + np.arange(self.horizon_)]
        paths[::5] = copies + 0.03 * rng.standard_normal(copies.shape)
        return paths


class Repetitive(TrueProcess):
    """A few paths, handed out again and again."""

    def _simulate(self, n, start, scenario, rng):
        return super()._simulate(n, start, scenario, rng)[np.arange(n) % max(n // 10, 1)]


class DeafToLabel(TrueProcess):
    """Every scenario is the forecast."""

    def selects(self, scenario):
        return False


class SeedDependent(TrueProcess):
    """Each seed ends in another optimum."""

    def _fit(self, training):
        self.push_ = 0.4 * SHOCK_SIZE * self.rng_.standard_normal(len(MEAN))

    def law(self):
        return LAGS, IMPACT, self.push_


@dataclass(eq=False, repr=False, kw_only=True)
class WithLatent(TrueProcess):
    """The true process as an exact latent model: z is a noisy reading of each shock's mean in the window."""

    encoded: float = 0.8
    """The correlation of z with that mean. At 0 the posterior is the prior."""
    decoded: float = 0.8
    """The same, as the decoder takes it. At 0 it ignores z, however much z holds."""

    training_curves_ = pd.DataFrame()

    def encode(self, history):
        mean = self.encoded * self._mean_shocks(history)
        zero = np.zeros_like(mean)
        codes = LatentCodes(history.index[: len(mean)], ["baseline"] * len(mean), mean, zero, zero, zero)
        return replace(codes, log_var=zero + np.log(1 - self.encoded**2))

    def reconstruct(self, history, z=None):
        z = self.encode(history).mean if z is None else z
        steps = [history.to_numpy()[: len(z)] - MEAN]
        for _ in range(self.horizon_):
            steps.append(steps[-1] @ LAGS + self.decoded * z @ IMPACT / np.sqrt(self.horizon_))
        return MEAN + np.stack(steps[1:], axis=1)

    def elbo_terms(self, history, z=None):
        """Only the part of the reconstruction term that depends on z."""
        codes = self.encode(history)
        errors = self._mean_shocks(history) - self.decoded * (codes.mean if z is None else z)
        fit = -(errors**2).sum(axis=1) / (2 * (1 - self.decoded**2))
        return pd.DataFrame({"reconstruction": fit}, codes.jump_offs)

    def log_likelihood(self, history, draws=200):
        return pd.Series(-(self._mean_shocks(history) ** 2).sum(axis=1) / 2, self.encode(history).jump_offs)

    def _mean_shocks(self, history):
        values = history.to_numpy() - MEAN
        shocks = np.linalg.solve(IMPACT.T, (values[1:] - values[:-1] @ LAGS).T).T
        windows = np.lib.stride_tricks.sliding_window_view(shocks, self.horizon_, axis=0)
        return windows.sum(axis=2) / np.sqrt(self.horizon_)


def true_process():
    return WithLatent(variables=VARIABLES)


# Each flaw, the generator that has it, and the validator that should catch it.
FLAWS = {
    "collapsed latent": (WithLatent(variables=VARIABLES, encoded=0.0, decoded=0.0), "posterior_collapse"),
    "latent ignored, KL high": (WithLatent(variables=VARIABLES, decoded=0.0), "posterior_collapse"),
    "decorrelated": (Decorrelated(variables=VARIABLES), "correlation"),
    "decorrelated, in expansion": (Decorrelated(variables=VARIABLES), "expansion"),
    "too narrow (× 0.6)": (TrueProcess(variables=VARIABLES, width=0.6), "calibration"),
    "too wide (× 2)": (TrueProcess(variables=VARIABLES, width=2.0), "calibration"),
    "biased (0.75 sd a step)": (TrueProcess(variables=VARIABLES, bias=0.75), "calibration"),
    "biased, against a VAR": (TrueProcess(variables=VARIABLES, bias=0.75), "backtest"),
    "ignores the jump-off": (IgnoresJumpOff(variables=VARIABLES), "dynamics"),
    "memorises 1 path in 5": (Memorising(variables=VARIABLES), "memorisation"),
    "repeats its paths": (Repetitive(variables=VARIABLES), "memorisation"),
    "deaf to the label": (DeafToLabel(variables=VARIABLES), "scenarios"),
    "depends on its seed": (SeedDependent(variables=VARIABLES), "stability"),
}
