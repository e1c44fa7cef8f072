"""Cells read as numbers, with one decimal mark for the whole table."""

import math
import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.reading.conventions import MISSING
from stresskit.data.reading.options import ReadOptions


class Content(IntEnum):
    EMPTY = 0
    MISSING = 1
    TEXT = 2
    NUMBER = 3
    AMBIGUOUS = 4
    """1,234 in a table that nowhere shows its decimal mark."""
    INFINITE = 5


@dataclass(frozen=True)
class Numbers:
    values: Floats
    content: Integers

    @property
    def numeric(self) -> Booleans:
        return self.content >= Content.NUMBER


def _shows(mark: str, other: str) -> re.Pattern[str]:
    """Lines that are a number only if `mark` is the decimal mark."""
    m, o = re.escape(mark), re.escape(other)
    return re.compile(
        rf"^[-+−($€£ ]*(?:[\d\s'’{o}]*{m}(?:\d\d?|\d{{4,}})|(?:0?|\d{{4,}}|\d+[ '’{o}][\d '’{o}]+){m}\d+"
        rf"|\d{{1,3}}(?:{o}\d{{3}}){{2,}})(?:[eE][-+]?\d+)?[-%)€ ]*$".replace(r"\s", " \xa0\u202f"),
        re.MULTILINE,
    )


def _number(mark: str, other: str) -> re.Pattern[str]:
    """Groups of three, or India's groups of two, and then the decimals."""
    m, group = re.escape(mark), rf"[ '’{re.escape(other)}]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(rf"(?:(?:{whole})(?:{m}\d*)?|{m}\d+)(?:e[-+]?\d+)?")


_SHOWS = {".": _shows(".", ","), ",": _shows(",", ".")}
_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_ORNAMENTS = re.compile(r"[$€£¥]|\s*%|\s*(?:\*+|[(\[][pre][)\]])$")
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|-\s*(?P<leading>.+)|(?P<trailing>.+)-|\+?(?P<positive>.+)")
_EVIDENCE_CELLS = 20_000


def parse_numbers(cells: NDArray[Any], options: ReadOptions, delimiter: str) -> Numbers:
    """The value of each cell, and what it holds."""
    codes, distinct = pd.factorize(cells.ravel())
    mark, doubted = (options.decimal, "") if options.decimal else _decimal_mark(distinct, delimiter)
    values = _plain_numbers(distinct, "" if mark in doubted else mark)
    content = np.full(len(distinct), Content.NUMBER, dtype=np.int8)
    for i in np.flatnonzero(~np.isfinite(values)):
        values[i], content[i] = _parse(distinct[i], mark, doubted)
    if options.missing:
        declared = pd.Index(distinct, dtype=object).isin(options.missing)
        declared |= np.isin(values, [_parse(text, mark, "")[0] for text in options.missing])
        values[declared], content[declared] = np.nan, Content.MISSING
    return Numbers(values[codes].reshape(cells.shape), content[codes].reshape(cells.shape))


def _plain_numbers(cells: NDArray[Any], mark: str) -> Floats:
    """Most cells are bare digits, which are converted at once. The others come back as NaN."""
    is_text = np.fromiter((type(cell) is str for cell in cells), bool, len(cells))
    values = np.where(is_text, np.nan, cells).astype(float)
    texts = pa.array(cells[is_text], pa.large_string())
    decimals = f"([{mark}][0-9]+)?" if mark else ""
    plain = pc.if_else(pc.match_substring_regex(texts, f"^-?[0-9]+{decimals}$"), texts, "nan")
    values[is_text] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
    return values


def _decimal_mark(distinct: NDArray[Any], delimiter: str) -> tuple[str, str]:
    """The mark that most cells show, and the marks that stay in doubt if none does."""
    for step in (len(distinct) // _EVIDENCE_CELLS + 1, 1):
        lines = "\n".join(cell for cell in distinct[::step] if isinstance(cell, str) and len(cell) < 40)
        points, commas = (len(_SHOWS[mark].findall(lines)) for mark in ".,")
        if points or commas:
            return "." if points >= commas else ",", ""
    return ".", ".," if delimiter == ";" else ","


def _parse(cell: Any, mark: str, doubted: str) -> tuple[float, int]:
    if not isinstance(cell, str):
        return _checked(cell)
    text = unicodedata.normalize("NFKC", cell).casefold().strip()
    if not text or text in MISSING:
        return math.nan, Content.MISSING if text else Content.EMPTY
    signed = _SIGNED.fullmatch(re.sub("[−–]", "-", _ORNAMENTS.sub("", text)).strip())
    digits = signed[signed.lastindex or 0].strip() if signed else ""
    if digits in ("inf", "infinity", "∞"):
        return math.nan, Content.INFINITE
    if not signed or not _NUMBER[mark].fullmatch(digits):
        return math.nan, Content.TEXT
    if any(doubt in digits for doubt in doubted):
        return math.nan, Content.AMBIGUOUS
    value = float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", "."))
    return _checked(value if signed["positive"] else -value)


def _checked(value: float) -> tuple[float, int]:
    return (value, Content.NUMBER) if math.isfinite(value) else (math.nan, Content.INFINITE)
