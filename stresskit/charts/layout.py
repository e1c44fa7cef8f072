"""Text that fits, and figures laid out in inches, which is several times quicker than a layout engine."""

import io
import textwrap
from unicodedata import east_asian_width

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stresskit.charts import style
from stresskit.charts.typefaces import printable

LINE = 0.135
"""The height of a line of text, in inches."""


class Sheet(Figure):
    """A figure as wide as a page's text, which shows itself in a notebook without pyplot."""

    def __init__(self, height: float) -> None:
        super().__init__(figsize=(style.WIDTH, height))

    def place(self, left: float, top: float, width: float, height: float) -> Axes:
        """New axes, measured in inches from the top left corner."""
        across, down = self.get_size_inches()
        return self.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=144)
        return buffer.getvalue()


def text_width(text: str) -> float:
    """Roughly, in inches."""
    ems = sum(1.0 if east_asian_width(c) in "WF" else 0.68 if c.isupper() else 0.56 for c in text)
    return ems * style.FONT_SIZE / 72


def fit(text: str, width: float, lines: int = 1) -> str:
    """The text wrapped to `width` inches. Too long a text loses its middle, as names differ at both ends."""
    text = printable(" ".join(text.split()))
    if text_width(text) <= width:
        return text
    per_line = max(4, int(len(text) * width / text_width(text)))
    wrapped = textwrap.wrap(text, per_line)
    if len(wrapped) > lines:
        rest, half = " ".join(wrapped[lines - 1 :]), (per_line - 1) // 2
        wrapped[lines - 1 :] = [f"{rest[:half]}…{rest[-half:]}"]
    return "\n".join(wrapped)
