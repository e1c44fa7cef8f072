"""How the validators put numbers and doubts into words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from stresskit.evaluation.intervals import Interval
from stresskit.evaluation.results import Finding, Outcome, Status
from stresskit.evaluation.validator import threshold
from stresskit.evaluation.verdicts import worst
from stresskit.exhibits import Exhibit, Numbers

MAX_ROWS = 20
"""A table by variable shows no more than this many, the worst first."""

_SEVERITY: dict[Status, Literal["high", "medium"]] = {"fail": "high", "warn": "medium"}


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
    found = list(concerns)
    status = worst(["pass", *(concern.status for concern in found)])
    gravest = [concern.text for concern in found if concern.status == status != "pass"]
    return Outcome(
        status=status,
        summary=" ".join([headline, *gravest[:2]]).strip(),
        metrics={name: finite(value) for name, value in metrics.items()},
        exhibits=list(exhibits),
        findings=[
            Finding(
                severity=_SEVERITY.get(c.status, "low"), text=c.text, evidence=c.evidence, action=c.action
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


def worst_rows(badness: Sequence[float] | Any, limit: int = MAX_ROWS) -> tuple[list[int], str]:
    """The variables to show, and a sentence for the table's note if some are left out."""
    if len(badness) <= limit:
        return list(range(len(badness))), ""
    order = np.argsort(-np.nan_to_num(badness, nan=-np.inf), kind="stable")[:limit]
    return order.tolist(), f" The {limit} weakest of {len(badness)} variables are shown."
