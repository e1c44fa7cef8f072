"""How often inference is right about seasons and growth rates: `python -m benchmarks.meaning DATA`."""

from collections import Counter
from pathlib import Path

import cyclopts
import pandas as pd

from stresskit import StresskitError
from stresskit.data.inference import infer_variables
from stresskit.data.seasons import seasonally_adjusted

LEVELS = {"GDP growth": "Real GDP index", "Inflation": "Consumer price index"}
RATES = ["Unemployment rate", "Short rate"]
SPANS = [("1960", "2024"), ("1999", "2019"), ("2010", "2019")]
BASES = {"year on year": (4, 1), "annualised": (1, 4), "per quarter": (1, 1)}
"""The lag, and the power to which growth over it is raised."""


def main(folder: Path) -> None:
    panel = pd.read_csv(folder / "world/panel.csv", index_col="period")
    seasons: Counter[tuple[str, bool]] = Counter()
    readings: Counter[tuple[str, str]] = Counter()
    for _, table in panel.groupby("economy"):
        table = table.drop(columns="economy").set_axis(pd.PeriodIndex(table.index, freq="Q"))
        variables = infer_variables(table).variables
        seasons.update((variable.name, variable.seasonal) for variable in variables)
        table = seasonally_adjusted(table, variables)
        for basis, (lag, power) in BASES.items():
            growth = {
                name: 100 * ((table[of] / table[of].shift(lag)) ** power - 1) for name, of in LEVELS.items()
            }
            for first, last in SPANS:
                readings[basis, outcome(table[RATES].assign(**growth)[first:last], lag, power)] += 1
    for title, counts in (("Economies in which seasons are found", seasons), ("Growth rates", readings)):
        print(title, pd.Series(counts).unstack(fill_value=0).to_string(), sep="\n")


def outcome(history: pd.DataFrame, lag: int, power: int) -> str:
    try:
        rates = [variable for variable in infer_variables(history).variables if variable.name in LEVELS]
    except StresskitError:
        return "asked"
    if any((rate.point, rate.annualised) != (1, lag * power == 4) for rate in rates):
        return "wrong scale"
    return "right" if all(rate.year_on_year == (lag == 4) for rate in rates) else "wrong timing"


if __name__ == "__main__":
    cyclopts.run(main)
