"""Forecasts, expansions and crises in the world's economies: `python -m benchmarks.world DATA`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.datasets import HORIZON, PATHS, Dataset
from benchmarks.forecast import Scores, geometric_mean, rolling, scored
from benchmarks.peers import BankOfEngland, Chronos, Contender, Product, ResampledAR

LISTED = "AUT BEL CHL CZE DEU DNK ESP FIN FRA GBR IRL ITA JPN NOR NZL USA".split()  # noqa: SIM905
HELD_OUT = "BGR EST ISL LUX PHL SVK".split()  # noqa: SIM905
"""Left out of the shipped weights, and of every choice of design."""
GROUPS = {"listed": LISTED, "held-out": HELD_OUT}
OUTPUT, UNEMPLOYMENT = "Real GDP index", "Unemployment rate"
EXPANSION_YEARS = range(2005, 2020, 2)

Maker = Callable[[Dataset], Contender]
Results = dict[str, tuple[Dataset, Scores]]


def economies(folder: Path, codes: Iterable[str]) -> list[Dataset]:
    panel = pd.read_csv(folder / "world" / "panel.csv", index_col=[0, 1]).iloc[:, :8]
    found = []
    for code in codes:
        table = panel.loc[code]
        table = table.set_axis(pd.PeriodIndex(table.index, freq="Q")).loc["1970Q1":"2022Q4"]
        table = table.loc[table[OUTPUT].first_valid_index() :, table.loc["1997Q1":].notna().all()]
        found.append(Dataset(code, table, "2004Q4", [name for name in table if "index" in name]))
    return found


def forecast(make: Maker, data: Dataset, every: int = 1) -> Scores:
    return rolling(make(data), data, every=every)


def short_history(make: Maker, data: Dataset, every: int = 1) -> Scores:
    return forecast(make, replace(data, history=data.history.loc["1997Q1":], first_origin="2006Q4"), every)


def expansion(make: Maker, data: Dataset) -> Scores:
    """Given the output and unemployment that came, and scored on the rest. The AR(2) is told nothing."""
    drivers = data.history.columns.intersection([OUTPUT, UNEMPLOYMENT])
    cases = []
    for year in EXPANSION_YEARS:
        known, came = _split(data, pd.Period(f"{year}Q4"))
        paths = make(data).fit(known).expand(known, came[drivers].dropna(), PATHS, year)
        cases.append((paths, came.assign(**dict.fromkeys(drivers, np.nan)).to_numpy()))
    return scored(data, cases)


def crises(make: Maker, data: Dataset) -> Scores:
    """The severe scenario against what came. A peer that has no scenarios gives its forecast."""
    cases = []
    for peak in crisis_peaks(data.history):
        known, came = _split(data, peak)
        cases.append((make(data).fit(known).severe(known, PATHS, 0), came.to_numpy()))
    return scored(data, cases)


def crisis_peaks(history: pd.DataFrame) -> list[pd.Period]:
    """Peaks of output after which unemployment rose 3 points or output fell 4%."""
    output = history[OUTPUT]
    jobless = history.get(UNEMPLOYMENT, 0 * output)
    peaks = output.index[output == output.rolling(9, center=True).max()]
    return [
        peak
        for peak in peaks[(peaks >= "2004Q4") & (peaks <= "2016Q3")]
        if jobless[peak : peak + HORIZON].max() - jobless[peak] >= 3
        or output[peak : peak + HORIZON].min() <= 0.96 * output[peak]
    ]


TASKS: dict[str, Callable[..., Scores]] = {
    "forecast": forecast,
    "short": short_history,
    "expansion": expansion,
    "crises": crises,
}


def summary(
    task: str, datasets: Sequence[Dataset], ours: Sequence[Scores], peer: Sequence[Scores]
) -> pd.DataFrame:
    """CRPS relative to the peer's, and the share that the 90% band held, by variable and in all."""

    def table(scores: Sequence[Scores], field: str) -> pd.DataFrame:
        parts = {}
        for data, found in zip(datasets, scores, strict=True):
            cells = getattr(found, field)
            index = pd.MultiIndex.from_product(map(range, cells.shape[:2]), names=["origin", "step"])
            parts[data.name] = pd.DataFrame(
                cells.reshape(len(index), cells.shape[2]), index, data.history.columns
            )
        return pd.concat(parts, names=["economy"]).dropna(axis=1, how="all")

    cells = ["step"] if task == "crises" else ["economy", "step"]
    ratios = table(ours, "crps").groupby(cells).mean() / table(peer, "crps").groupby(cells).mean()
    covered = table(ours, "covered")
    rows = {name: (geometric_mean(ratios[name].dropna().to_numpy()), covered[name].mean()) for name in ratios}
    rows["all"] = geometric_mean(ratios.stack().dropna().to_numpy()), np.nanmean(covered)
    return pd.DataFrame(rows, index=["CRPS / AR(2)", "90% band holds"])


def _split(data: Dataset, origin: pd.Period) -> tuple[pd.DataFrame, pd.DataFrame]:
    following = pd.period_range(origin + 1, periods=HORIZON)
    return data.history.loc[:origin], data.history.reindex(following)


MODELS: dict[str, Maker] = {
    "cvae": lambda data: Product(),
    "not-pretrained": lambda data: Product(pretrained=False),
    "bvar": BankOfEngland,
    "chronos": Chronos,
}


def main(
    folder: Path,
    tasks: tuple[str, ...] = tuple(TASKS),
    models: tuple[str, ...] = tuple(MODELS),
    groups: tuple[str, ...] = tuple(GROUPS),
    every: int = 1,
) -> None:
    """`every` thins the origins of the two forecast tasks, for every model alike."""
    for group in groups:
        datasets = economies(folder, GROUPS[group])
        for task in tasks:
            options = {"every": every} if task in ("forecast", "short") else {}
            peer = [TASKS[task](ResampledAR, data, **options) for data in datasets]
            for model in models:
                ours = [TASKS[task](MODELS[model], data, **options) for data in datasets]
                table = summary(task, datasets, ours, peer).round(3).to_string()
                print(f"\n{group}, {task}, {model}\n{table}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
