"""One CVAE for any set of variables.

A network that all variables share turns each one's past, and the economy's, into a code. The prior and the
posterior of one economy-wide z pool those codes. The decoder rolls z out into common factors f_t, and a
variable's code says how it moves with them:

    cycle_t = ρ · cycle_{t-1} + w · f_t
    move_t = bend(path_t + cycle_t) + noise_t

The noise has Student-t shocks of size exp(a_t + v · f_t), momentum φ and persistence ρ.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from stresskit.api import Floats
from stresskit_cvae.densities import Gaussian
from stresskit_cvae.network import Recurrence, linear
from stresskit_cvae.pooled.economy import LEVELS, OTHER_LEVEL, OTHER_TREND, WINDOW
from stresskit_cvae.pooled.features import ABSOLUTE, ECONOMY_FEATURES, OWN_FEATURES, TREND, Examples
from stresskit_cvae.runtime import tensor
from stresskit_cvae.settings import Hyperparameters

CONDITIONS = ("", "baseline", "adverse", "severely_adverse", "stagflation")
"""The first is no label, which is the forecast."""
LOG_SIZE_RANGE = (-5.0, 3.0)
LEAST_LOG_SLOPE = -1.2
_WIDTH, _READINGS, _ENCODER_WIDTH = 64, 8, 24
# A path's changes are sums of these shapes: one quarter, a quick and a slow decay, and a constant.
_SHAPES = np.array([0, 0.6, 0.85, 1])[:, None] ** np.arange(WINDOW) * [[1], [1], [1], [0.7]]


class Codes(NamedTuple):
    """What the past says of each variable, `(n, K, ...)`, in its own units."""

    code: Tensor
    path: Tensor
    log_size: Tensor
    momentum: Tensor
    persistence: Tensor
    loadings: Tensor
    size_loadings: Tensor
    room: Tensor
    state: Tensor
    """`(n, ...)`: the pooled codes and the economy's features, which the prior reads."""


