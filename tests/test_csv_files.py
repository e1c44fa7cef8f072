import codecs
import csv

import pandas as pd
import pyarrow as pa
import pytest

import stresskit
from stresskit.csv_files import unguarded, write_csv

NAMES = ["=1+1", "+A1", "-2 sd", "@SUM(A1)", "'=quoted", "'tis plain", "Chômage, %", "失業率"]
either_kind = pytest.mark.parametrize("kind", [pd.DataFrame, pa.table])


@either_kind
def test_no_name_is_a_formula_and_each_is_read_back(tmp_path, kind):
    table = {"period": ["2020Q1", "2020Q2"], **{name: [-1.5, 2.5] for name in NAMES}}
    write_csv([kind(table)], tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes().startswith(codecs.BOM_UTF8)
    header = next(csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert not any(name[0] in "=+-@" for name in header)
    read = stresskit.read_history(tmp_path / "table.csv")
    assert read.to_dict("list") == {name: [-1.5, 2.5] for name in NAMES}


@either_kind
def test_the_mark_is_written_only_when_some_part_needs_it(tmp_path, kind):
    parts = [kind({"scenario": [name], "value": [-1.5]}) for name in NAMES]
    write_csv(parts[:6], tmp_path / "plain.csv")
    write_csv(parts, tmp_path / "late.csv")
    plain, late = ((tmp_path / name).read_bytes() for name in ("plain.csv", "late.csv"))
    assert plain.isascii()
    assert late.startswith(codecs.BOM_UTF8 + plain)
    rows = list(csv.reader(late.decode().splitlines()))[1:]
    assert not any(name[0] in "=+-@" for name, _ in rows)
    assert [(unguarded(name), value) for name, value in rows] == [(name, "-1.5") for name in NAMES]
