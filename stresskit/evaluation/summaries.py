"""What a backtest keeps of each forecast's tails and of its paths' largest moves."""

import numpy as np

from stresskit.arrays import Floats
from stresskit.evaluation.scales import Scales
from stresskit.evaluation.scores import rank_of

SHORTFALL_LEVEL = 0.025
"""The level at which the Basel market-risk rules measure expected shortfall."""


def summarise(
    samples: Floats, outcome: Floats, start: Floats, scales: Scales, rng: np.random.Generator
) -> dict[str, Floats]:
    """From paths `(n, steps, variables)`, their outcome and their jump-off, all on the scoring scale.

    By step and variable, `lower_shortfall` and `upper_shortfall` are the mean distance from the median of the
    paths in each tail. By variable, each of `largest_moves` has its median over the paths under its own name,
    the outcome's under `NAME_came`, and the outcome's rank among the paths' under `NAME_rank`.
    """
    ordered = np.sort(samples, axis=0)
    middle, tail = ordered[len(ordered) // 2], max(round(SHORTFALL_LEVEL * len(ordered)), 1)
    kept = {
        "lower_shortfall": middle - ordered[:tail].mean(axis=0),
        "upper_shortfall": ordered[-tail:].mean(axis=0) - middle,
    }
    # The outcome joins the paths as their first, and all of them share its gaps.
    together = np.where(np.isnan(outcome + middle), np.nan, np.concatenate([outcome[None], samples]))
    for name, sizes in largest_moves(scales.changes(together, start)).items():
        kept[name], kept[f"{name}_came"] = np.median(sizes[1:], axis=0), sizes[0]
        kept[f"{name}_rank"] = rank_of(sizes[1:], sizes[0], rng)
    return kept


def largest_moves(changes: Floats) -> dict[str, Floats]:
    """For changes since the jump-off `(n, steps, variables)`, four sizes `(n, variables)`, none negative.

    `rise` and `fall` are from the jump-off, `drawdown` is from peak to trough, and `runup` the reverse.
    """
    peak, trough, drawdown, runup = np.zeros((4, len(changes), changes.shape[2]))
    for step in np.moveaxis(changes, 1, 0):
        peak, trough = np.fmax(peak, step), np.fmin(trough, step)
        drawdown, runup = np.fmax(drawdown, peak - step), np.fmax(runup, step - trough)
    sizes = {"rise": peak, "fall": 0 - trough, "drawdown": drawdown, "runup": runup}
    unknown = np.isnan(changes[0]).all(axis=0)
    return {name: np.where(unknown, np.nan, size) for name, size in sizes.items()}
