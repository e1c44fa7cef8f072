"""Ranges and path conditions, such as "unemployment peaks between 9 and 11"."""

import re
from typing import Literal, Protocol, Self, get_args, runtime_checkable

import numpy as np
from pydantic import model_validator

from stresskit.arrays import Floats
from stresskit.data.history import as_period
from stresskit.errors import StresskitError, unknown_name
from stresskit.generators.paths import Paths
from stresskit.settings import Settings

Statistic = Literal["value", "peak", "trough", "mean", "rise", "fall", "percent_rise", "percent_fall"]

_TEXT = re.compile(
    r"(?P<statistic>\w+)\((?P<variable>.+)\)\s*(?:in\s+(?P<period>.+?)\s*)?"
    r"(?:between\s+(?P<low>\S+)\s+and\s+(?P<high>\S+)"
    r"|(?:>=|at least)\s*(?P<least>\S+)|(?:<=|at most)\s*(?P<most>\S+))"
)


@runtime_checkable
class PathCondition(Protocol):
    def shortfall(self, paths: Paths) -> Floats:
        """For each path, 0 if it meets the condition, and otherwise more the further off it is."""
        ...


class Condition(Settings):
    """A statistic of one variable lies in a range.

    `value` is the value in `period`, or in every period if none is named. `rise` and `fall` are the largest
    moves from the jump-off, in the variable's units or in percent of the jump-off.
    """

    variable: str
    statistic: Statistic = "value"
    at_least: float | None = None
    at_most: float | None = None
    period: str | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise ValueError("at_least must be below at_most; to fix a value, use `given`")
        if self.period is not None and self.statistic != "value":
            raise ValueError("only the statistic 'value' takes a period")
        return self

    @classmethod
    def parse_text(cls, text: str) -> Self:
        """Read `peak(NAME) between 9 and 11`, `percent_fall(NAME) >= 25` or `value(NAME) in 2027Q2 <= 3`."""
        found = _TEXT.fullmatch(text.strip())
        if found is None:
            raise StresskitError(
                f"Cannot read the condition {text!r}. Write it like 'peak(Unemployment) between 9 and 11' "
                "or 'percent_fall(House prices) >= 25'."
            )
        if found["statistic"] not in get_args(Statistic):
            raise unknown_name("statistic", found["statistic"], get_args(Statistic))
        values = {key: found[key] for key in ("variable", "statistic", "period")}
        values |= {"at_least": found["low"] or found["least"], "at_most": found["high"] or found["most"]}
        return cls.parse(values, f"the condition {text!r}")

    def __str__(self) -> str:
        subject = f"{self.statistic}({self.variable})" + (f" in {self.period}" if self.period else "")
        if self.at_least is not None and self.at_most is not None:
            return f"{subject} between {self.at_least:g} and {self.at_most:g}"
        return f"{subject} >= {self.at_least:g}" if self.at_most is None else f"{subject} <= {self.at_most:g}"

    def shortfall(self, paths: Paths) -> Floats:
        found = self.measure(paths)
        below = 0 if self.at_least is None else (self.at_least - found).clip(0)
        above = 0 if self.at_most is None else (found - self.at_most).clip(0)
        total: Floats = np.sum(below + above, axis=1)
        return total

    def measure(self, paths: Paths) -> Floats:
        """The statistic, with a row for each path and a column for each period that it applies to."""
        if self.variable not in paths.variables:
            raise unknown_name("variable", self.variable, paths.variables)
        values = paths.values[..., paths.variables.index(self.variable)]
        if self.statistic == "value":
            return values if self.period is None else values[:, [self._step(paths)]]
        if self.statistic == "mean":
            return np.asarray(values.mean(axis=1, keepdims=True))
        highest = self.statistic == "peak" or self.statistic.endswith("rise")
        extreme: Floats = (np.max if highest else np.min)(values, axis=1, keepdims=True)
        if self.statistic in ("peak", "trough"):
            return extreme
        start = float(paths.history[self.variable].dropna().iloc[-1])
        move = extreme - start if highest else start - extreme
        if not self.statistic.startswith("percent"):
            return move
        if start <= 0:
            raise StresskitError(f"{self.variable!r} jumps off from {start:g}, so it has no percent change.")
        return 100 * move / start

    def _step(self, paths: Paths) -> int:
        period = as_period(self.period, paths.periods.freq)
        if period not in paths.periods:
            raise StresskitError(
                f"{period} is outside the horizon, {paths.periods[0]} to {paths.periods[-1]}."
            )
        return list(paths.periods).index(period)
