"""Where a table of paths lies in a CSV file, a Parquet file or a workbook."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from stresskit.data.reading.conventions import plain, says
from stresskit.data.reading.grid import Sheet
from stresskit.data.reading.workbook import SourceWorkbook
from stresskit.errors import StresskitError
from stresskit.files import read_text
from stresskit.limits import MAX_CELLS_IN_MEMORY, MAX_FILE_BYTES

_KEYS = {
    "vintage": "(vintage|(forecast )?origin|jump ?off|as ?of)( date| period| quarter)?|forecast date",
    "period": "(target )?period|target (date|quarter|month|year)",
    "step": "steps?( ahead)?|horizon|lead",
    "path": "(path|sim|simulation|draw|trial|sample|iteration|replication) ?(id|no|number)?",
    "scenario": "scenario( name| label| id)?",
    "weight": "(scenario |path )?(weight|probability|prob)( pct| percent)?",
}
_HEADER_ROWS = 30


@dataclass(frozen=True)
class Source:
    """A table whose header has been found. `load` gives its rows, indexed by their numbers in the file."""

    header: Sequence[Any]
    load: Callable[[], pd.DataFrame]
    place: str
    titles: Sequence[str]
    """The names of its sheet and its file."""
    delimiter: str = ""


def keys_among(header: Sequence[Any]) -> dict[str, list[str]]:
    """For each key that a header has, the columns that could be it."""
    names = [name for name in header if isinstance(name, str)]
    found = {
        key: [name for name in names if re.fullmatch(words, plain(name))] for key, words in _KEYS.items()
    }
    found["period"] = found["period"] or [n for n in names if says(n, "date") and n not in found["vintage"]]
    return {key: columns for key, columns in found.items() if columns}


def sources_in(file: Path, variables: Collection[str]) -> list[Source]:
    """The tables in a file that have dates or steps."""
    try:
        with file.open("rb") as opened:
            signature = opened.read(4)
        if signature == b"PAR1":
            return list(_parquet(file))
        if file.stat().st_size > MAX_FILE_BYTES:
            raise StresskitError(
                f"{file} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Save it as Parquet, or as a "
                "folder with a file for each vintage."
            )
        known = set(map(plain, variables))
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return list(_sheets(SourceWorkbook(file), known))
        return list(_text(file, known))
    except OSError as error:
        raise StresskitError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


def _header_row(rows: Sequence[Sequence[Any]]) -> int | None:
    """The fullest of those that could be the header, since a title block may have a line `Date`."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    candidates = [
        n for n, row in enumerate(rows) if filled[n] > 1 and keys_among(row).keys() & {"period", "step"}
    ]
    return max(candidates, key=filled.__getitem__, default=None)


def _parquet(file: Path) -> Iterator[Source]:
    def explained(read: Callable[[Path], Any]) -> Any:
        try:
            return read(file)
        except pyarrow.ArrowException as error:
            raise StresskitError(f"{file} is a damaged Parquet file ({error}). Export it again.") from None

    def load() -> pd.DataFrame:
        if shape.num_rows * shape.num_columns > (most := MAX_CELLS_IN_MEMORY // 4):
            raise StresskitError(f"{file} holds over {most:,} values. Keep fewer paths of each vintage.")
        frame: pd.DataFrame = explained(pd.read_parquet)
        frame = frame.reset_index(drop=not any(frame.index.names))
        return frame.set_axis(frame.index + 1)

    shape = explained(pyarrow.parquet.read_metadata)
    if _header_row([shape.schema.names]) is not None:
        yield Source(shape.schema.names, load, str(file), [file.stem])


def _sheets(book: SourceWorkbook, known: set[str]) -> Iterator[Source]:
    def load(sheet: Sheet, row: int) -> pd.DataFrame:
        return pd.DataFrame(sheet.cells[row + 1 :], sheet.rows[row + 1 :], sheet.cells[row]).infer_objects()

    found = []
    for name in book.visible:
        sheet = book.grid(name)
        if (row := _header_row(sheet.cells[:_HEADER_ROWS].tolist())) is not None:
            source = Source(
                sheet.cells[row].tolist(), partial(load, sheet, row), sheet.place, [name, book.path.stem]
            )
            found.append((source, not known.isdisjoint(map(plain, sheet.cells[row : row + 2].flat))))
    # A cover sheet may have a line that looks like a header, but it names no variable.
    yield from [source for source, has_variables in found if has_variables] or [source for source, _ in found]


def _text(file: Path, known: set[str]) -> Iterator[Source]:
    text = (read_text(file) or "").replace("\0", "")
    lines = islice(io.StringIO(text[:1_000_000], newline=None), _HEADER_ROWS)
    splits = [
        (delimiter, number, next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        for delimiter in "\t;|,"
    ]
    if (chosen := _header_row([cells for *_, cells in splits])) is not None:
        delimiter, row, header = splits[chosen]
        load = partial(_rows, file, text, delimiter, row, header, known)
        yield Source(header, load, str(file), [file.stem], delimiter)


def _rows(
    file: Path, text: str, delimiter: str, row: int, header: list[str], known: set[str]
) -> pd.DataFrame:
    # With another delimiter 1.234 may be a thousand, and a date such as 2010.10 is no number.
    as_text = [number for number, name in enumerate(header) if delimiter != "," or plain(name) not in known]
    try:
        frame = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=delimiter,
            header=None,
            names=range(len(header) + 1),
            skiprows=row + 1,
            skipinitialspace=True,
            skip_blank_lines=False,
            dtype=dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise StresskitError(f"{file} is not a regular table: {str(error).strip()}") from None
    beyond: Any = len(header)
    if (spilled := frame.pop(beyond).notna()).any() or not isinstance(frame.index, pd.RangeIndex):
        raise StresskitError(
            f"{file}, row {int(np.argmax(spilled)) + row + 2} has more cells than the header. Name every "
            "column, and quote any cell that holds the delimiter."
        )
    return frame.set_axis(frame.index + row + 2).set_axis(header, axis=1)
