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
    EQUITY,
    LEVELS,
    OTHER_LEVEL,
    OTHER_TREND,
    OUTPUT,
    PRICES,
    SHORT_RATE,
    UNEMPLOYMENT,
    Economy,
)

# In a disruption, real variables' shocks are at least so many usual ones, and the others' so many.
_DISRUPTED_SHOCKS = 6, 0.7
# A ratio counts as stable only over so many years, and if so much of a gap closes in a year.
_FEWEST_YEARS_TO_TIE, _LEAST_PULL = 10, 0.2


@dataclass(frozen=True)
class Adaptation:
    """Arrays are by variable, `(K,)`, unless they say otherwise."""

    backbone_share: Floats
    stress_share: Floats
    """The backbone's share in the centre of a stress."""
    widening: Floats
    backbone_widening: Floats
    """For variables that have no panel to make up for a short history."""
    stress_widening: Floats
    following: Floats
    """`(K, K)`: row k mixes the network's loadings of all the variables into those that k uses."""
    stress_following: Floats
    """The same for what a stress adds: links are tighter, and the short rate also answers as it has here."""
    normal: Floats
    """Where each stationary series settles."""
    settling: Floats
    """The share of its gap to normal that is left after a quarter."""
    leader: Integers
    """The variable to which each keeps a stable ratio, or itself."""
    pull: Floats
    """The share of that ratio's gap that closes in a period."""
    disruption: Floats
    """The size of the shocks in the worst disruption, in model coordinates."""
    tail_share: Floats
    """The power to which each takes the mixing variable."""
    okun: Floats
    largest_disinflation: Floats
    """In percent a quarter."""
    share_meeting_rule: Floats
    unemployment_cushion: Floats
    """Its floor, and where it begins to slow toward it, as shares of its lowest value."""

    @classmethod
    def fit(
        cls, training: Training, basis: Basis, economy: Economy, backbone: Backbone, assumptions: Assumptions
    ) -> Self:
        series = basis.center[basis.kept] + training.states * basis.scale
        known, per_year = economy.categories < OTHER_TREND, economy.per_year
        years = (training.observed.sum(axis=0) / per_year).clip(5)
        is_market = np.isin(economy.categories, [SHORT_RATE, EQUITY])
        panel_years = np.where(
            is_market, assumptions["cvae.blend.market_years"], assumptions["cvae.blend.panel_years"]
        )
        share = np.maximum(years / (years + panel_years), ~known * assumptions["cvae.blend.other"])
        # The panel's levels are all slow, so they teach nothing about one that is not, such as volatility.
        lasting = backbone.persistence ** (2 * per_year)
        share = 1 - (1 - share) * np.where(economy.categories == OTHER_LEVEL, lasting, 1)
        if per_year != 4:
            share = np.maximum(share, assumptions["cvae.blend.not_quarterly"])
        sizes = {"activity": "cvae.tails.disruption", "unemployment": "cvae.tails.disruption_unemployment"}
        disruption = [
            assumptions[sizes[v.category]] if v.category in sizes and category < OTHER_TREND else 0
            for v, category in zip(economy.variables, economy.categories, strict=True)
        ]
        is_real = np.array([v.category in sizes for v in economy.variables])
        least = np.where(is_real, *_DISRUPTED_SHOCKS) * backbone.shock
        is_unnamed = np.array([v.category is None and v.base is None for v in economy.variables])
        is_driver = [v.role in ("output", "unemployment") for v in economy.variables]
        half_life = 4 * assumptions["cvae.long_run.half_life"] / np.where(economy.is_level, 1, 3)
        widening = np.where(
            economy.categories == OUTPUT, assumptions["cvae.width.output"], assumptions["cvae.width.forecast"]
        )
        return cls(
            share.clip(0, 1),
            share.clip(0, 1)
            * np.where(known & (economy.categories != PRICES), assumptions["cvae.blend.in_stress"], 1),
            widening * (1 + assumptions["cvae.width.short_history"] / years),
            1 + is_unnamed * assumptions["cvae.width.short_unknown"] / years,
            np.where(is_driver, 1, assumptions["cvae.width.stress"]),
            *_following(series, economy, backbone, assumptions),
            _normal(series, basis, economy, backbone, assumptions),
            0.5 ** (1 / half_life.clip(1e-3)),
            *_stable_ratios(series, economy, assumptions["cvae.long_run.stable_ratio"]),
            np.maximum(disruption / (basis.scale * economy.points), least) * min(1, per_year / 4) ** 0.5,
            np.where(is_real, 1, assumptions["cvae.tails.shared"]),
            np.array(max(1e-6, assumptions["cvae.blend.okun"])),
            np.array(max(1e-6, assumptions["cvae.adaptation.largest_disinflation"] / 4)),
            np.array(assumptions["cvae.adaptation.share_meeting_rule"]),
            np.array([lowest := assumptions["cvae.long_run.lowest_unemployment"], (3 + lowest) / 4]),
        )


def _following(
    series: Floats, economy: Economy, backbone: Backbone, assumptions: Assumptions
) -> tuple[Floats, Floats]:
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

    def regressed(k: int, on: list[int]) -> tuple[Floats, float]:
        """A slope on every variable, and by how much a stress tightens them."""
        x, target = standard[seen[:, k]][:, on], standard[seen[:, k], k]
        ridge = assumptions["cvae.adaptation.prior_years"] * economy.per_year * np.eye(len(on))
        slopes = np.zeros(len(spread))
        slopes[on] = np.linalg.solve(x.T @ x + ridge, x.T @ target)
        # The ridge chooses among leads that move alike. It is not meant to weaken their joint effect.
        fitted = x @ slopes[on]
        slopes *= fitted @ target / (fitted @ fitted + economy.per_year) * spread[k] / spread
        correlation = fitted @ target / (np.linalg.norm(fitted) * np.linalg.norm(target) + 1e-9)
        return slopes, min(1 / max(correlation, 1e-9), assumptions["cvae.adaptation.contagion"])

    # A variable of a known category takes half of its loadings from the network.
    own = np.where(economy.categories < OTHER_TREND, 0.5, 0)[:, None] * np.eye(len(spread))
    following, in_stress = np.eye(len(spread)), np.eye(len(spread))
    for k in np.flatnonzero(~economy.is_lead) if leads else ():
        slopes, tightening = regressed(int(k), leads)
        following[k] = own[k] + (1 - own[k, k]) * slopes
        in_stress[k] = following[k] * tightening ** (1 - own[k, k])
    drivers = [economy.leads[c] for c in (OUTPUT, UNEMPLOYMENT, PRICES) if c in economy.leads]
    if drivers and (short := economy.leads.get(SHORT_RATE)) is not None:
        in_stress[short] = own[short] + (1 - own[short, short]) * regressed(short, drivers)[0]
    return following, in_stress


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
            low, high = (assumptions[f"cvae.long_run.{side}_real_rate"] for side in ("lowest", "highest"))
            usual = normal[prices] * economy.points[prices] * economy.per_year
            normal[k] = (usual + np.clip(real.median(), low, high)) / economy.points[k]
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
        categories = {economy.categories[k], OTHER_TREND}
        others = [
            j
            for j in trending[:place]
            if leader[j] == j
            and (economy.categories[k] == OTHER_TREND or economy.categories[j] in categories)
        ]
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
        statistic *= -slope * economy.per_year > _LEAST_PULL
        if others and statistic.max() > threshold:
            leader[k], pull[k] = others[statistic.argmax()], min(1, -slope[statistic.argmax()])
    return leader, pull
