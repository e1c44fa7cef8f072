"""CSV that Excel opens without running a name or garbling it, and that stresskit reads back unchanged."""

import codecs
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

# Apostrophes that are already there count, so that taking one off restores any text.
_LIKE_A_FORMULA = r"^('*\s*[-=+@－＝＋＠])"


def write_csv(parts: Iterable[pd.DataFrame | pa.Table], file: Path, float_format: str | None = None) -> None:
    """Write the parts of one table, without their indexes. Text like a formula gets an apostrophe in front.

    Arrow's tables are written several times faster, with all text in quotes and without `float_format`.
    Excel needs a byte-order mark to read UTF-8, and many programs trip over one, so plain ASCII gets none.
    """
    is_ascii = True
    with file.open("w+b") as out:
        for place, part in enumerate(parts):
            content = _encoded(part, place == 0, float_format)
            if is_ascii and not (is_ascii := content.isascii()):
                with TemporaryFile() as so_far:
                    out.seek(0)
                    shutil.copyfileobj(out, so_far)
                    out.seek(0)
                    out.write(codecs.BOM_UTF8)
                    so_far.seek(0)
                    shutil.copyfileobj(so_far, out)
            out.write(content)


def unguarded(cell: str) -> str:
    """A cell's text as it was before `write_csv`."""
    return cell[1:] if cell.startswith("'") and re.match(_LIKE_A_FORMULA, cell) else cell


def _guarded(cell: Any) -> Any:
    return re.sub(_LIKE_A_FORMULA, r"'\1", cell) if isinstance(cell, str) else cell


def _encoded(part: pd.DataFrame | pa.Table, header: bool, float_format: str | None) -> bytes:
    if isinstance(part, pd.DataFrame):
        part = part.apply(lambda column: column.map(_guarded) if column.dtype.kind == "O" else column)
        part = part.rename(columns=_guarded)
        text: str = part.to_csv(header=header, index=False, float_format=float_format)
        return text.encode()
    columns = [
        pyarrow.compute.replace_substring_regex(column, _LIKE_A_FORMULA, r"'\1")
        if column.type in (pa.string(), pa.large_string())
        else column
        for column in part.columns
    ]
    sink = pa.BufferOutputStream()
    table = pa.table(columns, names=list(map(_guarded, part.column_names)))
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return bytes(sink.getvalue())
