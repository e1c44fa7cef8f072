import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit.cli import main
from tests.runs.support import faulty_plugins, write_history, write_suite  # noqa: F401

UNEMPLOYMENT = "Unemployment rate"


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_history(tmp_path / "history.csv")
    assert command("fit history.csv --out model --generator var --as-of 2007Q4 --horizon 8 --set lags=2") == 0
    return stresskit.load("model")


def command(line, *more):
    return main([*line.split(), *more])


def test_fit_applies_its_options(model):
    assert (str(model.history_.index[-1]), model.horizon_, model.lags, model.random_state) == (
        "2007Q4",
        8,
        2,
        0,
    )


def test_fit_takes_a_suites_data_and_first_generator(tmp_path):
    write_suite(tmp_path / "suite.toml", data={"history": "history.csv", "as_of": "1999Q4"})
    assert command("fit suite.toml --out other --seed 3") == 0
    model = stresskit.load("other")
    assert (type(model).__name__, str(model.history_.index[-1]), model.random_state) == ("AR", "1999Q4", 3)


def test_streamed_paths_are_those_of_python(model):
    assert command("sample model --out paths.parquet -n 20000 --seed 4") == 0
    table, paths = pd.read_parquet("paths.parquet"), model.sample(20_000, random_state=4)
    assert list(table.columns) == ["scenario", "path", "period", *paths.variables]
    np.testing.assert_array_equal(table["path"], np.repeat(np.arange(20_000), 8))
    np.testing.assert_array_equal(table[paths.variables].to_numpy().reshape(paths.values.shape), paths.values)


def test_sample_takes_a_history_given_values_and_conditions(tmp_path, capsys):
    (tmp_path / "given.csv").write_text(f"Date,{UNEMPLOYMENT}\n2009Q4,10.0\n2010Q1,10.2\n")
    line = "sample model --out paths.csv -n 50 --history history.csv --given given.csv --condition"
    assert command(line, f"peak({UNEMPLOYMENT}) between 10.5 and 11") == 0
    rates = pd.read_csv("paths.csv").pivot(index="path", columns="period", values=UNEMPLOYMENT)
    assert (rates["2010Q1"] == 10.2).all()
    assert rates.max(axis=1).between(10.5, 11).all()
    assert "Probability: " in capsys.readouterr().out


def test_sample_takes_shocks_as_python_does(model):
    assert (
        command("sample model --out a.parquet -n 20 --shock monetary=1 --shock oil=25,50 --policy held") == 0
    )
    assert command("sample model --out b.parquet -n 20 --narrative oil_spike --one-in 50") == 0
    expected = {
        "a": model.sample(20, shocks={"monetary": 1, "oil": [25, 50]}, policy="held"),
        "b": model.sample(20, shocks=stresskit.narrative("oil_spike", one_in=50)),
    }
    for name, paths in expected.items():
        written = pd.read_parquet(f"{name}.parquet")[UNEMPLOYMENT]
        np.testing.assert_array_equal(written, paths.columns[UNEMPLOYMENT].ravel())


def test_sample_evaluates_expressions_under_annual_tables(tmp_path, capsys):
    (tmp_path / "years.csv").write_text(f"Year,{UNEMPLOYMENT},growth(Real GDP growth)\n2008,5.75,-1.25\n")
    asked = ["--evaluate", f"mean({UNEMPLOYMENT}) in 2008", "--evaluate", "growth(Real GDP growth) in 2008"]
    assert command("sample model -n 50 --given years.csv", *asked) == 0
    printed = capsys.readouterr().out
    assert (printed.count("5.75"), printed.count("-1.25")) == (4, 4)


def test_responses_are_shown_and_written(tmp_path, capsys):
    (tmp_path / "own.csv").write_text(f"{UNEMPLOYMENT}\n0.25\n")
    assert command("responses model monetary=2 --elasticities own.csv --out found.csv") == 0
    assert "prior" in capsys.readouterr().out
    first = pd.read_csv("found.csv", index_col=["variable", "period"]).loc[UNEMPLOYMENT, 1]
    assert (first["median"], first["source"]) == (0.5, "user")


def test_lack_of_memory_is_reported_as_that(monkeypatch, capsys):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("stresskit.scenarios.export.write_paths", exhausted)
    assert command("sample model --out paths.csv") == 2
    assert "Memory ran out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit history.csv --out history.csv --generator ar", "is an input"),
        ("fit history.csv --out other --generator varr", "Did you mean 'var'"),
        ("fit history.csv --out other --generator var --set lag=2", "Did you mean 'lags'"),
        ("fit absent.csv --out other --generator ar", "absent.csv"),
        ("sample history.csv --out paths.csv", "not a stresskit model"),
        ("sample model --out model", "is an input"),
        ("sample model --out paths.csv --scenario advers", "Did you mean 'adverse'"),
        ("sample model --out paths.csv -n 0", "number of paths"),
        ("sample model --out paths.csv -n many", "many"),
        ("sample model --out paths.csv --condition high", "Cannot read the condition"),
        ("sample model --out paths.csv --sheet Data", "--history"),
        ("sample model --out paths.csv --given-scenario adverse", "--given"),
        ("sample model", "--out"),
        ("sample model --out history.csv", "--overwrite"),
        ("sample model --out paths.xlsx -n 100000000", "A sheet holds"),
        ("sample model --out paths.csv --shock oil", "like monetary=1"),
        ("sample model --out paths.csv --shock oil=1 --shock oil=2", "each shock once"),
        ("sample model --out paths.csv --one-in 100", "--narrative"),
        ("responses model", "Name a shock"),
        ("responses model monetary --out chart.doc", ".png"),
        ("sampel model", "sample"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_no_file(tmp_path, capsys, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert command(line) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_plugins_crash_exits_with_3_and_leaves_no_file(tmp_path):
    assert command("fit history.csv --out other --generator faulty --set fault=diverges") == 3
    assert command("fit history.csv --out model --generator faulty --set fault=shape") == 0
    assert command("sample model --out paths.csv") == 3
    assert {path.name for path in tmp_path.iterdir()} == {"history.csv", "model"}
