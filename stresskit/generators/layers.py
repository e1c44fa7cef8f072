"""What a layer between the user's table and a model's core must do."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable


class Restorer(Protocol):
    """One layer's part in one call of `sample`. It may be called from several threads at once."""

    @property
    def noise_size(self) -> int: ...

    def __call__(self, values: Floats, noise: Floats) -> Floats:
        """Inner paths `(n, H, d)` as outer ones, within bounds, from standard normal `(n, noise_size)`."""
        ...


class Layer(Protocol):
    """Something that is taken out of a table before a model sees it, and put back into the paths."""

    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        """None if the table has no need of it."""
        ...

    @property
    def notes(self) -> Sequence[str]: ...

    def inner_variables(self, variables: Sequence[Variable]) -> tuple[Variable, ...]: ...

    def inner(self, table: pd.DataFrame) -> pd.DataFrame:
        """Any dated table of the outer columns, past or future and with any gaps, as the model sees it."""
        ...

    def filled(self, history: pd.DataFrame, inner_filled: pd.DataFrame) -> pd.DataFrame:
        """The history with estimates in its recent gaps, given those of the inner table."""
        ...

    def restorer(self, history: pd.DataFrame, inner_filled: pd.DataFrame, given: pd.DataFrame) -> Restorer:
        """For paths after `history`. `given` has their periods, and any value in it must come back."""
        ...

    def stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """A JSON record and arrays."""
        ...

    @classmethod
    def restored(
        cls, record: Mapping[str, Any], arrays: Mapping[str, Floats], variables: Sequence[Variable]
    ) -> Self: ...
