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


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((unicode, "Chômage €;失業率") for unicode in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        *(
            ("cp1252", names)
            for names in ("Chômage €", "GDP (£m)", "Año base", "Inflação;Câmbio", "Løn;Vækst")
        ),
        ("cp1252", "Prix à la consommation;España;Löhne"),
        ("utf-8", "Fië Gîsä-Goçgôdü;👨‍💻 ✅"),
        ("cp1251", "Безработица;Инфляция"),
        ("cp932", "失業率;消費者物価"),
    ],
)
def test_encodings(tmp_path, encoding, names):
    rows = [f"{year}" + "\t1.5" * len(names.split(";")) for year in range(1970, 2020)]
    text = "\n".join(["date\t" + names.replace(";", "\t"), *rows])
    (tmp_path / "data.xls").write_text(text, encoding=encoding)
    reading = read(tmp_path / "data.xls")
    assert list(reading.history) == names.split(";")
    assert any("`encoding`" in note for note in reading.notes) == encoding.startswith("cp")


@pytest.mark.parametrize("name", ["Nezaměstnanost", "Wzrost płac", "Bővülés"])
def test_a_code_page_that_the_bytes_do_not_settle_is_named_and_can_be_set(tmp_path, name):
    (tmp_path / "data.csv").write_text(f"date,{name}\n2019Q3,1\n2019Q4,2\n", encoding="cp1250")
    assert any("`encoding`" in note for note in read(tmp_path / "data.csv").notes)
    assert list(read_history(tmp_path / "data.csv", encoding="cp1250")) == [name]


def test_a_header_longer_than_the_sample_for_the_delimiter(tmp_path):
    names = [f"County {number} unemployment rate" for number in range(2000)]
    pd.DataFrame(1.5, pd.period_range("2000Q1", periods=8, freq="Q"), names).to_csv(tmp_path / "wide.csv")
    assert list(read_history(tmp_path / "wide.csv")) == names


def test_the_encoding_can_be_stated(tmp_path):
    file = tmp_path / "data.csv"
    file.write_text("date,Ανεργία\n2019Q3,1\n2019Q4,2\n", encoding="cp1253")
    assert list(read_history(file, encoding="windows-1253")) == ["Ανεργία"]
    for encoding, message in (("utf-8", "not text in utf-8"), ("greek-ish", "Unknown encoding")):
        with pytest.raises(StresskitError, match=message):
            read_history(file, encoding=encoding)


@pytest.mark.parametrize(("frequency", "months"), [("Month", 1), ("Quarter", 3), ("Annual", 12)])
@pytest.mark.parametrize("items", [1, 12])
def test_a_workbook_with_rows_of_metadata_a_list_of_contents_and_a_table_over_two_sheets(
    tmp_path, frequency, months, items
):
    dates = list(pd.date_range("1990-06-01", periods=16, freq=f"{months}MS").date)
    sheets = {"Index": [["Data Item Description", "Series Start", "Series End", "No. Obs."]]}
    expected = {}
    for sheet in ("Data1", "Data2"):
        columns = [[None, "Unit", "Series Type", "Frequency", "Series Start", "No. Obs", "Series ID", *dates]]
        for late in range(items):
            for kind in ("Trend", "Original"):
                name, values = f"{sheet} item {late}", [40_000 + 7 * n for n in range(late, 16)]
                about = [name, "$m", kind, frequency, dates[late], len(values), f"A{len(expected)}K"]
                columns.append([*about, *[None] * late, *values])
                sheets["Index"].append([name, dates[late], dates[-1], len(values)])
                expected[f"{name} {kind}"] = values
        sheets[sheet] = list(zip(*columns, strict=True))
    history = read_history(write_workbook(tmp_path / "book.xlsx", sheets))
    assert {name: values.dropna().tolist() for name, values in history.items()} == expected
    assert history.index.equals(pd.PeriodIndex(dates, freq={1: "M", 3: "Q", 12: "Y"}[months]))


FOOTNOTED = """"Prices, "adjusted" for seasons"
"Geography","Canada",,"Ontario",
"Products","January 2020","February 2020","January 2020","February 2020"
"All","1","2","3","4"
"Food","5","6","7","8"

Footnotes:
1,"See <a href="page" rel="x">this</a>.
"
2,"They are "food", "shelter", 12, and "other"."
"""


def test_bare_quotes_are_harmless_around_a_table_and_refused_within_it(tmp_path):
    (tmp_path / "data.csv").write_text(FOOTNOTED)
    reading = read(tmp_path / "data.csv")
    expected = {"Canada All": [1, 2], "Canada Food": [5, 6], "Ontario All": [3, 4], "Ontario Food": [7, 8]}
    assert (reading.history.to_dict("list"), reading.notes) == (expected, ())
    for line, spoilt in ((4, '"All"'), (5, '"Food"')):
        (tmp_path / "data.csv").write_text(FOOTNOTED.replace(spoilt, spoilt[:-1]))
        with pytest.raises(StresskitError, match=f"row {line}: the quotation marks"):
            read(tmp_path / "data.csv")


def test_a_paths_number_is_no_series(read_text):
    assert list(read_text("path,period,a\n0,2019Q3,1\n0,2019Q4,2")) == ["a"]


def test_years_in_steps_of_five_are_dates(read_text):
    history = read_text("Variable,2000,2005,2010,2020\nCarbon price,1,2,3,4")
    assert history["Carbon price"].dropna().rename(index=str).to_dict() == {
        "2000": 1,
        "2005": 2,
        "2010": 3,
        "2020": 4,
    }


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
