"""Challengers in which each series depends on its own past alone, while shocks stay correlated."""

from dataclasses import dataclass

import numpy as np

from stresskit.api import Floats
from stresskit.api.generators import Description, whole_number
from stresskit.statespace import Regression, Training, square_root
from stresskit_baselines.linear import LinearGenerator
from stresskit_baselines.var import MOST_LAGS


@dataclass(eq=False, repr=False, kw_only=True)
class AR(LinearGenerator):
    lags: int = 2

    def _fit(self, training: Training) -> None:
        regression = training.regression(whole_number(self.lags, "lags", 1, MOST_LAGS))
        width = regression.targets.shape[1]
        coefficients = np.zeros((regression.regressors.shape[1], width))
        for k, rows in enumerate(regression.observed.T):
            own = [*range(k, self.lags * width, width), -1]
            coefficients[own, k] = np.linalg.lstsq(
                regression.regressors[rows][:, own], regression.targets[rows, k]
            )[0]
        self.coefficients_, self.impact_ = coefficients[None], _impact(regression, coefficients)

    def describe(self) -> Description:
        return Description(
            f"One autoregression of order {self.lags} for each variable, with correlated Gaussian shocks.",
            ("No variable helps to predict another.",),
            ("A shock to one variable has no delayed effect on the others.",),
        )


class RandomWalk(LinearGenerator):
    def _fit(self, training: Training) -> None:
        regression = training.regression(1)
        walks = self.basis_.is_level
        coefficients = np.vstack([np.diag(walks), np.zeros(len(walks))])
        self.coefficients_, self.impact_ = coefficients[None], _impact(regression, coefficients)

    def describe(self) -> Description:
        return Description(
            "Every level stays where it is, and everything that grows does so at its historical average, "
            "apart from correlated Gaussian shocks.",
            ("The past says nothing about the next change.",),
            ("It has no business cycle, and its bands widen without limit.",),
        )


def _impact(regression: Regression, coefficients: Floats) -> Floats:
    residuals = regression.targets - regression.regressors @ coefficients
    return square_root(residuals.T @ residuals / len(residuals))[None]
