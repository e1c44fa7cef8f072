"""What the network reads of the past: each variable in units of its own usual move, and the economy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np

from stresskit.api import Booleans, Floats, Integers
from stresskit_cvae.pooled.economy import (
    CATEGORIES,
    LONG_RATE,
    OTHER_TREND,
    PAST,
    SHORT_RATE,
    UNEMPLOYMENT,
    Economy,
)

OWN_FEATURES, ECONOMY_FEATURES = 20, 31
CYCLICAL, TREND, ABSOLUTE = slice(0, 13), 13, slice(18, 20)
"""Of a variable's own features: those that are 0 at rest, its trend, and those that need known units."""

# These define the features, so weights that were trained on them depend on them. None is a belief.
_OUTLIER = 3.5
_LEAST_UNIT = 0.03
_RATE_ROOM, _UNEMPLOYMENT_FLOOR = 0.3, 0.6
NO_FLOOR = 1e4


@dataclass(frozen=True)
class Examples:
    """Jump-offs `(n, K, ...)` and what followed each. Moves are in `unit`s, from the jump-off."""

    own: Floats
    economy: Floats
    """`(n, features)`, NaN where the table lacks what a feature needs."""
    category: Integers
    is_lead: Booleans
    quarters: Integers
    """How many past changes are known."""
    unit: Floats
    """The usual quarterly move, in points or percent."""
    room: Floats
    """How far each variable can fall."""
    future: Floats

    @classmethod
    def of(cls, economy: Economy, windows: Floats) -> Self:
        past = _Past(windows[..., : PAST + 1])
        unit = past.unit + np.where(economy.categories < OTHER_TREND, _LEAST_UNIT, past.roughness / 20 + 1e-9)
        last, lowest = past.levels[..., -1], np.fmin.reduce(past.levels, axis=-1)
        floor = np.select(
            [economy.categories == UNEMPLOYMENT, np.isin(economy.categories, [SHORT_RATE, LONG_RATE])],
            [_UNEMPLOYMENT_FLOOR * lowest - _LEAST_UNIT, np.minimum(lowest, 0) - _RATE_ROOM],
            np.nan,
        )
        return cls(
            own=np.nan_to_num(_own(past, economy, unit)).clip(-4, 4).astype(np.float32),
            economy=_economy(past, economy.leads).astype(np.float32),
            category=np.tile(economy.categories, (len(unit), 1)),
            is_lead=np.tile(economy.is_lead, (len(unit), 1)),
            quarters=(~np.isnan(past.changes)).sum(axis=-1) * ~np.isnan(last),
            unit=unit,
            room=np.nan_to_num((last - floor) / unit, nan=NO_FLOOR).clip(0.1),
            future=((windows[..., PAST + 1 :] - last[..., None]) / unit[..., None]).astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Narrower tables are padded with variables of which nothing is known."""
        width = max(part.unit.shape[1] for part in parts)
        fillers = {"future": np.nan, "room": NO_FLOOR, "unit": 1, "category": OTHER_TREND}

        def padded(part: Self, name: str) -> Any:
            values = getattr(part, name)
            extra = [(0, 0), (0, (width - values.shape[1]) * (name != "economy")), (0, 0)][: values.ndim]
            return np.pad(values, extra, constant_values=fillers.get(name, 0))

        return cls(*(np.concatenate([padded(part, f.name) for part in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@cache
def needs() -> Booleans:
    """`(categories, features)`: which features of the economy are lost with each category."""
    count = len(CATEGORIES)
    past = _Past(np.random.default_rng(0).standard_normal((1, count, PAST + 1)))
    without = [{c: c for c in range(count) if c != lost} for lost in range(count)]
    return np.isnan([_economy(past, leads)[0] for leads in without])


class _Past:
    """Levels `(n, K, PAST + 1)`, with their quarterly and yearly changes."""

    def __init__(self, levels: Floats) -> None:
        self.levels, self.changes = levels, np.diff(levels)
        self.usual, self.spread, self.calm = _winsorised(self.changes)
        usual, spread, yearly = _winsorised(levels[..., 4:] - levels[..., :-4])
        self.yearly = yearly - usual[..., None]
        self.yearly_spread = np.where(np.isnan(spread), 2 * self.spread, spread)
        self.unit = np.nan_to_num(np.sqrt(self.spread * self.yearly_spread / 2))
        self.roughness = np.nan_to_num(_mean(np.abs(self.changes), PAST))
        self.trend = _mean(self.calm, 40)


def _own(past: _Past, economy: Economy, unit: Floats) -> Floats:
    levels, is_level, last = past.levels, economy.is_level, past.levels[..., -1]
    trend = np.where(is_level, 0, past.trend)
    momentum, outsized = past.calm - trend[..., None], np.nan_to_num(past.changes - past.calm)
    moves = [
        momentum[..., -1],
        momentum[..., -2],
        momentum[..., -4:].mean(axis=-1),
        _mean(momentum, 4),
        _mean(momentum, 10) * 2,
        outsized[..., -1] / 4,
        outsized[..., -4:].sum(axis=-1) / 4,
        is_level * (last - _mean(levels, 20)) / 8,
        is_level * (last - _mean(levels, 80)) / 8,
        is_level * (last - np.fmin.reduce(levels[..., -12:], axis=-1)) / 8,
        (last - np.fmax.reduce(levels[..., -20:], axis=-1)) / 8,
    ]
    surprises = past.calm - past.usual[..., None]
    turbulence = [np.log(_mean(np.abs(surprises), life) / past.spread + 0.1) for life in (2, 8)]
    output = past.yearly[:, [economy.leads[0]]] if 0 in economy.leads else np.nan * past.yearly
    habits = [
        np.arcsinh(trend / 2 / unit),
        2 * np.log(past.yearly_spread / past.spread / 2.5),
        2 * _correlation(surprises[..., 1:], surprises[..., :-1]),
        _correlation(past.yearly, output),
        np.log((~np.isnan(past.changes)).mean(axis=-1) + 0.01),
        np.log(unit),
        np.where(is_level, np.arcsinh(last / 2) - 1.5, np.arcsinh(trend) - 0.7),
    ]
    return np.stack([*np.arcsinh(moves / unit), *turbulence, *habits], axis=-1)


def _economy(past: _Past, leads: Mapping[int, int]) -> Floats:
    """In points, or percent a year."""

    def of_leads(values: Floats) -> list[Floats]:
        return [values[:, leads[c]] if c in leads else np.nan * values[:, 0] for c in range(len(CATEGORIES))]

    def growth(level: Floats, quarters: int) -> Floats:
        change: Floats = (level[:, -1] - level[:, -1 - quarters]) * 4 / quarters
        return change

    def pace(changes: Floats, quarters: int) -> Floats:
        mean: Floats = 4 * changes[:, -quarters:].mean(axis=1)
        return mean

    def gap(level: Floats, half_life: int) -> Floats:
        distance: Floats = level[:, -1] - _mean(level, half_life)
        return distance

    output, unemployment, prices, short, long, equity, houses, credit = of_leads(past.levels)
    growing, firing, inflating, *_, lending = of_leads(past.calm)
    inflation, income = growth(prices, 4), output + prices
    trend, potential = 4 * of_leads(past.trend)[0], 4 * _mean(growing, 16)
    features = [
        *(inflation, inflation - growth(prices, 20), pace(inflating, 1) - inflation),
        *(short[:, -1], short[:, -1] - inflation, growth(short, 4), gap(short, 12)),
        *(long[:, -1] - short[:, -1], growth(long, 2), gap(long, 12)),
        long[:, -1] - 4 * _mean(inflating, 6) - potential,
        *(pace(firing, 1), pace(firing, 4), gap(unemployment, 20)),
        *(pace(growing, 2) - trend, pace(growing, 8) - trend, potential),
        *(growth(credit - prices, 12), growth(credit - income, 20), gap(credit - income, 30)),
        pace(lending, 2) - growth(credit, 12),
        *(growth(houses, 2) - inflation, growth(houses - prices, 12), growth(houses - prices, 32)),
        gap(houses - income, 30),
        *(growth(equity, 1), growth(equity, 4), growth(equity - prices, 16), gap(equity - income, 30)),
        *of_leads(np.log(past.unit + _LEAST_UNIT))[:2],
    ]
    return np.stack(features, axis=-1)


def _mean(values: Floats, half_life: float) -> Floats:
    """Over the last axis, with weights that halve in so many quarters. NaN if nothing is known."""
    weights, unknown = 0.5 ** (np.arange(values.shape[-1])[::-1] / half_life), np.isnan(values)
    total = ~unknown @ weights
    mean: Floats = np.where(unknown, 0, values) @ weights / np.where(total > 0, total, np.nan)
    return mean


def _winsorised(changes: Floats) -> tuple[Floats, Floats, Floats]:
    """Their mean, their mean distance from it, and the changes with outliers drawn in."""
    calm = changes
    for _ in range(5):
        mean = _mean(calm, 24)[..., None]
        spread = _mean(np.abs(calm - mean), 24)[..., None] + 1e-12
        calm = changes.clip(mean - _OUTLIER * spread, mean + _OUTLIER * spread)
    return mean[..., 0], spread[..., 0], calm


def _correlation(first: Floats, second: Floats) -> Floats:
    sizes = _mean(first**2 + 0 * second, 32) * _mean(second**2 + 0 * first, 32)
    correlation: Floats = _mean(first * second, 32) / np.sqrt(sizes + 1e-60)
    return correlation
