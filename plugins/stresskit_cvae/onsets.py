"""Trouble in the forecast: any stress may start at any step, about as often as it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stresskit.api import Booleans, Episode, Floats
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.profiles import Profile

ALREADY_COUNTED = 0.5
"""The share of recessions' mean and variance that the backbone holds, although it down-weights outliers."""
_LEAST_NOISE = 0.4
# Frequencies are drawn toward these, so that a severe episode is possible before there has been one.
_PRIOR_YEARS = 25
_PRIOR_EPISODES = {"adverse": 1.5, "severely_adverse": 0.6, "stagflation": 0.4}
_MOST_STARTS = 20


@dataclass(frozen=True)
class Onsets:
    labels: list[str]
    probabilities: Floats
    """They sum to the chance that any stress starts within the horizon."""
    deviations: Floats
    """`(onsets, H, K)`: what each adds to a path."""

    @classmethod
    def of(
        cls,
        profiles: Mapping[str, Profile],
        episodes: Sequence[Episode],
        backbone: Backbone,
        years: float,
        per_year: int,
    ) -> "Onsets":
        """From the stresses' `profiles`, and their `episodes` in so many `years` of history."""
        horizon = len(next(iter(profiles.values())).level)
        stride = -(-horizon // _MOST_STARTS)
        starts = range(0, horizon, stride)
        counts = [
            sum(episode.label == name for episode in episodes) + _PRIOR_EPISODES[name] for name in profiles
        ]
        hazards = np.array(counts) / (years + _PRIOR_YEARS) / per_year * stride
        still_calm = np.exp(-hazards.sum() * np.arange(len(starts) + 1))
        deviations = [
            np.pad(profile.path(backbone.rest) - backbone.rest, ((start, 0), (0, 0)))[:horizon]
            for profile in profiles.values()
            for start in starts
        ]
        probabilities = np.outer(hazards / hazards.sum(), -np.diff(still_calm)).ravel()
        return cls([name for name in profiles for _ in starts], probabilities, np.array(deviations))


def room_for_noise(offsets: Floats, probabilities: Floats, backbone: Backbone, summed: Booleans) -> Floats:
    """By what `(K,)` to multiply the shocks, so that recessions are not counted twice."""

    def variance(paths: Floats, weights: Floats) -> Floats:
        outcome = np.where(summed, paths.cumsum(axis=1), paths)
        spread: Floats = np.tensordot(weights, outcome**2, 1)
        return spread

    _, horizon, width = offsets.shape
    noise = np.random.default_rng(0).standard_normal((500, horizon + 1, width))
    usual = backbone.dynamics(np.zeros(width), backbone.shock, drift=1).simulate(
        np.zeros((1, 1, width)), noise
    )
    share = (variance(offsets, probabilities) / variance(usual, np.full(len(noise), 1 / len(noise)))).mean(
        axis=0
    )
    room: Floats = np.sqrt((1 - ALREADY_COUNTED * share).clip(_LEAST_NOISE))
    return room
