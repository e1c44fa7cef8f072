"""The colours and sizes that charts and documents share."""

from typing import Any

from stresskit.charts.typefaces import BOLD_WEIGHT

INK = "#1c2530"
MUTED = "#5b6672"
RULE = "#c9d0d8"
GRID = "#e6eaee"
NAVY = "#12365c"
PALETTE = ("#1f63a8", "#e08214", "#2a9d78", "#c0392b", "#7b5aa6", "#8c6d4f", "#d16ba5", "#7f8c99")

SCENARIO_COLOURS = {
    "baseline": PALETTE[2],
    "adverse": PALETTE[1],
    "severely adverse": PALETTE[3],
    "stagflation": PALETTE[4],
    "upside": PALETTE[2],
    "downside": PALETTE[3],
}

WIDTH = 6.7
"""Inches: the text width of an A4 page."""
TALLEST = 8.4
"""Inches: what a page leaves for a figure beside its heading and caption."""
FONT_SIZE = 7.0

RC: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 7.0,
    "axes.titleweight": BOLD_WEIGHT,
    "axes.titley": 1.0,
    "axes.titlepad": 6,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "xtick.major.pad": 2,
    "xtick.major.size": 2.5,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.major.pad": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "stresskit",
}
