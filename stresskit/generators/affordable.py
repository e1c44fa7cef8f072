"""Samples for a run, which settles for fewer paths where a model has few or finds them slowly."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stresskit.errors import StresskitError
from stresskit.generators.base import Generator
from stresskit.generators.outside import OutsideGenerator
from stresskit.generators.paths import Paths
from stresskit.generators.protocols import NotOffered
from stresskit.generators.request import build_sampler
from stresskit.prose import spoken

_FEWEST_PATHS = 20
_RAREST = 1 / 50_000


def distinct_sample(
    generator: Generator, n: int, scenario: str | None = None, *, tries: int = 50_000, **options: Any
) -> Paths:
    """`generator.sample(n)`, or fewer: all that an outside model has, or that selection finds in `tries`."""
    if isinstance(generator, OutsideGenerator):
        return generator.own_paths(n, scenario, **options)
    if scenario is None or options.get("given") is not None:
        return generator.sample(n, scenario, **options)
    share = _share_kept(generator, scenario, options.get("history"))
    if share < _RAREST:
        # A sound model may all but rule out what its history never showed, or high inflation in calm times.
        is_excused = generator.scenarios_[scenario].extrapolated or scenario == "stagflation"
        raise (NotOffered if is_excused else StresskitError)(
            f"Under 1 in {1 / _RAREST:,.0f} of the model's paths are {spoken(scenario)}, and it can only "
            "select among its paths."
        )
    found = min(n, max(_FEWEST_PATHS, int(tries * share)))
    paths = generator.sample(found, scenario, **options)
    if found == n:
        return paths
    note = f"About 1 in {float(f'{1 / share:.1g}'):,.0f} paths is {spoken(scenario)}, so {found} were drawn."
    return replace(paths, notes=[*paths.notes, note])


def _share_kept(generator: Generator, scenario: str, history: pd.DataFrame | None) -> float:
    """Of the paths that a model draws for a scenario. One that can be steered to rare paths keeps all."""
    offer = generator.offer(scenario, history)
    if offer.source.noise_size is not None:
        return 1.0
    return build_sampler(offer, 0, None, (), np.random.SeedSequence(0)).share
