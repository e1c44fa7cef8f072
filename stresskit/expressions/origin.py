"""What an expression needs to know besides the paths: what came before, and what each column is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import as_period, periods_per_year
from stresskit.data.reading.dates import span
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError

_PER_YEAR = {"Y": 1, "Q": 4, "M": 12, "D": 365}


@dataclass(frozen=True, eq=False)
class Origin:
    """Where paths start."""

    variables: tuple[Variable, ...]
    past: Floats
    """`(T, D)`, up to the jump-off. Recent gaps hold the estimates that the paths start from."""
    first: pd.Period
    """The first period of a path."""
    forecast: Callable[[], Floats] | None = None
    """Draws the sample `(n, H, D)` whose median a deviation is measured from."""
    medians: dict[Any, Floats] = field(default_factory=dict, init=False)

    @classmethod
    def after(cls, history: pd.DataFrame, variables: Sequence[Variable]) -> "Origin":
        """With each column at its last known value."""
        return cls(tuple(variables), history.ffill().to_numpy(float), history.index[-1] + 1)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def periods_per_year(self) -> int:
        return periods_per_year(pd.period_range(self.first, periods=1))

    def variable(self, name: str) -> Variable:
        return self.variables[self.positions[name]]

    def columns(self, values: Floats) -> dict[str, Floats]:
        """Paths `(n, H, D)` by name."""
        return dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True))

    def steps(self, text: str, horizon: int, *, may_be_past: bool = False) -> range:
        """The steps of a period or of a range of them. Those that have passed are negative."""
        steps = _steps(text, self.first, self.periods_per_year)
        if (steps.stop <= 0 and not may_be_past) or steps.stop > horizon:
            way_out = f" Fit with a horizon of {steps.stop}." if steps.stop > horizon else ""
            raise StresskitError(
                f"{text} is outside the horizon, {self.first} to {self.first + (horizon - 1)}.{way_out}"
            )
        return steps


@lru_cache(maxsize=4096)
def _steps(text: str, first: pd.Period, per_year: int) -> range:
    def covered(part: str) -> range:
        period = span(part)
        # By number and not by date, so that a fiscal year is its own four quarters.
        if count := per_year // _PER_YEAR[period.freqstr[0]]:
            return range(period.ordinal * count, (period.ordinal + 1) * count)
        ordinal = as_period(part, first.freq).ordinal
        return range(ordinal, ordinal + 1)

    ends = [covered(part) for part in re.split(r"(?<=\d)\s*(?::|\sto\s)\s*(?=.*\d{4})", text, maxsplit=1)]
    if ends[-1].stop <= ends[0].start:
        raise StresskitError(f"The range {text} ends before it starts.")
    return range(ends[0].start - first.ordinal, ends[-1].stop - first.ordinal)
