"""Bytes to text, in the encodings that editors and spreadsheets save in."""

from typing import NamedTuple

from charset_normalizer import CharsetMatch, from_bytes

from stresskit.errors import BadSetting

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp932", "cp1251", "cp1250"]


class Decoded(NamedTuple):
    text: str
    guessed: str = ""
    """The code page, where the text rests on a guess at one."""


def decode(content: bytes, encoding: str | None = None) -> Decoded | None:
    """The text in `content`, or None if it is not text, or not in the `encoding` that was given."""
    if not encoding:
        # The names are at the top, and samples from further down hold only numbers.
        readings = from_bytes(content, steps=1, chunk_size=4096, threshold=1, cp_isolation=_ENCODINGS)
        best = min(readings, key=_rank, default=None)
        return None if best is None else Decoded(str(best), best.encoding * best.encoding.startswith("cp"))
    try:
        return Decoded(content.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError:
        return None
    except LookupError:
        raise BadSetting(f"Unknown encoding {encoding!r}. Give one such as utf-8, cp1250 or cp932.") from None


def _rank(reading: CharsetMatch) -> tuple[bool, float, int]:
    """Valid UTF-8 is no accident. Ties go by our order, since the library's own turns Año into Ańo."""
    place = min(map(_ENCODINGS.index, reading.could_be_from_charset))
    return place > 0 or "\0" in str(reading), reading.chaos, place
