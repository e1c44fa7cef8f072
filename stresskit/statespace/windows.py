"""Ready-made windows `(n, horizon, variables)` in place of a history."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError, unknown_name
from stresskit.statespace.basis import Basis
from stresskit.statespace.coordinates import Coordinates
from stresskit.statespace.preparation import FEWEST_START_ROWS, label_array
from stresskit.statespace.training import Training


@dataclass(frozen=True)
class ReadyWindows:
    """Windows have no names or dates: the variables are x0, x1, ..., untransformed unless overridden."""

    values: Floats
    """`(n, context + horizon, D)`. A context that is absent or short is padded at its start."""
    horizon: int
    padding: int
    variables: tuple[Variable, ...]

    @classmethod
    def of(cls, windows: Any, context: Any, overrides: Mapping[str, Any] | None) -> "ReadyWindows":
        future = _numbers(windows, "The windows")
        n, horizon, width = future.shape
        if context is None:
            before = np.broadcast_to(future[:, 0].mean(axis=0), (n, 1, width))
            padding = FEWEST_START_ROWS
        else:
            before = _numbers(context, "context")
            padding = max(0, FEWEST_START_ROWS - before.shape[1])
            if (len(before), before.shape[2]) != (n, width):
                raise StresskitError(f"context must have the shape ({n}, rows, {width}), not {before.shape}.")
        repeats = max(0, FEWEST_START_ROWS - before.shape[1])
        values = np.concatenate([np.repeat(before[:, :1], repeats, axis=1), before, future], axis=1)
        names = [f"x{i}" for i in range(width)]
        for name in overrides or {}:
            if name not in names:
                raise unknown_name("variable", name, names)
        plain = {"kind": "level", "transform": "none"}
        variables = tuple(
            Variable.parse({"name": name, **plain, **(overrides or {}).get(name, {})}, f"variable {name!r}")
            for name in names
        )
        for variable, column in zip(variables, np.moveaxis(values, 2, 0), strict=True):
            if variable.logged and (column <= 0).any():
                raise StresskitError(f"{variable.name!r} is modelled in logs, but is not always positive.")
        return cls(values, horizon, padding, variables)

    def history(self) -> pd.DataFrame:
        """What sampling jumps off from by default: the last window's context, under nominal dates."""
        rows = self.values[-1, : -self.horizon]
        index = pd.period_range(end="1999Q4", periods=len(rows), freq="Q", name="period")
        return pd.DataFrame(rows, index=index, columns=[variable.name for variable in self.variables])

    def basis(self) -> Basis:
        coordinates = Coordinates(self.variables)
        levels = coordinates.link(self.values)
        series = coordinates.stationary(levels)[:, self.padding :]
        return Basis.of(coordinates, series.reshape(-1, levels.shape[2]), levels.reshape(-1, levels.shape[2]))

    def training(self, basis: Basis, y: Any) -> Training:
        n, length, width = self.values.shape
        levels = basis.coordinates.link(self.values)
        states = basis.states(levels)
        completions = np.nan_to_num(states).reshape(1, n * length, -1)
        states[:, : self.padding] = np.nan
        own = np.full(n, None, dtype=object) if y is None else label_array(y, n, "window")
        labels = np.full((n, length), None, dtype=object)
        labels[:, -self.horizon - 1] = [label or "" for label in own]
        return Training(
            states=states.reshape(n * length, -1),
            completions=completions,
            levels=levels.reshape(-1, width),
            depth=np.tile(np.arange(length), n),
            labels=labels.ravel(),
            own_labels=frozenset(own[pd.notna(own)]),
        )


def _numbers(array: Any, what: str) -> Floats:
    try:
        values = np.asarray(array, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 3 or not values.size:
        raise StresskitError(
            "Give a history as a DataFrame with dates, or windows and their context as numbers of the shape "
            f"(n, periods, variables). {what} are neither."
        )
    if not np.isfinite(values).all():
        raise StresskitError(
            f"{what} hold NaN or infinity. Only a history given as a DataFrame may have gaps."
        )
    return values
