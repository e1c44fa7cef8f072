"""A long table of paths, with a row for each vintage, scenario, path and period."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.csv_files import unguarded
from stresskit.data.library import Scenario
from stresskit.data.path_files.sources import Source, keys_among
from stresskit.data.reading.conventions import known_label, plain, says
from stresskit.data.reading.dates import ordinals, parse_dates
from stresskit.data.reading.grid import text_of, to_cell
from stresskit.data.reading.numbers import Content, parse_numbers
from stresskit.data.reading.options import ReadOptions
from stresskit.errors import StresskitError
from stresskit.prose import listed

ACTUAL = "actual"
"""The scenario of rows that say that they are history."""


class PathTable:
    """One file or sheet: its key columns, and the `values` of those of `names` that it has."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self.place, self.titles, self._delimiter = source.place, source.titles, source.delimiter
        frame = _with_clean_header(source.load(), source.place)
        self._keys = _key_columns(list(frame.columns), names, source.place)
        frame = frame[self._is_data(frame)]
        values = (
            Scenario("", "", self._unstacked(frame.drop(columns=list(self._keys.values()))))
            .named_as(names)
            .path
        )
        self.ignored = [name for name in values.columns if name not in names]
        if not (known := [name for name in names if name in values]):
            raise StresskitError(
                f"{self.place} has none of the history's variables: {listed(names, 8)}. Its other columns "
                f"are {listed(self.ignored, 8) or 'none'}. Name them as the history does."
            )
        self.values = pd.DataFrame(self._numbers(values[known]), frame.index, known).dropna(how="all")
        self._frame = frame.loc[self.values.index]

    def has(self, key: str) -> bool:
        return key in self._keys

    def labels(self, key: str) -> pd.Series:
        """A key's text in each row. Where a spreadsheet has merged the vintage's cells, blanks repeat."""
        if not self.has(key):
            return pd.Series("", self.values.index, dtype=object)
        texts = _texts(self._frame[self._keys[key]])
        is_outermost = key == "vintage" or (key == "path" and not self.has("scenario"))
        is_merged = is_outermost or (key != "period" and self._vintages_are_merged())
        return texts.mask(texts == "").ffill().fillna("") if is_merged else texts

    def numbers(self, key: str) -> Floats:
        return self._numbers(self._frame[[self._keys[key]]])[:, 0]

    def periods(self, key: str, like: pd.Period) -> Integers:
        """The ordinals, at the frequency of `like`, of the periods that a key names or ends in."""
        codes, texts = pd.factorize(self.labels(key))
        dates, unit = parse_dates(list(texts)), like.freqstr[0]
        wrong = np.flatnonzero(~dates.found) if dates.doubt is None else [dates.doubt]
        if len(wrong):
            raise StresskitError(
                f"{self.place}, row {self.values.index[int(np.argmax(codes == wrong[0]))]}: the {key} "
                f"{texts[wrong[0]]!r} is not clearly a date. Write it like {like}."
            )
        coarser = np.isin(dates.units, list("YQM"[: "YQM".index(unit)]))
        finer = np.isin(dates.units, list("YQM"["YQM".index(unit) + 1 :]))
        other = coarser | (finer & (len(set(ordinals(dates.days, unit))) < len(texts)))
        if key == "period" and other.any():
            raise StresskitError(
                f"{self.place} has periods like {texts[int(other.argmax())]}, and the history like {like}. "
                "Read the history at the file's frequency, with `frequency`."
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
        labels |= {text: ACTUAL for text in usual if says(text, "actual")}
        return texts.map(labels).replace("forecast", "")

    def _is_data(self, frame: pd.DataFrame) -> pd.Series:
        """Not the units under the header, a repeated header, a row of totals, or the mean of the paths."""
        when = _texts(frame[column := self._keys.get("period") or self._keys["step"]])
        is_dated = when.isin([text for text in when.unique() if any(map(str.isdigit, text))])
        is_data = (is_dated.cummax() | (not is_dated.any())) & (when != column)
        for key in self._keys.keys() & {"vintage", "period", "path"}:
            texts = _texts(frame[self._keys[key]])
            is_data &= ~texts.isin([text for text in texts.unique() if says(text, "summary")])
        return is_data

    def _unstacked(self, values: pd.DataFrame) -> pd.DataFrame:
        """With a column for each variable, if they stand in the columns `variable` and `value`."""
        name, value = (next((c for c in values if says(c, word)), None) for word in ("series_name", "value"))
        if name is None or value is None:
            return values
        series, numbers = _texts(values[name]), self._numbers(values[[value]])[:, 0]
        return pd.DataFrame(
            {each: np.where(series == each, numbers, np.nan) for each in series.unique()}, values.index
        )

    def _vintages_are_merged(self) -> bool:
        return self.has("vintage") and bool((_texts(self._frame[self._keys["vintage"]]) == "").any())

    def _numbers(self, columns: pd.DataFrame) -> Floats:
        written = [name for name in columns.columns if not pd.api.types.is_numeric_dtype(columns[name])]
        values = columns.drop(columns=written).astype(float).reindex(columns=columns.columns)
        wrong: Any = np.isinf(values)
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


def _with_clean_header(frame: pd.DataFrame, place: str) -> pd.DataFrame:
    header = [unguarded(text_of(to_cell(name))) for name in frame.columns]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise StresskitError(f"{place} has the column {repeated[0]!r} twice. Remove one.")
    return frame.set_axis(header, axis=1)[[name for name in header if name]]


def _key_columns(header: Sequence[str], variables: Sequence[str], place: str) -> dict[str, str]:
    found = keys_among([name for name in header if name not in variables])
    if not found.keys() & {"period", "step"}:
        raise StresskitError(f"{place} needs a column `period` that is not one of the history's variables.")
    for key, names in found.items():
        if len(names) > 1:
            raise StresskitError(f"{place}: {listed(map(repr, names))} could each be the {key}. Keep one.")
    return {key: names[0] for key, names in found.items()}


def _texts(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = np.array([unguarded(text_of(to_cell(cell))) for cell in distinct], dtype=object)
    return pd.Series(texts[codes], column.index, dtype=object)
