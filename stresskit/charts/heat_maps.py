"""Draws matrices side by side on one colour scale."""

import math
import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from stresskit.arrays import Floats
from stresskit.charts import style
from stresskit.charts.layout import LINE, Sheet, fit, text_width
from stresskit.exhibits import HeatMap

_DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#b2341f", "#f4b690", "#f7f8fa", "#8fbbe0", "#14508f"]
)
_SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#f7f8fa", "#8fbbe0", "#14508f"])
_GAP = 0.16
_SCALE = 0.55
_LONGEST_LABEL = 1.7
_LARGEST_CELL = 0.36
_SMALLEST_TYPE = 5.0
_TURNED: dict[str, Any] = {"rotation_mode": "anchor", "ha": "right", "va": "center"}


def draw_heat_map(heat_map: HeatMap) -> Sheet:
    rows, columns = max(len(heat_map.rows), 1), max(len(heat_map.columns), 1)
    left, below = (
        min(max(map(text_width, names), default=0), _LONGEST_LABEL) + 0.1
        for names in (heat_map.rows, heat_map.columns)
    )
    across = max(1, min(len(heat_map.matrices), 3 if columns <= 10 and len(heat_map.matrices) != 4 else 2))
    down = max(1, math.ceil(len(heat_map.matrices) / across))
    widest = (style.WIDTH - left - _SCALE) / across - _GAP
    tallest = max((style.TALLEST - below) / down - 3 * LINE, LINE)
    cell = min(widest / columns, tallest / rows, _LARGEST_CELL)
    width, height = cell * columns, cell * rows
    above = 2 * LINE + 0.08 if any(1.1 * text_width(name) > width for name in heat_map.matrices) else 0.22
    angle = 50 if cell >= 0.2 else 90
    sheet = Sheet(down * (above + height) + math.sin(math.radians(angle)) * below + 0.08)

    low, high = heat_map.limits
    colours = ScalarMappable(Normalize(low, high), _DIVERGING if low < 0 < high else _SEQUENTIAL)
    for index, (name, matrix) in enumerate(heat_map.matrices.items()):
        row, column = divmod(index, across)
        axes = sheet.place(left + column * (width + _GAP), row * (above + height) + above, width, height)
        _draw_matrix(axes, np.array(matrix, dtype=float, ndmin=2), colours, numbered=cell >= 0.2)
        axes.set_title(fit(name, width / 1.1, lines=2))
        size = min(style.FONT_SIZE, max(cell * 66, _SMALLEST_TYPE))
        step = math.ceil(size / 72 / cell)
        lowest = index + across >= len(heat_map.matrices)
        axes.set_yticks(*_ticks(heat_map.rows if column == 0 else [], step, size), size=size)
        axes.set_xticks(
            *_ticks(heat_map.columns if lowest else [], step, size), size=size, rotation=angle, **_TURNED
        )
    bar = sheet.place(left + across * (width + _GAP), above, 0.08, min(height, 1.6))
    sheet.colorbar(colours, cax=bar, ticks=[low, (low + high) / 2, high], format="%.3g")
    bar.tick_params(pad=3, length=0)
    bar.spines[:].set_visible(False)
    return sheet


def _ticks(names: list[str], step: int, size: float) -> tuple[range, list[str]]:
    """Every name where there is room, and evenly spaced ones otherwise."""
    return range(0, len(names), step), [
        fit(n, _LONGEST_LABEL * style.FONT_SIZE / size) for n in names[::step]
    ]


def _draw_matrix(axes: Axes, values: Floats, colours: ScalarMappable, numbered: bool) -> None:
    shades = colours.cmap.with_extremes(bad=style.RULE)
    pixels = np.asarray(shades(colours.norm(np.ma.masked_invalid(values))))
    axes.imshow(pixels, interpolation="nearest", aspect="auto")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=3)
    if not numbered:
        return
    dark = pixels[..., :3].mean(axis=-1) < 0.5
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            text = f"{value:z.2f}" if abs(value) < 10 else f"{value:.0f}"
            text = re.sub(r"\b0\.", ".", text).replace("-", "−")
            ink = "white" if dark[row, column] else style.INK
            axes.text(column, row, text, ha="center", va="center", size=6.5, color=ink)
