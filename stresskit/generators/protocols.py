"""What a generator may be able to do beyond `fit` and `sample`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import StresskitError
from stresskit.statespace.linear import CanCondition

__all__ = [
    "CanCondition",
    "CanExpand",
    "CanSave",
    "HasLatent",
    "HasNetwork",
    "LatentCodes",
    "NotOffered",
    "Offering",
    "ReadsFiles",
    "RunsCode",
]


class NotOffered(StresskitError):
    """A model does not give what was asked for. A test that needs it does not apply, and is skipped."""


@dataclass(frozen=True)
class Offering:
    """What a generator gives validators to work with. The defaults describe one that is fitted here.

    Attributes
    ----------
    form : {"simulations", "scenarios", "point"}
        Whether its forecast is a random sample, a few weighted paths, or one path.
    rerunnable : bool
        Whether it can be given another history.
    fitted_here : bool
        Whether stresskit does the fitting, and so can refit it on other rows or with another seed.
    vintages : tuple of pandas.Period, optional
        The only jump-offs that it has paths for.
    """

    form: Literal["simulations", "scenarios", "point"] = "simulations"
    rerunnable: bool = True
    fitted_here: bool = True
    vintages: tuple[pd.Period, ...] | None = None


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


@runtime_checkable
class HasNetwork(Protocol):
    """A generator that can do without its neural network, so that the backtest can tell whether it pays."""

    def without_network(self) -> Mapping[str, Any]:
        """The settings that switch the network off. They are empty if it is off already."""
        ...


@runtime_checkable
class ReadsFiles(Protocol):
    """A generator whose settings name files. Their hashes go into the manifest and the cache's keys."""

    def settings_from(self, folder: Path) -> Mapping[str, Any]:
        """The settings to change, so that relative paths start in a suite's `folder`."""
        ...

    def input_paths(self) -> list[Path]:
        """The files and folders that its results depend on."""
        ...


@runtime_checkable
class RunsCode(Protocol):
    """A generator whose settings name a program. A stored run is repeated only if its folder is trusted."""

    def code_to_run(self) -> str:
        """The command, for the user to judge."""
        ...
