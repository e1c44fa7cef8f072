"""The table that a loss engine reads: every scenario with its weight, at the model's frequency or a finer."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from stresskit.arrays import Floats
from stresskit.errors import BadSetting
from stresskit.expressions.identities import Identity
from stresskit.generators.paths import Paths

FEED_COLUMNS = ("run_id", "scenario", "weight", "period")
_PER_YEAR = {"quarterly": 4, "monthly": 12}


def steps_in_a_period(frequency: str | None, periods_per_year: int) -> int:
    if frequency is None:
        return 1
    if _PER_YEAR[frequency] < periods_per_year:
        raise BadSetting(f"The model is monthly, so its feed cannot be {frequency}. Leave `feed` out.")
    return _PER_YEAR[frequency] // periods_per_year


def feed(tables: Mapping[str, pd.DataFrame], weights: pd.Series, run_id: str) -> pd.DataFrame:
    """The dated table of each scenario, under the `FEED_COLUMNS`. A stress has no weight."""
    rows = pd.concat(tables, names=["scenario", "period"]).copy().reset_index()
    rows.insert(1, "weight", rows["scenario"].map(weights))
    rows.insert(0, "run_id", run_id)
    return rows


def finer(path: Paths, frequency: str | None, identities: Iterable[Identity] = ()) -> pd.DataFrame:
    """One path as a smooth curve through shorter periods, which average to its own.

    The curve is the slope of a cubic spline through the path's running total, from the jump-off on.
    """
    table = dated(path)
    if (steps := steps_in_a_period(frequency, path.origin.periods_per_year)) == 1:
        return table
    means = table.to_numpy()
    start = np.append(path.jump_off, means[0, len(path.variables) :])
    known = pd.DataFrame(np.vstack([start, means])).ffill().bfill().fillna(0).to_numpy()
    totals = np.vstack([np.zeros(len(start)), known.cumsum(axis=0)])
    curve = CubicSpline(np.arange(len(totals)), totals)(np.linspace(1, len(known), len(means) * steps + 1))
    detail = steps * np.diff(curve, axis=0).reshape(len(means), steps, -1)
    detail -= detail.mean(axis=1, keepdims=True)
    values = means[:, None] + _shares(path, known[1:], detail, identities)[:, None] * detail
    first = path.periods[0].asfreq("M" if frequency == "monthly" else "Q", "start")
    periods = pd.period_range(first, periods=len(means) * steps, name="period")
    return pd.DataFrame(values.reshape(len(periods), -1), periods, table.columns)


def dated(path: Paths) -> pd.DataFrame:
    """One path by period, with any series that was only passed through."""
    return path.to_frame().drop(columns=["scenario", "path"]).set_index("period")


def _shares(path: Paths, means: Floats, detail: Floats, identities: Iterable[Identity]) -> Floats:
    """`(H, D)`: how much of each period's detail fits within the bounds and the least spreads."""
    origin, shares = path.origin, np.ones(means.shape)
    for column, room, moves in _limits(path, means, detail):
        fits = room.clip(0) / np.maximum(-moves.min(axis=1), room.clip(1e-300))
        shares[:, column] = np.minimum(shares[:, column], fits)
    # Variables that are tied together give up the same share, so that their sums and spreads still hold.
    ties = [(each.name, *each.inputs) for each in identities] + [
        (v.name, v.base) for v in origin.variables if v.base
    ]
    while ties:
        before = shares.copy()
        for names in ties:
            columns = [origin.positions[name] for name in names]
            shares[:, columns] = shares[:, columns].min(axis=1, keepdims=True)
        if (shares == before).all():
            break
    return shares


def _limits(path: Paths, means: Floats, detail: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    """A column, the distance `(H,)` to one of its limits, and the moves `(H, steps)` away from that."""
    for i, variable in enumerate(path.origin.variables):
        if variable.logged:
            yield i, means[:, i] / 2, detail[..., i]
        if variable.lower is not None:
            yield i, means[:, i] - variable.lower, detail[..., i]
        if variable.upper is not None:
            yield i, variable.upper - means[:, i], -detail[..., i]
        if variable.base and variable.min_spread is not None:
            base = path.origin.positions[variable.base]
            yield i, means[:, i] - means[:, base] - variable.min_spread, detail[..., i] - detail[..., base]
