"""Typefaces cut down to the characters that a file needs, for embedding in it."""

import io
from collections.abc import Iterable
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont


def cut_down(path: Path, codes: Iterable[int], web: bool = False) -> bytes:
    """As WOFF for the web, or as plain TrueType without the tables for kerning and ligatures."""
    options = subset.Options(hinting=False, name_IDs=["*"])
    options.drop_tables = [*options.drop_tables, "FFTM"]  # Or fontTools logs that it drops it.
    options.drop_tables += [] if web else ["GPOS", "GSUB"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=codes)
    buffer = io.BytesIO()
    with TTFont(path, fontNumber=0, recalcTimestamp=False) as font:
        cutter.subset(font)
        font.flavor = "woff" if web else None
        font.save(buffer)
    return buffer.getvalue()
