"""Gradient descent on the loss: reconstruction + β · KL + λ · correlation penalty."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.adam import adam

from stresskit import PluginError
from stresskit.api import Floats, Integers
from stresskit_cvae.network import Network
from stresskit_cvae.objective import Objective, correlation_penalty, penalised_kl
from stresskit_cvae.runtime import tensor
from stresskit_cvae.schedules import kl_weights
from stresskit_cvae.settings import Hyperparameters

CURVES = ("loss", "reconstruction", "kl", "correlation", "beta")


@dataclass(frozen=True)
class Examples:
    windows: Floats
    """`(M, n, H, K)`: each window under M draws of its missing cells. Epochs take them in turn."""
    conditions: Floats
    """`(n, features)`."""
    weights: Floats
    """`(n,)`: how many independent windows each is worth."""
    phases: Integers
    """Neighbours overlap almost wholly, so an epoch reads one phase of them. -1 is always read."""


def train(
    network: Network, examples: Examples, root: Floats, settings: Hyperparameters, rng: np.random.Generator
) -> Floats:
    """Fit `network` in place, and return a row of `CURVES` for each epoch.

    Both terms of the bound are divided by the number of cells, so β = 1 is the bound itself.
    """
    parameters = list(network.parameters())
    device = parameters[0].device
    objective = Objective(network, tensor(root, device), settings.degrees_of_freedom)
    windows, conditions = tensor(examples.windows, device), tensor(examples.conditions, device)
    cells = windows[0, 0].numel()
    decay = settings.weight_prior / examples.weights.sum() / cells
    optimiser = Adam(parameters, decay)
    curves = np.zeros((settings.epochs, len(CURVES)))
    for epoch, ramp in enumerate(
        kl_weights(settings.schedule, settings.epochs, settings.cycles, settings.ramp)
    ):
        beta, phase = settings.beta * ramp, epoch % max(1, examples.phases.max() + 1)
        rate = settings.learning_rate * min(1, (epoch + 1) / 5, 3 * (1 - epoch / settings.epochs))
        chosen = rng.permutation(np.flatnonzero((examples.phases == phase) | (examples.phases < 0)))
        batches = np.array_split(chosen, math.ceil(len(chosen) / settings.batch_size))
        for batch in batches:
            x = windows[rng.integers(len(windows)), batch]
            worth = examples.weights[batch] * np.where(
                examples.phases[batch] < 0, 1, examples.phases.max() + 1
            )
            weights = tensor(worth / worth.sum(), device)
            terms = objective.terms(x, conditions[batch], _normal(rng, (len(x), network.latent_dim), device))
            reconstruction = -(weights @ terms.reconstruction)
            loss = (reconstruction + beta * penalised_kl(terms.kl, weights, settings)) / cells
            penalty = loss.new_zeros(())
            if settings.correlation_weight:
                noise = _normal(rng, x.shape, device) @ objective.root * settings.noise
                penalty = correlation_penalty(x, terms.cells.mean + terms.cells.log_scale.exp() * noise)
                loss = loss + settings.correlation_weight * penalty
            if not loss.isfinite():
                raise PluginError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
            optimiser.step(loss, rate)
            measured = [loss, reconstruction, weights @ terms.kl.sum(dim=1), penalty]
            curves[epoch] += np.array([*(value.item() for value in measured), beta]) / len(batches)
    return curves


class Adam:
    """torch's functional Adam. Its optimiser classes import the compiler, which takes longer than a fit."""

    def __init__(
        self, parameters: list[torch.nn.Parameter], decay: float = 0, betas: tuple[float, float] = (0.8, 0.99)
    ) -> None:
        self.parameters: list[torch.Tensor] = list(parameters)
        self.decay, self.betas = decay, betas
        self.moments = [[torch.zeros_like(p) for p in parameters] for _ in range(2)]
        self.steps = [p.new_zeros(()) for p in parameters]

    def step(self, loss: torch.Tensor, rate: float, longest: float | None = None) -> None:
        """The gradient is cut to the length `longest`, if that is given."""
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self.parameters)]
        if longest:
            shrinkage = (longest / torch.nn.utils.get_total_norm(gradients)).clamp(max=1)
            gradients = [gradient * shrinkage for gradient in gradients]
        first, second = self.moments
        with torch.no_grad():
            adam(
                self.parameters, gradients, first, second, [], self.steps,
                fused=True, amsgrad=False, maximize=False,
                beta1=self.betas[0], beta2=self.betas[1], eps=1e-8, lr=rate, weight_decay=self.decay,
            )  # fmt: skip


def _normal(rng: np.random.Generator, shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    return tensor(rng.standard_normal(shape, dtype=np.float32), device)
