"""A CVAE of one history alone: from hidden variables to the linear-Gaussian law of a path."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy.special import gammainccinv, ndtr, ndtri

from stresskit.api import Floats, Integers
from stresskit.statespace import Dynamics, Start
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.network import Network
from stresskit_cvae.profiles import Profile
from stresskit_cvae.runtime import array, one_thread, tensor
from stresskit_cvae.settings import Hyperparameters

# The tail's mixing variable stops at this normal score: the exponential of a Student-t has no mean.
LARGEST_SCORE = 3.0
_BINS = 512
# Extreme given values would otherwise drag z to where the decoder has never been trained.
_LARGEST_LATENT = 2.0


@dataclass(frozen=True)
class Component:
    """How the forecast, or one named scenario, is drawn."""

    conditions: Floats
    """`(C, features)`, one of which each path takes."""
    probabilities: Floats
    offsets: Floats
    """What each condition adds to its paths, `(C, H, K)`. Zeros, unless stresskit 0.1 saved the model."""
    centre: Floats
    """`(H, K)`, taken from the decoder's means."""
    gain: Floats
    """`(H, K)`, by which its shocks are multiplied."""
    drift: Floats
    """The share of the backbone's drift uncertainty that applies."""
    published: Floats
    """1 if the network that has seen the library draws it."""
    profile: Profile | None = None

    def chosen(self, scores: Floats) -> Integers:
        """The condition that each normal score falls on."""
        return np.searchsorted(self.probabilities.cumsum()[:-1], ndtr(scores))


@dataclass(frozen=True)
class Model:
    settings: Hyperparameters
    backbone: Backbone
    network: Network
    """Trained on history alone, so that the forecast owes nothing to the library."""
    library_network: Network
    components: Mapping[str | None, Component]
    horizon: int

    @property
    def window(self) -> int:
        """The periods that the network generates. The backbone goes on alone from there."""
        return self.network.decoder.horizon

    @property
    def hidden_size(self) -> int:
        """One variable chooses the condition, then come z and a mixing variable for each step."""
        return 1 + self.settings.latent_dim + self.horizon

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        component, backbone = self.components[scenario], self.backbone
        jump_off, calmed_path, raw_path, volatility = backbone.outset(start, self.horizon)
        if component.profile is None:
            target, (mean, scale) = calmed_path, self.shocks(hidden, component, volatility[0, : self.window])
        else:
            target, (mean, scale) = component.profile.path(jump_off), self.shocks(hidden, component, 1.0)
        mean += backbone.intercept.astype(np.float32)
        offset = (self._padded(component.offsets) + (target - raw_path)).astype(np.float32)
        if len(offset) > 1:
            offset = offset.transpose(1, 2, 0).take(component.chosen(hidden[:, 0]), axis=2).transpose(2, 0, 1)
        return backbone.dynamics(mean, scale, offset, float(component.drift) * self.settings.noise)

    def shocks(
        self, hidden: Floats, component: Component, volatility: Floats | float
    ) -> tuple[Floats, Floats]:
        """The mean and size `(n, H, K)` of the backbone's shocks, given the hidden variables."""
        within, beyond = np.hsplit(hidden, [1 + self.settings.latent_dim + self.window])
        (mean, scale), size = (
            self.decoded(within, component),
            volatility * self.backbone.shock * component.gain,
        )
        # Scaled in place and with paths last in memory, which is most of the speed of sampling.
        mean -= component.centre.astype(np.float32)
        mean *= size.astype(np.float32)
        scale *= (size * self.settings.noise).astype(np.float32)
        if beyond.size:
            mean, scale, tail = self._padded(mean), self._padded(scale), self.settings.degrees_of_freedom
            usual = mixing(beyond, tail) / mixing_moments(tail)[0] if tail else np.ones_like(beyond)
            scale[:, self.window :] = usual[..., None] * self.backbone.shock * self.settings.noise
        return mean, scale

    def _padded(self, values: Floats) -> Floats:
        return np.pad(values, ((0, 0), (0, self.horizon - self.window), (0, 0)))

    def decoded(self, hidden: Floats, component: Component) -> tuple[Floats, Floats]:
        """Each cell's mean and standard deviation, given the hidden variables."""
        network = self.library_network if component.published else self.network
        device, latent = network.embedding.weight.device, self.settings.latent_dim
        scores = hidden[:, 1 : 1 + latent].clip(-_LARGEST_LATENT, _LARGEST_LATENT)
        with one_thread(), torch.inference_mode():
            conditions = tensor(component.conditions[component.chosen(hidden[:, 0])], device)
            z = network.prior(conditions).reparameterised(tensor(scores, device))
            cells = network.decode(z, conditions)
            mean, scale = array(cells.mean), np.exp(array(cells.log_scale))
        if (tail := self.settings.degrees_of_freedom) is not None:
            scale *= mixing(hidden[:, 1 + latent :], tail)[..., None]
        return mean, scale


def mixing(scores: Floats, tail: float) -> Floats:
    """√(ν / χ²_ν) at the given normal scores: the factor that makes a Gaussian shock Student-t."""
    bins = (scores / LARGEST_SCORE + 1) * (_BINS / 2)
    return _mixing_table(tail)[bins.clip(0, _BINS - 1).astype(np.intp)]


@cache
def mixing_moments(tail: float, power: float = 1) -> tuple[float, float]:
    """The mean of that factor to a `power`, and of its square."""
    factors = mixing(ndtri((np.arange(4096) + 0.5) / 4096), tail) ** power
    return float(factors.mean()), float((factors**2).mean())


@cache
def _mixing_table(tail: float) -> Floats:
    scores = ((np.arange(_BINS) + 0.5) * 2 / _BINS - 1) * LARGEST_SCORE
    table: Floats = np.sqrt(tail / (2 * gammainccinv(tail / 2, ndtr(scores)))).astype(np.float32)
    return table
