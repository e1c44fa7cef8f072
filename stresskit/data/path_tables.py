"""Files of many paths, as long tables: a row for each vintage, scenario, path and period."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from stresskit.csv_files import unguarded
from stresskit.data.library import Scenario
from stresskit.data.reading.conventions import known_label, plain, says
from stresskit.data.reading.dates import ordinals, parse_dates
from stresskit.data.reading.grid import text_of, to_cell
from stresskit.data.reading.numbers import Content, parse_numbers
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.workbook import SourceWorkbook
from stresskit.errors import StresskitError
from stresskit.files import read_text
from stresskit.limits import MAX_CELLS_IN_MEMORY, MAX_FILE_BYTES
from stresskit.prose import listed

_KEYS = {
    "vintage": "(vintage|(forecast )?origin|jump ?off|as ?of)( date| period| quarter)?|forecast date",
    "period": "(target )?period|target (date|quarter|month|year)",
    "step": "steps?( ahead)?|horizon|lead",
    "path": "(path|sim|simulation|draw|trial|sample|iteration|replication) ?(id|no|number)?",
    "scenario": "scenario( name| label| id)?",
    "weight": "(scenario |path )?(weight|probability|prob)( pct| percent)?",
}
_HEADER_ROWS = 30


class NoPathTable(StresskitError):
    """A file or sheet without the header of a table of paths."""


class PathTable:
    """One file or sheet: its key columns, and the values of those of `names` that it has.

    `frame` is indexed by the row numbers of the file, for messages.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        place: str,
        titles: Sequence[str],
        names: Sequence[str],
        delimiter: str = "",
    ) -> None:
        self.place, self.titles, self._delimiter = place, titles, delimiter
        header = [unguarded(text_of(to_cell(name))) for name in frame.columns]
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise StresskitError(f"{place} has the column {repeated[0]!r} twice. Remove one.")
        frame = frame.set_axis(header, axis=1)[[name for name in header if name]]
        keys = _key_columns([name for name in frame if name not in names], place)
        self._frame, values = frame, frame.drop(columns=list(keys.values()))
        stacked = [
            next((name for name in values if says(name, word)), "") for word in ("series_name", "value")
        ]
        if all(stacked):
            numbers, series = self._numbers(values[stacked[1:]])[:, 0], _texts(values[stacked[0]])
            values = pd.DataFrame(
                {name: np.where(series == name, numbers, np.nan) for name in series.unique()}
            )
            values.index = frame.index
        values = Scenario("", "", values).named_as(names).path
        self.ignored = [name for name in values if name not in names]
        known = [name for name in names if name in values]
        if not known:
            raise StresskitError(
                f"{place} has none of the history's variables: {listed(names, 8)}. Its other columns are "
                f"{listed(self.ignored, 8) or 'none'}. Name them as the history does."
            )
        self.values = pd.DataFrame(self._numbers(values[known]), frame.index, known).dropna(how="all")
        self._frame = frame.loc[self.values.index]
        self._keys = keys

    def has(self, key: str) -> bool:
        return key in self._keys

    def labels(self, key: str) -> pd.Series:
        """A key's text in each row. Where a spreadsheet has merged the vintage's cells, blanks repeat."""
        if not self.has(key):
            return pd.Series("", self.values.index, dtype=object)
        texts = _texts(self._frame[self._keys[key]])
        is_merged = key != "period" and (key != "scenario" or self._vintages_are_merged())
        return texts.mask(texts == "").ffill().fillna("") if is_merged else texts

    def numbers(self, key: str) -> Any:
        return self._numbers(self._frame[[self._keys[key]]])[:, 0]

    def periods(self, key: str, like: pd.Period) -> Any:
        """The ordinals, at the frequency of `like`, of the periods that a key names or ends in."""
        codes, texts = pd.factorize(self.labels(key))
        dates, unit = parse_dates(list(texts)), like.freqstr[0]
        wrong = np.flatnonzero(~dates.found) if dates.doubt is None else [dates.doubt]
        if len(wrong):
            raise StresskitError(
                f"{self.place}, row {self.values.index[np.argmax(codes == wrong[0])]}: the {key} "
                f"{texts[wrong[0]]!r} is not clearly a date. Write it like {like}."
            )
        coarser = np.isin(dates.units, list("YQM"[: "YQM".index(unit)]))
        finer = np.isin(dates.units, list("YQM"["YQM".index(unit) + 1 :]))
        if (
            key == "period"
            and (other := coarser | (finer & (len(set(ordinals(dates.days, unit))) < len(texts)))).any()
        ):
            raise StresskitError(
                f"{self.place} has periods like {texts[other.argmax()]}, and the history like {like}. Read "
                "the history at the file's frequency, with `frequency`."
            )
        months = np.where(coarser, np.where(dates.units == "Y", 11, 2), 0)
        return ordinals(dates.days + 31 * months, unit)[codes]

    def counts_steps(self) -> bool:
        """Whether the rows are numbered from the jump-off, as opposed to dated."""
        if not self.has("period"):
            return True
        return bool(self.labels("period").drop_duplicates().str.fullmatch(r"-?\d{1,3}").all())

    def scenarios(self) -> pd.Series:
        """Each row's scenario, under its usual label if it has one to itself. The forecast's is empty."""
        texts = self.labels("scenario")
        if not self.has("scenario"):
            return texts + next(filter(None, map(known_label, self.titles)), "")
        usual = {text: known_label(text, weak=True) for text in texts.unique()}
        labels = {
            text: label if label and list(usual.values()).count(label) == 1 else "_".join(plain(text).split())
            for text, label in usual.items()
        }
        return texts.map(labels).replace("forecast", "")

    def _vintages_are_merged(self) -> bool:
        return self.has("vintage") and bool((_texts(self._frame[self._keys["vintage"]]) == "").any())

    def _numbers(self, columns: pd.DataFrame) -> Any:
        written = [name for name in columns if not pd.api.types.is_numeric_dtype(columns[name])]
        values = columns.drop(columns=written).astype(float).reindex(columns=columns.columns)
        wrong = np.isinf(values)
        if written:
            cells = columns[written].map(to_cell).to_numpy(object)
            parsed = parse_numbers(cells, ReadOptions(), self._delimiter)
            values[written] = parsed.values
            wrong[written] = ~np.isin(parsed.content, [Content.EMPTY, Content.MISSING, Content.NUMBER])
        if wrong.any(axis=None):
            row, column = np.argwhere(wrong)[0]
            raise StresskitError(
                f"{self.place}, row {columns.index[row]}: {columns.columns[column]!r} holds "
                f"{str(columns.iloc[row, column])!r}, which is not clearly a finite number. Correct it."
            )
        return values.to_numpy(float)


