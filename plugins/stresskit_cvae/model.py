"""A fitted CVAE: from hidden variables to the linear-Gaussian law of a path."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy.special import gammainccinv, ndtr

from stresskit.api import Floats, Integers
from stresskit.statespace import Dynamics, Start
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.network import Network
from stresskit_cvae.profiles import Profile
from stresskit_cvae.runtime import array, one_thread, tensor
from stresskit_cvae.settings import Hyperparameters

# The tail's mixing variable stops at this normal score: the exponential of a Student-t has no mean.
_LARGEST_SCORE = 3.0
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
    """What each condition adds to its paths, `(C, H, K)`, or one row of zeros."""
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

    @property
    def hidden_size(self) -> int:
        """One variable chooses the condition, then come z and a mixing variable for each step."""
        return 1 + self.settings.latent_dim + self.network.decoder.horizon

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        component, backbone = self.components[scenario], self.backbone
        mean, scale = self.decoded(hidden, component)
        jump_off, calmed_path, raw_path, volatility = backbone.outset(start, mean.shape[1])
        if component.profile is None:
            target, size = calmed_path, volatility * backbone.shock * component.gain
        else:
            target, size = component.profile.path(jump_off), backbone.shock * component.gain
        # Scaled in place and with paths last in memory, which is most of the speed of sampling.
        mean *= size.astype(np.float32)
        mean += (backbone.intercept - component.centre * size).astype(np.float32)
        scale *= (size * self.settings.noise).astype(np.float32)
        offset = (component.offsets + (target - raw_path)).astype(np.float32)
        if len(offset) > 1:
            offset = offset.transpose(1, 2, 0).take(component.chosen(hidden[:, 0]), axis=2).transpose(2, 0, 1)
        return backbone.dynamics(mean, scale, offset, float(component.drift) * self.settings.noise)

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
    bins = (scores / _LARGEST_SCORE + 1) * (_BINS / 2)
    return _mixing_table(tail)[bins.clip(0, _BINS - 1).astype(np.intp)]


@cache
def _mixing_table(tail: float) -> Floats:
    scores = ((np.arange(_BINS) + 0.5) * 2 / _BINS - 1) * _LARGEST_SCORE
    table: Floats = np.sqrt(tail / (2 * gammainccinv(tail / 2, ndtr(scores)))).astype(np.float32)
    return table
