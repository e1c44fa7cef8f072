"""From a training set to a fitted model, with pre-trained weights or from the history alone."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stresskit import StresskitError
from stresskit.api import Assumptions, Floats, Labeller
from stresskit.api.generators import Support
from stresskit.statespace import Basis, Start, Training
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.backbone_fit import fit_backbone
from stresskit_cvae.components import Calibration
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.examples import Windows, aligned_examples, library_misses
from stresskit_cvae.model import Component, Model
from stresskit_cvae.network import Network
from stresskit_cvae.pooled.adaptation import Adaptation
from stresskit_cvae.pooled.economy import Economy
from stresskit_cvae.pooled.latent import history_examples
from stresskit_cvae.pooled.learning import Lessons, learn
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.pooled.network import PooledNetwork
from stresskit_cvae.pooled.weights import Vintage, network_from
from stresskit_cvae.profiles import Profile, mean_profile, published_profile, resting_profile
from stresskit_cvae.runtime import usable_device
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.train import train

_FEWEST_WINDOWS = 4


@dataclass(frozen=True)
class Fitting:
    training: Training
    basis: Basis
    labeller: Labeller
    horizon: int
    window: int
    support: Mapping[str, Support]
    settings: Hyperparameters
    assumptions: Assumptions
    rng: np.random.Generator

    def adapted(self, vintage: Vintage, start: Start, epochs: int, rate: float) -> tuple[PooledModel, Floats]:
        """The pre-trained model after so many `epochs` on the history, and all its training curves."""
        network = network_from(vintage.weights, self.settings).to(usable_device(self.settings.device))
        curves = np.vstack([vintage.curves, *self._fine_tuned(network, epochs, rate)])
        economy = Economy(self.basis.variables, self.labeller.periods_per_year)
        adaptation = Adaptation.fit(self.training, self.basis, economy, self.backbone, self.assumptions)
        model = PooledModel(network, adaptation, self._untrained(), self.basis, self.labeller)

        def prior(name: str) -> Profile:
            if name not in self.labeller.scenarios:
                return self._resting
            return model.profile(start, name, self._resting)

        return replace(model, local=self._taught(model.local, prior, model.growth_links)), curves

    def from_scratch(self) -> tuple[Model, Floats]:
        """The model of the history alone, and its training curves."""
        if len(self.windows.rows) < _FEWEST_WINDOWS:
            raise StresskitError(
                f"The history is too short: it holds {len(self.windows.rows)} windows of {self.window} "
                f"periods, and a cvae that is not pre-trained needs {_FEWEST_WINDOWS}. Shorten the horizon "
                "or add history."
            )
        model, examples = self._untrained(), self.windows.examples(self.conditions)
        curves = train(model.network, examples, self.backbone.correlation_root, self.settings, self.rng)
        calibration, profiles = (
            Calibration(model, self.conditions, self.assumptions),
            self._episode_profiles(),
        )
        components: dict[str | None, Component] = {None: calibration.forecast(self.windows.labels)}
        components |= {name: calibration.named(name, profiles.get(name)) for name in self.support}
        model = replace(model, components=components)
        return self._taught(model, lambda name: profiles.get(name) or self._resting), curves

    @property
    def has_profiles(self) -> bool:
        return self.settings.profiles and self.settings.backbone

    @cached_property
    def backbone(self) -> Backbone:
        if not self.settings.backbone:
            return Backbone.absent(len(self.basis.kept))
        return fit_backbone(self.training, self.basis, self.labeller.periods_per_year, self.assumptions)

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.training, self.backbone, self.window)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.support, self.labeller)

    @cached_property
    def _resting(self) -> Profile:
        return resting_profile(self.backbone, self.horizon)

    def _untrained(self) -> Model:
        network = Network(len(self.basis.kept), self.window, self.conditions.size, self.settings)
        network.initialise(self.rng)
        network.to(usable_device(self.settings.device))
        return Model(self.settings, self.backbone, network, network, {}, self.horizon)

    def _fine_tuned(self, network: PooledNetwork, epochs: int, rate: float) -> list[list[float]]:
        if not epochs:
            return []
        rows = np.arange(len(self.training.states) - 1)[:: -max(1, self.labeller.periods_per_year // 4)]
        examples, labels = history_examples(self.training, self.basis, self.labeller, rows)
        weights = (examples.quarters > 1).sum(axis=1) + 1e-9
        lessons = Lessons(examples, labels, weights, 0 * weights)
        return list(
            learn(network, lessons, epochs * [(rate, 1.0)], self.settings, self.assumptions, self.rng)
        )

    def _episode_profiles(self) -> dict[str, Profile]:
        """The mean of each label's episodes in the history, aligned on their onsets."""
        episodes = {
            row: each.label for row, each in self.training.episodes.items() if row and self.has_profiles
        }
        rows, labels = np.array(list(episodes), dtype=int), np.array(list(episodes.values()))
        return {
            name: mean_profile(self._resting, self.windows.cases(rows[labels == name]), self.backbone)
            for name in set(episodes.values())
        }

    def _taught(self, model: Model, prior: Callable[[str], Profile], links: Floats | None = None) -> Model:
        """The user's labels and tables give their scenarios profiles, and teach a network how tables vary."""
        rows, labels = self.windows.rows, np.array(self.windows.labels)
        own = sorted(self.training.own_labels & set(self.windows.labels)) if self.has_profiles else []
        profiles = {
            name: mean_profile(self._resting, self.windows.cases(rows[labels == name]), self.backbone)
            for name in own
        }
        tables = {name: [t for t in self.training.library if t.label == name] for name in self.support}
        tables = {name: alike for name, alike in tables.items() if alike}
        priors = {name: profiles.get(name) or prior(name) for name in tables}
        varied, misses, weights = library_misses(tables, priors, self.backbone, self.assumptions)
        if varied:
            model = replace(model, library_network=deepcopy(model.network))
            features = self.conditions.features(varied, aligned=True)
            examples = aligned_examples(misses[:, : self.window], features, weights, self.backbone, self.rng)
            train(model.library_network, examples, self.backbone.correlation_root, self.settings, self.rng)
        for name, alike in tables.items():
            profiles[name] = published_profile(priors[name], alike, self.backbone, self.assumptions, links)
        calibration = Calibration(model, self.conditions, self.assumptions)
        taught: dict[str | None, Component] = {
            name: calibration.named(name, profile, name in varied) for name, profile in profiles.items()
        }
        return replace(model, components={**model.components, **taught})
