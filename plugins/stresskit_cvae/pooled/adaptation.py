"""What a fit takes from the user's history: how variables follow the main ones, and where they settle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stresskit.api import Assumptions, Booleans, Floats, Integers
from stresskit.statespace import Basis, Training, robust_spread
from stresskit_cvae.backbone import CLIPPED_AT, Backbone
from stresskit_cvae.pooled.economy import (
    CREDIT,
    LEVELS,
    OTHER_LEVEL,
    OTHER_TREND,
    OUTPUT,
    PRICES,
    Economy,
)

_FEWEST_YEARS_TO_TIE = 10


@dataclass(frozen=True)
class Adaptation:
    """Arrays are by variable, `(K,)`, unless they say otherwise."""

    backbone_share: Floats
    widening: Floats
    stress_widening: Floats
    following: Floats
    """`(K, K)`: row k mixes the network's loadings of all the variables into those that k uses."""
    normal: Floats
    """Where each stationary series settles."""
    settling: Floats
    """The share of its gap to normal that is left after a quarter."""
    leader: Integers
    """The variable to which each keeps a stable ratio, or itself."""
    pull: Floats
    """The share of that ratio's gap that closes in a period."""
    disruption: Floats
    share_meeting_rule: Floats

    @classmethod
    def fit(
        cls, training: Training, basis: Basis, economy: Economy, backbone: Backbone, assumptions: Assumptions
    ) -> Self:
        series = basis.center[basis.kept] + training.states * basis.scale
        known, per_year = economy.categories < OTHER_TREND, economy.per_year
        share = np.where(known, assumptions["cvae.blend.known"], assumptions["cvae.blend.other"])
        if per_year != 4:
            share = np.maximum(share, assumptions["cvae.blend.not_quarterly"])
        is_real = np.array([v.category in ("activity", "unemployment") for v in economy.variables])
        is_driver = [v.role in ("output", "unemployment") for v in economy.variables]
        half_life = 4 * assumptions["cvae.long_run.half_life"] / np.where(economy.is_level, 1, 3)
        return cls(
            share.clip(0, 1),
            np.where(
                economy.categories == OUTPUT,
                assumptions["cvae.width.output"],
                assumptions["cvae.width.forecast"],
            ),
            np.where(is_driver, 1, assumptions["cvae.width.stress"]),
            _following(series, economy, backbone, assumptions["cvae.adaptation.prior_years"]),
            _normal(series, basis, economy, backbone, assumptions),
            0.5 ** (1 / half_life.clip(1e-3)),
            *_stable_ratios(series, economy, assumptions["cvae.long_run.stable_ratio"]),
            np.where(is_real, assumptions["cvae.tails.disruption"] ** min(1, per_year / 4), 1),
            np.array(assumptions["cvae.adaptation.share_meeting_rule"]),
        )


def _following(series: Floats, economy: Economy, backbone: Backbone, prior_years: float) -> Floats:
    """Regress each variable's news over a year on that of the categories' leads.

    A year, since the noise in single periods hides how closely series share a cycle.
    """
    lasting = np.where(economy.is_level, backbone.persistence, 0)
    news = (series[1:] - lasting * series[:-1]) * economy.points
    yearly = pd.DataFrame(news).rolling(economy.per_year).sum().to_numpy()
    seen: Booleans = ~np.isnan(yearly)
    yearly = np.nan_to_num(yearly)
    yearly = (yearly - yearly.sum(axis=0) / seen.sum(axis=0).clip(1)) * seen
    spread = robust_spread(yearly, seen)
    standard = (yearly / spread).clip(-CLIPPED_AT, CLIPPED_AT)
    leads = [k for category, k in economy.leads.items() if category != CREDIT]
    following = np.eye(len(spread))
    for k in np.flatnonzero(~economy.is_lead) if leads else ():
        x = standard[seen[:, k]][:, leads]
        gram = x.T @ x + prior_years * economy.per_year * np.eye(len(leads))
        slopes = np.linalg.solve(gram, x.T @ standard[seen[:, k], k])
        # The ridge chooses among leads that move alike. It is not meant to weaken their joint effect.
        fitted = x @ slopes
        slopes *= fitted @ standard[seen[:, k], k] / (fitted @ fitted + economy.per_year)
        own = 0.5 * (economy.categories[k] < OTHER_TREND)
        following[k, leads], following[k, k] = (1 - own) * slopes * spread[k] / spread[leads], own
    return following


def _normal(
    series: Floats, basis: Basis, economy: Economy, backbone: Backbone, assumptions: Assumptions
) -> Floats:
    """The backbone's, except that interest rates settle at a real rate above normal inflation."""
    normal = basis.center[basis.kept] + backbone.rest * basis.scale
    if (prices := economy.leads.get(PRICES)) is None:
        return normal
    points = series * economy.points
    inflation = pd.Series(points[:, prices]).rolling(economy.per_year).sum()
    for k in np.flatnonzero(np.isin(economy.categories, LEVELS[1:]) & (economy.categories != OTHER_LEVEL)):
        if (real := points[:, k] - inflation).notna().any():
            bounds = (assumptions[f"cvae.long_run.{side}_real_rate"] for side in ("lowest", "highest"))
            usual = normal[prices] * economy.points[prices] * economy.per_year
            normal[k] = (usual + np.clip(real.median(), *bounds)) / economy.points[k]
    return normal


def _stable_ratios(series: Floats, economy: Economy, threshold: float) -> tuple[Integers, Floats]:
    """Each variable's leader and pull. The null of the Dickey-Fuller test is that a ratio wanders."""
    leader, pull = np.arange(series.shape[1]), np.zeros(series.shape[1])
    in_percent = [v.logged or v.is_logarithm or v.kind == "growth_rate" for v in economy.variables]
    trending = [
        k for k in np.argsort(~economy.is_lead, kind="stable") if in_percent[k] and not economy.is_level[k]
    ]
    # Backwards from the last row, so that a series which starts late is tested where it is known.
    whole = pd.DataFrame(series * economy.points).ffill(limit=economy.per_year).to_numpy()
    levels = -whole[::-1].cumsum(axis=0)[::-1]
    threshold += np.log(max(1, len(trending) * (len(trending) - 1) / 2)) / 3
    for place, k in enumerate(trending):
        others = [j for j in trending[:place] if leader[j] == j]
        gaps = levels[:, [k]] - levels[:, others]
        seen = ~np.isnan(gaps[:-1])
        count = seen.sum(axis=0).clip(1)
        before, change = np.nan_to_num(gaps[:-1]), np.nan_to_num(np.diff(gaps, axis=0))
        before = (before - before.sum(axis=0) / count) * seen
        slope = (before * change).sum(axis=0) / ((before**2).sum(axis=0) + 1e-12)
        error = np.sqrt(
            ((change - slope * before) ** 2).sum(axis=0) / count / ((before**2).sum(axis=0) + 1e-12)
        )
        statistic = -slope / (error + 1e-12) * (count >= _FEWEST_YEARS_TO_TIE * economy.per_year)
        if others and statistic.max() > threshold:
            leader[k], pull[k] = others[statistic.argmax()], min(1, -slope[statistic.argmax()])
    return leader, pull
