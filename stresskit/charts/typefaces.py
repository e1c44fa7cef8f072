"""The typefaces of charts and documents, which come with the installed packages and not the system."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import matplotlib
from matplotlib.font_manager import fontManager, get_font

FAMILIES = ("Source Sans Pro", "DejaVu Sans", "Noto Sans CJK JP")
"""In order of preference: Latin, Greek and Cyrillic; symbols, Arabic and Hebrew; Chinese, Japanese, Korean."""

_TEXT = Path(str(files("font_source_sans_pro"))) / "files"
REGULAR = _TEXT / "SourceSansPro-Regular.ttf"
BOLD = _TEXT / "SourceSansPro-Semibold.ttf"
FALLBACKS = (
    Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf",
    Path(str(files("noto_cjk_sans_otc"))) / "NotoSansCJK-Regular.ttc",
)


@cache
def register() -> None:
    """Make the typefaces known to matplotlib."""
    for path in (REGULAR, BOLD, FALLBACKS[-1]):
        fontManager.addfont(path)


@cache
def has_glyph(character: str) -> bool:
    fonts = (get_font(path) for path in (REGULAR, *FALLBACKS))
    return character.isspace() or any(font.get_char_index(ord(character)) for font in fonts)


def printable(text: str) -> str:
    """The text with each character that no typeface has spelt as its code point, so that none is lost."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(c if has_glyph(c) else f"[U+{ord(c):04X}]" for c in text)
