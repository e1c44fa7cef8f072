"""Where a rolling backtest forecasts from, and where it refits."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from stresskit.settings import Settings


class Schedule(Settings):
    """The suite's `[backtest]` table. Every validator that looks out of sample shares it."""

    start: float = Field(default=0.5, gt=0, lt=1)
    """The share of the history that the first fit sees."""
    max_origins: int = Field(default=100, ge=1)
    max_refits: int = Field(default=10, ge=1)
    paths: int = Field(default=500, ge=20, le=5_000)
    """Paths drawn at each origin. The scores are unbiased at any number."""

    def origins(
        self, rows: int, only: Sequence[int] | None = None, also: Sequence[int] = ()
    ) -> dict[int, tuple[int, ...]]:
        """For the last row of each refit, the rows that it forecasts from.

        They are evenly spaced, and joined by those of `also`. With `only` they are those rows, however early
        unless `start` was set.
        """
        first = max(math.ceil(self.start * rows) - 1, 0)
        if only is None:
            candidates = np.arange(first, rows - 1)
        else:
            first = first if "start" in self.model_fields_set else 0
            candidates = np.intersect1d(np.arange(first, rows - 1), only).astype(int)
        if not len(candidates):
            return {}
        chosen = candidates[:: math.ceil(len(candidates) / self.max_origins)]
        chosen = np.union1d(chosen, np.intersect1d(candidates, also)).astype(int)
        groups = np.array_split(chosen, min(self.max_refits, len(chosen)))
        return {int(group[0]): tuple(group.tolist()) for group in groups}
