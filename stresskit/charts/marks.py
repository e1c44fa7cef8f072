"""The lines, bands, points and bars inside one panel."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from stresskit.arrays import Floats
from stresskit.charts import style
from stresskit.charts.scales import Scale
from stresskit.exhibits import Chart, Numbers, Panel, Series
from stresskit.prose import spoken

_BLACK_STYLES = ("observed", "outcomes")
_LINES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": (0, (3, 1.5))},
    "points": {"linestyle": "none", "marker": "o", "markersize": 3.2, "markeredgewidth": 0, "alpha": 0.8},
    "observed": {"linewidth": 1.0},
    "outcomes": {"linestyle": "none", "marker": "o", "markersize": 3.0, "markeredgewidth": 0, "zorder": 4},
}
_BAND_OPACITY = 0.17


@dataclass(frozen=True)
class Inks:
    """The colour of each name, which is the same in every panel."""

    colours: dict[str, str]
    legend: list[str]

    @classmethod
    def of(cls, chart: Chart) -> Self:
        series = {s.name: s.style for panel in chart.panels for s in panel.series}
        fixed = {name: style.SCENARIO_COLOURS.get(spoken(name).casefold()) for name in series}
        fixed |= {name: style.INK for name, kind in series.items() if kind in _BLACK_STYLES}
        palette = cycle(colour for colour in style.PALETTE if colour not in fixed.values())
        colours = {name: colour or next(palette) for name, colour in fixed.items()}
        bands = [band.name for panel in chart.panels for band in panel.bands]
        names = [name for name in dict.fromkeys([*series, *bands]) if name]
        return cls(dict.fromkeys(bands, style.PALETTE[0]) | colours, names)


def draw_marks(axes: Axes, panel: Panel, scale: Scale, inks: Inks) -> dict[str, Artist]:
    """Draw the panel's data, and return each name's key for the legend."""
    keys: dict[str, Artist] = {}
    for depth, band in enumerate(panel.bands, start=1):
        colour = inks.colours[band.name]
        fill = axes.fill_betweenx if scale.sideways else axes.fill_between
        edges = _floats(band.lower), _floats(band.upper)
        fill(scale.positions(band.x), *edges, facecolor=colour, alpha=_BAND_OPACITY, linewidth=0)
        # Nested bands darken one another, and the key has to match.
        keys[band.name] = Patch(facecolor=colour, alpha=1 - (1 - _BAND_OPACITY) ** depth)
    bars = [series for series in panel.series if series.style == "bars"]
    for place, series in enumerate(bars):
        _draw_bars(axes, series, scale, inks.colours[series.name], place, len(bars))
        keys[series.name] = Patch(facecolor=inks.colours[series.name])
    piles: dict[tuple[float, bool], float] = defaultdict(float)
    for series in (series for series in panel.series if series.style == "stacked"):
        heights = np.nan_to_num(_floats(series.y))
        places = list(zip(scale.positions(series.x).tolist(), (heights > 0).tolist(), strict=True))
        bases = np.array([piles[place] for place in places])
        piles.update(zip(places, (bases + heights).tolist(), strict=True))
        _draw_bars(axes, series, scale, inks.colours[series.name], 0, 1, bases)
        keys[series.name] = Patch(facecolor=inks.colours[series.name])
    for series in panel.series:
        if series.style in _LINES:
            x, y = scale.positions(series.x), _floats(series.y)
            look = _LINES["points" if len(x) == 1 else series.style]
            points = (y, x) if scale.sideways else (x, y)
            (keys[series.name],) = axes.plot(*points, color=inks.colours[series.name], **look)
    if panel.reference is not None:
        rule = axes.axvline if scale.sideways else axes.axhline
        rule(panel.reference, color=style.MUTED, linewidth=0.8, linestyle=(0, (4, 2)))
    axes.margins(x=0.03, y=0.07)
    return keys


def _draw_bars(
    axes: Axes, series: Series, scale: Scale, colour: str, place: int, among: int, base: Floats | float = 0.0
) -> None:
    """As one collection, since a patch for each bar is slow."""
    x, y = scale.positions(series.x), _floats(series.y)
    gaps = np.diff(np.unique(x))
    width = 0.8 * (gaps.min() if len(gaps) and not scale.labels else 1.0) / among
    left = x + (place - among / 2) * width
    foot, top = base + 0 * y, base + y
    corners = np.array([(left, foot), (left, top), (left + width, top), (left + width, foot)])
    boxes = corners.transpose(2, 0, 1)[np.isfinite(y)]
    bars = PolyCollection(list(boxes[..., ::-1] if scale.sideways else boxes), facecolor=colour, linewidth=0)
    (bars.sticky_edges.x if scale.sideways else bars.sticky_edges.y).append(0)
    axes.add_collection(bars)


def _floats(values: Numbers) -> Floats:
    floats = np.array(values, dtype=float)
    return np.where(np.isfinite(floats), floats, np.nan)
