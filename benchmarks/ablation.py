"""What each part of the CVAE adds: `python -m benchmarks.ablation DATA`."""

from pathlib import Path
from typing import Any

import cyclopts

from benchmarks.datasets import fed
from benchmarks.forecast import rolling
from benchmarks.peers import PlainVAR, Product, ResampledAR
from benchmarks.world import LISTED, TASKS, economies, summary

_NETWORK_ONLY = dict.fromkeys(("cvae.blend.panel_years", "cvae.blend.market_years"), 1e9)
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "backbone alone": {"pretrained": False, "epochs": 0},
    "network trained on the history alone": {"pretrained": False},
    "no share for the backbone": {"assumptions": _NETWORK_ONLY},
    "15 epochs on the history": {"epochs": 15},
}


def main(folder: Path, variants: tuple[str, ...] = tuple(VARIANTS)) -> None:
    """On every second economy and third origin of the world's forecast, and on the Fed's history."""
    world, us = economies(folder, LISTED[::2]), fed(folder)
    peers = [TASKS["forecast"](ResampledAR, data, 3) for data in world]
    var = rolling(PlainVAR(us), us)
    for title in variants:
        model = Product(**VARIANTS[title])
        ours = [rolling(model, data, every=3) for data in world]
        ratio, held = summary("forecast", world, ours, peers)["all"]
        forecast = rolling(model, us)
        print(
            f"{title:40} {ratio:.3f} {held:.0%} | Fed {forecast.ratio(var):.3f} {forecast.coverage:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    cyclopts.run(main)
