"""A right answer or a StresskitError, never another exception."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stresskit.data.history import as_history
from stresskit.data.library.files import read_scenarios
from stresskit.data.reading import read_history
from stresskit.errors import StresskitError

FORMATS = {
    "Y": ["%Y", "%Y-%m-%d", "%d.%m.%Y"],
    "Q": ["%YQ%q", "Q%q %Y", "%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%b %Y"],
    "M": ["%Y-%m", "%YM%m", "%Y%m", "%d %B %Y", "%m/%d/%Y"],
}
CELLS = [
    *("", ".", "1", "-2.5", "1,234", "3,5", "inf", "1e400", "-999", "2019", "2020", "2020.25", "43831", "0"),
    *("2020Q1", "2020Q2", "2020Q3", "2020Q4F", "Q1", "Q2", "Jan", "2020-01", "2020-02-29", "01/02/2020"),
    *("date", "year", "quarter", "value", "series", "Scenario", "Actual", "Adverse", "Projections", "Total"),
    *("Estimates Start After", "a", "b", '"', "é"),
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "data.csv"


def write(file, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    file.write_bytes(text.getvalue().encode())


@st.composite
def histories(draw):
    freq = draw(st.sampled_from(list(FORMATS)))
    start = pd.Period(str(draw(st.integers(1900, 2010)))).asfreq(freq, "start") + draw(st.integers(0, 11))
    periods = pd.period_range(start, periods=draw(st.integers(5, 20)), name="period")
    names = draw(
        st.lists(st.sampled_from(["GDP", "CPI, %", "Zins (10 J.)", "失業率"]), min_size=1, unique=True)
    )
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    values = (rng.normal(size=(len(periods), len(names))) * 10.0 ** rng.integers(0, 7, len(names))).round(2)
    values[1:-1][rng.random(values[1:-1].shape) < 0.1] = np.nan
    return pd.DataFrame(values, periods, names)


@settings(max_examples=200)
@given(table=histories(), data=st.data())
def test_any_way_of_writing_a_table_reads_back_as_that_table(file, table, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    dates = table.index.strftime(pick(*FORMATS[table.index.freqstr[0]]))
    marks = pick(*({ord(","): group, ord("."): decimal} for group, decimal in (",.", ".,", " ,", "'.")))
    missing, form = pick("", ".", "NA", "#N/A", ".."), pick(",.2f", ".2f")
    cells = table.map(lambda value: missing if np.isnan(value) else format(value, form).translate(marks))
    body = data.draw(
        st.permutations([[date, *row] for date, row in zip(dates, cells.to_numpy(), strict=True)])
    )
    rows = [["Date", *table.columns], *body]
    long = [
        ["Date", "Series", "Value"],
        *([r[0], n, v] for r in body for n, v in zip(table, r[1:], strict=True)),
    ]
    rows = pick(rows, long, list(zip(*rows, strict=True)))
    above, below = pick([], [["Key figures"], []]), pick([], [[], ["Source: own work, 2021"]])
    write(file, [*above, *rows, *below], pick(",", ";", "\t"))
    pd.testing.assert_frame_equal(read_history(file), table, check_exact=True)


def read_every_way(file):
    with suppress(StresskitError):
        history = read_history(file)
        assert as_history(history) is history
    with suppress(StresskitError):
        for scenario in read_scenarios(file.parent):
            assert as_history(scenario.path) is scenario.path


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.sampled_from(CELLS)), max_size=10),
    st.booleans(),
)
def test_a_mangled_table_is_read_or_refused(file, edits, across):
    cells = np.array(
        [["date", "Scenario", "a", "b"], *([f"2020Q{q}", "", "1.5", "2"] for q in "1234"), [""] * 4], object
    )
    for row, column, cell in edits:
        cells[row, column] = cell
    write(file, cells.T if across else cells)
    read_every_way(file)
    with suppress(StresskitError):
        assert not np.isinf(as_history(pd.DataFrame(cells[1:], columns=cells[0])).to_numpy()).any()


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(CELLS) | st.text(max_size=4), max_size=5), max_size=7))
def test_any_cells_are_read_or_refused(file, rows):
    write(file, rows)
    read_every_way(file)


@given(
    st.sampled_from([b"", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"\xff\xfe"]), st.binary(max_size=200)
)
def test_any_bytes_are_read_or_refused(file, signature, content):
    file.write_bytes(signature + content)
    read_every_way(file)
