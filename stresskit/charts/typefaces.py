"""The typefaces of charts and documents, which come from installed packages and not from the system."""

from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import matplotlib
from matplotlib.font_manager import fontManager, get_font, ttfFontProperty

BOLD_WEIGHT = 600
TEXT = "Source Sans Pro"


def _packaged(package: str, name: str) -> Path:
    return Path(str(files(package))) / name


BOLD = _packaged("font_source_sans_pro", "files/SourceSansPro-Semibold.ttf")
HEAVY = _packaged("font_source_sans_pro", "files/SourceSansPro-Bold.ttf")
FAMILIES = {
    TEXT: _packaged("font_source_sans_pro", "files/SourceSansPro-Regular.ttf"),
    "DejaVu Sans": Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"),  # Symbols, Arabic, Hebrew
    "Noto Sans CJK JP": _packaged("noto_cjk_sans_otc", "NotoSansCJK-Regular.ttc"),  # Chinese and Korean too
    "Noto Sans Thai": _packaged("fontpkg_noto_sans_thai", "files/NotoSansThai[wdth,wght].ttf"),
    "Noto Sans Devanagari": _packaged(
        "fontpkg_noto_sans_devanagari", "files/NotoSansDevanagari[wdth,wght].ttf"
    ),
}
"""In order of preference."""
CSS_FAMILIES = ", ".join(f"'{family}'" for family in FAMILIES)


@cache
def register() -> None:
    """Make the typefaces known to matplotlib, which logs a warning for any that lacks a bold."""
    for family, path in FAMILIES.items():
        bold = ttfFontProperty(get_font(BOLD if family == TEXT else path))
        fontManager.ttflist.append(replace(bold, name=family, weight=BOLD_WEIGHT))
        fontManager.addfont(path)


@cache
def family_of(character: str) -> str | None:
    """The first typeface that has the character."""
    code = ord(character)
    return next((family for family, path in FAMILIES.items() if get_font(path).get_char_index(code)), None)


def printable(text: str) -> str:
    """The text with any character that no typeface has spelt as its code point, so that none is lost."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(c if c == "\n" or (c >= " " and family_of(c)) else f"[U+{ord(c):04X}]" for c in text)
