"""A loss for each path, and the distribution of it."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, get_args, runtime_checkable

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.errors import StresskitError, unknown_name
from stresskit.generators.paths import Paths
from stresskit.scenarios.settings import Summary

_SUMMARIES: dict[str, Callable[..., Floats]] = {"mean": np.mean, "sum": np.sum, "peak": np.max}
_FEWEST_IN_TAIL = 5


@runtime_checkable
class NoisyLoss(Protocol):
    """A loss function that adds noise of its own to what the economy explains."""

    def expected(self, paths: Paths) -> Any: ...


@dataclass(frozen=True)
class Loss:
    """A function of `Paths` that gives a loss for each path `(n,)`, or for each path and period `(n, H)`."""

    function: Callable[[Paths], Any]
    units: str
    horizon: int | None = None
    """The function sees only this many periods. By default, all."""
    summary: Summary = "sum"
    """How losses by period become one number."""

    def __post_init__(self) -> None:
        if self.summary not in get_args(Summary):
            raise unknown_name("summary", self.summary, get_args(Summary))

    def __call__(self, paths: Paths) -> Floats:
        losses = self.by_period(paths)
        return losses if losses.ndim == 1 else _SUMMARIES[self.summary](losses, axis=1)

    @property
    def expected(self) -> "Loss":
        """The same without any noise of the function's own, so that a path always has the same loss."""
        return (
            replace(self, function=self.function.expected) if isinstance(self.function, NoisyLoss) else self
        )

    def __str__(self) -> str:
        return "the loss"

    def by_period(self, paths: Paths) -> Floats:
        """What the function returns, checked."""
        horizon = len(paths.periods) if self.horizon is None else self.horizon
        if not 1 <= horizon <= len(paths.periods):
            raise StresskitError(
                f"The loss's horizon is {horizon} periods, but the paths have {len(paths.periods)}."
            )
        # Copies, so that a function that works in place cannot change the sample.
        seen = replace(
            paths,
            values=paths.values[:, :horizon].copy(),
            periods=paths.periods[:horizon],
            history=paths.history.copy(),
        )
        name = getattr(self.function, "__name__", type(self.function).__name__)
        try:
            losses = np.asarray(self.function(seen), dtype=float)
        except StresskitError:
            raise
        except Exception as error:
            raise StresskitError(
                f"The loss function {name} failed: {type(error).__name__}: {error}"
            ) from error
        if losses.shape not in ((len(paths),), (len(paths), horizon)):
            raise StresskitError(
                f"The loss function {name} returned the shape {losses.shape}. It must give one loss for each "
                f"path, {(len(paths),)}, or for each path and period, {(len(paths), horizon)}."
            )
        if not np.isfinite(losses).all():
            raise StresskitError(f"The loss function {name} returned NaN or an infinite loss.")
        return losses


def load_function(reference: str, folder: Path) -> tuple[Callable[[Paths], Any], Path]:
    """Run the Python file of `file.py:name`, and return that function and the file."""
    place, _, name = reference.rpartition(":")
    file = folder / place
    spec = importlib.util.spec_from_file_location("stresskit_user_loss", file)
    if not place.endswith(".py") or spec is None:
        raise StresskitError(f"Name a loss function as 'file.py:name', not {reference!r}.")
    if not file.is_file():
        raise StresskitError(f"The loss function's file {file} does not exist.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(file.parent))  # As for a script, so that it can import its neighbours.
    try:
        # From the source, as a cached copy could predate an edit and differ from what the manifest hashes.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise StresskitError(f"Cannot load {file}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(file.parent))
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise unknown_name(f"function in {file}:", name, functions)
    return functions[name], file


def risk_measures(loss: Callable[[Paths], Floats], paths: Paths, level: float = 0.99) -> pd.Series:
    """The mean, value at risk and expected shortfall of a loss, each with its Monte Carlo standard error.

    A tail with fewer than five effective paths gives NaN.
    """
    losses, effective = loss(paths), paths.diagnostics.get("effective_sample_size", len(paths))
    if not 0 < level < 1:
        raise StresskitError(f"A level lies between 0 and 1, as 0.99 does; got {level}.")
    # The quantile's rank is binomial. Two standard deviations of it give a steadier width than one.
    reach = 2 * np.sqrt(level * (1 - level) / effective)
    below, at_risk, above = np.quantile(losses, np.clip([level - reach, level, level + reach], 0, 1))
    excess = (losses - at_risk).clip(0) / (1 - level)
    tail = {
        "value at risk": at_risk,
        "value at risk error": (above - below) / 4,
        "expected shortfall": at_risk + excess.mean(),
        "expected shortfall error": excess.std() / np.sqrt(effective),
    }
    enough = round(effective * (1 - level), 6) >= _FEWEST_IN_TAIL
    centre = {"mean": losses.mean(), "mean error": losses.std() / np.sqrt(effective)}
    return pd.Series(centre | (tail if enough else dict.fromkeys(tail, np.nan)))
