"""Charts: what a fan chart holds, and how any chart or heat map is drawn."""

from stresskit.charts.drawing import draw, to_svg
from stresskit.charts.fans import fan_chart

__all__ = ["draw", "fan_chart", "to_svg"]
