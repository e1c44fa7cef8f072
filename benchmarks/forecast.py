"""Rolling forecasts on the Fed's history: `python -m benchmarks.forecast DATA`."""

import time
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.datasets import HORIZON, Dataset, fed
from benchmarks.peers import BankOfEngland, Contender, PlainVAR, Product, ResampledAR
from stresskit.arrays import Floats
from stresskit.statespace.scoring import fair_crps


@dataclass(frozen=True)
class Scores:
    crps: Floats
    """`(origins, steps, variables)`, NaN past the end of the history."""
    covered: Floats
    seconds: float
    """Spent in fitting and sampling."""

    def ratios(self, peer: "Scores") -> Floats:
        ratios: Floats = np.nanmean(self.crps, axis=0) / np.nanmean(peer.crps, axis=0)
        return ratios

    def ratio(self, peer: "Scores") -> float:
        return geometric_mean(self.ratios(peer))

    @property
    def coverage(self) -> float:
        return float(np.nanmean(self.covered))


def geometric_mean(ratios: Floats | list[float]) -> float:
    return float(np.exp(np.log(ratios).mean()))


def rolling(contender: Contender, data: Dataset, seed: int = 0) -> Scores:
    history = data.history
    outcomes = data.link(np.vstack([history, np.full((HORIZON, history.shape[1]), np.nan)]))
    first = list(history.index).index(pd.Period(data.first_origin))
    crps, covered, seconds = [], [], 0.0
    for origin in range(first, len(history) - 1):
        known, began = history.iloc[: origin + 1], time.perf_counter()
        if (origin - first) % data.refit_every == 0:
            contender.fit(known)
        paths = contender.sample(known, data.paths, 1000 * seed + origin)
        seconds += time.perf_counter() - began
        paths, actual = data.link(paths), outcomes[origin + 1 :][:HORIZON]
        assert np.isfinite(paths).all(), "A path that cannot be scored must not drop out of the average."
        low, high = np.quantile(paths, [0.05, 0.95], axis=0)
        crps.append(fair_crps(paths, actual))
        covered.append(np.where(np.isnan(actual), np.nan, (low <= actual) & (actual <= high)))
    return Scores(np.array(crps), np.array(covered), seconds)


def peers(data: Dataset) -> dict[str, Scores]:
    contenders: dict[str, Contender] = {
        "VAR(1)": PlainVAR(data),
        "Bank of England bvar": BankOfEngland(data),
        "AR(2)": ResampledAR(data),
    }
    return {name: rolling(contender, data) for name, contender in contenders.items()}


def main(folder: Path, seeds: int = 1) -> None:
    data = fed(folder)
    scores = peers(data)
    scores |= {f"stresskit {name}": rolling(Product(name), data) for name in ("var", "bvar", "ar")}
    scores |= {f"cvae, seed {seed}": rolling(Product(seed=seed), data, seed) for seed in range(seeds)}
    rows = {name: (s.ratio(scores["VAR(1)"]), s.coverage, s.seconds) for name, s in scores.items()}
    print(pd.DataFrame(rows, index=["CRPS / VAR(1)", "90% coverage", "seconds"]).T.round(3))


if __name__ == "__main__":
    cyclopts.run(main)
