"""The evidence lower bound, and the loss that training minimises."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from torch import Tensor

from stresskit_cvae.densities import Gaussian, noise_log_density
from stresskit_cvae.network import Cells
from stresskit_cvae.settings import Hyperparameters


class Autoencoder(Protocol):
    def prior(self, conditions: Tensor) -> Gaussian: ...

    def posterior(self, x: Tensor, conditions: Tensor) -> Gaussian: ...

    def decode(self, z: Tensor, conditions: Tensor) -> Cells: ...


class Terms(NamedTuple):
    reconstruction: Tensor
    """log p(x | z, c) for each window."""
    kl: Tensor
    """For each window and latent dimension."""
    cells: Cells


@dataclass(frozen=True)
class Objective:
    network: Autoencoder
    root: Tensor
    """The root `(K, K)` of the noise's correlation matrix."""
    tail: float | None

    def log_density(self, x: Tensor, cells: Cells) -> Tensor:
        """log p(x | z, c) of windows `(n, H, K)`."""
        whitened = ((x - cells.mean) / cells.log_scale.exp()) @ self.whitener
        volume = cells.log_scale.sum(-1) + self.log_volume
        return (noise_log_density(whitened, self.tail) - volume).sum(-1)

    def terms(self, x: Tensor, conditions: Tensor, noise: Tensor) -> Terms:
        """The bound's two terms at one draw from q."""
        posterior = self.network.posterior(x, conditions)
        cells = self.network.decode(posterior.reparameterised(noise), conditions)
        return Terms(self.log_density(x, cells), posterior.kl_from(self.network.prior(conditions)), cells)

    @cached_property
    def whitener(self) -> Tensor:
        return self.root.inverse()

    @cached_property
    def log_volume(self) -> Tensor:
        return self.root.logdet()


def penalised_kl(kl: Tensor, weights: Tensor, settings: Hyperparameters) -> Tensor:
    """The mean KL, with nothing to gain below the free bits (Kingma et al. 2016). `weights` sum to 1."""
    by_dimension = weights @ kl
    counted = by_dimension if settings.free_bits_on == "dimension" else by_dimension.sum()
    return counted.clamp(min=settings.free_bits).sum()


def correlation_penalty(real: Tensor, generated: Tensor) -> Tensor:
    """‖R_true − R_generated‖²_F, over all the steps of all the windows."""
    return (_correlation(real) - _correlation(generated)).square().sum()


def _correlation(windows: Tensor) -> Tensor:
    rows = windows.flatten(0, 1)
    rows = rows - rows.mean(dim=0)
    rows = rows / (rows.square().sum(dim=0) + 1e-8).sqrt()
    return rows.T @ rows
