"""Thirteen quarters as the network foresees them from one past, in points or percent from the jump-off."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
import torch
from scipy.special import ndtri

from stresskit.api import Floats
from stresskit_cvae.densities import Gaussian
from stresskit_cvae.pooled.economy import WINDOW
from stresskit_cvae.pooled.features import Examples
from stresskit_cvae.pooled.network import CONDITIONS, LOG_SIZE_RANGE, Codes, PooledNetwork, filter_matrix
from stresskit_cvae.runtime import array, tensor

LARGEST_SCORE = 2.5
"""Extreme given values would otherwise drag z to where the decoder has never been trained."""
_DRAWS = 128


@dataclass(frozen=True, eq=False)
class Stretch:
    network: PooledNetwork
    codes: Codes
    unit: Floats
    condition: str = ""
    tilt: Floats | float = 0.0
    """How far the prior's mean is moved, in its standard deviations."""

    @classmethod
    def of(cls, network: PooledNetwork, past: Examples) -> Self:
        return cls(network, network.codes(past), past.unit[0])

    def under(self, condition: str, tilt: Floats | float = 0.0) -> Self:
        return replace(self, condition=condition, tilt=tilt)

    def factors(self, scores: Floats) -> Floats:
        """`(WINDOW, factors, n)`, from standard normal `(n, latent)`."""
        scores = scores.clip(-LARGEST_SCORE, LARGEST_SCORE) + self.tilt
        z = self._prior.reparameterised(tensor(scores, self.network.device))
        return array(self.network.factors(z, self._indicator.expand(len(z), -1))).swapaxes(0, 1)

    @cached_property
    def typical_factors(self) -> Floats:
        return self.factors(even_scores(_DRAWS, self._prior.mean.shape[1]))

    @cached_property
    def loadings(self) -> Floats:
        """`(K, factors)`, as are those of the shocks' log size."""
        return array(self.codes.loadings[0]) * self.unit[:, None]

    @cached_property
    def size_loadings(self) -> Floats:
        return array(self.codes.size_loadings[0])

    @cached_property
    def persistence(self) -> Floats:
        return array(self.codes.persistence[0])

    @cached_property
    def mean(self) -> Floats:
        """`(WINDOW, K)`, before any bend."""
        cycle = carried(self.typical_factors.mean(axis=-1) @ self.loadings.T, self.persistence)
        return array(self.codes.path[0]).T * self.unit + cycle

    def variance(self, shock_variance: float) -> Floats:
        """`(WINDOW, K)`, of the cycle and the noise together."""
        log_size = array(self.codes.log_size[0]).T[..., None] + self.size_loadings @ self.typical_factors
        shocks = np.exp(2 * log_size.clip(*LOG_SIZE_RANGE)).mean(axis=-1) * shock_variance * self.unit**2
        response = array(filter_matrix(self.codes.persistence[0]) @ filter_matrix(self.codes.momentum[0]))
        cycle = carried(self.loadings @ self.typical_factors, self.persistence[:, None])
        variance: Floats = cycle.var(axis=-1) + np.einsum("khj,jk->hk", response**2, shocks)
        return variance

    @cached_property
    def _indicator(self) -> torch.Tensor:
        return tensor([[name == self.condition for name in CONDITIONS]], self.network.device)

    @cached_property
    def _prior(self) -> Gaussian:
        return self.network.prior(self.codes, self._indicator)


def carried(pushes: Floats, persistence: Floats) -> Floats:
    """y_t = persistence · y_{t-1} + push_t along the first axis, in place."""
    for step in range(1, len(pushes)):
        pushes[step] += persistence * pushes[step - 1]
    return pushes


def bent(moves: Floats, room: Floats) -> Floats:
    """Falls shrink as they near the floor, which is `room` below the jump-off."""
    result: Floats = np.maximum(moves, 0) + room * np.expm1(np.minimum(moves, 0) / room)
    return result


def unbent(moves: Floats, room: Floats) -> Floats:
    result: Floats = np.maximum(moves, 0) + room * np.log1p((moves / room).clip(-0.9, 0))
    return result


@cache
def even_scores(count: int, size: int) -> Floats:
    """Standard normal scores `(count, size)` that are spread evenly, so that few give a mean."""
    engine = torch.quasirandom.SobolEngine(size)  # type: ignore[no-untyped-call]
    half = ndtri(array(engine.draw(count // 2)) + 1 / count)
    return np.vstack([half, -half]).astype(np.float32)


def quarters_for(horizon: int, per_year: int) -> int:
    """Whole stretches that cover the horizon."""
    return -(-horizon * 4 // (per_year * WINDOW)) * WINDOW
