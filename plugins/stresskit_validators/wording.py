"""How the validators put numbers and doubts into words."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from stresskit.api import Variable, listed
from stresskit.api.validators import (
    WORST_FIRST,
    Finding,
    Interval,
    Outcome,
    Status,
    moves_in_percent,
    threshold,
)
from stresskit.exhibits import Cell, Exhibit, Numbers, Table

MAX_ROWS = 20
MOST_NAMED = 5

_SEVERITY: dict[Status, Literal["high", "low"]] = {"fail": "high", "pass": "low"}


@dataclass(frozen=True)
class Concern:
    """Something that a test found. With the status `pass` it is only a remark."""

    status: Status
    text: str
    evidence: str
    action: str
    restricts: bool = False
    """Whether it limits a use without counting against the model."""
    variables: Collection[str] = ()
    """Those that it is about, if it is about some and not others."""

    def weighed(self, material: Collection[str] | None) -> "Concern":
        """A fault in variables that are not material is a remark. If grave, it limits their use."""
        if material is None or not self.variables or not set(self.variables).isdisjoint(material):
            return self
        evidence = f"{self.evidence} No material variable is affected."
        return replace(
            self, status="pass", evidence=evidence, restricts=self.restricts or self.status == "fail"
        )


def about(
    found: Mapping[str, str],
    material: Collection[str],
    status: Status,
    text: str,
    action: str,
    restricts: bool = False,
) -> Iterator[Concern]:
    """A concern for the material variables in `found`, and one for the rest, which never `restricts`.

    `found` holds each variable's evidence. Their names take the place of the last `{}` in `text`.
    """
    before, _, after = text.rpartition("{}")
    chosen = set(material)
    for is_material in (True, False):
        if names := [name for name in found if (name in chosen) == is_material]:
            evidence = " ".join(f"{name}: {found[name]}." for name in names[:MOST_NAMED])
            named = before + listed(names, MOST_NAMED) + after
            yield Concern(status, named, evidence, action, restricts and is_material, names)


def conclude(
    headline: str,
    concerns: Iterable[Concern],
    metrics: Mapping[str, Any],
    exhibits: Iterable[Exhibit],
    material: Collection[str] | None = None,
) -> Outcome:
    """The outcome whose status is that of the gravest concern, and whose summary names it."""
    found = sorted((c.weighed(material) for c in concerns), key=lambda c: WORST_FIRST.index(c.status))
    gravest = [concern.text for concern in found if concern.status != "pass"]
    return Outcome(
        status=found[0].status if found else "pass",
        summary=" ".join([headline, *gravest[:2]]).strip(),
        metrics={name: finite(value) for name, value in metrics.items()},
        exhibits=list(exhibits),
        findings=[
            Finding(
                severity=_SEVERITY.get(c.status, "medium"),
                text=c.text,
                evidence=c.evidence,
                action=c.action,
                restricts=c.restricts,
            )
            for c in found
        ],
    )


def one_sided_confidence() -> Any:
    reason = (
        "Each end of a 90% interval is a test at the usual 5% level, and each question asks about one end."
    )
    return threshold(0.9, reason, gt=0.5, lt=1)


def finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def rounded(value: Any, digits: int = 2) -> float | None:
    return finite(round(float(value), digits) + 0.0)


def numbers(values: Iterable[Any]) -> Numbers:
    """For a chart: four significant digits, and None for a gap."""
    return [finite(float(f"{value:.4g}")) for value in values]


def percent(share: Any) -> str | None:
    if 0 < share < 0.005:
        return "<1%"
    return f"{share:.0%}" if math.isfinite(share) else None


def span(interval: Interval, form: str = ".2f") -> str:
    if math.isnan(interval.low):
        return "too few windows"
    return f"{interval.low:{form}} to {interval.high:{form}}"


def with_interval(share: Interval, form: str = ".0%") -> str | None:
    """Such as "88% (84% to 91%)"."""
    if math.isnan(share.estimate):
        return None
    return f"{share.estimate:{form}}" + f" ({span(share, form)})" * (not math.isnan(share.low))


def in_units(variable: Variable, change: float) -> tuple[float, str]:
    """One of `Scales.changes` as people state it, with its unit."""
    if moves_in_percent(variable):
        return 100 * math.expm1(min(change, 5_000) / 100), "%"
    return change, "points"


def signed(variable: Variable, change: float) -> str:
    """Such as "+3.1%" or "-0.4 points"."""
    size, unit = in_units(variable, change)
    return f"{round(size, 1) + 0.0:+,.1f}{' ' * (unit != '%')}{unit}"


def of_level(variable: Variable) -> str:
    """What to add to a change that is told of a growth rate, but is that of the level behind it."""
    return " in the level" if variable.kind == "growth_rate" and moves_in_percent(variable) else ""


def weakest_first(badness: ArrayLike) -> list[int]:
    """The order in which to show variables: their own, unless they are too many for the page."""
    order = np.argsort(-np.nan_to_num(np.asarray(badness, float), nan=-np.inf), kind="stable").tolist()
    return order if len(order) > MAX_ROWS else sorted(order)


def variable_table(
    title: str, columns: list[str], rows: list[list[Cell]], badness: ArrayLike, note: str, annex: bool = False
) -> Table:
    """A table with a row for each variable. The page shows the weakest, and the workbook all."""
    return Table(
        title=title,
        columns=["Variable", *columns],
        rows=[rows[row] for row in weakest_first(badness)],
        note=note + " The weakest variables come first." * (len(rows) > MAX_ROWS),
        rows_on_page=MAX_ROWS,
        annex=annex,
    )
