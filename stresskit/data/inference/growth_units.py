"""What a growth rate's numbers mean: year on year, annualised or per period, and in which unit.

Each reading is weighed by Bayes' rule. The evidence is how fast and how unevenly the level would have grown,
how that compares with unemployment (Okun's law) and interest rates (Fisher's), the rate's autocorrelation,
and how the other growth rates are stated. The norms are those of 49 economies since 1960.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from stresskit.arrays import Floats
from stresskit.data.inference.column_statistics import ColumnStatistics
from stresskit.data.inference.columns import Fields
from stresskit.data.inference.names import Basis, Meaning
from stresskit.errors import BadSetting, StresskitError
from stresskit.notes import UnitNote


@dataclass(frozen=True)
class _Norm:
    """A positive statistic's median, and the standard deviation of its logarithm."""

    median: float
    spread: float

    def log_density(self, statistic: Floats) -> Floats:
        """Student's t with 8 degrees of freedom, so that no one statistic decides alone."""
        distance = np.log(statistic.clip(1e-9) / self.median) / self.spread
        return np.asarray(-4.5 * np.log1p(distance**2 / 8))


# The median size of a year's growth in percent, by role or category.
_SIZES = {
    "output": _Norm(3.1, 0.45),
    "activity": _Norm(3.2, 0.7),
    "prices": _Norm(2.6, 0.75),
    "equity": _Norm(15, 0.5),
    "commodity": _Norm(17, 0.6),
    None: _Norm(4, 1.1),
}
_OUTPUT_VARIATION = _Norm(1.7, 0.75)
_OKUN = _Norm(2.4, 0.6)
"""The variation of a year's growth, over that of the year's change in unemployment."""
_FISHER = _Norm(0.75, 0.45)
"""Inflation over the interest rate, each plus a point. Rates below 2% are held up by their floor."""

_POINTS = {1.0: 0.8, 0.01: 0.2, 100.0: 0.001}
_BASES: dict[Basis, float] = {"year_on_year": 0.37, "annualised": 0.38, "per_period": 0.25}
# How much likelier each basis is (rows) when the table's other growth rates have a basis (columns).
_BASIS_GIVEN_OTHERS = np.array([[1.5, 0.6, 0.7], [0.6, 2.0, 0.25], [0.7, 0.25, 2.5]])
_READINGS = list(product(_POINTS, _BASES))
_POINT, _BASIS = (np.array(each) for each in zip(*_READINGS, strict=True))
_PRESET_ODDS, _SAME_POINT_ODDS = 30, 10
_LARGEST_UNNAMED_FRACTION = 0.15
_ASK_BELOW, _NOTE_BELOW = 0.7, 0.95
_SPOKEN = {
    "year_on_year": "on the year before",
    "annualised": "on the period before, at an annual rate",
    "per_period": "on the period before, not at an annual rate",
}
_UNITS = {1.0: "in percent", 0.01: "as a fraction", 100.0: "in basis points"}


def assign_growth_units(
    fields: Fields,
    meanings: dict[str, Meaning],
    profiles: dict[str, ColumnStatistics],
    table_point: float | None,
) -> list[str]:
    """Fill in the growth rates' units. `table_point` is that of the table's other rates, if it is evident."""
    rates = [name for name, own in fields.items() if own["kind"] == "growth_rate"]
    scores = {name: _scores(name, fields, meanings[name], profiles, table_point) for name in rates}
    chances = {name: softmax(each) for name, each in scores.items()}
    notes: list[str] = []
    for name in rates:
        own, profile = fields[name], profiles[name]
        others = [chances[other] for other in rates if other != name and fields[other]["category"]]
        chance = softmax(scores[name] + (_agreement(np.mean(others, axis=0)) if others else 0))
        # Year on year or annualised is a finer point than a factor of 4, 12 or 100.
        factors = _to_yearly_percent(own, profile)
        alike = np.isclose(factors[:, None], factors) @ chance
        best = int(np.argmax(chance * (alike == alike.max())))
        point, basis = _READINGS[best]
        if (
            own.get("role")
            and alike[best] < _NOTE_BELOW
            and profile.size
            and meanings[name].preset_annualised is None
        ):
            rival = int(np.argmax(chance * ~np.isclose(factors, factors[best])))
            notes.append(_doubt(name, best, rival, alike[best], factors * float(np.median(profile.values))))
        own.setdefault("point", point)
        own.setdefault("annualised", basis != "per_period")
        own.setdefault("year_on_year", basis == "year_on_year")
    for name, own in fields.items():
        own.setdefault("annualised", True)
        if own.setdefault("year_on_year", False) and not (own["annualised"] and name in rates):
            raise BadSetting(f"To be year_on_year, {name!r} must be a growth_rate that is annualised.")
    return notes


def _to_yearly_percent(own: dict[str, Any], profile: ColumnStatistics) -> Floats:
    factors: Floats = np.where(_BASIS == "per_period", profile.periods_per_year, 1) / own.get("point", _POINT)
    return factors


