"""Turns a chart or heat map into a matplotlib figure, and that into SVG."""

import io
import re

import matplotlib.style
from matplotlib.figure import Figure

from stresskit.charts import style, typefaces
from stresskit.charts.heat_maps import draw_heat_map
from stresskit.charts.panels import draw_panels
from stresskit.exhibits import Chart, HeatMap

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def draw(exhibit: Chart | HeatMap) -> Figure:
    """The figure, without the title and note, which a document sets as its caption."""
    typefaces.register()
    with matplotlib.style.context(style.RC, after_reset=True):
        return draw_panels(exhibit) if isinstance(exhibit, Chart) else draw_heat_map(exhibit)


def to_svg(exhibit: Chart | HeatMap) -> str:
    """The same bytes for the same exhibit, with its words kept as text."""
    buffer = io.StringIO()
    figure = draw(exhibit)
    with matplotlib.style.context(style.RC, after_reset=True):
        figure.savefig(buffer, format="svg", metadata=_NO_METADATA, dpi=200)
    svg = buffer.getvalue()
    return re.sub(r">\s+<", "><", svg[svg.index("<svg") :])
