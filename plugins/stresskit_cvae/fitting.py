"""From a training set to a fitted model: backbone, profiles, network, library, calibration."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.labels import Labeller
from stresskit.errors import StresskitError
from stresskit.generators.basis import Basis
from stresskit.generators.particles import standard_normal
from stresskit.generators.support import Support
from stresskit.generators.training import Training
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.backbone_fit import fit_backbone
from stresskit_cvae.conditions import UNLABELLED, Conditions
from stresskit_cvae.examples import Windows, aligned_examples, joined, library_misses
from stresskit_cvae.model import Component, Model
from stresskit_cvae.network import Network
from stresskit_cvae.onsets import ALREADY_COUNTED, Onsets, room_for_noise
from stresskit_cvae.profiles import Profile, StressAxes, own_profile, published_profile, resting_profile
from stresskit_cvae.runtime import usable_device
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.stylised import Stylised
from stresskit_cvae.train import Examples, train

# A named scenario's shocks stay within these multiples of the usual. Published tables alone would give none.
_QUIETEST, _LOUDEST = 0.25, 1.15
_FEWEST_WINDOWS = 4
_CALIBRATION_PATHS = 2048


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
        settings, width = self.settings, len(self.basis.kept)
        device = usable_device(settings.device)
        backbone = Backbone.absent(width)
        if settings.backbone:
            backbone = fit_backbone(self.training, self.basis, self.labeller.periods_per_year)
        windows = Windows(self.training, backbone, self.horizon)
        if len(windows.rows) < _FEWEST_WINDOWS:
            raise StresskitError(
                f"The history is too short: it holds {len(windows.rows)} windows of {self.horizon} periods, and "
                f"the cvae needs {_FEWEST_WINDOWS}. Shorten the horizon or add history."
            )
        conditions = self._history_conditions()
        examples, profiles, axes = windows.examples(conditions), {}, None
        if settings.profiles and settings.backbone:
            profiles, axes, episodes = self._history_profiles(windows, conditions)
            examples = joined(examples, episodes) if episodes else examples

        network = Network(width, self.horizon, conditions.size, settings)
        network.initialise(self.rng)
        curves = train(network.to(device), examples, backbone.correlation_root, settings, self.rng)
        model = Model(settings, backbone, network, network, {})
        components: dict[str | None, Component] = {None: self._forecast(model, windows, conditions, axes)}
        for name in self.support:
            components[name] = self._named(
                model, conditions.features([name], name in profiles), profiles.get(name)
            )
        model = replace(model, components=components)
        if self.training.library and settings.profiles and settings.backbone:
            model = self._with_library(model, profiles, conditions)
        return model, curves

    def _history_conditions(self) -> Conditions:
        """The library's own labels are left out, so that the network is the same with or without it."""
        return Conditions(history_scenarios(self.support, self.labeller))

    def _history_profiles(
        self, windows: Windows, conditions: Conditions
    ) -> tuple[dict[str, Profile], StressAxes | None, Examples | None]:
        """The profiles, and the episodes as examples of how a stress departs from its profile."""
        profiles, axes, examples = {}, None, None
        if self.labeller.available:
            episodes = {row: episode for row, episode in self.training.episodes.items() if row > 0}
            cases = windows.cases(np.array(list(episodes), dtype=int), observed_only=True)
            severities = np.array([episode.severity for episode in episodes.values()])
            labels = [episode.label for episode in episodes.values()]
            hot = np.array([label == "stagflation" for label in labels], dtype=float)
            stylised = Stylised(self.basis, windows.backbone, self.labeller, self.horizon)
            axes = StressAxes.fit(stylised, cases, severities, hot)
            profiles = axes.named()
            if episodes:
                expected = [
                    axes.profile(*own).path(at)
                    for *own, at in zip(severities, hot, cases.jump_offs, strict=True)
                ]
                features, weights = conditions.features(labels, aligned=True), np.full(len(labels), 0.5)
                examples = aligned_examples(
                    cases.futures - expected, features, weights, windows.backbone, self.rng
                )
        resting = resting_profile(windows.backbone, self.horizon)
        for name in sorted(self.training.own_labels & set(windows.labels)):
            profiles[name] = own_profile(
                resting, windows.cases(windows.rows[np.array(windows.labels) == name])
            )
        return profiles, axes, examples

    def _forecast(
        self, model: Model, windows: Windows, conditions: Conditions, axes: StressAxes | None
    ) -> Component:
        labels = [UNLABELLED, *conditions.scenarios]
        # One window's worth of each label keeps a scenario possible before history has had it.
        shares = np.array([windows.labels.count(label) + bool(label) for label in labels], dtype=float)
        mixture = self._plain(conditions.features(labels), shares / shares.sum())
        if not self.settings.backbone:
            return mixture
        room = np.ones(1)
        if axes is not None:
            mixture = self._with_onsets(mixture, labels, axes, conditions)
            room = room_for_noise(
                mixture.offsets, mixture.probabilities, model.backbone, self.basis.differenced
            )
        centre, size = self._moments(model, mixture)
        # The backbone sets the shocks' mean and size; the network sets their shape.
        return replace(mixture, centre=centre, gain=room / size, drift=np.array(1.0))

    def _with_onsets(
        self, mixture: Component, labels: list[str], axes: StressAxes, conditions: Conditions
    ) -> Component:
        """The mixture with each stress label replaced by that stress starting at each step."""
        profiles, per_year = axes.named(), self.labeller.periods_per_year
        years = len(self.training.states) / per_year
        episodes = list(self.training.episodes.values())
        onsets = Onsets.of(profiles, episodes, axes.stylised.backbone, years, per_year)
        calm = np.array([label not in profiles for label in labels])
        calm_shares = mixture.probabilities[calm] / mixture.probabilities[calm].sum()
        probabilities = np.append(calm_shares * (1 - onsets.probabilities.sum()), onsets.probabilities)
        offsets = np.pad(onsets.deviations, ((calm.sum(), 0), (0, 0), (0, 0)))
        return replace(
            mixture,
            conditions=np.vstack([mixture.conditions[calm], conditions.features(onsets.labels)]),
            probabilities=probabilities,
            offsets=offsets - np.tensordot(probabilities, offsets, 1) * ALREADY_COUNTED,
        )

    def _named(
        self, model: Model, features: Floats, profile: Profile | None, published: bool = False
    ) -> Component:
        component = replace(self._plain(features, np.ones(1)), published=np.array(float(published)))
        if not self.settings.backbone:
            return component
        centre, size = self._moments(model, component)
        gain = size.clip(_QUIETEST, _LOUDEST) / size
        if profile is None:
            return replace(component, gain=gain, drift=np.array(1.0))
        return replace(component, centre=centre, gain=gain, profile=profile)

    def _with_library(self, model: Model, profiles: Mapping[str, Profile], conditions: Conditions) -> Model:
        backbone = model.backbone
        stylised = Stylised(self.basis, backbone, self.labeller, self.horizon)
        tables = {name: [t for t in self.training.library if t.label == name] for name in self.support}
        tables = {name: alike for name, alike in tables.items() if alike}
        priors = {name: profiles.get(name) or resting_profile(backbone, self.horizon) for name in tables}
        labels, misses, weights = library_misses(tables, priors, stylised)
        if labels:
            examples = aligned_examples(
                misses, conditions.features(labels, aligned=True), weights, backbone, self.rng
            )
            model = replace(model, library_network=deepcopy(model.network))
            train(model.library_network, examples, backbone.correlation_root, self.settings, self.rng)
        components = dict(model.components)
        for name, alike in tables.items():
            profile = published_profile(priors[name], alike, stylised)
            components[name] = self._named(
                model, conditions.features([name], aligned=True), profile, name in labels
            )
        return replace(model, components=components)

    def _plain(self, conditions: Floats, probabilities: Floats) -> Component:
        zero, width = np.array(0.0), len(self.basis.kept)
        return Component(
            conditions,
            probabilities,
            np.zeros((1, 1, width)),
            np.zeros((self.horizon, width)),
            np.ones(width),
            zero,
            zero,
        )

    def _moments(self, model: Model, component: Component) -> tuple[Floats, Floats]:
        """The mean of a component's shocks and their size in usual shocks, both `(H, K)`."""
        rng = np.random.default_rng(0)
        mean, scale = model.decoded(standard_normal(rng, _CALIBRATION_PATHS, model.hidden_size), component)
        centre = mean.mean(axis=0, dtype=float)
        return centre, np.hypot(mean - centre, scale).mean(axis=0, dtype=float)


def history_scenarios(support: Mapping[str, Support], labeller: Labeller) -> list[str]:
    return [name for name, found in support.items() if name in labeller.scenarios or found.windows]
