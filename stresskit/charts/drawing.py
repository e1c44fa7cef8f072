"""Turns a chart or heat map into a matplotlib figure, and that into SVG."""

import io
import re
from contextlib import AbstractContextManager

import matplotlib.style
from matplotlib.figure import Figure

from stresskit.charts import style
from stresskit.charts.heat_maps import draw_heat_map
from stresskit.charts.panels import draw_panels
from stresskit.charts.typefaces import font_families
from stresskit.exhibits import Chart, HeatMap

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_NEEDLESS = re.compile(r'(?<=<g) id="[^"]*"|font-family: [^;"]*;? ?| transform="rotate\(-0 [^"]*"')
_EXCESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


def draw(exhibit: Chart | HeatMap) -> Figure:
    """The figure, without the title and note, which a document sets as its caption."""
    with _styled(exhibit):
        return draw_panels(exhibit) if isinstance(exhibit, Chart) else draw_heat_map(exhibit)


def to_svg(exhibit: Chart | HeatMap) -> str:
    """The same bytes for the same exhibit, with its words kept as text."""
    buffer = io.StringIO()
    figure = draw(exhibit)
    with _styled(exhibit):
        figure.savefig(buffer, format="svg", metadata=_NO_METADATA, dpi=200)
    return _compact(buffer.getvalue())


def _styled(exhibit: Chart | HeatMap) -> AbstractContextManager[None]:
    families = font_families(exhibit.model_dump_json())
    return matplotlib.style.context(style.RC | {"font.family": families}, after_reset=True)


def _compact(svg: str) -> str:
    """Half the size, and fit to be inlined: matplotlib's style sheet would apply to the whole page."""
    svg = re.sub(r"<defs>\s*<style.*?</defs>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    svg = re.sub(r"\s*(<[^>]*>)\s*", lambda tag: _compact_tag(tag[1]), svg)
    # A reader without DejaVu Sans gets a narrower typeface, so the labels still fit.
    shared = 'font-family="DejaVu Sans, Segoe UI, Arial, sans-serif" stroke-linejoin="round"'
    return svg.replace("<svg", f"<svg {shared}", 1)


def _compact_tag(tag: str) -> str:
    tag = _NEEDLESS.sub("", " ".join(tag.split()))
    return _EXCESS_DIGITS.sub("", tag)
