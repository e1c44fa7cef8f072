"""Lays out a chart's panels under one legend."""

import math

from matplotlib.artist import Artist

from stresskit.charts import style
from stresskit.charts.layout import LINE, Sheet, fit, text_width
from stresskit.charts.marks import Inks, draw_marks
from stresskit.charts.scales import Scale
from stresskit.exhibits import Chart, Panel

_GUTTER = 0.12
_TICK_LABELS = 0.36
_LEGEND_KEY = 0.42
_HEIGHTS = {1: 2.1, 2: 1.55, 3: 1.15, 4: 1.0}
"""Of a panel, by the number of columns."""


def draw_panels(chart: Chart) -> Sheet:
    panels = chart.panels or [Panel()]
    columns = _columns(len(panels))
    cell = style.WIDTH / columns
    scales = [Scale.of(panel, cell - _TICK_LABELS - _GUTTER) for panel in panels]
    titles = [fit(panel.title, (cell - _GUTTER) / 1.2, lines=2) for panel in panels]
    inks = Inks.of(chart)
    names = [fit(name, 3.0) for name in inks.legend]
    per_row = _legend_columns(names)
    top = math.ceil(len(names) / per_row) * (LINE + 0.03) + 0.04

    above = max(len(title.splitlines()) for title in titles) * LINE + 0.12
    below = 0.22 + LINE * any(
        p.y_label if s.sideways else p.x_label for p, s in zip(panels, scales, strict=True)
    )
    listed = max(len(scale.labels) * scale.sideways for scale in scales) * LINE
    rows = math.ceil(len(panels) / columns)
    height = max(_HEIGHTS[columns], min(listed, (style.TALLEST - top) / rows - above - below))
    pitch = above + height + below

    sheet = Sheet(top + rows * pitch)
    keys: dict[str, Artist] = {}
    for index, (panel, scale, title) in enumerate(zip(panels, scales, titles, strict=True)):
        row, column = divmod(index, columns)
        margin = _margin(panel, scale, cell)
        width = cell - margin - _GUTTER
        axes = sheet.place(column * cell + margin, top + row * pitch + above, width, height)
        keys |= draw_marks(axes, panel, scale, inks)
        scale.dress(axes, panel, margin - 0.08, width, height)
        axes.set_title(title, x=-(margin - 0.02) / width)
    if names:
        sheet.legend(
            [keys[name] for name in inks.legend],
            names,
            loc="upper left",
            ncols=per_row,
            frameon=False,
            borderaxespad=0,
            borderpad=0.2,
            columnspacing=1.4,
            handlelength=1.6,
            handletextpad=0.5,
        )
    return sheet


def _columns(panels: int) -> int:
    """As many as leave few empty places."""
    if panels <= 4:
        return 2 if panels == 4 else panels
    return 4 if panels in (7, 8) or panels > 12 else 3


def _margin(panel: Panel, scale: Scale, cell: float) -> float:
    if scale.sideways:
        return min(max(map(text_width, scale.labels)) + 0.12, 0.55 * cell)
    return _TICK_LABELS + (LINE + 0.03) * bool(panel.y_label)


def _legend_columns(names: list[str]) -> int:
    widths = [text_width(name) + _LEGEND_KEY for name in names]
    if sum(widths) <= style.WIDTH:
        return max(1, len(names))
    return max(1, int(style.WIDTH // max(widths)))
