"""Time and memory at ten times the usual job, on simulated data: `python -m benchmarks.scale`."""

import itertools
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import stresskit
from benchmarks.speed import seconds
from stresskit.data.embedded import us_history

USUAL = {"periods": 200, "variables": 16, "paths": 10_000, "horizon": 13, "frequency": "Q"}
JOBS = {
    "usual": {},
    "100,000 paths": {"paths": 100_000},
    "48 variables": {"variables": 48},
    "2,000 periods": {"periods": 2000},
    "60 monthly steps, 600 months": {"periods": 600, "horizon": 60, "frequency": "M"},
}


def simulated_history(periods: int, variables: int, frequency: str) -> pd.DataFrame:
    """Growth rates and price indices that share three factors."""
    rng = np.random.default_rng(0)
    shocks = rng.normal(size=(periods, 3)) @ rng.normal(size=(3, variables)) + rng.normal(
        size=(periods, variables)
    )
    values = 0.5 + lfilter([1], [1, -0.5], shocks, axis=0)
    values[:, 1::4] = 100 * np.exp(values[:, 1::4].cumsum(axis=0) / 100)
    names = ["Real GDP growth", *(f"series {i}" for i in range(1, variables))]
    return pd.DataFrame(values, pd.period_range(end="2025-12", periods=periods, freq=frequency), names)


def with_satellites(count: int) -> pd.DataFrame:
    """The embedded economy and its regions, a third of them young and some a quarter late."""
    rng, nation = np.random.default_rng(0), us_history().loc[:"2007Q4"]
    drivers = ["Unemployment rate", "Real GDP growth"] * (count // 2)
    gaps = lfilter([1], [1, -0.8], rng.normal(0, 0.2, (len(nation), count)), axis=0)
    values = (1 + nation[drivers].to_numpy() * rng.uniform(0.6, 1.4, count) + gaps).round(2)
    values[:-20, ::3] = values[-1, ::7] = np.nan
    names = [f"Region {i // 2} {driver}" for i, driver in enumerate(drivers)]
    return nation.join(pd.DataFrame(values, nation.index, names))


def measured_with_satellites(count: int) -> dict[str, float]:
    """Each fit is given a table that it has not seen, so that nothing about it is cached."""
    history, shifts = with_satellites(count), itertools.count()
    given = us_history().loc["2008Q1":"2009Q3"].iloc[:, :4]

    def work() -> None:
        generator = stresskit.make_generator("cvae", random_state=0).fit(history.iloc[next(shifts) :])
        generator.sample(1000, given=given)

    return {"fit and expansion s": seconds(work, 3), "MB": megabytes(work)}


def megabytes(work: Callable[[], object]) -> float:
    """The peak of what Python and NumPy allocate; torch's share is not seen."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measured(periods: int, variables: int, paths: int, horizon: int, frequency: str) -> dict[str, float]:
    history = simulated_history(periods, variables, frequency)
    units = {"Real GDP growth": {"annualised": True, "point": 1}}
    generator = stresskit.make_generator("cvae", horizon=horizon, variables=units, random_state=0)
    generator.fit(history)
    one = generator.sample(1)
    given = pd.DataFrame(one.values[0], one.periods, one.variables).iloc[:, [0, 2, 3, 4]]
    work = {
        "fit": lambda: generator.fit(history),
        "sample": lambda: generator.sample(paths),
        "given": lambda: generator.sample(paths // 10, given=given),
    }
    return {f"{name} s": seconds(task, 3) for name, task in work.items()} | {
        f"{name} MB": megabytes(task) for name, task in work.items()
    }


if __name__ == "__main__":
    print(pd.DataFrame({name: measured(**USUAL | job) for name, job in JOBS.items()}).T.round(2).to_string())
    by_count = {f"{count:,} satellites": measured_with_satellites(count) for count in (200, 2000, 5000)}
    print(pd.DataFrame(by_count).T.round(2).to_string())
