"""The encoder q(z | x, c), the prior p(z | c) and the decoder p(x | z, c).

A condition c is a row of features: the axes that scenarios share, then an indicator for each. Everything
"learned for each scenario" is linear in that row, so a scenario with no examples still gets its share of the
axes.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from stresskit_cvae.densities import Gaussian
from stresskit_cvae.settings import Hyperparameters

# A squared error is the negative log-likelihood of a Gaussian with this variance, up to a constant.
_FIXED_VARIANCE = 0.5
_LOG_SCALE_RANGE = (-5.0, 2.5)


class Cells(NamedTuple):
    """The decoder's mean and log standard deviation for each cell, `(n, H, K)`."""

    mean: Tensor
    log_scale: Tensor


class Encoder(nn.Module):
    def __init__(self, width: int, settings: Hyperparameters) -> None:
        super().__init__()
        self.reads_sizes = settings.backbone
        inputs = width * (1 + self.reads_sizes) + settings.embedding_dim
        self.lstm = nn.LSTM(inputs, settings.hidden_dim, batch_first=True, device="meta")
        self.mean = linear(settings.hidden_dim, settings.latent_dim)
        self.log_var = linear(settings.hidden_dim, settings.latent_dim)

    def forward(self, x: Tensor, embedding: Tensor) -> Gaussian:
        # Shocks matter by their size as much as by their sign, and an outlier must not swamp the state.
        read = [x.asinh(), x.square().log1p() - 0.5] if self.reads_sizes else [x]
        states, _ = self.lstm(torch.cat([*read, embedding[:, None].expand(-1, x.shape[1], -1)], dim=-1))
        return Gaussian(self.mean(states[:, -1]), self.log_var(states[:, -1]).clamp(-12, 6))


class Recurrence(nn.Module):
    """s_0 is linear in [z ; e_c], and s_t = LSTM(s_{t-1}, s_{t-1})."""

    def __init__(self, horizon: int, settings: Hyperparameters) -> None:
        super().__init__()
        self.horizon = horizon
        self.initial = linear(settings.latent_dim + settings.embedding_dim, settings.hidden_dim)
        # The input is the state, so an LSTM's two weight matrices are one.
        self.gates = linear(settings.hidden_dim, 4 * settings.hidden_dim)

    def states(self, code: Tensor) -> Tensor:
        """`(hidden, H, n)`. With paths last, every gate is one contiguous block."""
        state = self.initial(code).T.contiguous()
        memory, states = torch.zeros_like(state), []
        for _ in range(self.horizon):
            gates = self.gates.weight.mm(state).add_(self.gates.bias[:, None]).sigmoid_()
            write, forget, show, candidate = gates.chunk(4)
            # 2σ(x) − 1 is tanh(x / 2), and several times quicker than torch's tanh.
            memory = torch.addcmul(forget * memory - write, write, candidate, value=2)
            state = torch.addcmul(-show, show, (2 * memory).sigmoid_(), value=2)
            states.append(state)
        return torch.stack(states, dim=1)


class Decoder(Recurrence):
    """The output is linear in s_t."""

    def __init__(self, width: int, horizon: int, features: int, settings: Hyperparameters) -> None:
        super().__init__(horizon, settings)
        self.width = width
        outputs = width if settings.reconstruction == "mse" else 2 * width
        read = settings.hidden_dim + settings.skip * settings.latent_dim
        self.output = linear(read, outputs)
        self.trend = linear(2 * features, outputs, bias=False) if settings.trend else None
        self.skip = settings.skip

    def forward(self, z: Tensor, embedding: Tensor, conditions: Tensor) -> Cells:
        states = self.states(torch.cat([z, embedding], dim=1))
        read, weights = [states], [self.output.weight]
        if self.skip:
            read.append(z.T[:, None].expand(-1, self.horizon, -1))
        if self.trend is not None:
            time = torch.linspace(-0.5, 0.5, self.horizon, device=z.device)[:, None]
            read += [conditions.T[:, None].expand(-1, self.horizon, -1), conditions.T[:, None] * time]
            weights.append(self.trend.weight)
        inputs = torch.cat(read) if len(read) > 1 else states
        output = torch.cat(weights, dim=1).mm(inputs.flatten(1)).add_(self.output.bias[:, None])
        output = output.view(-1, self.horizon, len(z)).permute(2, 1, 0)
        mean, log_scale = output[..., : self.width], output[..., self.width :]
        if not log_scale.shape[-1]:
            return Cells(mean, torch.full_like(mean, math.log(_FIXED_VARIANCE) / 2))
        return Cells(mean, log_scale.clamp(*_LOG_SCALE_RANGE))


class Network(nn.Module):
    def __init__(self, width: int, horizon: int, features: int, settings: Hyperparameters) -> None:
        super().__init__()
        self.latent_dim = settings.latent_dim
        self.embedding = linear(features, settings.embedding_dim, bias=False)
        self.prior_moments = (
            linear(features, 2 * settings.latent_dim, bias=False) if settings.prior == "learned" else None
        )
        self.encoder = Encoder(width, settings)
        self.decoder = Decoder(width, horizon, features, settings)
        self.to_empty(device="cpu")

    def initialise(self, rng: np.random.Generator) -> None:
        """The decoder starts at zero mean and unit scale, which is the backbone alone."""
        for name, parameter in self.named_parameters():
            silent = name.startswith(("prior_moments", "decoder.output", "decoder.trend")) or "bias" in name
            values = rng.standard_normal(parameter.shape) / math.sqrt(parameter.shape[-1])
            parameter.data.copy_(torch.as_tensor(values * (not silent)))
        hidden = self.decoder.initial.out_features
        for bias in (self.decoder.gates.bias, self.encoder.lstm.get_parameter("bias_hh_l0")):
            bias.data[hidden : 2 * hidden] = 2  # Forget gates start open, so that z reaches the last step.

    def prior(self, conditions: Tensor) -> Gaussian:
        if self.prior_moments is None:
            return Gaussian(*conditions.new_zeros(2, len(conditions), self.latent_dim))
        return Gaussian(*self.prior_moments(conditions).chunk(2, dim=1))

    def posterior(self, x: Tensor, conditions: Tensor) -> Gaussian:
        posterior: Gaussian = self.encoder(x, self.embedding(conditions))
        return posterior

    def decode(self, z: Tensor, conditions: Tensor) -> Cells:
        cells: Cells = self.decoder(z, self.embedding(conditions), conditions)
        return cells


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """Without values, because torch would draw them from its global random state."""
    return nn.Linear(inputs, outputs, bias=bias, device="meta")
