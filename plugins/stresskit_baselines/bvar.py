"""A Bayesian VAR with a conjugate Minnesota prior.

The prior's tightness maximises the marginal likelihood, as in Giannone, Lenza and Primiceri (2015). Periods
with outsized shocks are down-weighted, in the spirit of Lenza and Primiceri (2022), but found from the data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import invwishart

from stresskit.api import Floats
from stresskit.api.generators import Description, whole_number
from stresskit.statespace import Prior, Regression, Training, square_root
from stresskit_baselines.linear import LinearGenerator
from stresskit_baselines.var import MOST_LAGS

_TIGHTNESS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
# A period counts less once its mean squared standardised shock passes this.
_OUTLIER = 2.5


@dataclass(frozen=True)
class _Posterior:
    """Normal-inverse-Wishart."""

    mean: Floats
    precision: Floats
    scatter: Floats
    freedom: float
    log_evidence: float

    @classmethod
    def of(cls, regression: Regression, weights: Floats, tightness: float) -> "_Posterior":
        prior = Prior.minnesota(regression, own=tightness, cross=tightness)
        penalty, width = prior.penalty[:, 0], prior.mean.shape[1]
        x = regression.regressors * np.sqrt(weights)[:, None]
        surprise = regression.targets * np.sqrt(weights)[:, None] - x @ prior.mean
        precision = x.T @ x + np.diag(penalty)
        change = np.linalg.solve(precision, x.T @ surprise)
        residuals = surprise - x @ change
        scatter = (
            np.diag(regression.persistence()[1] ** 2)
            + residuals.T @ residuals
            + (change.T * penalty) @ change
        )
        freedom = len(x) + width + 2
        complexity = np.linalg.slogdet(precision)[1] - np.log(penalty).sum()
        evidence = -(width * complexity + freedom * np.linalg.slogdet(scatter)[1]) / 2
        return cls(prior.mean + change, precision, scatter, freedom, evidence)


@dataclass(eq=False, repr=False, kw_only=True)
class BayesianVAR(LinearGenerator):
    lags: int = 2
    draws: int = 64
    """How many sets of coefficients are drawn from the posterior."""

    def _fit(self, training: Training) -> None:
        regression = training.regression(whole_number(self.lags, "lags", 1, MOST_LAGS))
        count = whole_number(self.draws, "draws", 2, 10_000)
        mean, shock = Prior.minnesota(regression).mean, regression.persistence()[1]
        for _ in range(2):
            size = (((regression.targets - regression.regressors @ mean) / shock) ** 2).mean(axis=1)
            weights = _OUTLIER / size.clip(_OUTLIER)
            candidates = (_Posterior.of(regression, weights, tightness) for tightness in _TIGHTNESS)
            posterior = max(candidates, key=lambda candidate: candidate.log_evidence)
            mean = posterior.mean
        covariances = invwishart.rvs(posterior.freedom, posterior.scatter, size=count, random_state=self.rng_)
        self.impact_ = np.array([square_root(c) for c in np.reshape(covariances, (count, len(shock), -1))])
        noise = self.rng_.standard_normal((count, *mean.shape))
        # Draws come in opposite pairs, so that few of them still centre on the posterior mean.
        noise[1::2] = -noise[: count // 2 * 2 : 2]
        self.coefficients_ = mean + square_root(np.linalg.inv(posterior.precision)) @ noise @ self.impact_

    def describe(self) -> Description:
        return Description(
            f"A Bayesian vector autoregression of order {self.lags} with a Minnesota prior, whose tightness "
            "maximises the marginal likelihood. Periods with outsized shocks count less, and each path uses "
            f"one of {self.draws} draws of the coefficients. A scenario is made of the forecast's paths that "
            "meet the label rule.",
            ("Dynamics are linear and constant.", "Shocks are Gaussian once outliers are set aside."),
            (
                "Its recessions are as gradual as its booms.",
                "Gaps in the history are filled by one random draw.",
            ),
        )
