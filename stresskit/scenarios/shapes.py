"""What makes a weighted scenario a story: a downside starts now and recovers, and an upside has a precedent.

Recessions come at all dates in a band of paths, so their plain average is a slow drift that never ends.
"""

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.growth import log_change
from stresskit.data.labels import Labeller
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.scenarios.ranking import rise_and_fall
from stresskit.scenarios.tuning import Demand

_GOOD_WHEN_LOW = ("unemployment", "credit_spread", "volatility")
# Of a steady pace, which a downturn must keep from its first quarter on.
_PACE = 0.7
_PHASED_FROM = 0.6
# Of the extra unemployment that is usual at its rank.
_LEAST_RISE = 0.7


def downside(generator: Generator, central: Paths, peers: Paths) -> Demand:
    """The timing of a downturn. It is a recession if most of its `peers` in rank hold one, at any date."""
    labeller, assumed = generator.labeller_, generator.assumptions_
    central_rise, central_fall = rise_and_fall(labeller, central)
    rises, falls = rise_and_fall(labeller, peers)
    depth = _usual_drawdown(falls) - _usual_drawdown(central_fall)
    per_year, last = labeller.periods_per_year, central_rise.shape[1] - 1

    def step(years: float) -> int:
        return int(np.clip(round(years * per_year) - 1, 0, last))

    turn, worst = step(assumed["weighted.downturn_years"]), step(assumed["weighted.worst_years"])
    quarters = sorted({step(quarter / 4) for quarter in range(1, 4 * (turn + 1) // per_year + 1)})
    falling = quarters[:-1] or quarters
    lengths = np.diff([-1, *falling]) / (turn + 1)
    # Single weak quarters make a drawdown too, and a mild rank could only hold a recession beside a boom.
    room = 2 * (falls - central_fall).mean() / max(depth - central_fall[0, falling[-1]], 1e-9)
    called_for = min(depth / assumed["weighted.recession_fall"], room)
    # It is phased in, so that a small change in the outlook makes a small change in the path.
    share = float(np.clip((called_for - _PHASED_FROM) / (1 - _PHASED_FROM), 0, 1))
    usual = np.diff(central_fall[0, falling], prepend=0)
    usual = np.append(usual, usual.sum())
    least = usual + share * (depth * np.append(_PACE * lengths, 1) - usual)
    # Recovery takes time, of which a short horizon may leave none.
    left = 1 - assumed["weighted.recovered_share"] * (last - worst) / max(labeller.span - 1 - worst, 1)

    def margins(paths: Paths) -> Floats:
        rise, fall = rise_and_fall(labeller, paths)
        # The rank is a sum, so a deep recession would otherwise be paid for with low unemployment.
        found = [(rise - central_rise).mean(axis=1) - _LEAST_RISE * (rises - central_rise).mean()]
        for gap, top in ((fall - central_fall, turn), (rise - central_rise, worst)):
            found += [gap[:, t] - _PACE * (t + 1) / (top + 1) * gap[:, worst] for t in quarters]
            if last >= worst + per_year:
                found += [left * gap[:, worst] - gap[:, last], gap[:, last] - left / 2 * gap[:, worst]]
        if share:
            steps = np.diff(fall[:, falling], axis=1, prepend=0)
            found += [*(np.column_stack([steps, fall[:, falling[-1] : worst + 1].max(axis=1)]) - least).T]
        return np.column_stack(found)

    return Demand(margins, 0, firm=False)


def _usual_drawdown(falls: Floats) -> float:
    falls = np.pad(falls, ((0, 0), (1, 0)))
    return float(np.median((falls - np.minimum.accumulate(falls, axis=1)).max(axis=1)))


def upside(labeller: Labeller, central: Paths) -> Demand:
    """Output grows no more than it ever has in as long, or than it does in the `central` path."""
    fall = rise_and_fall(labeller, central)[1][0]
    most, length = -fall[-1], len(fall)
    if "output" in labeller.roles:
        column = labeller.roles["output"]
        past = central.adjusted.history.iloc[:, column].dropna().to_numpy()
        level = log_change(labeller.variables[column], past, past[0], labeller.periods_per_year)
        most = (level[length:] - level[:-length]).max(initial=most) if len(level) > length else np.inf
    return Demand(lambda paths: rise_and_fall(labeller, paths)[1][:, -1], -most)


def within_record(paths: Paths, house: Paths | None) -> Paths:
    """The paths with unemployment, spreads and volatility no lower than in the history or `house`."""
    adjusted = paths.adjusted
    limited = [variable.category in _GOOD_WHEN_LOW for variable in paths.origin.variables]
    lowest = np.fmin(adjusted.history.min().to_numpy(), adjusted.jump_off)
    if house is not None:
        lowest = np.minimum(lowest, house.adjusted.values)
    lift = (np.where(limited, lowest, -np.inf) - adjusted.values).clip(0)
    return paths.reconciled(paths.values + lift) if lift.any() else paths
