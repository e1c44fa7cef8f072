"""Puts each point of a yield curve between its neighbours, and each rating beside the nearest one."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.generators.satellites.columns import Columns
from stresskit.generators.satellites.ladders import Tenor, grades_by_market, tenors_by_economy
from stresskit.generators.satellites.plan import Limit, Plan

_LONG, _MIDDLE, _MONEY_MARKET = 10, 5, 0.25
_BBB = 4
_MOST_RUNGS = 40


def on_curves(columns: Columns, assumptions: Assumptions) -> tuple[dict[str, Plan], list[list[str]]]:
    """Each point as a blend of those placed before it, and each curve's anchors, which have no plan.

    The anchors are the short end and the long end, and in a curve of three points five years.
    """
    plans, anchors = {}, []
    for group in tenors_by_economy(list(columns.variables.values())):
        tenors = [tenor for tenor in group if not columns.variables[tenor.name].follows]
        if len(tenors) < 2:
            continue
        instruments = [tenor.instrument for tenor in tenors if tenor.years]
        main = "" if "" in instruments else max(instruments, key=instruments.count, default="")
        placed = _anchors(tenors, main, columns)
        anchors.append([tenor.name for tenor in placed])
        waiting = [tenor for tenor in tenors if tenor not in placed]
        for tenor in _in_turn(waiting, main, placed, columns, assumptions):
            weights = _blend(tenor.years, placed, assumptions)
            if _keeps_close(tenor.name, weights, columns, assumptions):
                anchor = placed[0].name if tenor.years <= _MONEY_MARKET else None
                plans[tenor.name] = Plan("curve", tuple(weights), tuple(weights.values()), anchor)
                if tenor.instrument == main and tenor.years not in {each.years for each in placed}:
                    placed.append(tenor)
    return plans, anchors


def on_ladders(columns: Columns, assumptions: Assumptions) -> dict[str, Plan]:
    """Every rating but the one nearest BBB. Its spread moves in proportion to its neighbour's."""
    plans = {}
    for market in grades_by_market(list(columns.variables.values())):
        grades = {name: grade for name, grade in market.items() if not columns.variables[name].follows}
        order = sorted(grades, key=lambda n: (*columns.rank(n)[:3], abs(grades[n] - _BBB), columns.rank(n)))
        placed = [name for i, name in enumerate(order) if not i or columns.is_pinned(name)]
        for name in (name for name in order if name not in placed):
            nearest = min(placed, key=lambda other: abs(grades[other] - grades[name]))
            if columns.likeness(name, nearest) > assumptions["satellites.rating_correlation"]:
                plans[name] = _beside(name, nearest, columns, assumptions)
                placed.append(name)
    return plans


def limits(plans: Mapping[str, Plan], columns: Columns, assumptions: Assumptions) -> list[Limit]:
    """What keeps a curve as smooth as it has been, ratings in order, and a lending rate over its base."""
    found = []
    for name, plan in plans.items():
        variable = columns.variables[name]
        if variable.base is not None and variable.min_spread is not None:
            found.append(Limit(name, (variable.base,), -variable.min_spread, None))
        if plan.reason == "curve":
            found.append(_as_near_as_usual(name, plan.drivers, columns, assumptions))
        if plan.anchor is not None:
            found.append(_as_near_as_usual(name, (plan.anchor,), columns, assumptions))
    for grades in grades_by_market(list(columns.variables.values())):
        found += (limit for limit in _in_order(grades, columns) if limit.name in plans)
    return found


def _as_near_as_usual(
    name: str, others: tuple[str, ...], columns: Columns, assumptions: Assumptions
) -> Limit:
    own, *around = _recent([name, *others], columns, assumptions)
    bends = np.array([np.min(around, axis=0) - own, own - np.max(around, axis=0)])
    most = np.maximum(np.quantile(bends, assumptions["satellites.curve_bend"], axis=1), bends[:, -1])
    return Limit(name, others, *most.clip(0).tolist())


def _in_order(grades: Mapping[str, float], columns: Columns) -> Iterator[Limit]:
    for better, worse in combinations(sorted(list(grades)[:_MOST_RUNGS], key=grades.__getitem__), 2):
        gaps = columns.values[worse] - columns.values[better]
        gaps = gaps[~np.isnan(gaps)]
        same_units = columns.variables[better].point == columns.variables[worse].point
        if grades[better] < grades[worse] and same_units and gaps.size and (gaps >= 0).mean() > 0.9:
            margin = max(0.0, float(gaps.min())) / 2  # A gap can set a new low, but not vanish.
            yield Limit(worse, (better,), -margin, None)
            yield Limit(better, (worse,), None, -margin)


