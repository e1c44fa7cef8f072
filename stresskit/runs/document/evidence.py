"""The evidence that is too long for a page, and goes to the workbook."""

from collections.abc import Iterator

import pandas as pd

from stresskit.exhibits import Cell, Exhibit, Table
from stresskit.prose import titled
from stresskit.runs.document.assessment import Assessment
from stresskit.runs.document.paths import Fans
from stresskit.runs.document.results import is_printed

_MOST_EXPLAINED = 40


def evidence(assessment: Assessment, fans: Fans) -> Iterator[Exhibit]:
    record, results = assessment.record, assessment.record.results
    yield Table(
        title="Every result",
        columns=["Test", "Generator", "Result", "Summary", "Purpose", "Method"],
        rows=[[r.title, r.generator, r.status, r.summary, r.purpose, r.method] for r in results],
    )
    yield Table(
        title="Every metric",
        columns=["Test", "Generator", "Metric", "Value"],
        rows=[[r.title, r.generator, *metric] for r in results for metric in r.metrics.items()],
    )
    yield Table(
        title="Every threshold",
        columns=["Test", "Threshold", "Value", "Reason"],
        rows=[[r.title, t.name, t.value, t.reason] for r in assessment.results for t in r.thresholds],
    )
    yield _dated("History", record.history)
    if record.held_out is not None and len(record.held_out):
        yield _dated("Held-out actuals", record.held_out)
    for name, fan in fans.items():
        yield _quantiles(name, fan)
    for found in record.attributions.values():
        yield found.table(found.paths.variables[:_MOST_EXPLAINED])
    for result in results:
        if result.generator == assessment.subject:
            yield from (exhibit for exhibit in result.exhibits if not is_printed(exhibit, result))
        else:
            for exhibit in result.exhibits:
                yield exhibit.model_copy(update={"title": f"Challenger {result.generator}: {exhibit.title}"})


def _dated(title: str, frame: pd.DataFrame) -> Table:
    rows = [
        [str(period), *values] for period, values in zip(frame.index, frame.to_numpy().tolist(), strict=True)
    ]
    return Table(title=title, columns=["Period", *map(str, frame.columns)], rows=rows)


def _quantiles(name: str, fan: pd.DataFrame) -> Table:
    rows: list[list[Cell]] = fan.T.reset_index().to_numpy().tolist()
    return Table(
        title=f"{titled(name)} quantiles",
        columns=["Variable", "Quantile", *map(str, fan.index)],
        rows=rows,
    )
