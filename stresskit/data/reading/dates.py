"""A line of cells read as dates, and the frequency that they have."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.reading.spellings import Spelling, spelling
from stresskit.errors import StresskitError

MONTHS_IN = {"M": 1, "Q": 3, "Y": 12}
_EPOCH = date(1970, 1, 1).toordinal()
_EXCEL_EPOCH = date(1899, 12, 30)


@dataclass(frozen=True)
class Dates:
    days: Integers
    """Days since 1970 of each date, or of its period's start."""
    units: NDArray[np.str_]
    """D, M, Q or Y as spelled; empty for a cell that is no date."""
    projected: Booleans
    numeric: bool
    """Whether nearly all were plain numbers, which may as well be values."""
    doubt: int | None
    """A cell whose day and month could be either way round."""

    @property
    def found(self) -> Booleans:
        found: Booleans = self.units != ""
        return found


def parse_dates(cells: Sequence[object] | NDArray[Any], day_first: bool | None = None) -> Dates:
    """Read each cell in the one way that suits the whole line."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    numbers = np.array([_as_number(cell) for cell in distinct])
    is_number = np.isfinite(numbers)
    spellings = [None if n else spelling(str(cell)) for cell, n in zip(distinct, is_number, strict=True)]
    spelled = sum(found is not None for found in spellings)
    read = _from_numbers(numbers[is_number])
    if not any(read):  # 01.2020 is a number too.
        read = [spelling(str(cell)) if 1 <= float(cell) < 13 else None for cell in distinct[is_number]]
    for i, found in zip(np.flatnonzero(is_number), read, strict=True):
        spellings[i] = found
    spellings, doubt = _order_day_and_month(_name_numbered(spellings), distinct, day_first)
    if any(s and not s.year for s in spellings):
        spellings, codes = _carry_years([spellings[code] for code in codes]), np.arange(len(codes))
    days = [_day(s) for s in spellings]
    units = [s.form if s and day is not None else "" for s, day in zip(spellings, days, strict=True)]
    return Dates(
        np.array([day or 0 for day in days], dtype=np.int64)[codes],
        np.array(units, dtype="U1")[codes],
        np.array([bool(s and s.projected) for s in spellings], dtype=bool)[codes],
        numeric=spelled < is_number.sum() / 4,
        doubt=None if doubt is None else list(cells).index(distinct[doubt]),
    )


def unit_of(days: Integers, spelled: str) -> str:
    """The frequency that most dates keep, and never finer than they are spelled."""
    gaps = np.diff(np.unique(days))
    if spelled in "QY" or not gaps.size:
        return spelled
    usual = np.quantile(gaps, 0.1, method="lower")
    return "Y" if usual >= 360 else "Q" if usual >= 85 else "M" if usual >= 25 else "D"


def ordinals(days: Integers, unit: str) -> Integers:
    """The number that pandas gives to the period of `unit` around each day."""
    if unit == "D":
        return days
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // MONTHS_IN[unit]


def first_days(periods: Integers, unit: str) -> Integers:
    months = (periods * MONTHS_IN[unit]).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(np.int64)


def span(text: object) -> pd.Period:
    """The day, month, quarter or year that `text` names."""
    dates = parse_dates([str(text).strip()])
    if not dates.found[0] or dates.doubt is not None:
        raise StresskitError(f"{text!r} is not a period. Write it like 2007Q4, 2007-12 or 2007.")
    unit = str(dates.units[0])
    return pd.Period(ordinal=int(ordinals(dates.days, unit)[0]), freq=unit)


def _as_number(cell: Any) -> float:
    try:
        return np.nan if "_" in str(cell) else float(cell)
    except ValueError:
        return np.nan


def _from_numbers(numbers: Floats) -> list[Spelling | None]:
    """Years, 2024.25, 2024.1, 20241, 202401, 20240131 or Excel's day counts, whichever most of them are."""
    if not numbers.size:
        return []
    middle = float(np.median(numbers))
    if 1000 <= middle < 3000:
        return _from_years(numbers)
    if 1e5 <= middle < 3e5:
        return [Spelling("numbered", *divmod(int(n), 100)) if 1e5 <= n < 3e5 else None for n in numbers]
    if 1e7 <= middle < 3e7:
        return [
            Spelling("D", int(n) // 10000, int(n) // 100 % 100, int(n) % 100) if 1e7 <= n < 3e7 else None
            for n in numbers
        ]
    if 18000 <= middle < 22000 and np.isin(numbers % 10, (1, 2, 3, 4)).all() and numbers.max() < 3e4:
        return [Spelling("Q", *divmod(int(n), 10)) for n in numbers]
    if 1e4 <= middle < 8e4:
        days = (_EXCEL_EPOCH + timedelta(int(n)) if 0 < n < 8e4 else None for n in numbers)
        return [Spelling("D", day.year, day.month, day.day) if day else None for day in days]
    return [None] * len(numbers)


def _from_years(numbers: Floats) -> list[Spelling | None]:
    in_range = (numbers >= 1000) & (numbers < 3000)
    fractions = np.where(in_range, numbers % 1, 0)
    # A form, the steps in a year, the first step's number, and the rounding allowed.
    readings: tuple[tuple[Any, int, int, float], ...] = (
        ("Y", 1, 1, 1e-9),
        ("Q", 4, 1, 1e-6),
        ("M", 12, 1, 0.05),
        ("Q", 10, 0, 1e-6),
        ("numbered", 100, 0, 1e-6),
    )
    for form, steps, first, tolerance in readings:
        parts = np.rint(fractions * steps)
        fits = (np.abs(fractions * steps - parts) <= tolerance) & (parts + first >= 1)
        if (fits & (parts + first <= (4 if form == "Q" else 12)))[in_range].all():
            found = zip(numbers, parts + first, in_range, strict=True)
            return [Spelling(form, int(year), int(part)) if ok else None for year, part, ok in found]
    return [None] * len(numbers)


def _name_numbered(spellings: list[Spelling | None]) -> list[Spelling | None]:
    """2023-4 then 2024-1 are quarters, if no year has a fifth part."""
    numbered = [s for s in spellings if s and s.form == "numbered"]
    quarters = len({s.year for s in numbered}) > 1 and max(s.number for s in numbered) == 4
    return [s._replace(form="Q" if quarters else "M") if s and s.form == "numbered" else s for s in spellings]


def _order_day_and_month(
    spellings: list[Spelling | None], texts: NDArray[Any], day_first: bool | None
) -> tuple[list[Spelling | None], int | None]:
    slashed = {i: s for i, s in enumerate(spellings) if s and s.form == "slashed"}
    doubt = None
    if slashed and day_first is None:
        day_first = _is_day_first(list(slashed.values()), dotted="." in str(texts[min(slashed)])[:3])
        if day_first is None:
            doubt = next((i for i, s in slashed.items() if s.number != s.day), None)
    ordered = list(spellings)
    for i, s in slashed.items():
        ordered[i] = s._replace(form="D", number=s.day, day=s.number) if day_first else s._replace(form="D")
    return ordered, doubt


def _is_day_first(dates: list[Spelling], dotted: bool) -> bool | None:
    firsts, seconds = [s.number for s in dates], [s.day for s in dates]
    large_firsts, large_seconds = sum(n > 12 for n in firsts), sum(n > 12 for n in seconds)
    if large_firsts or large_seconds:
        return large_firsts > large_seconds
    if dotted:
        return True
    # Periods are dated by one day of the month, so the number that never changes is the day.
    if len(dates) > 1 and 1 in (len(set(firsts)), len(set(seconds))):
        return len(set(firsts)) == 1
    return None


def _carry_years(spellings: list[Spelling | None]) -> list[Spelling | None]:
    """Bulletins write the year once: 2023 Q1, Q2, Q3, Q4, 2024 Q1."""
    carried: list[Spelling | None] = []
    year = 0
    for s in spellings:
        year = s.year if s and s.year else year
        carried.append(s._replace(year=year) if s and year else None)
    return carried


def _day(s: Spelling | None) -> int | None:
    if s is None:
        return None
    try:
        return date(s.year, 3 * s.number - 2 if s.form == "Q" else s.number, s.day).toordinal() - _EPOCH
    except ValueError:
        return None
