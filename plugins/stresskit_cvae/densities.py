"""The distributions in the bound."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_LOG_2PI = math.log(2 * math.pi)


class Gaussian(NamedTuple):
    """Diagonal, over the last axis."""

    mean: Tensor
    log_var: Tensor

    def reparameterised(self, noise: Tensor) -> Tensor:
        """z = μ + σ ⊙ ε, through which gradients reach μ and σ."""
        return self.mean + (self.log_var / 2).exp() * noise

    def log_density(self, z: Tensor) -> Tensor:
        return -((z - self.mean) ** 2 / self.log_var.exp() + self.log_var + _LOG_2PI).sum(-1) / 2

    def kl_from(self, prior: "Gaussian") -> Tensor:
        """KL(self ‖ prior) for each dimension: ½ [(σ² + (μ − μ_c)²) / σ_c² − 1 − log(σ² / σ_c²)]."""
        log_ratio = self.log_var - prior.log_var
        return (log_ratio.exp() + (self.mean - prior.mean) ** 2 / prior.log_var.exp() - 1 - log_ratio) / 2


def noise_log_density(whitened: Tensor, tail: float | None) -> Tensor:
    """Of vectors on the last axis: standard normal, or Student-t with `tail` degrees of freedom."""
    width, distance = whitened.shape[-1], whitened.square().sum(-1)
    if tail is None:
        return -(distance + width * _LOG_2PI) / 2
    constant = math.lgamma((tail + width) / 2) - math.lgamma(tail / 2) - width / 2 * math.log(tail * math.pi)
    return constant - (tail + width) / 2 * torch.log1p(distance / tail)
