"""Each column's `point`: whether it is in percent, fractions or basis points. The columns help each other."""

from typing import Any

import numpy as np

from stresskit.data.inference.column_statistics import ColumnStatistics
from stresskit.data.inference.columns import Fields, is_share
from stresskit.data.inference.growth_units import assign_growth_units
from stresskit.data.inference.names import Meaning
from stresskit.errors import StresskitError

# As a fraction this would be a rate of 45%, which hardly any unemployment or default rate reaches.
_HIGHEST_FRACTION = 0.45
# No unemployment rate has stayed below this many percent.
_LOWEST_PERCENT = 0.12
# Only Japan has kept interest rates near zero for longer.
_YEARS_NEAR_ZERO = 15


def assign_units(
    fields: Fields, meanings: dict[str, Meaning], profiles: dict[str, ColumnStatistics]
) -> list[str]:
    """Fill in `point`, `annualised` and `year_on_year` where the user has not, and return notes on doubts."""
    for name, own in fields.items():
        if "point" not in own and (point := _evident_point(meanings[name], profiles[name], own)):
            own["point"] = point
    evident = [
        own["point"] for name, own in fields.items() if "point" in own and _is_rate(meanings[name], own)
    ]
    table_point = max(sorted(set(evident)), key=evident.count, default=None)
    notes = assign_growth_units(fields, meanings, profiles, table_point)
    prices = [name for name, own in fields.items() if own["category"] == "prices"]
    inflation = max((_high_inflation(profiles[name], fields[name]) for name in prices), default=0)
    for name, own in fields.items():
        if "point" not in own and own["kind"] == "interest_rate":
            own["point"] = _extreme_rate_point(profiles[name], table_point, inflation)
        elif "point" not in own:
            own["point"] = _small_share_point(name, profiles[name], table_point, bool(own.get("role")))
    return notes


def _is_rate(meaning: Meaning, own: dict[str, Any]) -> bool:
    return (
        meaning.concept.form in ("share", "rate") and own["transform"] == "none" and not meaning.basis_points
    )


def _evident_point(meaning: Meaning, profile: ColumnStatistics, own: dict[str, Any]) -> float | None:
    """None where the name and the values leave it open."""
    if meaning.basis_points:
        return 100.0
    if own["kind"] == "growth_rate":
        return None
    if own["transform"] == "difference" and meaning.concept.form in ("quantity", "price"):
        return 0.01 if profile.size < 40 else 1.0  # A natural logarithm, or 100 times one.
    largest = max(profile.high, -profile.low)
    if is_share(meaning, profile):
        is_most_of_a_whole = (
            not meaning.concept.role and profile.low > 0.4 and profile.high < 1.5 * profile.low
        )
        if (profile.size < _LOWEST_PERCENT and largest < _HIGHEST_FRACTION) or (
            largest <= 1 and is_most_of_a_whole
        ):
            return 0.01
        return None if largest < _HIGHEST_FRACTION else 100.0 if largest > 100 else 1.0
    if own["category"] == "credit_spread" and own["kind"] != "interest_rate":
        return 0.01 if largest < 0.4 else 100.0 if profile.size > 40 else 1.0
    if own["kind"] == "interest_rate":
        return 1.0 if profile.size > 1 and largest < 100 else None
    return 1.0


def _high_inflation(profile: ColumnStatistics, own: dict[str, Any]) -> float:
    """The 90th percentile of a price column's growth, in percent a year."""
    if own["kind"] == "growth_rate":
        rates = profile.values / own["point"] * (1 if own["annualised"] else profile.periods_per_year)
    elif own["transform"] == "log_difference" and profile.low > 0:
        rates = 100 * np.diff(np.log(profile.values)) * profile.periods_per_year
    else:
        return 0.0
    return float(np.quantile(rates, 0.9))


def _extreme_rate_point(profile: ColumnStatistics, table_point: float | None, inflation: float) -> float:
    """Of an interest rate that is near zero or very high, or is not in percent."""
    high = float(np.quantile(profile.values, 0.9))
    if table_point == 0.01 and profile.size < 1 and profile.low > -0.03:
        return 0.01
    if profile.high >= 100 or profile.low <= -100:
        follows_inflation = inflation > min(40, high / 8) or (profile.size < 100 and profile.low > 0)
        return 1.0 if follows_inflation and table_point != 100 else 100.0
    if profile.low < -0.03:
        return 1.0
    if profile.high > 0.4:
        return 0.01 if inflation > 25 * high and profile.low > 0.02 else 1.0
    is_brief = len(profile.values) <= _YEARS_NEAR_ZERO * profile.periods_per_year
    return 1.0 if table_point == 1 and is_brief and profile.high > 0.08 and inflation < 5 else 0.01


def _small_share_point(
    name: str, profile: ColumnStatistics, table_point: float | None, matters: bool
) -> float:
    """Of a share such as 0.2, which may be 0.2% or 20%. A fraction needs a third decimal."""
    if table_point == 0.01:
        return 0.01
    if np.allclose(profile.values, profile.values.round(2), rtol=0, atol=1e-9):
        return 1.0
    if table_point == 1 and matters:
        raise StresskitError(
            f"Is {name!r} about {profile.size:.2g}% or about {100 * profile.size:.0f}%? Under "
            f"[variables.{name!r}], set point = 1 if it is in percent, or point = 0.01 if it is a fraction."
        )
    return table_point if table_point == 1 else 0.01
