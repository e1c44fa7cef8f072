"""From a training set to a fitted model: backbone, profiles, network, library, calibration."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stresskit import StresskitError
from stresskit.api import Floats, Labeller
from stresskit.api.generators import Support
from stresskit.statespace import Basis, Training
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.backbone_fit import fit_backbone
from stresskit_cvae.components import Calibration
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.examples import Windows, aligned_examples, joined, library_misses
from stresskit_cvae.model import Component, Model
from stresskit_cvae.network import Network
from stresskit_cvae.onsets import Onsets
from stresskit_cvae.profiles import Profile, StressAxes, own_profile, published_profile, resting_profile
from stresskit_cvae.runtime import usable_device
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.stylised import Stylised
from stresskit_cvae.train import Examples, train

_FEWEST_WINDOWS = 4
# An episode is already among the windows, so its aligned copy counts for less.
_EPISODE_WEIGHT = 0.5


@dataclass(frozen=True)
class Fitting:
    training: Training
    basis: Basis
    labeller: Labeller
    horizon: int
    support: Mapping[str, Support]
    settings: Hyperparameters
    rng: np.random.Generator

    def run(self) -> tuple[Model, Floats]:
        """The model and its training curves."""
        device = usable_device(self.settings.device)
        if len(self.windows.rows) < _FEWEST_WINDOWS:
            raise StresskitError(
                f"The history is too short: it holds {len(self.windows.rows)} windows of {self.horizon} "
                f"periods, and the cvae needs {_FEWEST_WINDOWS}. Shorten the horizon or add history."
            )
        examples, profiles, onsets = self.windows.examples(self.conditions), self._own_profiles(), None
        if self.has_profiles and self.labeller.available:
            axes, aligned = self._stress_axes()
            examples, profiles = joined(examples, aligned), axes.named() | profiles
            per_year, episodes = self.labeller.periods_per_year, list(self.training.episodes.values())
            years = len(self.training.states) / per_year * self.training.is_one_history
            onsets = Onsets.of(axes.named(), episodes, self.backbone, years, per_year)

        network = Network(len(self.basis.kept), self.horizon, self.conditions.size, self.settings)
        network.initialise(self.rng)
        curves = train(network.to(device), examples, self.backbone.correlation_root, self.settings, self.rng)
        model = Model(self.settings, self.backbone, network, network, {})
        calibration = Calibration(model, self.conditions)
        components: dict[str | None, Component] = {
            None: calibration.forecast(self.windows.labels, onsets, self.basis.differenced)
        }
        for name in self.support:
            components[name] = calibration.named(name, profiles.get(name))
        model = replace(model, components=components)
        return (self._with_library(model, profiles) if self.training.library else model), curves

    @property
    def has_profiles(self) -> bool:
        return self.settings.profiles and self.settings.backbone

    @cached_property
    def backbone(self) -> Backbone:
        if not self.settings.backbone:
            return Backbone.absent(len(self.basis.kept))
        return fit_backbone(self.training, self.basis, self.labeller.periods_per_year)

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.training, self.backbone, self.horizon)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.support, self.labeller)

    @cached_property
    def stylised(self) -> Stylised:
        return Stylised(self.basis, self.backbone, self.labeller, self.horizon)

    def _stress_axes(self) -> tuple[StressAxes, Examples]:
        """The axes, and the episodes as examples of how a stress departs from its profile."""
        episodes = {row: episode for row, episode in self.training.episodes.items() if row > 0}
        cases = self.windows.cases(np.array(list(episodes), dtype=int), observed_only=True)
        labels = [episode.label for episode in episodes.values()]
        severities = np.array([episode.severity for episode in episodes.values()])
        hot = np.array([label == "stagflation" for label in labels], dtype=float)
        axes = StressAxes.fit(self.stylised, cases, severities, hot)
        misses = cases.futures.copy()
        for i, jump_off in enumerate(cases.jump_offs):
            misses[i] -= axes.profile(severities[i], hot[i]).path(jump_off)
        return axes, self._aligned(labels, misses, np.full(len(labels), _EPISODE_WEIGHT))

    def _own_profiles(self) -> dict[str, Profile]:
        rows, labels = self.windows.rows, np.array(self.windows.labels)
        resting = resting_profile(self.backbone, self.horizon)
        names = sorted(self.training.own_labels & set(self.windows.labels)) if self.has_profiles else []
        return {name: own_profile(resting, self.windows.cases(rows[labels == name])) for name in names}

    def _with_library(self, model: Model, profiles: Mapping[str, Profile]) -> Model:
        """The tables give their labels new profiles, and teach a copy of the network how tables vary."""
        tables = {name: [t for t in self.training.library if t.label == name] for name in self.support}
        tables = {name: alike for name, alike in tables.items() if alike}
        priors = {name: profiles.get(name) or resting_profile(self.backbone, self.horizon) for name in tables}
        labels, misses, weights = library_misses(tables, priors, self.stylised)
        if labels:
            model = replace(model, library_network=deepcopy(model.network))
            examples = self._aligned(labels, misses, weights)
            train(model.library_network, examples, self.backbone.correlation_root, self.settings, self.rng)
        calibration = Calibration(model, self.conditions)
        taught: dict[str | None, Component] = {
            name: calibration.named(
                name, published_profile(priors[name], alike, self.stylised), name in labels
            )
            for name, alike in tables.items()
        }
        return replace(model, components={**model.components, **taught})

    def _aligned(self, labels: list[str], misses: Floats, weights: Floats) -> Examples:
        features = self.conditions.features(labels, aligned=True)
        return aligned_examples(misses, features, weights, self.backbone, self.rng)
