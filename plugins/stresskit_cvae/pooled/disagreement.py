"""Where the user's history says something other than what was learned elsewhere."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stresskit.api import counted
from stresskit.statespace import Preparation
from stresskit_cvae.pooled.economy import PAST, WINDOW
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.pooled.outlook import Outlook
from stresskit_cvae.pooled.stretch import bent

# In the forecast's standard deviations, the least that is worth a reader's attention.
_NOTABLE = 0.5
_STRESS_QUARTERS = 6


def disagreements(model: PooledModel, preparation: Preparation) -> Iterator[str]:
    """A sentence for each category's lead on which the two differ: in the forecast, and in recessions."""
    economy, basis, steps = model.economy, model.basis, model.noise.steps
    jump_off = model.outlook(preparation.own_start, None).jump_off
    spread, leads = np.sqrt(jump_off.forecast.variance(1)), sorted(economy.leads.values())

    def told(k: int, move: float) -> str:
        return f"{move:+.1f} points" if economy.is_level[k] else f"{100 * np.expm1(move / 100):+.1f}%"

    def subject(k: int) -> str:
        variable = economy.variables[k]
        return f"the level behind {variable.name}" if variable.kind == "growth_rate" else variable.name

    own, pooled = (
        jump_off.backbone_moves(steps)[-1],
        bent(jump_off.settled(jump_off.forecast.mean, steps)[-1], jump_off.room),
    )
    for k in leads:
        if abs(own[k] - pooled[k]) > 2 * _NOTABLE * spread[-1, k]:
            yield (
                f"This history disagrees with other economies' on {subject(k)}: over {steps} periods it "
                f"points to {told(k, own[k])} and they to {told(k, pooled[k])}. The forecast gives this "
                f"history a weight of {model.adaptation.backbone_share[k]:.0%}."
            )

    history = preparation.history
    episodes = [each for each in model.labeller.episodes(history) if each.label != "stagflation"]
    if not episodes:
        return
    series = basis.coordinates.encode(history.to_numpy())[:, basis.kept]
    windows = economy.windows(series, history.index.get_indexer(pd.Index([each.start for each in episodes])))
    moves = pd.DataFrame(windows[..., PAST + _STRESS_QUARTERS] - windows[..., PAST])
    trend = model.adaptation.normal * economy.points * economy.per_year / 4 * ~economy.is_level
    here = np.nan_to_num(moves.median().to_numpy() - _STRESS_QUARTERS * trend)
    stress, step = (
        jump_off.forecast.under("severely_adverse"),
        max(1, _STRESS_QUARTERS * economy.per_year // 4),
    )
    stressed, usual = (Outlook(jump_off, each, step).centre[-1] for each in (stress, jump_off.forecast))
    for k in leads:
        sizes = np.array([here[k], (stressed - usual)[k]]) / spread[min(_STRESS_QUARTERS, WINDOW) - 1, k]
        if sizes.prod() < 0 and np.abs(sizes).min() > _NOTABLE:
            yield (
                f"This history disagrees with other economies' on {subject(k)} in a recession: in its "
                f"{counted(int(moves[k].count()), 'episode')} the median move from trend was "
                f"{told(k, here[k])} after 18 months. Stress scenarios move it the other way, as "
                "recessions elsewhere did."
            )
