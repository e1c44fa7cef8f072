import shutil
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.runs.document.design.account import account
from stresskit.scenarios.design import run_design
from stresskit.scenarios.feed import finer
from stresskit.scenarios.measures import annual, peak_to_trough
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column


@pytest.fixture(scope="module")
def result(generator):
    overlay = {
        "scenario": "mine",
        "variable": GROWTH,
        "shifts": {"2008": 0},
        "reason": "=1+1",
        "owner": "Risk",
    }
    tables = {
        "weighted": {"committee": [20, 50, 30]},
        "scenarios": {"mine": {"given": {"Carbon price": {"2008": 10, "2009": 50}}}, "History": {}},
        "overlays": [overlay],
        "feed": "monthly",
    }
    return run_design(tables, generator, n=200, scenarios=[])


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.write(folder := tmp_path_factory.mktemp("handover"))
    return folder


def names(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*"))


def test_the_monthly_feed_keeps_the_quarters_and_carries_weights_and_the_identifier(result, folder):
    feed = pd.read_csv(folder / "feed.csv")
    assert set(feed["run_id"]) == {result.run_id}
    assert feed.groupby("scenario")["weight"].first().dropna().to_dict() == {
        "upside": 0.2,
        "central": 0.5,
        "downside": 0.3,
    }
    months, path = feed[feed["scenario"] == "downside"], result.scenarios["downside"]
    assert months["period"].tolist()[:2] == ["2008-01", "2008-02"]
    np.testing.assert_allclose(
        months[path.variables].to_numpy().reshape(8, 3, -1).mean(axis=1), path.values[0]
    )
    assert months[UNEMPLOYMENT].diff().abs().max() < 0.5 * np.abs(np.diff(column(path))).max()


def test_months_keep_floors_and_least_spreads(fit_economy):
    path = fit_economy(horizon=6).sample(1)
    column(path, "base")[:] = [3, 0.1, 0, 0, 0.1, 3]
    column(path, "loan")[:] = column(path, "base") + np.array([2, 0.1, 0.1, 3, 0.15, 0.1])
    months = finer(path, "monthly")
    assert months["base"].min() > -1e-12
    assert (months["loan"] - months["base"]).min() > 0.1 - 1e-12
    np.testing.assert_allclose(months.to_numpy().reshape(6, 3, -1).mean(axis=1), path.values[0], atol=1e-12)


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("feed.csv", pd.read_csv),
        ("scenarios.csv", pd.read_csv),
        ("scenarios.xlsx", partial(pd.read_excel, engine="openpyxl")),
    ],
)
def test_a_prescribed_series_reaches_its_own_scenario_alone(folder, file, read):
    prices = read(folder / file).groupby("scenario")["Carbon price"].mean().dropna()
    assert prices.to_dict() == {"mine": pytest.approx(30)}


def test_the_committee_workbook(result, folder):
    book = openpyxl.load_workbook(folder / "committee.xlsx")
    assert book.sheetnames[:6] == [
        "Summary",
        "Charts",
        "Side by side",
        "Annual averages",
        "Peak to trough",
        "Weights",
    ]
    assert {"Downside", "Mine", "History 2", "Overlays"} < set(book.sheetnames)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert account(result, "downside") in [cell.value for cell in cells]
    rows = list(book["Side by side"].values)
    start = rows[2].index(f"{UNEMPLOYMENT}, %")
    assert rows[3][start : start + 4] == ("History", "Upside", "Central", "Downside")
    assert rows[-1][start + 3] == pytest.approx(column(result.scenarios["downside"])[0, -1])
    with zipfile.ZipFile(folder / "committee.xlsx") as parts:
        assert "'Side by side'!" in parts.read("xl/charts/chart1.xml").decode()


def test_years_peaks_and_accounts_follow_the_numbers(result):
    path = replace(result.scenarios["downside"], values=result.scenarios["downside"].values.copy())
    column(path, GROWTH)[:] = 100 * (np.array([1.01, 0.98, 0.97, 1, 1.02, 1.04, 1, 1]) ** 4 - 1)
    column(path)[:] = [5, 6, 7, 8.5, 8, 7, 6.5, 6]
    pd.testing.assert_frame_equal(annual(path), path.by_year(), check_index_type=False, rtol=1e-6)
    fall = peak_to_trough(path).loc[GROWTH]
    assert (fall["fall"], str(fall["fall from"]), str(fall["fall to"])) == (
        pytest.approx(4.94),
        "2008Q1",
        "2008Q3",
    )
    text = account(replace(result, scenarios=result.scenarios | {"downside": path}), "downside")
    assert text.startswith("Output falls 4.9% from 2008Q1 to 2008Q3, and regains that level in 2009Q2.")
    assert "rises from 4.8% to 8.5% in 2008Q4, and is 6.0% in 2009Q4." in text


@pytest.fixture(scope="module")
def later(generator):
    return run_design({"export": "csv"}, generator, n=200, scenarios=[])


@pytest.mark.parametrize("released", [False, True])
def test_overwriting_leaves_nothing_of_the_earlier_handover(folder, later, tmp_path, released):
    earlier = Path(__file__).parents[1] / "released/v0.1.0/run/design" if released else folder
    out = Path(shutil.copytree(earlier, tmp_path / "out"))
    (out / "notes.txt").write_text("mine")
    with pytest.raises(StresskitError, match="overwrite"):
        later.write(out)
    later.write(out, overwrite=True)
    assert names(out) == ["feed.csv", "handover.json", "notes.txt", "scenarios.csv"]


def test_an_edited_file_of_the_earlier_handover_is_not_thrown_away(folder, later, tmp_path):
    out = Path(shutil.copytree(folder, tmp_path / "out"))
    (out / "weights.csv").write_text("edited")
    with pytest.raises(StresskitError, match=r"weights\.csv .* was changed"):
        later.write(out, overwrite=True)
    assert names(out) == names(folder)


def test_a_variable_that_an_export_cannot_hold_is_refused_before_sampling(generator, monkeypatch):
    model = stresskit.make_generator("ar").fit(generator.history_.rename(columns={GROWTH: "weight"}))
    monkeypatch.setattr(type(model), "sample", None)
    with pytest.raises(StresskitError, match="own column 'weight'"):
        run_design({}, model)
