"""The windows that the network trains on, as shocks in units of their expected size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stresskit.api import Assumptions, Floats, Integers
from stresskit.statespace import Published, Training
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.conditions import Conditions
from stresskit_cvae.profiles import Cases, Profile, published_profile
from stresskit_cvae.train import Examples

# An epoch reads this many windows from each stretch of history as long as the horizon.
_WINDOWS_PER_HORIZON = 6
_LIBRARY_DRAWS = 4
_MOST_TABLES = 32


@dataclass(frozen=True)
class Windows:
    """Every whole window of a training set, with its trouble starting at any time."""

    training: Training
    backbone: Backbone
    horizon: int

    @cached_property
    def rows(self) -> Integers:
        """Where each jumps off. The first row of a history has no changes to start from."""
        rows = np.flatnonzero(pd.notna(self.training.labels) & (self.training.depth > 0))
        return rows[rows + self.horizon < len(self.training.depth)]

    @cached_property
    def labels(self) -> list[str]:
        return list(self.training.labels[self.rows])

    @cached_property
    def volatility(self) -> Floats:
        return self.backbone.volatility(self._shocks[0], self.rows, self.horizon)

    @cached_property
    def shocks(self) -> Floats:
        """`(M, n, H, K)`."""
        return self._shocks[:, self._following(self.rows)] / self.volatility

    def recent(self, rows: Integers) -> Floats:
        """The states `(n, L, K)` up to each of `rows`."""
        back = np.minimum(np.arange(self.backbone.reach + 3)[::-1], self.training.depth[rows, None] - 1)
        states: Floats = self.training.completions[0][rows[:, None] - back.clip(0)]
        return states

    def cases(self, rows: Integers) -> Cases:
        states = self.training.completions[0]
        padded = np.vstack([states, np.full((self.horizon, states.shape[1]), np.nan)])
        return Cases(padded[self._following(rows)], states[rows])

    def examples(self, conditions: Conditions) -> Examples:
        overlap = self.horizon if self.training.is_one_history else 1
        stride = max(1, min(overlap // _WINDOWS_PER_HORIZON, len(self.rows) // 32))
        weights = np.full(len(self.rows), 1 / min(overlap, len(self.rows)))
        return Examples(
            self.shocks, conditions.features(self.labels), weights, np.arange(len(self.rows)) % stride
        )

    @cached_property
    def _shocks(self) -> Floats:
        return np.array(
            [self.backbone.shocks(states, self.training.depth) for states in self.training.completions]
        )

    def _following(self, rows: Integers) -> Integers:
        return rows[:, None] + np.arange(1, self.horizon + 1)


def aligned_examples(
    misses: Floats, features: Floats, weights: Floats, backbone: Backbone, rng: np.random.Generator
) -> Examples:
    """From how examples `(n, H, K)` miss their profiles. NaN cells are drawn, given the others."""
    windows = [
        [backbone.deviation_shocks(backbone.follow(miss, rng)) for miss in misses]
        for _ in range(_LIBRARY_DRAWS if np.isnan(misses).any() else 1)
    ]
    shape = (len(windows), *misses.shape)
    return Examples(np.reshape(windows, shape), features, weights, np.full(len(misses), -1))


def library_misses(
    tables: Mapping[str, Sequence[Published]],
    priors: Mapping[str, Profile],
    backbone: Backbone,
    assumptions: Assumptions,
) -> tuple[list[str], Floats, Floats]:
    """Each recent table's label, its miss of the profile that the other tables give, and its weight."""
    labels, misses, weights = [], [], []
    for label, alike in tables.items():
        recent = sorted(alike, key=lambda table: table.age)[:_MOST_TABLES]
        for table in recent if len(alike) > 1 else ():
            others = published_profile(
                priors[label], [other for other in alike if other is not table], backbone, assumptions
            )
            labels.append(label)
            misses.append(table.future - others.path(backbone.jump_off(table.start)))
            weights.append(
                0.5 ** ((table.age - recent[0].age) / assumptions["cvae.library.spread_half_life"])
            )
    return labels, np.array(misses), np.array(weights)
