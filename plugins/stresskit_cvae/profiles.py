"""The mean path of a scenario that the user's examples define: level + slope · jump-off.

A few dozen examples cannot teach a network two hundred means, so these come from shrunken regressions, and
the local network learns how paths vary around them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stresskit.api import Assumptions, Floats
from stresskit.statespace import Published
from stresskit_cvae.backbone import Backbone


@dataclass(frozen=True)
class Profile:
    level: Floats
    slope: Floats
    """Both `(H, K)`."""

    def path(self, jump_off: Floats) -> Floats:
        return self.level + self.slope * jump_off[..., None, :]


@dataclass(frozen=True)
class Cases:
    """Examples `(n, H, K)`, NaN where unknown, and the states `(n, K)` that they jump off from."""

    futures: Floats
    jump_offs: Floats


def resting_profile(backbone: Backbone, horizon: int) -> Profile:
    """Each state returns to rest at its own pace."""
    slope = backbone.persistence ** np.arange(1, horizon + 1)[:, None]
    return Profile(backbone.rest * (1 - slope), slope)


def mean_profile(resting: Profile, cases: Cases, backbone: Backbone) -> Profile:
    """The examples' mean deviation from rest, which the backbone carries on where none is known."""
    window, deviation = cases.futures.shape[1], np.full(resting.level.shape, np.nan)
    misses = np.ma.masked_invalid(cases.futures - resting.path(cases.jump_offs)[:, :window])
    deviation[:window] = misses.mean(axis=0).filled(np.nan)
    return Profile(resting.level + backbone.follow(deviation), resting.slope)


def published_profile(
    prior: Profile,
    tables: Sequence[Published],
    backbone: Backbone,
    assumptions: Assumptions,
    links: Floats | None = None,
) -> Profile:
    """Regress the tables on their jump-offs, cell by cell. Recent tables count most, and odd cells least.

    Where no table speaks, the prior profile moves with the cells that they do cover: by `links` `(K, K)`
    where a variable has any, and otherwise through the backbone.
    """
    futures = np.array([table.future for table in tables])
    jump_offs = np.array([backbone.jump_off(table.start) for table in tables])[:, None]
    age = np.array([table.age for table in tables])[:, None, None]
    known = ~np.isnan(futures)
    covered = known.any(axis=0)
    age = age - np.where(known, age, age.max()).min(axis=0)
    futures = np.nan_to_num(futures)
    ridge = np.where(backbone.is_level, 1, assumptions["cvae.library.growth_ridge"]) * backbone.shock**2
    slope, trust = prior.slope, known + 1e-12
    for _ in range(3):
        weights = trust * 0.5 ** (age.clip(0) / assumptions["cvae.library.slope_half_life"])
        spread = jump_offs - _mean(jump_offs, weights)
        expected = prior.slope * backbone.is_level
        slope = expected + (weights * spread * (futures - expected * jump_offs)).sum(axis=0) / (
            (weights * spread**2).sum(axis=0) + ridge
        )
        slope = slope.clip(0, 1)
        levels = futures - slope * jump_offs
        errors = (levels - _mean(levels, weights)) ** 2
        usual = _mean(np.sqrt(errors), weights) ** 2 + (backbone.shock / 4) ** 2
        trust = known / (1 + errors / usual / 4) + 1e-12
    weights = trust * 0.5 ** (age.clip(0) / assumptions["cvae.library.level_half_life"])
    typical = jump_offs[np.argmin([table.age for table in tables]), 0]
    change = np.where(covered, _mean(levels, weights) + slope * typical - prior.path(typical), np.nan)
    if links is not None:
        linked = ~covered.any(axis=0) & (covered @ (links != 0).T)
        change = np.where(linked, np.nan_to_num(change) @ links.T, change)
    spillover = np.where(np.isnan(change).all(axis=0), assumptions["cvae.library.spillover"], 1)
    change = backbone.follow(change) * spillover
    for step in range(len(slope)):
        carried = slope[step - 1] * backbone.persistence if step else prior.slope[0]
        slope[step] = np.where(
            covered[step], slope[step], np.where(covered.any(axis=0), carried, prior.slope[step])
        )
    return Profile(prior.path(typical) + change - slope * typical, slope)


def _mean(values: Floats, weights: Floats) -> Floats:
    mean: Floats = (values * weights).sum(axis=0) / weights.sum(axis=0)
    return mean
