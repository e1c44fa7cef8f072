"""Wall time beside the peers', both sides warm: `python -m benchmarks.speed DATA`."""

import time
from collections.abc import Callable
from pathlib import Path

import cyclopts
import pandas as pd

import stresskit
from benchmarks.datasets import fed
from benchmarks.forecast import rolling
from benchmarks.peers import BankOfEngland, PlainVAR, Product
from benchmarks.scenario import DRIVERS, SEVERE, published_cases


def seconds(work: Callable[[], object], repeats: int = 7) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(pd.Series(times[1:]).median())


def _expansion(history: pd.DataFrame, horizon: int) -> Callable[[], object]:
    cvae = stresskit.make_generator("cvae", horizon=horizon, random_state=0).fit(history)
    drawn = cvae.sample(1)
    given = pd.DataFrame(drawn.values[0], drawn.periods, drawn.variables)[DRIVERS]
    return lambda: cvae.sample(given=given)


def main(folder: Path, backtest: bool = True) -> None:
    case = published_cases(folder)[-1]
    history, given = case.data.history, case.target[DRIVERS]
    cvae = stresskit.make_generator("cvae", random_state=0).fit(history, library=case.library)
    var = PlainVAR(case.data).fit(history)
    bank = BankOfEngland(case.data).fit(history).draw_coefficients(history, 1000, 0)
    simulation = seconds(lambda: var.simulate(history, 100_000, 0))
    expansion = seconds(lambda: bank.forecast(1000, given), 3)
    rows = {
        "100,000 forecast paths": (seconds(lambda: cvae.sample(100_000)), simulation),
        "100,000 severely adverse paths": (seconds(lambda: cvae.sample(100_000, SEVERE)), simulation),
        "1,000 forecast paths, four variables given": (seconds(lambda: cvae.sample(given=given)), expansion),
        "1,000 severe paths, four variables given": (
            seconds(lambda: cvae.sample(1000, SEVERE, given=given)),
            expansion,
        ),
    }
    short, long = (_expansion(history, horizon) for horizon in (12, 120))
    rows["Four variables given for 120 quarters, against 12"] = seconds(long, 3), seconds(short, 3)
    if backtest:
        data = fed(folder)
        rows["The forecast protocol"] = (
            rolling(Product(), data).seconds,
            rolling(BankOfEngland(data), data).seconds,
        )
    table = pd.DataFrame(rows, index=["cvae", "peer"]).T
    print(table.assign(ratio=table.cvae / table.peer).round(3))


if __name__ == "__main__":
    cyclopts.run(main)
