"""A fitted model's view of given windows: their codes, reconstructions and likelihoods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.special import logsumexp

from stresskit import StresskitError
from stresskit.api import Floats
from stresskit.api.generators import LatentCodes
from stresskit.statespace import Basis
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.densities import Gaussian
from stresskit_cvae.examples import Windows
from stresskit_cvae.model import Model
from stresskit_cvae.objective import Objective
from stresskit_cvae.runtime import array, tensor

_BOUND_DRAWS = 16


class LatentView(ABC):
    """Each z is `(windows, latent)`."""

    index: pd.Index

    @property
    @abstractmethod
    def labels(self) -> list[str]: ...

    @property
    @abstractmethod
    def prior(self) -> Gaussian: ...

    @property
    @abstractmethod
    def posterior(self) -> Gaussian: ...

    @abstractmethod
    def log_density(self, z: torch.Tensor) -> Floats:
        """log p(x | z, c) for each window."""

    @abstractmethod
    def values(self, z: torch.Tensor) -> Floats:
        """The decoder's mean `(windows, periods, variables)`, in the user's units."""

    def codes(self) -> LatentCodes:
        moments = (array(moment).astype(float) for moment in (*self.posterior, *self.prior))
        return LatentCodes(self.index, self.labels, *moments)

    def reconstruction(self, z: Floats | None) -> Floats:
        return np.ascontiguousarray(self.values(self.posterior.mean if z is None else self._code(z)))

    def bound(self, z: Floats | None) -> pd.DataFrame:
        codes = self._draws(_BOUND_DRAWS) if z is None else self._code(z)[None]
        reconstruction = np.mean([self.log_density(code) for code in codes], axis=0)
        kl = array(self.posterior.kl_from(self.prior).sum(dim=1)).astype(float)
        return pd.DataFrame(
            {"reconstruction": reconstruction, "kl": kl, "elbo": reconstruction - kl}, self.index
        )

    def log_likelihood(self, draws: int) -> pd.Series:
        """log p(x | c) by importance sampling from q (Burda et al. 2016)."""
        weights = [
            self.log_density(z) + array(self.prior.log_density(z) - self.posterior.log_density(z))
            for z in self._draws(draws)
        ]
        return pd.Series(logsumexp(weights, axis=0) - np.log(draws), self.index, name="log_likelihood")

    def _code(self, z: Floats) -> torch.Tensor:
        if np.shape(z) != (shape := tuple(self.prior.mean.shape)):
            raise StresskitError(f"z must have the shape {shape}, a row for each window; got {np.shape(z)}.")
        return tensor(z, self.prior.mean.device)

    def _draws(self, count: int) -> torch.Tensor:
        noise = np.random.default_rng(0).standard_normal((count, *self.prior.mean.shape))
        return self.posterior.reparameterised(tensor(noise, self.prior.mean.device))


@dataclass(frozen=True)
class LocalView(LatentView):
    """Densities are of the windows in model coordinates, at the backbone's fitted coefficients."""

    model: Model
    basis: Basis
    conditions: Conditions
    windows: Windows
    index: pd.Index

    @property
    def labels(self) -> list[str]:
        return self.windows.labels

    @cached_property
    def prior(self) -> Gaussian:
        return self.model.network.prior(self._c)

    @cached_property
    def posterior(self) -> Gaussian:
        return self.model.network.posterior(self._x, self._c)

    def log_density(self, z: torch.Tensor) -> Floats:
        density = array(self._objective.log_density(self._x, self.model.network.decode(z, self._c)))
        jacobian: Floats = np.log(self.windows.volatility * self.model.backbone.shock).sum(axis=(1, 2))
        return density - jacobian

    def values(self, z: torch.Tensor) -> Floats:
        windows, backbone = self.windows, self.model.backbone
        shift = array(self.model.network.decode(z, self._c).mean) * windows.volatility * backbone.shock
        states = backbone.mean_path(windows.recent(windows.rows), shift)
        levels = self.basis.levels(states, windows.training.levels[windows.rows])
        return self.basis.coordinates.bounded_values(levels)

    @cached_property
    def _x(self) -> torch.Tensor:
        return self._tensor(self.windows.shocks[0])

    @cached_property
    def _c(self) -> torch.Tensor:
        return self._tensor(self.conditions.features(self.windows.labels))

    @cached_property
    def _objective(self) -> Objective:
        root = self._tensor(self.model.backbone.correlation_root)
        return Objective(self.model.network, root, self.model.settings.degrees_of_freedom)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return tensor(values, self.model.network.embedding.weight.device)
