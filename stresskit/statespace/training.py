"""What a generator is given to fit and to sample, all in model coordinates."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.data.labels import Episode
from stresskit.errors import StresskitError
from stresskit.statespace.autoregression import Regression


@dataclass(frozen=True, eq=False)
class Start:
    """Where a path jumps off. Gaps in the history hold their expected values."""

    states: Floats
    """`(T, K)`: the last twenty years or so, up to and including the jump-off."""
    anchor: Floats
    """The linked levels `(D,)` at the jump-off."""
    edges: Floats | None = None
    """If the last rows have gaps: draws `(k, L, K)` of how far they lie from their expected values."""
    observed: Booleans | None = None
    """Which of `states` were seen and not filled in. None is all of them."""
    levels: Floats | None = None
    """The linked levels `(T + 1, D)` behind `states`."""


@dataclass(frozen=True)
class Published:
    """A library scenario, anchored to the history."""

    label: str
    start: Start
    future: Floats
    """States `(H, K)`, NaN where the table is silent."""
    age: float
    """Years from its jump-off to the end of the history."""
    meets_rule: bool


@dataclass(frozen=True)
class Training:
    states: Floats
    """`(T, K)`: standardised stationary series, NaN where missing."""
    completions: Floats
    """`(M, T, K)`: draws of the states with their gaps filled. M is 1 if there are no gaps."""
    levels: Floats
    """Linked levels `(T, D)`, with gaps at their expected values."""
    depth: Integers
    """How many consecutive periods precede each row. Ready-made windows are stacked, and each restarts it."""
    labels: NDArray[Any]
    """The label of the whole window after each row: `""` if it has none, None if there is no such window."""
    own_labels: frozenset[str] = frozenset()
    """The labels that the user assigned."""
    episodes: dict[int, Episode] = field(default_factory=dict)
    """By the row that each jumps off from."""
    library: tuple[Published, ...] = ()

    @property
    def observed(self) -> Booleans:
        return ~np.isnan(self.states)

    @property
    def is_one_history(self) -> bool:
        return bool(self.depth[-1] == len(self.depth) - 1)

    def regression(self, order: int) -> Regression:
        """Every row that has `order` lags, with imputed gaps."""
        return Regression.of(self.completions[0], np.flatnonzero(self.depth > order), order, self.observed)

    def complete_regression(self, order: int, at_least: int) -> Regression:
        """The rows that, like their `order` lags, have no gap."""
        whole = np.asarray(self.observed.all(axis=1))
        rows = np.flatnonzero(self.depth >= order)
        rows = rows[np.all([whole[rows - lag] for lag in range(order + 1)], axis=0)]
        if len(rows) < at_least:
            raise StresskitError(
                f"This generator needs {at_least} complete periods for {self.states.shape[1]} variables, and "
                f"the history has {len(rows)}. Leave out the shortest series, or use the cvae."
            )
        return Regression.of(self.states, rows, order)
