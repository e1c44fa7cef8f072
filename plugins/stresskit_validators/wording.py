"""How the validators put numbers and doubts into words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from stresskit.api.validators import WORST_FIRST, Finding, Interval, Outcome, Status, threshold
from stresskit.exhibits import Cell, Exhibit, Numbers, Table

MAX_ROWS = 20

_SEVERITY: dict[Status, Literal["high", "low"]] = {"fail": "high", "pass": "low"}


@dataclass(frozen=True)
class Concern:
    """Something that a test found. With the status `pass` it is only a remark."""

    status: Status
    text: str
    evidence: str
    action: str


def conclude(
    headline: str, concerns: Iterable[Concern], metrics: Mapping[str, Any], exhibits: Iterable[Exhibit]
) -> Outcome:
    """The outcome whose status is that of the gravest concern, and whose summary names it."""
    found = sorted(concerns, key=lambda concern: WORST_FIRST.index(concern.status))
    gravest = [concern.text for concern in found if concern.status != "pass"]
    return Outcome(
        status=found[0].status if found else "pass",
        summary=" ".join([headline, *gravest[:2]]).strip(),
        metrics={name: finite(value) for name, value in metrics.items()},
        exhibits=list(exhibits),
        findings=[
            Finding(
                severity=_SEVERITY.get(c.status, "medium"), text=c.text, evidence=c.evidence, action=c.action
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


def weakest_first(badness: ArrayLike) -> list[int]:
    """The order in which to show variables: their own, unless they are too many for the page."""
    order = np.argsort(-np.nan_to_num(np.asarray(badness, float), nan=-np.inf), kind="stable").tolist()
    return order if len(order) > MAX_ROWS else sorted(order)


def variable_table(
    title: str, columns: list[str], rows: list[list[Cell]], badness: ArrayLike, note: str
) -> Table:
    """A table with a row for each variable. The page shows the weakest, and the workbook all."""
    return Table(
        title=title,
        columns=["Variable", *columns],
        rows=[rows[row] for row in weakest_first(badness)],
        note=note + " The weakest variables come first." * (len(rows) > MAX_ROWS),
        rows_on_page=MAX_ROWS,
    )