class PooledNetwork(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Hyperparameters) -> None:
        super().__init__()
        latent, factors, embedding = settings.latent_dim, settings.hidden_dim, settings.embedding_dim
        self.splits = [len(_SHAPES), 2, 1, 1, factors, factors]
        self.own, self.economy = linear(OWN_FEATURES, _WIDTH), linear(ECONOMY_FEATURES, _WIDTH, bias=False)
        self.category, self.hidden = linear(OTHER_LEVEL + 1, _WIDTH, bias=False), linear(_WIDTH, _WIDTH)
        self.heads = linear(_WIDTH, sum(self.splits))
        self.category_heads = linear(OTHER_LEVEL + 1, sum(self.splits), bias=False)
        self.embedding = linear(len(CONDITIONS), embedding, bias=False)
        self.label_prior = linear(len(CONDITIONS), 2 * latent, bias=False)
        self.prior_hidden = linear(_WIDTH + ECONOMY_FEATURES + embedding, _ENCODER_WIDTH)
        self.state_prior = linear(_ENCODER_WIDTH, 2 * latent, bias=False)
        self.readings = linear(_WIDTH, _READINGS)
        self.encoder = nn.LSTM(2 * _READINGS + embedding, _ENCODER_WIDTH, batch_first=True, device="meta")
        self.posterior_moments = linear(_ENCODER_WIDTH, 2 * latent)
        self.decoder, self.skip = Recurrence(WINDOW, settings), linear(latent, factors, bias=False)
        for name in ("centre", "spread"):
            self.register_buffer(name, torch.empty(ECONOMY_FEATURES, device="meta"))
        self.to_empty(device="cpu")

    @property
    def device(self) -> torch.device:
        return self.centre.device

    def initialise(self, rng: np.random.Generator) -> None:
        gains = {"heads": 0.1, "category": 2.5, "label_prior": 0, "state_prior": 0.1, "skip": 0.3}
        for name, parameter in self.named_parameters():
            gain = gains.get(name.partition(".")[0], 1) * ("bias" not in name)
            values = gain * rng.standard_normal(parameter.shape) / math.sqrt(3 * parameter.shape[-1])
            parameter.data.copy_(torch.as_tensor(values))
        for part, gain in zip(
            torch.split(self.category_heads.weight.data, self.splits), [0, 0, 0, 0, 1, 0], strict=True
        ):
            part *= gain
        hidden = self.skip.out_features
        self.decoder.gates.bias.data[hidden : 2 * hidden] = 2  # Forget gates start open.

    def standardise(self, features: Floats) -> None:
        """Set what is usual for each feature of the economy, which a missing one is taken to be."""
        known = [column[~np.isnan(column)] for column in features.T]
        low, middle, high = np.transpose(
            [np.quantile(c, [0.16, 0.5, 0.84]) if len(c) else [0, 0, 0] for c in known]
        )
        self.centre.copy_(torch.as_tensor(middle))
        self.spread.copy_(torch.as_tensor(np.where(high > low, (high - low) / 2, np.inf)))

    def state_dependent(self) -> list[Tensor]:
        """The weights that read the past. They could learn a panel by heart, so they are decayed."""
        parts = [
            self.own,
            self.economy,
            self.category,
            self.hidden,
            self.heads,
            self.prior_hidden,
            self.state_prior,
        ]
        return [parameter for part in parts for parameter in part.parameters()]

    def codes(self, examples: Examples) -> Codes:
        own = examples.own.copy()
        own[examples.category >= OTHER_TREND, ABSOLUTE] = 0
        features, present, is_level, room, shapes, category = (
            tensor(values, self.device)
            for values in (
                own,
                examples.quarters[..., None] > 0,
                np.isin(examples.category, LEVELS),
                examples.room[..., None],
                _SHAPES,
                np.eye(OTHER_LEVEL + 1)[examples.category],
            )
        )
        economy = ((tensor(examples.economy, self.device) - self.centre) / self.spread).nan_to_num().asinh()
        economy = economy.clamp(-3, 3)
        code = silu(self.own(features) + self.economy(economy)[:, None] + self.category(category))
        code = code + silu(self.hidden(code))
        heads = self.heads(code) + self.category_heads(category)
        path, size, momentum, pull, loadings, size_loadings = heads.split(self.splits, dim=-1)
        # Most of the past trend is the starting point, since the heads are decayed toward 0.
        changes = path @ shapes + 1.6 * features[..., TREND, None].sinh()
        pooled = (code * present).sum(dim=1) / present.sum(dim=1).clamp(min=1)
        return Codes(
            code=code,
            path=changes.cumsum(dim=-1),
            log_size=size[..., :1] + size[..., 1:] * shapes[2],
            momentum=0.95 * momentum[..., 0].tanh(),
            persistence=1 - 0.3 * is_level * (pull[..., 0] - 2).sigmoid(),
            loadings=loadings,
            size_loadings=0.3 * size_loadings,
            room=room,
            state=torch.cat([pooled, economy], dim=1),
        )

    def prior(self, codes: Codes, conditions: Tensor) -> Gaussian:
        """p(z | past, c), where `conditions` are rows of indicators."""
        hidden = silu(self.prior_hidden(torch.cat([codes.state, self.embedding(conditions)], dim=1)))
        return Gaussian(*(3 * self.label_prior(conditions) + self.state_prior(hidden)).chunk(2, dim=1))

    def posterior(self, codes: Codes, conditions: Tensor, moves: Tensor, seen: Tensor) -> Gaussian:
        """q(z | x, past, c), as a step from the prior. Each variable's code says how it is to be read."""
        surprises = (unfiltered(moves - codes.path, codes.persistence).detach() * seen).asinh()
        readings = self.readings(codes.code).mT / seen[..., :1].sum(dim=1, keepdim=True).clamp(min=1).sqrt()
        read = torch.cat([readings @ surprises, readings @ ((surprises.abs() - 0.7) * seen)], dim=1).mT
        embedding = self.embedding(conditions)[:, None].expand(-1, WINDOW, -1)
        # Backwards, so that a window which is cut short ends on what is known.
        states, _ = self.encoder(torch.cat([read, embedding], dim=-1).flip(1))
        prior, (step, narrowing) = (
            self.prior(codes, conditions),
            self.posterior_moments(states[:, -1]).chunk(2, 1),
        )
        return Gaussian(prior.mean + step, prior.log_var + narrowing)

    def factors(self, z: Tensor, conditions: Tensor) -> Tensor:
        """`(factors, WINDOW, n)`."""
        states = self.decoder.states(torch.cat([z, self.embedding(conditions)], dim=1))
        return torch.add(self.skip(z).T[:, None], states, alpha=2)

    def decode(self, codes: Codes, z: Tensor, conditions: Tensor) -> tuple[Tensor, Tensor]:
        """The mean move and the log size of the shocks, `(n, K, WINDOW, M)`, for M draws `(n, M, latent)`."""
        n, draws, _ = z.shape
        factors = self.factors(z.flatten(0, 1), conditions.repeat_interleave(draws, dim=0))
        factors = factors.view(-1, WINDOW, n, draws).permute(2, 0, 1, 3).flatten(2)
        pushes, sizes = (
            (w @ factors).view(n, -1, WINDOW, draws) for w in (codes.loadings, codes.size_loadings)
        )
        moves = codes.path[..., None] + filter_matrix(codes.persistence) @ pushes
        # A fall is bent so that it never passes the floor, and the shocks shrink with the room that is left.
        used = (moves / codes.room[..., None]).clamp(max=0)
        log_size = (codes.log_size[..., None] + sizes).clamp(*LOG_SIZE_RANGE)
        return moves.relu() + codes.room[..., None] * used.expm1(), log_size + used.clamp(min=LEAST_LOG_SLOPE)


def filter_matrix(coefficient: Tensor) -> Tensor:
    """`(..., WINDOW, WINDOW)`, which turns a_t into y_t = coefficient · y_{t-1} + a_t."""
    steps = torch.arange(WINDOW, device=coefficient.device)
    powers = pad(
        coefficient[..., None].expand(*coefficient.shape, WINDOW - 1).cumprod(dim=-1), (1, 0), value=1
    )
    lags = (steps[:, None] - steps).flatten() == steps[:, None]
    return torch.matmul(powers, lags.to(powers.dtype)).view(*coefficient.shape, WINDOW, WINDOW)


def unfiltered(values: Tensor, coefficient: Tensor) -> Tensor:
    """The inverse, along the last axis."""
    return values - coefficient[..., None] * pad(values, (1, -1))
