"""The tables of dated series in a file, a folder or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from stresskit.data.reading.axis import find_axes
from stresskit.data.reading.conventions import (
    EDITIONS,
    Edition,
    distinctive_words,
    known_label,
    mentions,
    plain,
)
from stresskit.data.reading.dates import ordinals, span
from stresskit.data.reading.grid import Sheet, from_frame, from_parquet, from_text
from stresskit.data.reading.layout import find_layout
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.series import RawSeries, extract
from stresskit.data.reading.statuses import UNMARKED
from stresskit.data.reading.workbook import SourceWorkbook
from stresskit.errors import StresskitError
from stresskit.limits import MAX_FILE_BYTES
from stresskit.prose import listed

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")
_NO_SERIES = (
    "holds no time series. It needs a header, a column or row of dates such as 2024Q1, 2024-01 or "
    "2024-01-31, and numbers beside them."
)


@dataclass(frozen=True, eq=False)
class RawTable:
    place: str
    series: list[RawSeries]
    notes: list[str]
    titles: list[str]
    """The text around the data."""
    file: Path | None = None
    sheet: str = ""

    @property
    def own_name(self) -> str:
        return f"{self.file.stem if self.file else ''} {self.sheet}".strip()

    @property
    def unmarked(self) -> bool:
        return all(series.status == UNMARKED for series in self.series)

    @property
    def named_as(self) -> Literal["history", "scenario", ""]:
        """What the sheet's name, the file's name or a title says that the table is."""
        titles = [text for text in self.titles if "scenario" in text.casefold() and len(text) < 120]
        for name in (self.sheet, self.file.stem if self.file else "", *titles):
            if mentions(name, "scenario"):
                return "scenario"
            if mentions(name, "history"):
                return "history"
        return ""

    def split(self, jump_off: pd.Period) -> "RawTable":
        """The same table, with its rows after `jump_off` marked as projections."""
        last = jump_off.asfreq("D", how="end").ordinal
        return replace(self, series=[part for series in self.series for part in series.split(last)])


def as_path(source: object) -> Path:
    if not isinstance(source, str | PathLike):
        raise StresskitError(f"Expected the path of a file or folder, not {type(source).__name__}.")
    if "://" in str(source):
        raise StresskitError(f"{source} is an address. Download the file first, or use `stresskit fetch`.")
    return Path(source).expanduser()


def files_in(folder: Path, recursive: bool = False) -> list[Path]:
    """The tables in a folder, without hidden files and Excel's lock files."""
    return sorted(
        path
        for path in folder.glob("**/*" if recursive else "*")
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )


def frame_table(frame: pd.DataFrame, options: ReadOptions) -> RawTable:
    return _required(from_frame(frame, "The DataFrame"), options, None)


def file_tables(path: Path, options: ReadOptions) -> list[RawTable]:
    """The file's table, or a workbook's: those that `options.sheet` names, or else every one."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise StresskitError(
                f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Export only the series needed."
            )
        with path.open("rb") as file:
            signature = file.read(4)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return _sheet_tables(SourceWorkbook(path), options)
        if not signature:
            raise StresskitError(f"{path} is empty. Export or download it again.")
        grid = from_parquet(path) if signature == b"PAR1" else from_text(path, options.encoding)
        return [_required(grid, options, path)]
    except OSError as error:
        raise StresskitError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _sheet_tables(book: SourceWorkbook, options: ReadOptions) -> list[RawTable]:
    if options.sheet is not None:
        names = map(book.named, [options.sheet] if isinstance(options.sheet, str) else options.sheet)
        return [_required(book.grid(name), options, book.path, name) for name in names]
    large = [sheet for sheet in book.visible if book.is_large(sheet)]
    if tables := _readable(book, [sheet for sheet in book.visible if sheet not in large], options):
        notes = [
            f"Did not open the very large sheet {sheet!r}; name it with `sheet` to read it."
            for sheet in large
        ]
        return [replace(table, notes=[*table.notes, *notes]) for table in tables]
    if tables := _readable(book, large, options):
        return tables
    raise StresskitError(f"{book.path} (sheets {listed(book.visible, 20)}) {_NO_SERIES}")


def _readable(book: SourceWorkbook, sheets: Sequence[str], options: ReadOptions) -> list[RawTable]:
    """A fault stops the reading, so that another sheet is never taken in the faulty one's place."""
    tables, notes = [], []
    has_main = any(mentions(sheet, "main_sheet") for sheet in sheets)
    for sheet in sheets:
        try:
            tables.append(_table(book.grid(sheet), options, book.path, sheet))
        except StresskitError as error:
            if not has_main or mentions(sheet, "main_sheet"):
                way_out = " To read another sheet, name it with `sheet`." if len(book.visible) > 1 else ""
                raise StresskitError(f"{error}{way_out}") from None
            notes.append(f"Left out a sheet that cannot be read. {error}")
    found = [replace(table, notes=[*table.notes, *notes]) for table in tables if table]
    # A cover sheet with a date and a version number is no time series.
    return [table for table in found if sum(len(s.days) for s in table.series) > 1] or found


def _required(grid: Sheet, options: ReadOptions, file: Path | None, sheet: str = "") -> RawTable:
    if table := _table(grid, options, file, sheet):
        return table
    raise StresskitError(f"{grid.place} {_NO_SERIES}")


def _table(grid: Sheet, options: ReadOptions, file: Path | None, sheet: str) -> RawTable | None:
    table = RawTable(grid.place, [], [*grid.notes], [], file, sheet.strip())
    for axis in find_axes(grid, options.day_first):
        if layout := find_layout(axis, options):
            series, notes = extract(layout, _default_name(table))
            table.series.extend(series)
            table.notes.extend(notes)
            table.titles.extend(texts[0] for texts in layout.undated.values() if len(texts) == 1)
    if not table.series:
        return None
    edition = next((edition for edition in EDITIONS if _is_edition(table, edition)), None)
    return _as_edition(table, edition) if edition else table


def _default_name(table: RawTable) -> str:
    """For a series that has no name in the table. A sheet called "data" says less than the file's name."""
    stem = table.file.stem if table.file else "value"
    return table.sheet if distinctive_words(table.sheet) else stem


def _is_edition(table: RawTable, edition: Edition) -> bool:
    names = {plain(series.name) for series in table.series}
    if not table.unmarked or names.isdisjoint(map(plain, edition.columns)):
        return False
    if any(edition.note in plain(title) for title in table.titles):
        return True
    last = ordinals(np.array([max(series.days[-1] for series in table.series)]), "Q")
    is_labelled = table.named_as == "scenario" or known_label(table.own_name, weak=True) == "baseline"
    has_old_names = not names.isdisjoint(map(plain, edition.renamed))
    return bool(last[0] == span(edition.last).ordinal) and (is_labelled or has_old_names)


def _as_edition(table: RawTable, edition: Edition) -> RawTable:
    renamed = {plain(old): new for old, new in edition.renamed.items()}
    series = [replace(s, name=renamed.get(plain(s.name), s.name)) for s in table.series]
    notes = [f"Recognised {edition.name}, whose history ends in {edition.jump_off}."]
    notes += [
        f"Read {s.name!r} as {renamed[plain(s.name)]!r}." for s in table.series if plain(s.name) in renamed
    ]
    return replace(table, series=series, notes=[*table.notes, *notes]).split(span(edition.jump_off))
