"""Calibrating how the forecast and each named scenario are drawn from a local network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stresskit.api import Assumptions, Floats
from stresskit.statespace import standard_normal
from stresskit_cvae.conditions import UNLABELLED, Conditions
from stresskit_cvae.model import Component, Model
from stresskit_cvae.profiles import Profile

_PATHS = 2048


@dataclass(frozen=True)
class Calibration:
    model: Model
    conditions: Conditions
    assumptions: Assumptions

    def forecast(self, seen: Sequence[str]) -> Component:
        """The labels mixed by how often they were `seen`."""
        labels = [UNLABELLED, *self.conditions.scenarios]
        # One window's worth of each label keeps a scenario possible before history has had it.
        counts = np.array([seen.count(label) + bool(label) for label in labels])
        mixture = self._plain(self.conditions.features(labels), counts / counts.sum())
        if not self.model.settings.backbone:
            return mixture
        centre, size = self._moments(mixture)
        # The backbone sets the shocks' mean and size; the network sets their shape.
        return replace(mixture, centre=centre, gain=mixture.gain / size, drift=np.array(1.0))

    def named(self, name: str, profile: Profile | None, published: bool = False) -> Component:
        """With a profile the network gives only the variation around it; without, the mean as well."""
        component = self._plain(self.conditions.features([name], aligned=profile is not None), np.ones(1))
        component = replace(component, published=np.array(float(published)))
        if not self.model.settings.backbone:
            return component
        centre, size = self._moments(component)
        gain = (
            size.clip(self.assumptions["cvae.library.quietest"], self.assumptions["cvae.library.loudest"])
            / size
        )
        if profile is None:
            return replace(component, gain=gain, drift=np.array(1.0))
        return replace(component, centre=centre, gain=gain, profile=profile)

    def _plain(self, conditions: Floats, probabilities: Floats) -> Component:
        decoder, zero = self.model.network.decoder, np.array(0.0)
        flat = np.zeros((decoder.horizon, decoder.width))
        return Component(conditions, probabilities, flat[None], flat, flat + 1, zero, zero)

    def _moments(self, component: Component) -> tuple[Floats, Floats]:
        """The mean of a component's shocks and their size in usual shocks, both `(H, K)`."""
        hidden = standard_normal(
            np.random.default_rng(0), _PATHS, self.model.hidden_size - self.model.horizon + self.model.window
        )
        mean, scale = self.model.decoded(hidden, component)
        centre = mean.mean(axis=0)
        return centre.astype(float), np.sqrt((mean - centre) ** 2 + scale**2).mean(axis=0, dtype=float)