def _anchors(tenors: Sequence[Tenor], main: str, columns: Columns) -> list[Tenor]:
    def best(among: Sequence[Tenor], years: float) -> list[Tenor]:
        def rank(tenor: Tenor) -> tuple[object, ...]:
            is_aside = bool(tenor.years) and tenor.instrument != main
            return *columns.rank(tenor.name)[:3], is_aside, abs(tenor.years - years), columns.rank(tenor.name)

        return sorted(among, key=rank)[:1]

    shortest = min(tenor.years for tenor in tenors)
    anchors = best([tenor for tenor in tenors if tenor.years <= max(1, shortest)], 0)
    anchors += best([tenor for tenor in tenors if tenor.years >= anchors[0].years + 1.5], _LONG)
    middle = [
        t for t in tenors if (t.years, t.instrument) == (_MIDDLE, anchors[-1].instrument) and t not in anchors
    ]
    # A fuller curve is smooth only if five years lies between its ends. A publisher's own spread is kept.
    anchors += [t for t in best(middle, 0) if len(tenors) == 3 or columns.meanings[t.name].preset_base]
    return anchors + [tenor for tenor in tenors if columns.is_pinned(tenor.name) and tenor not in anchors]


def _place(years: float, assumptions: Assumptions) -> float:
    """From 0 at the policy rate toward 1: a curve of level and slope alone is straight on this scale."""
    decayed = max(years, 1e-9) / assumptions["satellites.curve_decay"]
    return float(1 + np.expm1(-decayed) / decayed)


def _in_turn(
    waiting: Sequence[Tenor], main: str, placed: Sequence[Tenor], columns: Columns, assumptions: Assumptions
) -> Iterator[Tenor]:
    """The widest gap is filled first, so that each point's own noise carries its neighbours with it."""
    places = np.array([_place(tenor.years, assumptions) for tenor in waiting])
    later = np.array(
        [4 * (t.instrument != main) + 2 * columns.is_short(t.name) for t in waiting], dtype=float
    )
    later -= [tenor.years == _MIDDLE for tenor in waiting]  # Scenarios often give it.
    for _ in waiting:
        taken = np.array([_place(tenor.years, assumptions) for tenor in placed])
        best = int((later - np.abs(places[:, None] - taken).min(axis=1)).argmin())
        later[best] = np.inf
        yield waiting[best]


def _blend(years: float, placed: Sequence[Tenor], assumptions: Assumptions) -> dict[str, float]:
    points = sorted({tenor.years: tenor for tenor in reversed(placed)}.values(), key=lambda t: t.years)
    same = [tenor for tenor in points if tenor.years == years]
    if same or len(points) == 1 or years < points[0].years:
        return {(same or points)[0].name: 1.0}
    index = min(len(points) - 1, sum(tenor.years < years for tenor in points))
    shorter, longer = points[index - 1 : index + 1]
    start, end, place = (_place(each, assumptions) for each in (shorter.years, longer.years, years))
    share = min(2.0, (place - start) / (end - start))
    return {shorter.name: 1 - share, longer.name: share}


def _recent(names: Sequence[str], columns: Columns, assumptions: Assumptions) -> Floats:
    """`(names, T)`: the latest periods in which all of them are known."""
    values = np.array([columns.values[name] for name in names])
    count = round(assumptions["satellites.curve_years"] * columns.periods_per_year)
    return values[:, ~np.isnan(values).any(axis=0)][:, -count:]


def _keeps_close(name: str, weights: Mapping[str, float], columns: Columns, assumptions: Assumptions) -> bool:
    """Names alone can put two countries' rates on one curve."""
    own, *others = _recent([name, *weights], columns, assumptions)
    points = {columns.variables[each].point for each in (name, *weights)}
    if len(points) > 1 or len(own) < 4:
        return False
    gap = own - np.array(list(weights.values())) @ np.array(others)
    return bool(gap.std() < max(assumptions["satellites.curve_gap"] * points.pop(), 0.2 * own.std()))


def _beside(name: str, neighbour: str, columns: Columns, assumptions: Assumptions) -> Plan:
    base = columns.variables[neighbour].base
    if base is None or base == name or columns.variables[base].follows:
        return Plan("rating", (neighbour,))
    own, other, riskless = _recent([name, neighbour, base], columns, assumptions)
    own, other = own - riskless, other - riskless
    if len(own) < 4 or not other.std() or other.mean() <= 0:
        return Plan("rating", (neighbour,))
    # The regression's slope, which a short history draws toward the ratio of the two spreads.
    trust = len(own) / (len(own) + 2 * columns.periods_per_year)
    slope = trust * np.cov(own, other)[0, 1] / other.var(ddof=1) + (1 - trust) * own.mean() / other.mean()
    slope = max(0.0, float(slope)) * columns.variables[neighbour].point / columns.variables[name].point
    return Plan("rating", (neighbour, base), (slope, 1 - slope))
