"""Bytes to text, in the encodings that editors and spreadsheets save in."""

import re
from typing import NamedTuple

from charset_normalizer import CharsetMatch, from_bytes

from stresskit.errors import BadSetting

_ENCODINGS = "utf_16 utf_16_le utf_16_be cp1252 cp1250 cp1254 cp1251 cp932 cp949 gb18030"
_WESTERN = ("àâæçéèêëîïôœùûü", "äöüßé", "áàâãçéêíóôõúüñºª", "àèéìòù", "åæøäöé", "áðéíóúýþæö")
# In order of preference, an encoding and the letters beyond ASCII of a language that it serves.
_ALPHABETS = (
    *(("cp1252", letters) for letters in _WESTERN),
    *(
        ("cp1250", letters)
        for letters in ("áäčďéěíĺľňóôŕřšťúůýž", "ąćęłńóśźż", "áéíóöőúüű", "čćđšž", "ăâîşţ")
    ),
    ("cp1254", "âçğıİöşü"),
    ("cp1252", "".join(_WESTERN) + "µšž"),
    ("cp1251", "а-яёєіїґ"),
    ("cp932", "々ぁ-ヿ一-鿿ａ-ｚ"),
)
_MISSPELT = re.compile(r"[a-zа-я][¡-¿][a-zа-я]|ì[a-z]|õ[^e]|[¡-˜‘-›]{4}")


class Decoded(NamedTuple):
    text: str
    guessed: str = ""
    """The code page, where the text rests on a guess at one."""


def decode(content: bytes, encoding: str | None = None) -> Decoded | None:
    """The text in `content`, or None if it is not text, or not in the `encoding` that was given."""
    try:
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
        if encoding or "\0" not in text:  # Valid UTF-8 is no accident, unless it is UTF-16.
            return Decoded(text)
    except UnicodeError:
        if encoding:
            return None
    except LookupError:
        raise BadSetting(f"Unknown encoding {encoding!r}. Give one such as utf-8, cp1250 or cp932.") from None
    best = min(from_bytes(content, cp_isolation=_ENCODINGS.split()), key=_preference, default=None)
    if best is None:
        return None
    return Decoded(str(best), "" if best.encoding.startswith("utf") else best.encoding)


def _preference(reading: CharsetMatch) -> int:
    """A table has too few words for the library's ranking, which turns Año into Ańo and £ into Ł.

    So that ranking decides only where no reading is one that a single language could have written.
    """
    text = "\n".join(line for line in str(reading).splitlines() if not line.isascii())
    letters = "".join(letter for letter in set(text) if letter.isalpha() and not letter.isascii())
    for place, (encoding, alphabet) in enumerate(_ALPHABETS):
        if encoding in reading.could_be_from_charset and re.fullmatch(f"(?i)[{alphabet}]*", letters):
            return len(_ALPHABETS) if _MISSPELT.search(text) else place
    return len(_ALPHABETS)
