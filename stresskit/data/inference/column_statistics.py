"""What the values of a column tell about it. Only the guesses of a unit depend on their scale."""

from functools import cached_property

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.seasons import seasonal_pattern
from stresskit.data.variables import Kind, Transform

Shape = tuple[Kind, Transform]


class ColumnStatistics:
    """Statistics of one column without its seasons, each worked out when first needed."""

    def __init__(self, column: Floats, periods_per_year: int, seasonal: bool = False) -> None:
        self.periods_per_year, self.seasonal = periods_per_year, seasonal
        self.low, self.high = float(np.nanmin(column)), float(np.nanmax(column))
        if seasonal and self.low > 0:
            column = column / np.exp(seasonal_pattern(np.log(column), periods_per_year))
        elif seasonal:
            column = column - seasonal_pattern(column, periods_per_year)
        self.column, self.values = column, column[~np.isnan(column)]
        self.year = min(periods_per_year, max(1, len(self.values) // 4))

    @cached_property
    def size(self) -> float:
        """The typical absolute value."""
        return _median(np.abs(self.values))

    @cached_property
    def persistence(self) -> float:
        """The autocorrelation over a quarter, from typical steps so that one crisis does not decide it."""
        if self.low == self.high:
            return 0.0
        lag = max(1, self.year // 4)
        step = np.abs(self.values[lag:] - self.values[:-lag]).mean()
        spread = np.abs(self.values - self.values.mean()).mean()
        correlation = max(0.0, 1 - 0.5 * float(step / spread) ** 2)
        return float(correlation ** (self.periods_per_year / lag / 4))

    @cached_property
    def drift(self) -> float:
        """The change from first to last, in standard deviations of a driftless random walk."""
        scale = np.log(self.values) if self.low > 0 else self.values
        yearly = self._yearly(scale)
        noise = float(yearly.std()) * np.sqrt(len(scale) / self.year)
        return float(yearly.mean() * len(scale) / self.year / max(noise, 1e-9 * np.ptp(scale)))

    @cached_property
    def moves_like_a_level(self) -> bool:
        """Whether this is a stock or an index, as opposed to its growth rate."""
        if self.low <= 0:
            return self.persistence > 0.97 and abs(self.drift) > 2
        yearly = self._yearly(np.log(self.values))
        return _median(np.abs(yearly)) < 0.13 or bool((yearly > 0).mean() > 0.8)

    @cached_property
    def looks_logged(self) -> bool:
        """Whether it has the size of a logarithm, or of 100 times one, and moves too little to be a level."""
        yearly = self._yearly(np.log(self.values))
        has_the_size = self.size < 40 or 300 < self.size < 3000
        return has_the_size and _median(np.abs(yearly)) < 0.009 and float(yearly.std()) < 0.009

    @cached_property
    def steps_grow_with_level(self) -> bool:
        """Whether steps are larger where the series is higher, as for a price but not for its logarithm."""
        steps, levels = np.abs(np.diff(self.values)), self.values[1:] + self.values[:-1]
        high = levels > _median(levels)
        if not high.any() or not steps[~high].any() or not steps[high].any():
            return True
        step_ratio = steps[high].mean() / steps[~high].mean()
        return bool(step_ratio > (levels[high].mean() / levels[~high].mean()) ** 0.3)

    @cached_property
    def stays_positive(self) -> bool:
        """Whether this looks like a price or a count, as opposed to a rate on its way down to zero."""
        if self.low <= 0 or self.persistence < 0.88:
            return self.low > 0.6 * self.size
        return self.low > 0.3 * self.size or self.drift > 0

    def _yearly(self, values: Floats) -> Floats:
        return values[self.year :] - values[: -self.year]


def _median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def shape_from_values(profile: ColumnStatistics) -> Shape:
    """The kind and transform of a column whose name tells nothing. In doubt, no logarithm is taken."""
    low, high, size, drift = profile.low, profile.high, profile.size, profile.drift
    near_zero = low < 0.4 * size and high > -0.4 * size
    if profile.persistence < 0.88:
        if near_zero:
            return "growth_rate", "none"
        spiky = low > 0 and high > 2.5 * size and len(profile.values) >= 10 * profile.periods_per_year
        return ("positive_level", "log") if spiky else ("level", "none")
    if low > 0 and drift > 2 and profile.steps_grow_with_level and not profile.looks_logged:
        return "trending_level", "log_difference"
    rate_like = profile.persistence > 0.93 and -0.15 * high < low < 0.3 * size
    if rate_like and -3 < drift < 0.8:
        return "interest_rate", "none"
    if abs(drift) > (1.5 if profile.persistence > 0.98 else 2.5):
        return "trending_level", "difference"
    return "level", "none"
