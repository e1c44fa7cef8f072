"""Published or in-house scenarios."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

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
    context_is_presumed: bool = False
    """Whether the context only lay beside the table, so that nothing vouches for its vintage."""

    @property
    def jump_off(self) -> pd.Period:
        first: pd.Period = self.path.index[0]
        return first - 1

    def named_as(self, columns: Collection[str]) -> "Scenario":
        """The same scenario, spelling its variables as `columns` do where only capitals or spacing differ."""
        spellings = {_folded(name): name for name in columns if name not in self.path}
        renamed = {
            name: spellings.pop(_folded(name))
            for name in self.path
            if _folded(name) in spellings and name not in columns
        }
        if not renamed:
            return self
        context = None if self.context is None else self.context.rename(columns=renamed)
        return replace(self, path=self.path.rename(columns=renamed), context=context)


def _folded(name: object) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", str(name)).casefold()).strip()


@dataclass(frozen=True, eq=False)
class Library:
    """A set of scenarios. It has no length, so that scikit-learn passes it to `fit` unsliced."""

    scenarios: tuple[Scenario, ...] = ()

    def __iter__(self) -> Iterator[Scenario]:
        return iter(self.scenarios)

    def known_at(self, period: pd.Period) -> "Library":
        """The scenarios that jump off no later than `period`."""
        return Library(tuple(s for s in self.scenarios if s.jump_off.end_time <= period.end_time))
