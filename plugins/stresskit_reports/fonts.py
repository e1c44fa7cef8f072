"""Typefaces cut down to the characters that a file needs, for embedding in it."""

import io
from collections.abc import Iterable
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont


def cut_down(path: Path, codes: Iterable[int], flavor: str | None = None) -> bytes:
    """As TrueType, or with the flavor `woff` for the web."""
    options = subset.Options(hinting=False, name_IDs=["*"])
    options.drop_tables = [*options.drop_tables, "FFTM"]  # Or fontTools logs that it drops it.
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=codes)
    buffer = io.BytesIO()
    with TTFont(path, fontNumber=0, recalcTimestamp=False) as font:
        cutter.subset(font)
        font.flavor = flavor
        font.save(buffer)
    return buffer.getvalue()
