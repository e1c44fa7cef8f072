"""Workbooks, Parquet, folders and the limits."""

import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from stresskit.data.reading import read, read_history, workbook
from stresskit.errors import StresskitError
from stresskit.limits import MAX_FILE_BYTES, MAX_VARIABLES

ROWS = [["date", "a"], ["2019Q3", 1], ["2019Q4", 2], ["2020Q1", 3]]
OTHER = [["date", "b"], *ROWS[1:]]


def write_workbook(path, sheets, hidden=(), far=None):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
            if name == far:
                sheet.write("XFD1048576", 1)
    return path


def test_the_one_visible_sheet_with_a_time_series_is_read(tmp_path):
    cover = [["Issued", "Version"], [datetime.date(2020, 5, 1), 3]]
    sheets = {"Cover": cover, "Data": ROWS, "Old": OTHER, "Empty": []}
    assert list(read_history(write_workbook(tmp_path / "book.xlsx", sheets, hidden=["Old"]))) == ["a"]


def test_rival_sheets_are_listed_and_can_be_chosen_or_joined(tmp_path):
    book = write_workbook(tmp_path / "book.xlsx", {"Macro": ROWS, "Rates ": OTHER})
    with pytest.raises(StresskitError, match=r"'Macro' and 'Rates'.*`sheet`"):
        read_history(book)
    assert list(read_history(book, sheet="rates")) == ["b"]
    assert list(read_history(book, sheet=["Rates", "Macro"])) == ["b", "a"]
    with pytest.raises(StresskitError, match="Did you mean 'Macro'"):
        read_history(book, sheet="Marco")


def test_a_faulty_sheet_does_not_give_way_to_another(tmp_path):
    book = write_workbook(tmp_path / "book.xlsx", {"Macro": [*ROWS, ROWS[1]], "Rates": OTHER})
    with pytest.raises(StresskitError, match=r"sheet 'Macro', row 5, column A: duplicate date.*`sheet`"):
        read_history(book)


def test_a_stray_sheet_of_a_million_rows_is_not_loaded(tmp_path):
    book = write_workbook(tmp_path / "book.xlsx", {"Stray": OTHER, "Data": ROWS}, far="Stray")
    reading = read(book)
    assert list(reading.history) == ["a"]
    assert "'Stray'" in reading.notes[0]
    with pytest.raises(StresskitError, match="spans 17,179,869,184 cells"):
        read_history(book, sheet="Stray")


def test_a_large_sheet_is_read_when_no_other_has_data(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_LARGE_CELLS", 5)
    assert list(read_history(write_workbook(tmp_path / "book.xlsx", {"Notes": [["x"]], "Data": ROWS}))) == [
        "a"
    ]


def test_not_available_is_a_gap_and_other_spreadsheet_errors_are_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, [*row, "b" if number == 0 else 1])
        sheet.write_formula("B3", "=NA()", None, "#N/A")
        sheet.write_formula("C4", "=1/0", None, "#DIV/0!")
    assert read_history(tmp_path / "book.xlsx", columns=["a"])["a"].count() == 2
    with pytest.raises(StresskitError, match="row 4, column C: '#DIV/0!'"):
        read_history(tmp_path / "book.xlsx")


def test_percent_signs_among_fractions_are_refused(tmp_path):
    rows = [ROWS[0], ["2019Q3", 0.04], ["2019Q4", "4.5%"], ["2020Q1", 0.05]]
    with pytest.raises(StresskitError, match=r"row 3, column B: '4.5%'"):
        read_history(write_workbook(tmp_path / "book.xlsx", {"Data": rows}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "data.xls").write_text("date\tChômage €\n2019Q3\t1\n2019Q4\t2\n", encoding=encoding)
    assert list(read_history(tmp_path / "data.xls")) == ["Chômage €"]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda table: table,
        lambda table: table.to_timestamp(how="end"),
        lambda table: table.to_timestamp().tz_localize("Asia/Tokyo").reset_index(),
        lambda table: table.stack().rename("value").to_frame(),
        lambda table: table.set_axis(table.index.astype(str)).T,
    ],
)
def test_parquet_and_dataframes(tmp_path, us_history, reshape):
    table = us_history.rename_axis("period")
    reshape(table).to_parquet(tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(read_history(tmp_path / "data.parquet"), table, check_exact=True)
    pd.testing.assert_frame_equal(read_history(reshape(table)), table, check_exact=True)


def test_a_folder_joins_its_histories_and_passes_over_its_scenarios(tmp_path):
    (tmp_path / "GDP.csv").write_text("DATE,VALUE\n2019Q3,1\n2019Q4,2\n")
    (tmp_path / "CPI.csv").write_text("DATE,VALUE\n2019Q4,3\n2020Q1,4\n")
    (tmp_path / "adverse.csv").write_text("date,GDP\n2020Q1,9\n2020Q2,9\n")
    (tmp_path / "~$lock.xlsx").write_text("")
    reading = read(tmp_path)
    assert reading.history.count().to_dict() == {"CPI": 2, "GDP": 2}
    assert [file.name for file in reading.sources] == ["CPI.csv", "GDP.csv"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"PK\x03\x04cut", "workbook"),
        (b"PAR1cut", "damaged"),
        (bytes(range(256)), "not a table"),
    ],
)
def test_damaged_files(tmp_path, content, message):
    (tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(StresskitError, match=message):
        read_history(tmp_path / "data.csv")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "No such file"),
        ("https://example.org/a.csv", "Download"),
        (3, "not int"),
        ([], "No file"),
    ],
)
def test_sources_that_are_not_files(source, message):
    with pytest.raises(StresskitError, match=message):
        read_history(source)


def test_limits(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(StresskitError, match="limit of 200 MB"):
        read_history(tmp_path / "large.csv")
    wide = pd.DataFrame(
        np.ones((3, MAX_VARIABLES + 1)), pd.period_range("2020Q1", periods=3, freq="Q")
    ).add_prefix("v")
    with pytest.raises(StresskitError, match=r"401 series.*`columns`"):
        read_history(wide)
    assert list(read_history(wide, columns=["v7"])) == ["v7"]
