"""Paths that no economy could follow, whatever model drew them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.growth import link
from stresskit.data.variables import Variable
from stresskit.notes import ExplosiveNote, ImpossibleNote
from stresskit.prose import listed

# So many paths show whatever is common enough to report, and keep the check's cost fixed.
_PATHS_READ = 400
_IMPOSSIBLE_SHARE, _EXPLOSIVE_SHARE = 0.01, 0.05
# A path has exploded once it is this many times the history's range outside that range.
_RANGES = 3.0
# A calm history is a poor measure, so a range counts as at least so many points, or percent.
_LEAST_RANGE_OF_RATES, _LEAST_RANGE_OF_LOGARITHMS = 5.0, 15.0
# A market's price may fall faster than 100% a year when its logarithm is annualised.
_STEADY_CATEGORIES = ("activity", "prices", "property", "credit")


@dataclass(frozen=True)
class Runaway:
    """A variable that goes wrong in a `share` of the paths. `text` is a clause that says how."""

    variable: str
    kind: Literal["impossible", "explosive"]
    share: float
    text: str


def runaways(
    values: Floats, past: Floats, variables: Sequence[Variable], per_year: int, given: Floats | None = None
) -> list[Runaway]:
    """The variables that take impossible values in 1% of the paths, or explode in 5%, the commonest first.

    Parameters
    ----------
    values : ndarray of shape (n, horizon, variables)
        NaN is passed over.
    past : ndarray of shape (periods, variables)
    variables : sequence of Variable
    per_year : int
    given : ndarray of shape (horizon, variables), optional
        A variable with any value here is the user's choice, and is exempt.

    Returns
    -------
    list of Runaway
    """
    values = values[:: -(-len(values) // _PATHS_READ)]
    free = {v.name for i, v in enumerate(variables) if given is None or np.isnan(given[:, i]).all()}
    found = [*_impossible(values, past, variables), *_explosive(values, past, variables, per_year)]
    return sorted((each for each in found if each.variable in free), key=lambda each: -each.share)


def runaway_notes(
    values: Floats, past: Floats, variables: Sequence[Variable], per_year: int, given: Floats | None = None
) -> list[str]:
    """A note for each kind of `runaways`."""
    found = runaways(values, past, variables, per_year, given)
    way_out = "Shorten the horizon, ease any given values, or use another generator."
    return [
        note(f"Some paths are {kind}: {texts}. {way_out}")
        for kind, note in (("impossible", ImpossibleNote), ("explosive", ExplosiveNote))
        if (texts := listed((each.text for each in found if each.kind == kind), 3))
    ]


def _impossible(values: Floats, past: Floats, variables: Sequence[Variable]) -> Iterator[Runaway]:
    lowest, highest, record = np.fmin.reduce(values, 1), np.fmax.reduce(values, 1), np.fmin.reduce(past)
    for i, variable in enumerate(variables):
        if variable.kind == "growth_rate" and variable.category in _STEADY_CATEGORIES:
            least, most, what = -100 * variable.point, np.inf, "falls by 100% or more"
        elif variable.logged:
            least, most, what = 0, np.inf, "reaches 0"
        elif variable.category == "unemployment" and not variable.differenced:
            least, most, what = 0, 100 * variable.point, "reaches 0% or 100%"
        else:
            continue
        share = np.count_nonzero((lowest[:, i] <= least) | (highest[:, i] >= most)) / len(values)
        if share >= _IMPOSSIBLE_SHARE and not record[i] <= least:
            yield Runaway(
                variable.name, "impossible", share, f"{variable.name!r} {what}{_among(share, values)}"
            )


def _explosive(
    values: Floats, past: Floats, variables: Sequence[Variable], per_year: int
) -> Iterator[Runaway]:
    """A level that trends is judged by its change over a year, and anything else by its value."""
    logged, trends = np.array([(variable.logged, variable.differenced) for variable in variables]).T
    lag = min(per_year, len(past) - 1)
    last_year = np.broadcast_to(past[-lag:], (len(values), lag, len(variables)))
    with np.errstate(all="ignore"):
        before, after = link(past, logged), link(np.concatenate([last_year, values], axis=1), logged)
        before, after = (x[..., lag:, :] - np.where(trends, x[..., :-lag, :], 0) for x in (before, after))
    low, high = np.fmin.reduce(before), np.fmax.reduce(before)
    room = _RANGES * np.fmax(high - low, [_least_range(variable) for variable in variables])
    lowest, highest = np.fmin.reduce(after, 1), np.fmax.reduce(after, 1)
    below, above = lowest < low - room, highest > high + room
    shares = (below | above).mean(axis=0) * (room > 0)
    for i in np.flatnonzero(shares >= _EXPLOSIVE_SHARE).tolist():
        reached = highest[above[:, i], i] if above[:, i].sum() > below[:, i].sum() else lowest[below[:, i], i]
        figures, subject = np.array([np.median(reached), low[i], high[i]]), repr(variables[i].name)
        if logged[i]:
            figures = np.exp(figures.clip(None, 5e4) / 100)
        if trends[i]:
            figures = 100 * (figures - 1) if logged[i] else figures
            subject = f"the yearly {'growth' if logged[i] else 'change'} of {subject}"
        text = "{} goes to about {:.3g}{} (history: {:.3g} to {:.3g})"
        text = text.format(subject, figures[0], _among(shares[i], values), *figures[1:])
        yield Runaway(variables[i].name, "explosive", float(shares[i]), text)


def _among(share: float, values: Floats) -> str:
    return f" in {share:.0%} of paths" if len(values) > 1 else ""


def _least_range(variable: Variable) -> float:
    if variable.logged or variable.is_logarithm:
        return _LEAST_RANGE_OF_LOGARITHMS * (1 if variable.logged else variable.point)
    is_rate = variable.kind in ("growth_rate", "interest_rate") or variable.category is not None
    return _LEAST_RANGE_OF_RATES * variable.point * is_rate
