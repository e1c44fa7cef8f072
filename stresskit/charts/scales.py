"""Where a panel's numbers, periods or categories lie along its axis, and how both axes are labelled."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from stresskit.arrays import Floats
from stresskit.charts import style
from stresskit.charts.layout import LINE, fit, text_width
from stresskit.exhibits import Band, Panel, Series

_PERIOD = re.compile(r"\d{4}(Q[1-4]|-\d\d)?")
_LARGE = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"), (1e3, "k"))


@dataclass(frozen=True)
class Scale:
    labels: list[str]
    """Empty for a numeric axis."""
    periods: bool = False
    sideways: bool = False
    """Categories that do not fit side by side are listed down the panel."""
    whole: bool = False

    @classmethod
    def of(cls, panel: Panel, width: float) -> Self:
        marks: list[Series | Band] = [*panel.series, *panel.bands]
        values = [x for mark in marks for x in mark.x]
        if not any(isinstance(x, str) for x in values):
            return cls([], whole=all(float(x).is_integer() for x in values))
        labels = list(dict.fromkeys(map(str, values)))
        if all(_PERIOD.fullmatch(label) for label in labels):
            return cls(sorted(labels), periods=True)
        return cls(labels, sideways=(max(map(text_width, labels)) + 0.04) * len(labels) > width)

    def positions(self, x: list[float] | list[str]) -> Floats:
        if not self.labels:
            return np.array(x, dtype=float)
        places = {label: place for place, label in enumerate(self.labels)}
        return np.array([places[str(label)] for label in x], dtype=float)

    def dress(self, axes: Axes, panel: Panel, margin: float, width: float, height: float) -> None:
        """Set the ticks, grid and axis titles. The sizes are in inches."""
        if self.sideways:
            size = style.FONT_SIZE * min(1.0, height / len(self.labels) / LINE)
            axes.set_yticks(range(len(self.labels)), [fit(name, margin) for name in self.labels], size=size)
            axes.set_ylim(len(self.labels) - 0.4, -0.6)
            _number_ticks(axes.xaxis, axes.get_xlim(), int(width / 0.5) + 1)
            axes.set_xlabel(fit(panel.y_label, width), labelpad=2)
            axes.grid(axis="x")
            return
        if self.periods:
            axes.set_xticks(*self._period_ticks(width))
        elif self.labels:
            axes.set_xticks(range(len(self.labels)), [fit(name, width) for name in self.labels])
        else:
            _number_ticks(axes.xaxis, axes.get_xlim(), int(width / 0.4) + 1, self.whole)
        _number_ticks(axes.yaxis, axes.get_ylim(), 5)
        axes.set_xlabel(fit(panel.x_label, width), labelpad=2)
        axes.set_ylabel(fit(panel.y_label, height + 0.3), labelpad=4)
        axes.grid(axis="y")

    def _period_ticks(self, width: float) -> tuple[list[int], list[str]]:
        """The start of every few years, or the periods themselves in a short span."""
        starts = {i: name[:4] for i, name in enumerate(self.labels) if name[4:] in ("", "Q1", "-01")}
        ticks = starts if len(starts) >= 2 else dict(enumerate(self.labels))
        room = max(2, int(width / (text_width(next(iter(ticks.values()))) + 0.1)))
        places = list(ticks)[:: math.ceil(len(ticks) / room)]
        return places, [ticks[place] for place in places]


def _number_ticks(axis: Axis, limits: tuple[float, float], most: int, whole: bool = False) -> None:
    low, high = limits
    locator = MaxNLocator(max(most, 2), steps=[1, 2, 5, 10], integer=whole)
    ticks = [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]
    largest = max(map(abs, ticks), default=0.0)
    unit, suffix = next(
        (pair for pair in _LARGE if largest >= 10 * pair[0] or largest >= pair[0] > 1e3), (1, "")
    )
    labels = [f"{tick / unit:.6g}{suffix}" if abs(tick) > 1e-9 * largest else "0" for tick in ticks]
    axis.set_ticks(ticks, [label.replace("-", "−") for label in labels])
