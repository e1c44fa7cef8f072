"""The forecast on other data, with the same defaults: `python -m benchmarks.transfer DATA`."""

from pathlib import Path

import cyclopts
import pandas as pd

from benchmarks.datasets import development, held_out
from benchmarks.forecast import peers, rolling
from benchmarks.peers import Product


def main(folder: Path, seeds: int = 1) -> None:
    rows = {}
    for group, datasets in {"development": development(folder), "held out": held_out(folder)}.items():
        for data in datasets:
            scores = peers(data)
            scores |= {f"cvae {seed}": rolling(Product(seed=seed), data, seed) for seed in range(seeds)}
            rows[group, data.name] = {name: s.ratio(scores["AR(2)"]) for name, s in scores.items()}
            rows[group, data.name]["cvae coverage"] = scores["cvae 0"].coverage
    print("CRPS / AR(2):", pd.DataFrame(rows).T.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    cyclopts.run(main)
