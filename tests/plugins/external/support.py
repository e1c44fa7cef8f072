"""A vendor who knows the simulated economy's law, and writes its paths as a long table."""

import numpy as np
import pandas as pd

from benchmarks.known_economy import IMPACT, LAGS, MEAN, VARIABLES, simulate

HISTORY = simulate(240, seed=0)
YEARLY = range(83, 240, 4)


def true_paths(history, row, n, horizon, rng):
    state, steps = history.to_numpy()[row] - MEAN, []
    for _ in range(horizon):
        state = state @ LAGS + rng.standard_normal((n, len(MEAN))) @ IMPACT
        steps.append(MEAN + state)
    return np.stack(steps, axis=1)


def vendor_table(rows=YEARLY, n=60, horizon=8, hindsight=0.0, history=HISTORY, seed=0):
    rng, tables = np.random.default_rng(seed), []
    for row in rows:
        values = true_paths(history, row, n, horizon, rng)
        came = history.to_numpy()[row + 1 : row + 1 + horizon]
        values[:, : len(came)] += hindsight * (came - values[:, : len(came)].mean(axis=0))
        periods = pd.period_range(history.index[row] + 1, periods=horizon).astype(str)
        keys = {
            "vintage": str(history.index[row]),
            "path": np.repeat(range(n), horizon),
            "period": [*periods] * n,
        }
        tables.append(pd.DataFrame(keys | dict(zip(VARIABLES, values.reshape(-1, len(MEAN)).T, strict=True))))
    return pd.concat(tables, ignore_index=True)


def point_table(**options):
    table = vendor_table(n=400, **options).drop(columns="path")
    return table.groupby(["vintage", "period"], as_index=False).mean()


def scenario_table(**options):
    """The outer scenarios are the means of the paths with the most and the least unemployment."""
    table = vendor_table(n=200, **options)
    jobless = table.groupby(["vintage", "path"])["Unemployment"].transform("mean")
    rank = jobless.groupby(table["vintage"]).rank(pct=True)
    names = np.select([rank <= 0.3, rank <= 0.9], ["Upside", "Baseline"], "Severely adverse")
    means = table.drop(columns="path").assign(scenario=names)
    means = means.groupby(["vintage", "scenario", "period"], as_index=False).mean()
    return means.assign(
        weight=means["scenario"].map({"Upside": 0.3, "Baseline": 0.6, "Severely adverse": 0.1})
    )
