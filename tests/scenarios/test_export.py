from dataclasses import replace
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.scenarios import export
from stresskit.scenarios.export import write_paths

READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="openpyxl")}


@pytest.fixture
def paths(generator):
    return generator.sample(3)


@pytest.mark.parametrize("suffix", READERS)
def test_batches_come_back_with_running_path_numbers(paths, tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 2 * paths.values[0].size)
    write_paths(iter([paths, replace(paths, scenario="adverse"), paths]), tmp_path / f"p.{suffix}")
    table = READERS[suffix](tmp_path / f"p.{suffix}")
    assert list(table) == ["scenario", "path", "period", *paths.variables]
    assert table["path"][::8].tolist() == [0, 1, 2, 0, 1, 2, 3, 4, 5]
    assert table["scenario"][::24].tolist() == ["forecast", "adverse", "forecast"]
    assert table["period"][:8].tolist() == list(map(str, paths.periods))
    np.testing.assert_allclose(table[paths.variables], np.tile(paths.to_frame()[paths.variables], (3, 1)))


def test_the_feds_layout_reads_back_as_a_scenario(paths, tmp_path):
    path = replace(paths, values=paths.values[:1], scenario="severely_adverse")
    write_paths(path, tmp_path / "table.csv", layout="fed")
    header, first, *_ = (tmp_path / "table.csv").read_text().splitlines()
    assert header == ",".join(["Scenario Name", "Date", *paths.variables])
    assert first.startswith("Severely Adverse,2008 Q1,")
    scenario = stresskit.read_scenario(tmp_path / "table.csv")
    assert scenario.label == "severely_adverse"
    np.testing.assert_allclose(scenario.path, path.values[0], rtol=1e-9)


def test_many_paths_in_the_feds_layout_have_distinct_names(paths, tmp_path):
    write_paths(paths, tmp_path / "table.csv", layout="fed")
    assert pd.read_csv(tmp_path / "table.csv")["Scenario Name"].nunique() == 3


def test_names_stay_text_in_excel(paths, tmp_path):
    write_paths(
        replace(paths, variables=["=1+1", *paths.variables[1:]], scenario="{=2+2}"), tmp_path / "p.xlsx"
    )
    sheet = openpyxl.load_workbook(tmp_path / "p.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("D1", "A2")] == [("=1+1", "s"), ("{=2+2}", "s")]


def test_a_refusal_leaves_the_earlier_file(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "EXCEL_ROWS", 30)
    (file := tmp_path / "p.xlsx").write_text("earlier")
    for batches, message in (
        ([paths, paths], "A sheet holds"),
        ([], "no paths"),
        ([paths, replace(paths, variables=paths.variables[::-1])], "different variables"),
        (replace(paths, variables=["period", *paths.variables[1:]]), "own column 'period'"),
    ):
        with pytest.raises(StresskitError, match=message):
            write_paths(batches, file)
    with pytest.raises(StresskitError, match=r"'\.parquet'"):
        write_paths(paths, tmp_path / "p.parqet")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("p.xlsx", "earlier")]
