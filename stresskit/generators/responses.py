"""A generator's responses to shocks: what `sample` would do to its median path, for many coefficients."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from stresskit.errors import BadSetting
from stresskit.generators.base import Generator
from stresskit.generators.request import Request
from stresskit.generators.shocking import Shocker
from stresskit.prose import listed, spoken
from stresskit.shocks.narrative import Policy, Shocks, is_narrative, narrative
from stresskit.shocks.responses import BAND, Responses
from stresskit.threads import single_threaded

_PATHS = 512
_DRAWS = 200


@single_threaded()
def responses(
    generator: Generator,
    shock: Shocks,
    size: Any = None,
    *,
    policy: Policy | None = None,
    scenario: str | None = None,
    **evidence: Any,
) -> Responses:
    """What a shock does to each variable.

    Parameters
    ----------
    generator : Generator
        A fitted one.
    shock : str, mapping or Narrative
        A shock's name, or anything that `sample` takes as `shocks`.
    size : float or list of float, optional
        For a named shock. By default 1 point or 1%.
    policy : {"responds", "held"}, optional
    scenario : str, optional
        Whose median path is shocked, which matters near the floor. By default the forecast's.
    **evidence
        For a named shock: `elasticities`, `series`, `column` or `variable`, as in `Shock`.

    Returns
    -------
    Responses
        With the frames `median`, `lower` and `upper` of shape (horizon, variables), `source`, and `plot()`.
    """
    stated = {key: value for key, value in {"size": size, **evidence}.items() if value is not None}
    is_one = isinstance(shock, str) and not is_narrative(shock)
    if stated and not is_one:
        raise BadSetting(f"{listed(stated)} can go only with one shock's name. State them in the narrative.")
    story = narrative({str(shock): stated} if is_one else shock, policy=policy)
    request = Request(generator.offer(scenario), np.random.SeedSequence(0))
    structure, periods, rng = request.structure, request.template.periods, request.rng
    free = np.full(request.template.values.shape[1:], np.nan)
    finisher, settled = request.finisher(free), ~np.isnan(free)
    core = np.median(request.offer.source.draw(_PATHS, rng).values, axis=0, keepdims=True)
    noise = np.zeros((1, finisher.noise_size))
    central = request.shocker(story, settled)
    transmission = central.transmission
    drawn = (Shocker(transmission, structure, periods, settled, (), rng) for _ in range(_DRAWS))
    before, *after = (
        replace(finisher, shocker=each)(core.copy(), noise) for each in chain([None, central], drawn)
    )
    shocked, names = np.concatenate(after), central.names
    measures = [transmission.own.measure(name) for name in names]
    found = np.stack(
        [each.response(before[..., i], shocked[..., i]) for i, each in enumerate(measures)], axis=-1
    )
    low, high = np.quantile(found[1:], [(1 - BAND) / 2, (1 + BAND) / 2], axis=0)
    index = pd.RangeIndex(1, len(periods) + 1, name="period")
    median, lower, upper = (
        pd.DataFrame(values, index, names)
        for values in (found[0], np.fmin(low, found[0]), np.fmax(high, found[0]))
    )
    sources = _sources(central, request)
    return Responses(
        median,
        lower,
        upper,
        units=pd.Series([measure.unit for measure in measures], names),
        source=pd.Series([sources[name][0] for name in names], names),
        basis=pd.Series([sources[name][1] for name in names], names),
        title=f"Responses to {story.title.lower() or listed(map(spoken, story.shocks), 9)}",
        notes=transmission.notes(),
        key_variables=[name for name in names if name in transmission.own.factor_of],
    )


def _sources(shocker: Shocker, request: Request) -> dict[str, tuple[str, str]]:
    identities = request.structure.identities
    moved = {variable.name for variable in (*shocker.core.variables, *shocker.own.variables)}
    sources: dict[str, tuple[str, str]] = {
        name: shocker.transmission.impulses.source(name)
        if name in moved
        else ("data", "a satellite of the core")
        for name in request.structure.primary
    }
    for identity in identities.in_order:
        if identity.name in identities.derived:
            behind = {sources[name][0] for name in identity.inputs if name in sources}
            first = next((source for source in ("user", "data") if source in behind), "prior")
            sources[identity.name] = first, identity.formula
    return sources
