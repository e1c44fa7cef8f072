"""What a given value of a satellite says of the core: nothing, unless the two measure one thing."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from stresskit.generators.satellites.plan import Reason
from stresskit.generators.satellites.signals import from_points, in_points
from stresskit.generators.satellites.system import System
from stresskit.prose import listed

# The core moves at most twice as far as the twin that is given.
_LEAST_GEARING = 0.5


def implied_by_twins(
    system: System,
    ties: Sequence[Reason | None],
    given: pd.DataFrame,
    jump_off: pd.Series,
    settled: Collection[str],
) -> tuple[pd.DataFrame, list[str]]:
    """A variable of the core that is not given at all moves as its closest given twin does."""
    rows, year = {name: row for row, name in enumerate(system.names)}, system.pace.periods_per_year
    stated = list(given.dropna(axis=1, how="all").columns)
    known, satellites = {*stated, *settled}, [name for name in stated if name in rows]
    closest: dict[str, tuple[float, str, float]] = {}
    for name in satellites:
        leader, gearing = name, 1.0
        while leader in rows and ties[row := rows[leader]] and (leader == name or leader not in known):
            effects = system.equations.effects[row, : len(system.drivers(row)), 1]
            term = int(effects.argmax()) if ties[row] == "curve" else 0
            leader, gearing = system.drivers(row)[term], gearing * effects[term]
        if leader not in rows and leader not in known and gearing > 0:
            found = abs(np.log(gearing)), name, 1.0 if ties[rows[name]] == "curve" else gearing
            closest[leader] = min(closest.get(leader, found), found)

    values, notes = {}, []
    for leader, (_, name, gearing) in closest.items():
        twin, own = (system.variables[system.positions[each]] for each in (name, leader))
        moves = in_points(given[name].to_numpy(), twin, year) - in_points(jump_off[name], twin, year)
        points = in_points(jump_off[leader], own, year) + moves / max(_LEAST_GEARING, gearing)
        values[leader] = np.clip(from_points(points, own, year), own.lower, own.upper)
        notes.append(f"{leader!r} is not given, so it moves as the given {name!r} does.")
    heard = {*stated, *closest}
    if alone := [n for n in satellites if not ties[rows[n]] and heard.isdisjoint(system.drivers(rows[n]))]:
        notes.append(
            f"Satellites never feed back, so the core ignores the given {listed(map(repr, alone))}. Give "
            "what they follow too, or set follows = [] to put one in the core."
        )
    return pd.DataFrame(values, given.index), notes
