"""Published or in-house scenarios."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Scenario:
    """One designed path, as its author published it."""

    name: str
    label: str
    path: pd.DataFrame
    """The projected periods. A variable that the table lacks is absent or NaN."""
    context: pd.DataFrame | None = None
    """History up to the jump-off in the table's own vintage, where that is known."""
    sources: tuple[str, ...] = ()
    """The files that it was read from."""

    @property
    def jump_off(self) -> pd.Period:
        first: pd.Period = self.path.index[0]
        return first - 1


@dataclass(frozen=True, eq=False)
class Library:
    """A set of scenarios. It has no length, so that scikit-learn passes it to `fit` unsliced."""

    scenarios: tuple[Scenario, ...] = ()

    def __iter__(self) -> Iterator[Scenario]:
        return iter(self.scenarios)

    def known_at(self, period: pd.Period) -> "Library":
        """The scenarios that jump off no later than `period`."""
        return Library(tuple(s for s in self.scenarios if s.jump_off.end_time <= period.end_time))
