import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stresskit.exhibits import Table
from stresskit.runs.document.grids import grids
from stresskit.runs.document.model import NumberedTable


def column(*cells):
    (grid,) = grids(Table(title="t", columns=["name", "value"], rows=[["a", cell] for cell in cells]))
    return [row[1].text for row in grid.rows]


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([0.8, 1.25, None], ["0.80", "1.25", "–"]),
        ([0.123456, -1.5], ["0.123", "−1.500"]),
        ([3.0, 12.0], ["3", "12"]),
        ([2008, 25_000], ["2008", "25,000"]),
        ([4.56789, 38_123.456], ["4.6", "38,123"]),
        ([float("nan"), float("-inf")], ["–", "−∞"]),
        ([0.5, 0.00002], ["0.500", "2.0e−05"]),
    ],
)
def test_numbers_are_rounded_for_reading(cells, texts):
    assert column(*cells) == texts


@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 9)), min_size=1, max_size=6))
@settings(derandomize=True, max_examples=200, database=None)
def test_rounding_never_misstates_a_number(cells):
    read = [float(text.replace("−", "-").replace(",", "")) for text in column(*cells)]
    assert read == pytest.approx(cells, rel=0.051, abs=0)


def test_statuses_are_labelled_and_coloured_but_names_are_not():
    (grid,) = grids(Table(title="t", columns=["Variable", "Result"], rows=[["error", "skipped"]]))
    assert [(entry.text, entry.tone) for entry in grid.rows[0]] == [("error", ""), ("Not run", "skipped")]


def test_a_wide_table_is_split_and_every_part_names_its_rows():
    titles = [f"Variable {i}" for i in range(60)]
    parts = grids(Table(title="t", columns=["Period", *titles], rows=[["2008Q1", *range(60)]]))
    assert all(len(part.columns) <= 11 and part.rows[0][0].text == "2008Q1" for part in parts)
    assert [c.title for part in parts for c in part.columns[1:]] == titles
    assert [entry.text for part in parts for entry in part.rows[0][1:]] == [str(i) for i in range(60)]


def test_a_very_long_table_says_that_it_is_cut():
    block = NumberedTable(
        1, Table(title="t", columns=["n"], rows=[[i] for i in range(5000)], rows_on_page=20)
    )
    assert len(block.grids[0].rows) == 20
    assert "of 5,000 rows" in block.note