def path_tables(file: Path, names: Sequence[str]) -> list[PathTable]:
    """The table of a CSV or Parquet file, or those on the sheets of a workbook."""
    try:
        with file.open("rb") as opened:
            signature = opened.read(4)
        if signature == b"PAR1":
            return [PathTable(_parquet(file), str(file), [file.stem], names)]
        if file.stat().st_size > MAX_FILE_BYTES:
            raise StresskitError(
                f"{file} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Save it as Parquet, or as a "
                "folder with a file for each vintage."
            )
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            tables = list(_sheets(SourceWorkbook(file), names))
        else:
            tables = list(_text(file, names))
    except OSError as error:
        raise StresskitError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if not tables:
        raise _no_table(str(file))
    return tables


def _no_table(place: str) -> NoPathTable:
    return NoPathTable(
        f"{place} holds no table of paths. It needs a header with `period` and the variables, and with "
        "`vintage`, `path`, `scenario` and `weight` where they apply."
    )


def _key_columns(header: Sequence[str], place: str) -> dict[str, str]:
    found = {
        key: [name for name in header if re.fullmatch(words, plain(name))] for key, words in _KEYS.items()
    }
    found["period"] = found["period"] or [n for n in header if says(n, "date") and n not in found["vintage"]]
    if not found["period"] and not found["step"]:
        raise _no_table(place)
    for key, names in found.items():
        if len(names) > 1:
            raise StresskitError(f"{place}: {listed(map(repr, names))} could each be the {key}. Keep one.")
    return {key: names[0] for key, names in found.items() if names}


