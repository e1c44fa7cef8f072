"""Whether the variables of one scenario tell a possible and consistent story."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit.api import Floats, Variable, listed, spoken
from stresskit.api.validators import ScenarioCase, log_change, mean_of
from stresskit.exhibits import Table
from stresskit_validators.wording import Concern, rounded

DOWNTURN_YEARS = 1.5
NEAR_FLOOR = 0.5
"""In percentage points. A short rate this low has no room to fall."""
ROUNDING = 0.1
"""In percentage points: what published tables round to."""
RARE = 0.01
EXPECTED = {
    "Unemployment": 1,
    "Output": -1,
    "Equities": -1,
    "Property prices": -1,
    "Credit spreads": 1,
    "Market volatility": 1,
    "Short rates": -1,
}
_BY_CATEGORY = {
    "equity": "Equities",
    "property": "Property prices",
    "credit_spread": "Credit spreads",
    "volatility": "Market volatility",
    "short_rate": "Short rates",
}


@dataclass(frozen=True)
class Move:
    """A group's average change from the jump-off over the downturn. Of several variables, the middle one."""

    group: str
    change: float
    unit: str

    @property
    def as_expected(self) -> bool:
        return self.change * EXPECTED[self.group] > 0


def moves(case: ScenarioCase) -> list[Move]:
    steps = max(round(DOWNTURN_YEARS * case.labeller.periods_per_year), 1)
    path, start = case.median[:steps], case.jump_off
    names = [variable.name for variable in case.variables]
    groups: dict[str, list[Move]] = {}
    for i, variable in enumerate(case.variables):
        base = None if variable.base is None else names.index(variable.base)
        if base is not None and variable.category == "lending_rate":
            # A rate that is set over the short rate, such as the prime rate, carries no credit premium.
            group = "Credit spreads" if case.variables[base].category == "long_rate" else None
            change = (path[:, i] - path[:, base] - start[i] + start[base]) / variable.point, "points"
        else:
            group, change = _group(variable, start[i]), _change(case, variable, path[:, i], start[i])
        if group and not np.isnan(change[0]).all():
            groups.setdefault(group, []).append(Move(group, float(mean_of(change[0])), change[1]))
    if np.median(case.measures().inflation) >= case.labeller.rule.stagflation_inflation:
        groups.pop("Short rates", None)  # A central bank may well raise them against inflation.
    ordered = (
        sorted(groups[group], key=lambda m: -m.change * EXPECTED[group])
        for group in EXPECTED
        if group in groups
    )
    return [found[(len(found) - 1) // 2] for found in ordered]


def _group(variable: Variable, start: float) -> str | None:
    if variable.role in ("unemployment", "output"):
        return variable.role.capitalize()
    if variable.category == "short_rate" and start / variable.point < NEAR_FLOOR:
        return None
    return _BY_CATEGORY.get(variable.category or "")


def _change(case: ScenarioCase, variable: Variable, path: Floats, start: float) -> tuple[Floats, str]:
    if variable.kind == "growth_rate":
        return 100 * np.expm1(log_change(variable, path, start, case.labeller.periods_per_year) / 100), "%"
    if variable.logged:
        return 100 * (path / start - 1), "%"
    return (path - start) / variable.point, "points"


def moves_table(found: list[Move]) -> Table:
    return Table(
        title="Direction of the main variables in the severely adverse scenario",
        columns=[
            "Variables",
            "Expected to",
            f"Average change, first {DOWNTURN_YEARS:g} years",
            "Unit",
            "As expected",
        ],
        rows=[
            [
                m.group,
                "rise" if EXPECTED[m.group] > 0 else "fall",
                rounded(m.change, 1),
                m.unit,
                "yes" if m.as_expected else "no",
            ]
            for m in found
        ],
        note="From the jump-off, on the median path.",
    )


def judge_moves(found: list[Move]) -> Iterator[Concern]:
    """One odd direction may be the scenario's point. When most are odd, it is no recession."""
    if odd := [move for move in found if not move.as_expected]:
        yield Concern(
            "fail" if len(odd) > max(len(found) / 2, 1) else "warn",
            f"The scenario does not move {listed(move.group.lower() for move in odd)} as a severe recession "
            "would.",
            " ".join(f"{m.group}: {m.change:+.1f}{m.unit.replace('points', ' points')}." for m in odd),
            "Give the reason in the scenario's narrative, or fix these variables by hand.",
        )


def judge_spreads(case: ScenarioCase, max_inflation_gap: float) -> Iterator[Concern]:
    """Whether each variable keeps its usual relation to its base."""
    name = spoken(case.label) or "given"
    inverted, inconsistent = [], []
    columns = dict(zip((v.name for v in case.variables), np.moveaxis(case.values, 2, 0), strict=True))
    inflation = next((v for v in case.variables if v.role == "inflation" and v.kind == "growth_rate"), None)
    for variable in case.variables:
        values = columns[variable.name]
        if variable.base is None:
            continue
        spread = (values - columns[variable.base]) / variable.point
        if variable.category == "lending_rate" and (spread < -ROUNDING).any(axis=1).mean() > RARE:
            inverted.append(f"{variable.name} falls below {variable.base}")
        if variable.kind == "growth_rate" and inflation and inflation.annualised == variable.annualised:
            gap = float(mean_of(spread - columns[inflation.name] / inflation.point))
            if abs(gap) > max_inflation_gap:
                inconsistent.append(
                    f"{variable.name} less {variable.base} is {gap:+.1f} points from inflation"
                )
    action = "Correct the values, or check their units."
    if inverted:
        text = f"In the {name} scenario, private borrowers pay less than the government."
        yield Concern("warn", text, f"{listed(inverted)}.", action)
    if inconsistent:
        text = f"In the {name} scenario, nominal and real growth do not agree with inflation."
        yield Concern("warn", text, f"{listed(inconsistent)}.", action)
