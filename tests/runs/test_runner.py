import json

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.generators.base import Generator
from stresskit.runs.folder import files_under
from tests.runs.support import SMALL, write_history, write_suite


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return stresskit.run(SMALL | {"reporters": {"markdown": {}}}, tmp_path_factory.mktemp("runs") / "out")


@pytest.fixture
def fits(monkeypatch):
    """The last period of each fit that is made."""
    seen, fit = [], Generator.fit

    def counted(self, X, *arguments, **options):
        seen.append(str(X.index[-1]))
        return fit(self, X, *arguments, **options)

    monkeypatch.setattr(Generator, "fit", counted)
    return seen


def test_the_folder_holds_results_models_and_paths_by_key(finished):
    stored = json.loads((finished.folder / "results.json").read_text())
    assert stored["schema_version"] == 2
    assert [(r["validator"], r["generator"]) for r in stored["results"]] == [
        ("backtest", "ar"),
        ("backtest", "random_walk"),
    ]
    assert files_under(finished.folder) == sorted([*finished.manifest.outputs, "manifest.json"])
    table = pd.read_parquet(finished.folder / "paths" / "ar.parquet")
    paths = finished.paths("adverse")
    assert list(table.columns) == ["scenario", "path", "period", *paths.variables]
    stressed = table.loc[table["scenario"] == "adverse", paths.variables].to_numpy()
    np.testing.assert_array_equal(stressed.reshape(paths.values.shape), paths.values)
    model = stresskit.load(finished.folder / "models" / "ar.safetensors")
    np.testing.assert_array_equal(model.sample(5).values, finished.record.subject.fitted.sample(5).values)


def test_the_default_data_jumps_off_before_the_crisis(fits, tmp_path):
    record = stresskit.run(SMALL, tmp_path / "out").record
    assert max(fits) == "2007Q4"
    assert list(record.held_out.index.astype(str)[[0, -1]]) == ["2008Q1", "2009Q3"]


def test_rows_after_the_jump_off_change_nothing(tmp_path, us_history):
    runs = []
    for name, factor in (("real", 1), ("altered", 1.5)):
        us_history.loc["2001Q1":] *= factor
        write_history(tmp_path / f"{name}.csv", us_history)
        data = {"history": f"{name}.csv", "as_of": "2000Q4"}
        suite = write_suite(tmp_path / "suite.toml", data=data, run=SMALL["run"] | {"cache": False})
        runs.append(stresskit.run(suite, tmp_path / name).manifest.outputs)
    assert [name for name in runs[0] if runs[0][name] != runs[1][name]] == ["data.json"]


def test_the_manifest_has_hashes_and_versions_but_no_absolute_path(tmp_path):
    write_history(tmp_path / "history.csv")
    run = stresskit.run(
        write_suite(tmp_path / "suite.toml", data={"history": "history.csv"}), tmp_path / "out"
    )
    manifest = run.manifest
    assert list(manifest.inputs) == ["suite.toml", "history.csv"]
    assert manifest.packages["numpy"] == np.__version__
    assert [plugin.name for plugin in manifest.plugins] == ["ar", "random_walk", "backtest"]
    assert manifest.settings["generators"]["ar"]["random_state"] == manifest.seed == 0
    for name in ("manifest.json", "results.json", "data.json"):
        assert str(tmp_path) not in (run.folder / name).read_text()


@pytest.mark.parametrize("second", ["out", "beside"])
def test_a_new_threshold_or_text_refits_nothing(fits, tmp_path, second):
    first = stresskit.run(SMALL, tmp_path / "out")
    fits.clear()
    validators = SMALL["validators"] | {"calibration": {}}
    again = stresskit.run(SMALL | {"validators": validators, "model": {"owner": "Risk"}}, tmp_path / second)
    assert fits == []
    assert again.results[:2] == first.results
    assert again.manifest.outputs["paths/ar.parquet"] == first.manifest.outputs["paths/ar.parquet"]


def test_changed_data_is_refitted_and_leaves_no_stale_copy(fits, tmp_path, us_history):
    suite = write_suite(tmp_path / "suite.toml", data={"history": "history.csv"})
    entries = []
    for _ in range(2):
        us_history.iloc[3, 0] += 0.5
        write_history(tmp_path / "history.csv", us_history)
        assert stresskit.run(suite, tmp_path / "out").reused == 0
        entries.append(set((tmp_path / "out" / ".stresskit" / "cache").iterdir()))
    assert len(fits) == 12
    assert entries[1] and not entries[0] & entries[1]
    assert {path.name for path in tmp_path.iterdir()} == {"suite.toml", "history.csv", "out"}


@pytest.mark.parametrize("parallel", [{"workers": 2}, {"workers": 2, "dask": "local"}])
def test_the_numbers_do_not_depend_on_the_workers(finished, tmp_path, fits, parallel):
    if "dask" in parallel:
        pytest.importorskip("distributed")
    run = stresskit.run(SMALL | {"run": SMALL["run"] | parallel | {"cache": False}}, tmp_path / "out")
    assert fits == []  # They were made in other processes.
    assert run.manifest.outputs.items() <= finished.manifest.outputs.items()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"run": {"scenarios": ["severly_adverse"]}}, "Did you mean 'severely_adverse'"),
        ({"run": {"paths": 5_000_000}}, "Lower `paths`"),
        ({"data": {"as_of": "2020Q1"}}, "outside the history"),
        ({"data": {"as_of": "1961Q4"}}, "too short"),
        ({"data": {"history": "absent.csv"}}, "absent.csv"),
        ({"variables": {"Unemployment": {"role": "unemployment"}}}, "Did you mean"),
        ({"generators": {"ar": {}, "var": {"lags": -1}}}, "lags"),
    ],
)
def test_a_mistake_stops_the_run_and_writes_nothing(tmp_path, tables, message):
    with pytest.raises(StresskitError, match=message):
        stresskit.run(SMALL | tables, tmp_path)
    assert files_under(tmp_path) == []


def test_a_jump_off_without_values_is_refused(tmp_path, us_history):
    us_history.loc["2000Q4"] = np.nan
    data = {"history": write_history(tmp_path / "history.csv", us_history), "as_of": "2000Q4"}
    with pytest.raises(StresskitError, match="no value in 2000Q4"):
        stresskit.run(SMALL | {"data": data}, tmp_path / "out")


def test_a_run_displays_its_verdicts(finished):
    assert finished.to_frame().loc["backtest", "ar"] == finished.results[0].status
    assert "random_walk" in repr(finished)
    assert finished.results[0].title in finished._repr_html_()
    with pytest.raises(StresskitError, match="Did you mean 'adverse'"):
        finished.paths("advers")
