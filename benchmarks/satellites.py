"""States as satellites of the nation: `python -m benchmarks.satellites DATA`.

The Fed's 16 national variables are given as they came, and the states' unemployment and house prices are
scored. The peer is one regression for each series, with rows of residuals resampled.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import stresskit
from benchmarks.datasets import HORIZON, PATHS, fed
from stresskit.arrays import Floats
from stresskit.data.library import Scenario
from stresskit.statespace.scoring import fair_crps

ORIGINS = ("2005Q4", "2007Q4", "2009Q4", "2012Q4", "2015Q4", "2019Q4")
Model = Callable[[pd.DataFrame, pd.DataFrame], Floats]
"""From a history and the national values that came, to the states' linked paths."""


def is_price(names: Sequence[str]) -> Floats:
    return np.array(["price" in name.lower() for name in names])


def linked(values: Any, names: Sequence[str]) -> Floats:
    return np.where(is_price(names), 100 * np.log(np.maximum(values, 1e-9)), values)


def regressions(history: pd.DataFrame, came: pd.DataFrame) -> Floats:
    """Each change on a constant, its own last change, and its national counterpart's current and last."""
    names = [name for name in history if name not in came]
    nation = pd.concat([history[came.columns], came])[["Unemployment rate", "House Price Index (Level)"]]
    states = history[names].dropna()
    levels, national = (
        linked(states, names),
        np.diff(linked(nation.loc[states.index[0] :], list(nation)), axis=0),
    )
    changes = np.diff(levels, axis=0)
    count, paths = len(changes), np.empty((PATHS, HORIZON, len(names)))
    rows = np.random.default_rng(0).integers(count - 1, size=(PATHS, HORIZON))
    for i, own in enumerate(changes.T):
        driver = national[:, int(is_price(names)[i])]
        design = np.column_stack([np.ones(count - 1), own[:-1], driver[1:count], driver[: count - 1]])
        slopes = np.linalg.lstsq(design, own[1:])[0]
        residuals, change = own[1:] - design @ slopes, own[-1]
        for step in range(HORIZON):
            push = slopes[0] + slopes[2] * driver[count + step] + slopes[3] * driver[count + step - 1]
            change = paths[:, step, i] = push + slopes[1] * change + residuals[rows[:, step]]
    return levels[-1] + paths.cumsum(axis=1)


def product(history: pd.DataFrame, came: pd.DataFrame, generator: str, **settings: Any) -> Floats:
    fitted = stresskit.make_generator(generator, random_state=0, **settings).fit(history)
    paths = fitted.sample(PATHS, given=Scenario("", "", came, history))
    return linked(paths.values, paths.variables)[..., came.shape[1] :]


def scores(
    model: Model,
    nation: pd.DataFrame,
    states: pd.DataFrame,
    years: int | None,
    origins: Sequence[str] = ORIGINS,
) -> tuple[Floats, Floats]:
    """CRPS and whether the 90% band held, by step and series, averaged over origins."""
    found = []
    for origin in map(pd.Period, origins):
        known = states.loc[origin - (4 * years - 1) if years else None : origin]
        future = slice(origin + 1, origin + HORIZON)
        paths = model(nation.loc[:origin].join(known), nation.loc[future])
        actual = linked(states.loc[future], list(states))
        low, high = np.quantile(paths, [0.05, 0.95], axis=0)
        found.append([fair_crps(paths, actual), (low <= actual) & (actual <= high)])
    crps, held = np.mean(found, axis=0)
    return crps, held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--generator", default="cvae", help="With the whole core given, it changes nothing.")
    options = parser.parse_args()
    nation, states = fed(options.data).history, stresskit.read_history(options.data / "us_states.csv")
    places = [name.removesuffix(" unemployment rate") for name in states if "unemployment" in name]
    held_out = [name for name in states if name.startswith(tuple(f"{place} " for place in places[::3]))]
    sets = {
        "All 34": (states, None),
        "The 12 kept out of tuning": (states[held_out], None),
        "All, with five years of history": (states, 5),
    }
    rows = {}
    for title, (table, years) in sets.items():
        crps, held = scores(partial(product, generator=options.generator), nation, table, years)
        peer, peer_held = scores(regressions, nation, table, years)
        logs, prices = np.log(crps / peer), is_price(list(table))
        rows[title] = {
            "CRPS / regressions": np.exp(logs.mean()),
            "unemployment": np.exp(logs[:, ~prices].mean()),
            "house prices": np.exp(logs[:, prices].mean()),
            "band holds": held.mean(),
            "regressions' band": peer_held.mean(),
        }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
