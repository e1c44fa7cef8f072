"""Whether the risk of a deep recession depends on the state: `python -m benchmarks.world_risk DATA`.

Every origin is later than the weights that forecast from it.
"""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import stresskit
from benchmarks.datasets import HORIZON
from benchmarks.world import LISTED, OUTPUT, economies

FALL = 0.04
# The lockdowns of 2020 followed from no economic state, so the last window ends before them.
YEARS = range(1996, 2017)


def origin(history: pd.DataFrame) -> dict[str, float]:
    """The state at the last row, and the chance that each model gives of output falling 4%."""
    real = history.filter(regex="House|credit").div(history["Consumer price index"], axis=0)
    row = {
        "boom": (real.iloc[-1] / real.iloc[-13] > 1.15).sum() == 2,
        "inverted": history.iloc[-1].get("Long rate", np.nan) < history.iloc[-1].get("Short rate", np.nan),
    }
    for name, settings in {"cvae": {}, "backbone": {"pretrained": False, "epochs": 0}}.items():
        paths = stresskit.make_generator("cvae", random_state=0, **settings).fit(history).sample(1000)
        lowest = paths.values[..., paths.variables.index(OUTPUT)].min(axis=1)
        row[name] = (lowest <= (1 - FALL) * history[OUTPUT].iloc[-1]).mean()
    return row


def main(folder: Path) -> None:
    rows = []
    for data in economies(folder, LISTED):
        for year in YEARS:
            known = data.history.loc[: f"{year}Q4"]
            if known.count().min() >= 20:
                came = data.history[OUTPUT].iloc[len(known) :][:HORIZON]
                rows.append(origin(known) | {"came": came.min() <= (1 - FALL) * known[OUTPUT].iloc[-1]})
    table = pd.DataFrame(rows)
    groups = table.groupby(["boom", "inverted"])
    print(groups.mean().assign(origins=groups.size()).round(3))
    for name in ("cvae", "backbone"):
        print(f"Area under the ROC curve, {name}: {roc_auc_score(table.came, table[name]):.2f}")


if __name__ == "__main__":
    cyclopts.run(main)
