"""A file's or a DataFrame's cells, before anything is known about their meaning."""

import csv
import io
import numbers
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, SupportsIndex
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stresskit.arrays import Integers
from stresskit.csv_files import unguarded
from stresskit.data.reading.spellings import spelling
from stresskit.decoding import decode
from stresskit.errors import StresskitError
from stresskit.limits import MAX_CELLS_IN_A_TABLE

_DELIMITERS = "\t;|,"


@dataclass(frozen=True, eq=False)
class Sheet:
    cells: NDArray[Any]
    """Floats and stripped text, with "" for an empty cell."""
    place: str
    """The file and sheet, for messages."""
    rows: Integers
    columns: Integers
    """Each row's and column's number in the source, from 1."""
    across: bool = False
    delimiter: str = ""
    widths: Integers | None = None
    """The number of cells on each line of a text file."""
    misquoted: tuple[int, ...] = ()
    """The lines of a text file whose quotation marks do not pair, which only a title or footnote may be."""
    notes: tuple[str, ...] = ()

    def transposed(self) -> "Sheet":
        turned = replace(self, cells=self.cells.T, rows=self.columns, columns=self.rows)
        return replace(turned, across=not self.across, widths=None)

    def between(self, first: int, stop: int) -> "Sheet":
        return replace(self, cells=self.cells[:, first:stop], columns=self.columns[first:stop])

    def address(self, row: SupportsIndex, column: SupportsIndex) -> str:
        """Where a cell is, as a spreadsheet shows it."""
        down, along = self.rows[row], self.columns[column]
        down, along = (along, down) if self.across else (down, along)
        letters = ""
        while along:
            along, letter = divmod(along - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"row {down}, column {letters}"

    def at(self, row: SupportsIndex, column: SupportsIndex) -> str:
        return f"{self.place}, {self.address(row, column)}"


def text_of(cell: object) -> str:
    """A cell as a name: 10.0 is "10"."""
    return f"{cell:.12g}" if isinstance(cell, float) else " ".join(normalize("NFC", str(cell)).split())


def to_cell(value: object) -> float | str:
    if isinstance(value, str):
        return value.strip()
    if type(value) is float:
        return value if value == value else ""
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return ""
    return float(value) if isinstance(value, numbers.Real | Decimal | np.bool_) else str(value)


def from_rows(
    numbered: Iterable[tuple[int, Sequence[float | str]]], place: str, delimiter: str = ""
) -> Sheet:
    """The grid of the rows that hold anything."""
    kept = [(number, row) for number, row in numbered if row.count("") < len(row)]
    widths = np.array([len(row) for _, row in kept], dtype=int)
    width = int(widths.max(initial=0))
    check_size(len(kept) * width, place)
    cells = np.full((len(kept), width), "", dtype=object)
    for line, (_, row) in zip(cells, kept, strict=True):
        line[: len(row)] = row
    rows = np.array([number for number, _ in kept], dtype=int)
    return Sheet(cells, place, rows, np.arange(1, width + 1), delimiter=delimiter, widths=widths)


def check_size(cells: int, place: str) -> None:
    if cells > MAX_CELLS_IN_A_TABLE:
        raise StresskitError(
            f"{place} spans {cells:,} cells, and the limit is {MAX_CELLS_IN_A_TABLE:,}. "
            "Copy the series that you need into a file of their own."
        )


def from_text(path: Path, encoding: str | None = None, dated: bool = True) -> Sheet:
    decoded = decode(path.read_bytes(), encoding)
    if decoded is None or "\0" in decoded.text:
        cause = f"is not text in {encoding}" if encoding else "is binary data, or text in a rare encoding"
        raise StresskitError(
            f"{path} is not a table: it {cause}. Save it as CSV or Excel, or set `encoding`."
        )
    text = decoded.text
    if text.lstrip().startswith(("<!", "<html", "<HTML", "<?xml", "{", "[{")):
        raise StresskitError(f"{path} is not a table: it is a web page or JSON. Save it as CSV or Excel.")
    try:
        delimiter = _delimiter(text) if dated else _delimiter_of_header(text)
        check_size(text.count(delimiter), str(path))
        rows, misquoted = _records(text, delimiter)
    except csv.Error as error:
        raise StresskitError(f"{path} is not a table: {error}. Save it as CSV or Excel.") from None
    if "'" in text:
        rows = [(number, tuple(map(unguarded, row))) for number, row in rows]
    if any("\\time" in cell.casefold() for _, row in rows[:1] for cell in row[:1]):
        rows[1:] = [(number, [row[0], *map(_without_flags, row[1:])]) for number, row in rows[1:] if row]
    note = f"Took the text to be in {decoded.guessed}. If names are garbled, set `encoding`."
    sheet = from_rows(rows, str(path), delimiter)
    return replace(sheet, misquoted=tuple(misquoted), notes=(note,) if decoded.guessed else ())


def _records(text: str, delimiter: str) -> tuple[list[tuple[int, Sequence[str]]], list[int]]:
    """Each record with its line's number, and the lines that were read alone for their quotes."""
    lines = io.StringIO(text, newline=None).readlines()
    reader = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    rows: list[tuple[int, Sequence[str]]] = []
    misquoted = []
    while (done := rows[-1][0] if rows else 0) < len(lines):
        records = reader(map(lines.__getitem__, range(done, len(lines))), strict=True)
        try:
            rows.extend((done + records.line_num, tuple(map(str.strip, record))) for record in records)
        except csv.Error:
            misquoted.append(number := rows[-1][0] + 1 if rows else 1)
            rows.append((number, tuple(map(str.strip, next(reader([lines[number - 1]]))))))
    return rows, misquoted


def _delimiter(text: str) -> str:
    """The first that sets dates apart. The comma comes last, since it also occurs within numbers."""
    starts = [line[:1000] for line in islice(io.StringIO(text, newline=None), 200)]
    seen = {delimiter: _dates_seen(starts, delimiter) for delimiter in _DELIMITERS}
    most = max(seen.values())
    return next(delimiter for delimiter, count in seen.items() if count >= max(min(most, 3), most / 10))


def _delimiter_of_header(text: str) -> str:
    header = re.sub(r'"[^"]*"', "", text.lstrip().partition("\n")[0])
    return next((delimiter for delimiter in _DELIMITERS if delimiter in header), ";")


def _dates_seen(starts: list[str], delimiter: str) -> int:
    lines = (next(csv.reader([start], delimiter=delimiter)) for start in starts)
    cells = (cell.strip(' "') for line in lines if len(line) > 1 for cell in line[:30])
    return sum(bool(re.fullmatch(r"\d{4,8}(\.\d+)?", cell) or spelling(cell)) for cell in cells)


def _without_flags(cell: str) -> str:
    """Eurostat writes "1.2 p" for a provisional value and "1.2 f" for a forecast."""
    value, _, flags = cell.partition(" ")
    return ":" if "f" in flags else value


def from_frame(frame: pd.DataFrame, place: str) -> Sheet:
    """The frame as it would be written to a sheet, with any index that is more than a row count."""
    check_size(frame.size, place)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    lines = [(level.name or "", level) for level in levels if not _counts_rows(level)]
    lines += [(name, frame.iloc[:, i]) for i, name in enumerate(frame.columns)]  # type: ignore[misc]
    cells = np.empty((len(frame) + 1, len(lines)), dtype=object)
    for i, (name, values) in enumerate(lines):
        cells[0, i] = " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        cells[1:, i] = [to_cell(value) for value in values.tolist()]
    return Sheet(cells, place, np.arange(1, len(cells) + 1), np.arange(1, len(lines) + 1))


def _counts_rows(index: pd.Index) -> bool:
    if index.name is not None or not pd.api.types.is_integer_dtype(index):
        return False
    return not (len(index) and index.min() >= 1800 and index.max() <= 2200)


def from_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    try:
        shape = pyarrow.parquet.read_metadata(path)
        check_size(shape.num_rows * shape.num_columns, str(path))
        frame = pd.read_parquet(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise StresskitError(f"{path} is a damaged Parquet file ({error}). Export it again.") from None
    return from_frame(frame, str(path))