def _scores(
    name: str,
    fields: Fields,
    meaning: Meaning,
    profiles: dict[str, ColumnStatistics],
    table_point: float | None,
) -> Floats:
    """The logarithm of each reading's odds, before the other growth rates are heard."""
    own, profile = fields[name], profiles[name]
    odds = np.array([_POINTS[point] * _BASES[basis] for point, basis in _READINGS])
    odds *= np.where(table_point == _POINT, _SAME_POINT_ODDS, 1)
    if meaning.preset_annualised is not None:
        odds[("annualised" if meaning.preset_annualised else "per_period") == _BASIS] *= _PRESET_ODDS
    scores = np.log(odds) + (_BASIS == "year_on_year") * _overlap(profile)
    factors, yearly = _to_yearly_percent(own, profile), _yearly(profile)
    is_output = meaning.concept.role == "output"
    size = _SIZES.get("output" if is_output else own["category"], _SIZES[None])
    scores += size.log_density(factors * np.nanmedian(np.abs(yearly)))
    if is_output:
        scores += _OUTPUT_VARIATION.log_density(factors * _variation(yearly))
        scores += _okun(yearly, factors, fields, profiles)
    elif own["category"] == "prices":
        scores += _fisher(yearly, factors, fields, profiles, table_point)
    if own["category"] in ("activity", "prices"):  # Neither can fall by more than all of itself.
        scores -= 10 * (
            profile.low / own.get("point", _POINT) < -100 * np.where(_BASIS == "annualised", 2, 1)
        )
    return np.where(_allowed(own, meaning, profile), scores, -np.inf)


def _allowed(own: dict[str, Any], meaning: Meaning, profile: ColumnStatistics) -> Any:
    """The readings that the user's settings leave open, and of those any that the name does."""
    is_per_year, is_on_year = _BASIS != "per_period", _BASIS == "year_on_year"
    allowed = np.ones(len(_READINGS), bool)
    for limit in (
        is_on_year == own.get("year_on_year", is_on_year),
        is_per_year == own.get("annualised", is_per_year),
        own.get("point", _POINT) == _POINT if own.get("point", 1) in _POINTS else _POINT == 1,
        (_BASIS == "annualised") | (profile.periods_per_year > 1),
        np.isin(_BASIS, meaning.bases),
        ~(is_on_year & profile.seasonal),
        (_POINT != 0.01) | (profile.size < _LARGEST_UNNAMED_FRACTION) | bool(own["category"]),
    ):
        if (allowed & limit).any():
            allowed &= limit
    return allowed


def _overlap(profile: ColumnStatistics) -> float:
    """The log odds that a rate is year on year: a shock then stays for a year, and drops out all at once.

    The autocorrelation of its changes at one period, less that at a year, is about 0.55 for such a rate and
    -0.3 for any other.
    """
    changes, year = np.diff(profile.values), profile.periods_per_year
    changes -= np.median(changes)
    limit = 1.5 * np.quantile(np.abs(changes), 0.8)
    if len(changes) < 2 * year or limit == 0:
        return 0.0
    changes = changes.clip(-limit, limit) / limit
    gap = (changes[1:] @ changes[:-1] - changes[year:] @ changes[:-year]) / (changes @ changes)
    return float(0.85 * (gap - 0.15) / (0.04 + 1.5 / len(changes)))


def _yearly(profile: ColumnStatistics) -> Floats:
    """The rate's average over the year up to each period."""
    return (
        pd.Series(profile.column).rolling(profile.year, min_periods=(profile.year + 1) // 2).mean().to_numpy()
    )


def _variation(series: Floats) -> float:
    return float(np.nanmean(np.abs(series - np.nanmedian(series))))


def _okun(yearly: Floats, factors: Floats, fields: Fields, profiles: dict[str, ColumnStatistics]) -> Any:
    for name, own in fields.items():
        if own.get("role") == "unemployment" and "point" in own:
            level, year = profiles[name].column / own["point"], profiles[name].year
            rises, growth = level[year:] - level[:-year], yearly[year:]
            shared = ~np.isnan(rises + growth)
            if shared.sum() >= 3 * year and (variation := _variation(rises[shared])):
                return _OKUN.log_density(factors * _variation(growth[shared]) / variation)
    return 0.0


def _fisher(
    yearly: Floats,
    factors: Floats,
    fields: Fields,
    profiles: dict[str, ColumnStatistics],
    table_point: float | None,
) -> Any:
    """Against the median of the table's interest rates. A very high one may be in basis points instead."""
    rates = [
        profiles[name].column / point
        for name, own in fields.items()
        if own["category"] in ("short_rate", "long_rate")
        and (point := own.get("point", 1 if profiles[name].size > 1 else table_point))
    ]
    pairs = [np.abs([yearly, rate])[:, ~np.isnan(yearly + rate)] for rate in rates]
    if not (medians := [np.median(pair, axis=1) for pair in pairs if pair.size]):
        return 0.0
    inflation, rate = np.median(medians, axis=0)
    readings = [rate, rate / 100] if rate > 100 else [rate]
    return np.max(
        [_FISHER.log_density((factors * inflation + 1) / (max(r, 2) + 1)) for r in readings], axis=0
    )


def _agreement(chances: Floats) -> Floats:
    """The log odds of each reading, from the other columns' `chances` of each."""
    same_point = np.where(np.eye(len(_POINTS)), _SAME_POINT_ODDS, 1)
    return np.asarray(np.log(np.kron(same_point, _BASIS_GIVEN_OTHERS) @ chances))


def _doubt(name: str, best: int, rival: int, chance: float, usual: Floats) -> UnitNote:
    """A note on the reading that was chosen, or a question if it is hardly likelier than its rival."""

    def reading(index: int) -> str:
        point, basis = _READINGS[index]
        return f"growth {_SPOKEN[basis]}, {_UNITS[point]} (usually {usual[index]:.2g}% a year)"

    def settings(index: int) -> str:
        point, basis = _READINGS[index]
        return f"annualised = {str(basis != 'per_period').lower()} and point = {point:g}"

    if chance < _ASK_BELOW:
        raise StresskitError(
            f"Is {name!r} {reading(best)}, or {reading(rival)}? Its name and values do not tell. Under "
            f"[variables.{name!r}], set {settings(best)} for the first, or {settings(rival)} for the second."
        )
    return UnitNote(
        f"{name!r} is read as {reading(best)}. If it is {reading(rival)}, set {settings(rival)} for it."
    )
