"""Small run records, with made-up results on real fits, for the tests of documents."""

from dataclasses import replace
from functools import cache

from stresskit import make_generator
from stresskit.data.embedded import DEFAULT_JUMP_OFF, us_history
from stresskit.evaluation.results import Finding, Result, Threshold
from stresskit.exhibits import Chart, HeatMap, Panel, Series, Table
from stresskit.generators.paths import FORECAST
from stresskit.runs.manifest import Provenance
from stresskit.runs.record import GeneratorRecord, ModelRecord, RunRecord

AWKWARD = [
    "<script>alert(1)</script> & co",
    "=1+1",
    "$x^2$ *b* _i_ [a](b) | `c` #d \\e",
    "失業率 실업률",
    "Инфляция Ωμέγα",
    "https://example.org/a",
    "ว่างงาน बेरोज़गारी",
]


def result(status="pass", **fields):
    defaults = {"validator": "mine", "generator": "ar", "title": "My test", "summary": f"It gave {status}."}
    return Result(status=status, **defaults | fields)


def finding(severity, text):
    return Finding(severity=severity, text=text, evidence="Seen.", action="Act.")


def record_of(table, results=(), scenarios=("severely_adverse",), keys=("ar",), **fields):
    history, held_out = table.loc[:DEFAULT_JUMP_OFF], table.loc["2008Q1":]
    generators = {}
    for key in keys:
        fitted = make_generator(key, random_state=0).fit(history)
        paths = {name or FORECAST: fitted.sample(200, name) for name in (None, *scenarios)}
        generators[key] = GeneratorRecord(key, key, {"horizon": 13}, fitted, fitted.describe(), paths)
    return RunRecord(
        history=history,
        held_out=held_out,
        results=list(results),
        provenance=Provenance(created="2026-03-01T12:00:00+00:00", seed=0),
        variables=fitted.variables_,
        generators=generators,
        **fields,
    )


@cache
def _us_record():
    return record_of(us_history(), keys=("ar", "var"))


def us_record(*results, **fields):
    return replace(_us_record(), results=list(results), **fields)


def awkward_record():
    """Every place where a user's or a plugin's words reach the report holds markup or another script."""
    names, text = AWKWARD, " ".join(AWKWARD)
    exhibits = [
        Table(title=text, columns=["Name", *names[:2]], rows=[[n, n, 0.123456789] for n in names], note=text),
        Chart(
            title=text,
            panels=[Panel(title=n, series=[Series(name=n, x=[1, 2], y=[3, 4])]) for n in names[:4]],
        ),
        HeatMap(
            title="Heat", rows=names[:2], columns=names[3:5], matrices={names[1]: [[1, None], [0.5, -1]]}
        ),
    ]
    found = result(
        "fail",
        title=names[0],
        summary=text,
        method=text,
        uses=["forecast"],
        metrics={names[1]: 0.25},
        thresholds=[Threshold(name=names[3], value=1, reason=text)],
        exhibits=exhibits,
        findings=[finding("high", name) for name in names],
    )
    model = ModelRecord(name=f"{names[0]} {names[3]}", owner=names[1], purpose="bell\x07 \U00010900")
    table = us_history().set_axis(names, axis=1)
    return record_of(table, [found], scenarios=(), model=model, source=names[5], data_notes=names)