def _is_header(cells: Sequence[Any]) -> bool:
    words = f"{_KEYS['period']}|{_KEYS['step']}"
    names = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    return len(names) > 1 and any(re.fullmatch(words, plain(name)) or says(name, "date") for name in names)


def _header_row(rows: Sequence[Sequence[Any]]) -> int | None:
    """The fullest of those that could be the header, since a title block may have a line `Date`."""
    candidates = [number for number, row in enumerate(rows) if _is_header(row)]
    return max(candidates, key=lambda number: sum(cell != "" for cell in rows[number]), default=None)


def _parquet(file: Path) -> pd.DataFrame:
    try:
        shape = pyarrow.parquet.read_metadata(file)
        if shape.num_rows * shape.num_columns > MAX_CELLS_IN_MEMORY // 4:
            raise StresskitError(
                f"{file} holds over {MAX_CELLS_IN_MEMORY // 4:,} values. Keep fewer paths of each vintage."
            )
        frame = pd.read_parquet(file)
    except pyarrow.ArrowException as error:
        raise StresskitError(f"{file} is a damaged Parquet file ({error}). Export it again.") from None
    frame = frame.reset_index(drop=not any(frame.index.names))
    return frame.set_axis(frame.index + 1)


def _sheets(book: SourceWorkbook, names: Sequence[str]) -> Iterator[PathTable]:
    for name in book.visible:
        sheet = book.grid(name)
        if (row := _header_row(sheet.cells[:_HEADER_ROWS].tolist())) is not None and row + 1 < len(
            sheet.rows
        ):
            frame = pd.DataFrame(
                sheet.cells[row + 1 :], sheet.rows[row + 1 :], sheet.cells[row]
            ).infer_objects()
            # A cover sheet may have a line that looks like a header.
            if len(book.visible) == 1 or not set(map(plain, names)).isdisjoint(
                map(plain, sheet.cells[: row + 2].flat)
            ):
                yield PathTable(frame, sheet.place, [name, book.path.stem], names)


def _text(file: Path, names: Sequence[str]) -> Iterator[PathTable]:
    text = (read_text(file) or "").replace("\0", "")
    lines = list(islice(io.StringIO(text[:1_000_000], newline=None), _HEADER_ROWS))
    splits = [
        (delimiter, number, next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        for delimiter in "\t;|,"
    ]
    if (chosen := _header_row([cells for *_, cells in splits])) is None:
        return
    delimiter, row, header = splits[chosen]
    try:
        frame = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=delimiter,
            header=None,
            names=range(len(header) + 1),
            skiprows=row + 1,
            skipinitialspace=True,
            skip_blank_lines=False,
            # With another delimiter 1.234 may be a thousand, and a date such as 2010.10 is no number.
            dtype={
                number: object
                for number, name in enumerate(header)
                if delimiter != "," or plain(name) not in set(map(plain, names))
            },
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise StresskitError(f"{file} is not a regular table: {str(error).strip()}") from None
    if (spilled := frame.pop(len(header)).notna()).any() or not isinstance(frame.index, pd.RangeIndex):
        raise StresskitError(
            f"{file}, row {int(np.argmax(spilled)) + row + 2} has more cells than the header. Name every "
            "column, and quote any cell that holds the delimiter."
        )
    frame = frame.set_axis(frame.index + row + 2).set_axis(header, axis=1)
    yield PathTable(frame, str(file), [file.stem], names, delimiter)


def _texts(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = np.array([unguarded(text_of(to_cell(cell))) for cell in distinct], dtype=object)
    return pd.Series(texts[codes], column.index, dtype=object)
