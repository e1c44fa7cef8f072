"""What a generator may be able to do beyond `fit` and `sample`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.statespace.linear import CanCondition

__all__ = ["CanCondition", "CanExpand", "CanSave", "HasLatent", "LatentCodes"]


@dataclass(frozen=True)
class LatentCodes:
    """q(z | x, c) and p(z | c) for each whole window of a history. Arrays are `(windows, latent)`."""

    jump_offs: pd.Index
    labels: list[str]
    mean: Floats
    log_var: Floats
    prior_mean: Floats
    prior_log_var: Floats


@runtime_checkable
class HasLatent(Protocol):
    """A latent-variable model. Each method covers the same windows of `history`, in the same order."""

    training_curves_: pd.DataFrame

    def encode(self, history: pd.DataFrame) -> LatentCodes: ...

    def reconstruct(self, history: pd.DataFrame, z: Floats | None = None) -> Floats:
        """The decoder's mean `(windows, horizon, variables)` in the user's units; by default at q's mean."""
        ...

    def elbo_terms(self, history: pd.DataFrame, z: Floats | None = None) -> pd.DataFrame:
        """In nats: `reconstruction` (log p(x | z, c), at `z` or averaged over q), `kl`, `elbo`."""
        ...

    def log_likelihood(self, history: pd.DataFrame, draws: int = 200) -> pd.Series:
        """An importance-weighted estimate of log p(x | c), by jump-off."""
        ...


@runtime_checkable
class CanExpand(Protocol):
    """A `TableGenerator` that conditions in its own way."""

    def expand(
        self,
        n: int,
        history: pd.DataFrame,
        given: pd.DataFrame,
        scenario: str | None,
        rng: np.random.Generator,
    ) -> Floats:
        """As `simulate`, but conditional on the cells of `given` `(horizon, variables)` that are not NaN."""
        ...


@runtime_checkable
class CanSave(Protocol):
    """Everything that `_fit` learned is a set of named arrays."""

    def get_arrays(self) -> dict[str, Floats]: ...

    def set_arrays(self, arrays: Mapping[str, Floats]) -> None: ...
