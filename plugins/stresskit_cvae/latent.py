"""A fitted model's view of given windows: their codes, reconstructions and likelihoods."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from stresskit import StresskitError
from stresskit.api import Floats
from stresskit.api.generators import LatentCodes
from stresskit.statespace import Basis
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.examples import Windows
from stresskit_cvae.model import Model
from stresskit_cvae.objective import Objective
from stresskit_cvae.runtime import array, tensor

_BOUND_DRAWS = 16


@dataclass(frozen=True)
class LatentView:
    """Densities are of the windows in model coordinates, at the backbone's fitted coefficients."""

    model: Model
    basis: Basis
    conditions: Conditions
    windows: Windows
    index: pd.Index

    def codes(self) -> LatentCodes:
        network = self.model.network
        moments = [*network.posterior(self._x, self._c), *network.prior(self._c)]
        return LatentCodes(
            self.index, self.windows.labels, *(array(moment).astype(float) for moment in moments)
        )

    def reconstruction(self, z: Floats | None) -> Floats:
        windows, backbone = self.windows, self.model.backbone
        code = self.model.network.posterior(self._x, self._c).mean if z is None else self._code(z)
        shift = array(self.model.network.decode(code, self._c).mean) * windows.volatility * backbone.shock
        states = backbone.mean_path(windows.recent(windows.rows), shift)
        levels = self.basis.levels(states, windows.training.levels[windows.rows])
        return np.ascontiguousarray(self.basis.coordinates.bounded_values(levels))

    def bound(self, z: Floats | None) -> pd.DataFrame:
        network = self.model.network
        posterior = network.posterior(self._x, self._c)
        codes = posterior.reparameterised(self._noise(_BOUND_DRAWS)) if z is None else self._code(z)[None]
        densities = [self._objective.log_density(self._x, network.decode(code, self._c)) for code in codes]
        reconstruction = array(torch.stack(densities).mean(dim=0)) - self._log_sizes
        kl = array(posterior.kl_from(network.prior(self._c)).sum(dim=1)).astype(float)
        return pd.DataFrame(
            {"reconstruction": reconstruction, "kl": kl, "elbo": reconstruction - kl}, self.index
        )

    def log_likelihood(self, draws: int) -> pd.Series:
        estimate = array(self._objective.log_likelihood(self._x, self._c, self._noise(draws)))
        return pd.Series(estimate - self._log_sizes, self.index, name="log_likelihood")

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

    @property
    def _log_sizes(self) -> Floats:
        """The Jacobian of dividing the shocks by their expected sizes."""
        sizes: Floats = np.log(self.windows.volatility * self.model.backbone.shock).sum(axis=(1, 2))
        return sizes

    def _code(self, z: Floats) -> torch.Tensor:
        shape = (len(self.index), self.model.settings.latent_dim)
        if np.shape(z) != shape:
            raise StresskitError(f"z must have the shape {shape}, a row for each window; got {np.shape(z)}.")
        return self._tensor(z)

    def _noise(self, draws: int) -> torch.Tensor:
        shape = (draws, len(self.index), self.model.settings.latent_dim)
        return self._tensor(np.random.default_rng(0).standard_normal(shape))

    def _tensor(self, values: Floats) -> torch.Tensor:
        return tensor(values, self.model.network.embedding.weight.device)
