"""What each part of the CVAE adds, on every protocol: `python -m benchmarks.ablation DATA`."""

from pathlib import Path
from typing import Any

import cyclopts
import pandas as pd

from benchmarks.datasets import fed, held_out
from benchmarks.forecast import geometric_mean, rolling
from benchmarks.peers import PlainVAR, Product, ResampledAR
from benchmarks.scenario import crisis_case, peer_errors, product_errors, published_cases, ratios

VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "reference, no noise": ("cvae_reference", {"noise": False}),
    "reference": ("cvae_reference", {}),
    "backbone alone": ("cvae", {"epochs": 0, "profiles": False}),
    "backbone + network": ("cvae", {"profiles": False}),
    "backbone + profiles": ("cvae", {"epochs": 0}),
    "default: all three": ("cvae", {}),
    "default, Gaussian shocks": ("cvae", {"reconstruction": "gaussian"}),
    "default, no skip": ("cvae", {"skip": False}),
    "default + trend": ("cvae", {"trend": True}),
    "default + correlation penalty": ("cvae", {"correlation_weight": 0.01}),
}


def main(folder: Path, seeds: int = 1) -> None:
    data, others = fed(folder), held_out(folder)
    var, ars = rolling(PlainVAR(data), data), [rolling(ResampledAR(other), other) for other in others]
    cases, crisis = published_cases(folder), crisis_case(folder)
    peers = peer_errors(cases, crisis)

    def measured(name: str, settings: dict[str, Any], seed: int) -> dict[str, float]:
        forecast = rolling(Product(name, seed, **settings), data, seed)
        abroad = [rolling(Product(name, seed, **settings), other, seed) for other in others]
        return {
            "forecast": forecast.ratio(var),
            "coverage": forecast.coverage,
            "held out": geometric_mean([ours.ratio(ar) for ours, ar in zip(abroad, ars, strict=True)]),
            **ratios(product_errors(cases, crisis, name, seed, **settings), peers),
        }

    for title, (name, settings) in VARIANTS.items():
        means = pd.DataFrame([measured(name, settings, seed) for seed in range(seeds)]).mean()
        print(f"{title:30}", *(f"{key} {value:.3f}" for key, value in means.items()), sep=" | ", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
