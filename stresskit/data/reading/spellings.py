"""One cell read as a date, as far as that is possible without its neighbours."""

import re
import unicodedata
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

# The units are D, M, Q and Y. The other forms wait for the rest of the column:
# "slashed" is 01/02/2024, "numbered" is 2024-2 (a month or a quarter), and Q2 or Feb alone has year 0.
Form = Literal["D", "M", "Q", "Y", "slashed", "numbered"]


class Spelling(NamedTuple):
    form: Form
    year: int
    number: int = 1
    """The month or quarter; in a slashed date, the first number."""
    day: int = 1
    projected: bool = False


_MONTH_NAMES = (
    "january januar janvier janv enero ene gennaio gen",
    "february februar fevrier fevr fev febrero febbraio",
    "march marz mrz mars marzo",
    "april avril avr abril abr aprile",
    "may mai mayo maggio mag",
    "june juni juin junio giugno giu",
    "july juli juillet juil julio luglio lug",
    "august aout agosto ago",
    "september sept septembre septiembre settembre set",
    "october oktober okt octobre octubre ottobre ott",
    "november novembre noviembre",
    "december dezember dez decembre diciembre dicembre dic",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in (*names.split(), names[:3])}
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4}
_CENTURY_PIVOT = 45  # Post-war data begins in '46, and few scenarios run past '45.

_PARTS = {
    "YEAR": r"(?P<year>[12]\d{3})",
    "YY": r"(?P<year>[12]\d{3}|\d\d)",
    "QUARTER": r"(?:q|qtr|quarter|quartal|t|trim|trimestre|k|kw|kv|vj)",
    "NAME": rf"(?P<name>{'|'.join(_MONTHS)})",
    "DAY": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "TIME": r"(?:[t ]+\d\d?:\d\d.*)?",
    "_": r"[-\s/.:,'’_]*",
}
_TEMPLATES: tuple[tuple[Form, str], ...] = (
    ("D", r"YEAR[-/.年] ?(?P<n>\d\d?)[-/.月] ?DAY日?TIME"),
    ("Y", r"(?:yr?|cy|fy)? ?YEAR(?:年| \[yr\d{4}\])?"),
    ("Q", r"YY_QUARTER_0?(?P<n>[1-4])(?: \[\w+\])?"),
    ("Q", r"QUARTER_0?(?P<n>[1-4])(?:_YY)?"),
    ("Q", r"(?P<n>[1-4])(?:st|nd|rd|th|er|e)?_QUARTER(?:_YY)?"),
    ("Q", r"YEAR[-\s/.:年第]*(?P<n>[1-4])(?:st|nd|rd|th)?_(?:QUARTER|季度)"),
    ("Q", r"YEAR_q?(?P<roman>iv|i{1,3})"),
    ("Q", r"(?P<roman>iv|i{1,3})(?:_q?_YEAR)?"),
    ("Q", r"(?P<months>jan-mar|apr-jun|jul-sep|oct-dec)_YEAR"),
    ("M", r"YEAR_(?:m|mm|年)(?P<n>\d\d?)月?(?: \[\w+\])?"),
    ("M", r"m(?P<n>\d\d?)(?:[-\s/]YEAR)?"),
    ("M", r"NAME(?:_YY)?\.?"),
    ("M", r"YEAR_NAME"),
    ("numbered", r"YEAR[-/:\s](?P<n>\d\d?)"),
    ("numbered", r"(?P<n>\d\d?)[-/.]YEAR"),
    ("slashed", r"(?P<n>\d\d?)[-/.] ?DAY[-/.] ?YYTIME"),
    ("D", r"DAY_NAME_YYTIME"),
    ("D", r"NAME_DAY[-\s/.,]+YYTIME"),
    ("D", r"YEAR_NAME_DAY"),
    ("D", r"YEAR-?w(?P<week>\d\d)"),
)
_PATTERNS = [
    (form, re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], template)))
    for form, template in _TEMPLATES
]
# 2026F and 2026E are forecasts; 2025Q4p and 2025* are provisional observations.
_FORECAST = r"(?P<projected>f|e|fc|proj\.?|forecast|projection)"
_SUFFIX = re.compile(rf"(?<=\d) ?(?:[(\[]?(?:{_FORECAST}|a|p|r|actual)[)\]]?|\*+)$", re.IGNORECASE)


@lru_cache(maxsize=2**16)
def spelling(text: str) -> Spelling | None:
    """What `text` says as a date, or None."""
    if len(text) > 40:
        return None
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    suffix = _SUFFIX.search(text)
    bare = re.sub("[–−‑]", "-", text[: suffix.start()] if suffix else text).casefold()
    for form, pattern in _PATTERNS:
        if match := pattern.fullmatch(bare):
            found = _from_parts(form, match.groupdict())
            marked = suffix and (suffix["projected"] or re.search(r"\dP$", text))
            return found._replace(projected=True) if found and marked else found
    return None


def _from_parts(form: Form, parts: dict[str, str | None]) -> Spelling | None:
    digits = parts.get("year") or ""
    year = int(digits or 0)
    if len(digits) == 2:
        year += 1900 if year > _CENTURY_PIVOT else 2000
    if week := parts.get("week"):
        try:
            friday = date.fromisocalendar(year, int(week), 5)
        except ValueError:
            return None
        return Spelling("D", friday.year, friday.month, friday.day)
    if months := parts.get("months"):
        return Spelling(form, year, _MONTHS[months[-3:]] // 3)
    named = _MONTHS.get(parts.get("name") or "") or _ROMAN.get(parts.get("roman") or "")
    return Spelling(form, year, named or int(parts.get("n") or 1), int(parts.get("day") or 1))
