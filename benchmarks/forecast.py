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


def rolling(contender: Contender, data: Dataset, seed: int = 0, every: int = 1) -> Scores:
    """From each origin, or one in `every`. The refits fall on the same dates either way."""
    history = data.history
    outcomes = np.vstack([history, np.full((HORIZON, history.shape[1]), np.nan)])
    first = list(history.index).index(pd.Period(data.first_origin))
    cases, fitted, began = [], None, time.perf_counter()
    for origin in range(first, len(history) - 1, every):
        if (last := origin - (origin - first) % data.refit_every) != fitted:
            contender.fit(history.iloc[: (fitted := last) + 1])
        paths = contender.sample(history.iloc[: origin + 1], data.paths, 1000 * seed + origin)
        cases.append((paths, outcomes[origin + 1 :][:HORIZON]))
    return scored(data, cases, time.perf_counter() - began)


def scored(data: Dataset, cases: list[tuple[Floats, Floats]], seconds: float = 0) -> Scores:
    """Of paths beside their outcomes, both in published units."""
    crps, covered = np.empty((2, len(cases), HORIZON, data.history.shape[1]))
    for i, case in enumerate(cases):
        paths, actual = map(data.link, case)
        assert np.isfinite(paths).all(), "A path that cannot be scored must not drop out of the average."
        low, high = np.quantile(paths, [0.05, 0.95], axis=0)
        crps[i] = fair_crps(paths, actual)
        covered[i] = np.where(np.isnan(actual), np.nan, (low <= actual) & (actual <= high))
    return Scores(crps, covered, seconds)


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
