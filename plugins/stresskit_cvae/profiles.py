"""The mean path of each named scenario, which starts at once: level + slope · jump-off.

A few dozen examples cannot teach a network two hundred means, so these come from shrunken regressions, and
the network learns how paths vary around them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from stresskit.api import Floats
from stresskit.statespace import Published
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.stylised import Stylised

# The textbook counts as this many episodes.
_TEXTBOOK_WEIGHT = 2
# Half-lives of a table's weight, in years. A supervisor's last table says most about its next one.
_LEVEL_HALF_LIFE, _SLOPE_HALF_LIFE = 1, 8
# As multiples of the severe threshold.
_SEVERE = 1.5
_STAGFLATION = 0.85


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


@dataclass(frozen=True)
class StressAxes:
    """Any stress is calm + severity · recession + inflation, the last only if it is stagflation."""

    stylised: Stylised
    calm: Profile
    recession: Floats
    inflation: Floats

    @classmethod
    def fit(cls, stylised: Stylised, episodes: Cases, severities: Floats, hot: Floats) -> "StressAxes":
        """Each episode counts once, per unit of its severity, beside the textbook."""
        backbone, years = stylised.backbone, stylised.years[:, None]
        calm, textbook = _calm_profile(stylised), stylised.recession()
        recession, inflation = backbone.follow(textbook), backbone.follow(stylised.inflation())
        deviations = episodes.futures - calm.path(episodes.jump_offs)
        severities, hot = severities[:, None, None], hot[:, None, None]

        def corrected(prior: Floats, evidence: Floats, weights: Floats) -> Floats:
            limit = 2 * np.maximum(backbone.shock, np.abs(prior).max(axis=0) / 2)
            counted = weights * ~np.isnan(evidence)
            change = (counted * np.nan_to_num(evidence - prior).clip(-limit, limit)).sum(axis=0)
            change /= counted.sum(axis=0) + _TEXTBOOK_WEIGHT
            # Years after its onset a history is telling of something else.
            change *= np.exp(-((years / stylised.labeller.rule.years) ** 4))
            smooth: Floats = gaussian_filter1d(
                change, stylised.labeller.periods_per_year / 4, axis=0, mode="nearest"
            )
            smooth *= np.minimum(1, 0.25 + years)
            return prior + smooth

        per_unit = (deviations - hot * inflation) / severities
        # An episode in which a variable went the wrong way, as house prices did in 2020, does not teach it.
        agrees = np.nansum(np.nan_to_num(textbook) * per_unit, axis=1, keepdims=True) >= 0
        recession = corrected(recession, per_unit, np.minimum(1, severities) * agrees * (1 - hot * 0.75))
        recession /= max(stylised.severity(recession), 0.5)
        # The rule fixes how deep each scenario is, so inflation adds nothing to the depth.
        shallow = [variable.role in ("unemployment", "output") for variable in stylised.basis.variables]
        inflation = np.where(shallow, 0, corrected(inflation, deviations - severities * recession, hot / 2))
        return cls(stylised, calm, recession, inflation)

    def profile(self, severity: float, hot: float) -> Profile:
        deviation = severity * self.recession + hot * self.inflation
        cuts, floors = self.stylised.rate_cuts(deviation)
        deviation = np.where((cuts > 0) & (deviation < 0), cuts * floors, deviation)
        return Profile(self.calm.level + deviation, self.calm.slope - cuts)

    def named(self) -> dict[str, Profile]:
        rule = self.stylised.labeller.rule
        least = max(
            rule.adverse_unemployment_rise / rule.severe_unemployment_rise,
            rule.adverse_output_fall / rule.severe_output_fall,
        )
        profiles = {
            "adverse": self.profile(least + (1 - least) / 3, 0),
            "severely_adverse": self.profile(_SEVERE, 0),
            "stagflation": self.profile(_STAGFLATION, 1),
        }
        return {name: profiles[name] for name in self.stylised.labeller.scenarios if name in profiles}


def own_profile(resting: Profile, cases: Cases) -> Profile:
    """For a label of the user's: the mean of its windows' deviations from rest."""
    return Profile(
        resting.level + (cases.futures - resting.path(cases.jump_offs)).mean(axis=0), resting.slope
    )


def published_profile(prior: Profile, tables: Sequence[Published], stylised: Stylised) -> Profile:
    """Regress the tables on their jump-offs, cell by cell. Recent tables count most, and odd cells least.

    Where no table speaks, the history's profile moves with the cells that they do cover.
    """
    backbone = stylised.backbone
    futures = np.array([table.future for table in tables])
    jump_offs = np.array([backbone.jump_off(table.start) for table in tables])[:, None]
    age = np.array([table.age for table in tables])[:, None, None]
    known = ~np.isnan(futures)
    covered = known.any(axis=0)
    age = age - np.where(known, age, age.max()).min(axis=0)
    futures = np.nan_to_num(futures)
    ridge = np.where(backbone.is_level, 1, 30) * backbone.shock**2
    slope, trust = prior.slope, known + 1e-12
    for _ in range(3):
        weights = trust * 0.5 ** (age.clip(0) / _SLOPE_HALF_LIFE)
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
    weights = trust * 0.5 ** (age.clip(0) / _LEVEL_HALF_LIFE)
    typical = jump_offs[np.argmin([table.age for table in tables]), 0]
    change = np.where(covered, _mean(levels, weights) + slope * typical - prior.path(typical), np.nan)
    change = stylised.with_companions(change)
    # Designed shocks are far larger than those that the correlations were measured on.
    change = backbone.follow(change) * np.where(np.isnan(change).all(axis=0), 0.5, 1)
    for step in range(len(slope)):
        carried = slope[step - 1] * backbone.persistence if step else prior.slope[0]
        slope[step] = np.where(
            covered[step], slope[step], np.where(covered.any(axis=0), carried, prior.slope[step])
        )
    return Profile(prior.path(typical) + change - slope * typical, slope)


def _calm_profile(stylised: Stylised) -> Profile:
    """Unemployment and rates stay where they are, and a boom's momentum is soon gone."""
    backbone, steps = stylised.backbone, np.arange(1, stylised.horizon + 1)[:, None]
    stays = [
        v.role == "unemployment" or (v.kind == "interest_rate" and v.base is None)
        for v in stylised.basis.variables
    ]
    slowest = np.where(backbone.is_level, 0.85, 0.4) ** (4 / stylised.labeller.periods_per_year)
    pace = np.minimum(backbone.persistence, slowest)
    slope: Floats = np.where(stays & backbone.is_level, 1.0, pace) ** steps
    return Profile(backbone.rest * (1 - slope) + backbone.follow(stylised.calm()), slope)


def _mean(values: Floats, weights: Floats) -> Floats:
    mean: Floats = (values * weights).sum(axis=0) / weights.sum(axis=0)
    return mean
