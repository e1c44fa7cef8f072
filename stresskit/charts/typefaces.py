"""The typefaces of charts and documents: matplotlib's own DejaVu Sans, and the system's for other scripts."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.font_manager import FontEntry
from matplotlib.ft2font import FT2Font

from stresskit.arrays import Integers

BOLD_WEIGHT = 700
_BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")


@dataclass(frozen=True, eq=False)
class Typeface:
    entry: FontEntry
    codes: Integers
    """The characters that it has."""

    @classmethod
    def load(cls, file: str | Path) -> "Typeface":
        font = FT2Font(str(file))
        return cls(font_manager.ttfFontProperty(font), np.fromiter(font.get_charmap(), np.int64))


def font_families(text: str) -> list[str]:
    """The typefaces that `text` needs, in order of preference. matplotlib is told of them."""
    return [_registered(typeface) for typeface in _needed(text)]


def font_files(text: str) -> list[Path]:
    """The files of the typefaces that `text` needs, in regular and bold."""
    return [*(Path(typeface.entry.fname) for typeface in _needed(text)), _BUNDLED / "DejaVuSans-Bold.ttf"]


def printable(text: str) -> str:
    """The text with any character that no typeface has spelt as its code point, so that none is lost."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(c if c == "\n" or _typeface_of(c) else f"[U+{ord(c):04X}]" for c in text)


def _needed(text: str) -> list[Typeface]:
    return list(dict.fromkeys([_dejavu(), *filter(None, map(_typeface_of, sorted(set(text))))]))


@cache
def _typeface_of(character: str) -> Typeface | None:
    if character < " " or "\x7f" <= character <= "\x9f":
        return None
    if ord(character) in _dejavu().codes:
        return _dejavu()
    return next((typeface for typeface in _on_the_system() if ord(character) in typeface.codes), None)


@cache
def _dejavu() -> Typeface:
    return Typeface.load(_BUNDLED / "DejaVuSans.ttf")


@cache
def _on_the_system() -> list[Typeface]:
    """Upright, regular and sans-serif ones first. A "last resort" has only a box for every character."""
    found = []
    for file in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError, ValueError):  # Damaged, or of pictures only.
            found.append(Typeface.load(file))
    usable = [each for each in found if "lastresort" not in each.entry.name.casefold().replace(" ", "")]
    return sorted(
        usable, key=lambda t: (t.entry.style != "normal", t.entry.weight != 400, "Sans" not in t.entry.name)
    )


@cache
def _registered(typeface: Typeface) -> str:
    """matplotlib's own list may be older than the typeface, and it warns of a weight that is absent."""
    if typeface is not _dejavu():
        font_manager.fontManager.ttflist += [replace(typeface.entry, weight=w) for w in (400, BOLD_WEIGHT)]
    return typeface.entry.name
