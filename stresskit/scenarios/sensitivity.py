"""How a loss answers to one variable, or one cell, of a path."""

from dataclasses import replace

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.generators.paths import Paths
from stresskit.scenarios.ranking import Score

_CELLS_AT_ONCE = 2_000_000
_NUDGE = 1e-4
_MOST_READ = 200


def effects_by_variable(loss: Score, path: Paths, other: Floats) -> Floats:
    """`(D,)`: the change in the loss when each variable alone takes its `other` values `(H, D)`."""
    width = len(path.variables)
    return _effects(loss, path, other, np.tile(np.arange(width), (len(path.periods), 1)), np.arange(width))


def slopes(loss: Score, path: Paths) -> dict[str, Floats] | None:
    """For each variable that the loss reads, its derivative `(1 + H,)` at the jump-off and in each period.

    None if it reads so many that this would take minutes.
    """
    values, start = path.values[0], path.history.to_numpy()[-1]
    # Uneven, so that a loss that reads only changes or only a spread is still seen to move.
    sizes = np.abs(values).max(axis=0).clip(1e-6)
    uneven = values + 0.05 * sizes * np.random.default_rng(0).random(values.shape)
    cells, found = np.arange(values.size).reshape(values.shape), {}
    read = np.flatnonzero(effects_by_variable(loss, path, uneven))
    if len(read) > _MOST_READ:
        return None
    for column in read.tolist():
        nudge, history = _NUDGE * sizes[column], path.history.copy()
        history.iloc[-1, column] = start[column] + nudge
        past = path.origin.past.copy()
        past[-1, column] += nudge
        making = path.making and replace(path.making, origin=replace(path.origin, past=past))
        before = loss(replace(path, history=history, making=making)) - loss(path)
        ahead = _effects(loss, path, values + nudge, cells, cells[:, column])
        found[path.variables[column]] = np.append(before, ahead) / nudge
    return found


def _effects(loss: Score, path: Paths, other: Floats, groups: Integers, chosen: Integers) -> Floats:
    """For each `chosen` group of cells `(H, D)`, the change in the loss when it takes its `other` values."""
    parts = np.array_split(chosen, min(len(chosen), 1 + len(chosen) * other.size // _CELLS_AT_ONCE))
    moved = (np.where(groups == part[:, None, None], other, path.values) for part in parts)
    losses = np.concatenate([loss(replace(path, values=values)) for values in moved])
    base = loss(path)
    return np.where(np.isclose(losses, base, rtol=1e-13, atol=0), 0, losses - base)
