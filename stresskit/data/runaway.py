"""Notes on paths that no economy could follow, whatever model drew them."""

from collections.abc import Sequence

import numpy as np

from stresskit.arrays import Booleans, Floats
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


def runaway_notes(
    values: Floats, past: Floats, variables: Sequence[Variable], per_year: int, given: Floats | None = None
) -> list[str]:
    """On paths `(n, H, D)` after `past` `(T, D)`. Variables with a value in `given` `(H, D)` are exempt."""
    values = values[:: -(-len(values) // _PATHS_READ)]
    is_free = np.ones(len(variables), bool) if given is None else np.isnan(given).all(axis=0)
    impossible = _impossible(values, past, variables, is_free)
    explosive = _explosive(values, past, variables, per_year, is_free)
    way_out = "Shorten the horizon, ease any given values, or use another generator."
    kinds = ((ImpossibleNote, "impossible", impossible), (ExplosiveNote, "explosive", explosive))
    return [
        kind(f"Some paths are {word}: {listed(found, 3)}. {way_out}") for kind, word, found in kinds if found
    ]


def _impossible(values: Floats, past: Floats, variables: Sequence[Variable], is_free: Booleans) -> list[str]:
    found, lowest, highest = [], values.min(axis=1), values.max(axis=1)
    for i in np.flatnonzero(is_free):
        variable, name = variables[i], repr(variables[i].name)
        if variable.kind == "growth_rate" and variable.category in (
            "activity",
            "prices",
            "property",
            "credit",
        ):
            limit, what = -100 * variable.point, f"{name} falls by 100% or more"
            wrong = lowest[:, i] <= limit
        elif variable.category == "unemployment" and not variable.differenced:
            limit, what = 0, f"{name} reaches 0% or 100%"
            wrong = (lowest[:, i] <= limit) | (highest[:, i] >= 100 * variable.point)
        else:
            continue
        if wrong.mean() >= _IMPOSSIBLE_SHARE and np.nanmin(past[:, i]) > limit:
            found.append(f"{what} in {wrong.mean():.0%} of them")
    return found


def _explosive(
    values: Floats, past: Floats, variables: Sequence[Variable], per_year: int, is_free: Booleans
) -> list[str]:
    """A level that trends is judged by its change over a year, and anything else by its value."""
    logged, trends = np.array([(variable.logged, variable.differenced) for variable in variables]).T
    lag = min(per_year, len(past) - 1)
    last_year = np.broadcast_to(past[-lag:], (len(values), lag, len(variables)))
    with np.errstate(all="ignore"):
        before, after = link(past, logged), link(np.concatenate([last_year, values], axis=1), logged)
        before, after = (x[..., lag:, :] - np.where(trends, x[..., :-lag, :], 0) for x in (before, after))
    low, high = np.fmin.reduce(before), np.fmax.reduce(before)
    room = _RANGES * np.fmax(high - low, [_least_range(variable) for variable in variables])
    lowest, highest = after.min(axis=1), after.max(axis=1)
    shares = ((lowest < low - room) | (highest > high + room)).mean(axis=0) * is_free * (room > 0)
    found = []
    for i in sorted(np.flatnonzero(shares >= _EXPLOSIVE_SHARE), key=lambda i: -shares[i]):
        bottom, top = (
            np.quantile(lowest[:, i], _EXPLOSIVE_SHARE),
            np.quantile(highest[:, i], 1 - _EXPLOSIVE_SHARE),
        )
        figures = np.array([top if top - high[i] > low[i] - bottom else bottom, low[i], high[i]])
        if logged[i]:
            figures = np.exp(figures.clip(None, 5e4) / 100)
        reached, least, most = 100 * (figures - 1) if logged[i] and trends[i] else figures
        what = ("growth" if logged[i] else "change") if trends[i] else ""
        subject = f"the yearly {what} of {variables[i].name!r}" if what else repr(variables[i].name)
        history = f"(history: {least:,.3g} to {most:,.3g})"
        found.append(f"{subject} passes {reached:,.3g} in {_EXPLOSIVE_SHARE:.0%} of them {history}")
    return found


def _least_range(variable: Variable) -> float:
    if variable.logged or variable.is_logarithm:
        return _LEAST_RANGE_OF_LOGARITHMS * (1 if variable.logged else variable.point)
    is_rate = variable.kind in ("growth_rate", "interest_rate") or variable.category is not None
    return _LEAST_RANGE_OF_RATES * variable.point * is_rate
