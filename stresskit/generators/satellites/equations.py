"""Every satellite's fitted equation, as arrays.

satellite[t] = Σ effects · parts of the drivers' signals[t] + trend[t] + gap[t]
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from stresskit.arrays import Floats, Integers
from stresskit.assumptions import Assumptions
from stresskit.generators.satellites.columns import Columns
from stresskit.generators.satellites.drivers import DriverChoice
from stresskit.generators.satellites.gaps import check_overlap, completed, fit_gaps, noise_loadings
from stresskit.generators.satellites.plan import Plan
from stresskit.generators.satellites.pooling import recency, weighted_mean
from stresskit.generators.satellites.response import estimated_response, fixed_response
from stresskit.generators.satellites.signals import (
    PARTS,
    Pace,
    Signal,
    bridged,
    decay,
    in_points,
    parts,
    trend,
)


@dataclass(frozen=True, eq=False)
class Equations:
    """The first axis is the satellite, and any second its term. Everything is in points."""

    signals: Integers
    """Each term's place in the list of signals, or -1 beyond a satellite's last."""
    effects: Floats
    spreads: Floats
    priors: Floats
    drift: Floats
    lasting_drift: Floats
    drift_spread: Floats
    memory: Floats
    """The weight of a period in the usual gap, relative to the one after."""
    dynamics: Floats
    volatility: Floats
    loadings: Floats
    pools: Integers
    observations: Integers
    ranges: Floats
    """The lowest and highest values seen, in the user's units."""

    def weights(self, rows: Integers) -> tuple[Integers, csr_array]:
        """The signals that these satellites read, and the matrix that takes their parts to the responses."""
        satellite, term = np.nonzero(self.signals[rows] >= 0)
        used, places = np.unique(self.signals[rows][satellite, term], return_inverse=True)
        cells = satellite.repeat(PARTS), (PARTS * places[:, None] + np.arange(PARTS)).ravel()
        shape = len(rows), PARTS * len(used)
        return used, csr_array((self.effects[rows][satellite, term].ravel(), cells), shape)


def fit_equations(
    columns: Columns, plans: Mapping[str, Plan], pace: Pace, assumptions: Assumptions
) -> tuple[list[Signal], Equations]:
    """Satellites of one family, shape and set of drivers form a pool."""
    choice, year = DriverChoice(columns, plans, pace, assumptions), pace.periods_per_year
    chosen, names, rng = choice.terms(), list(plans), np.random.default_rng(0)
    signals = {
        signal: i for i, signal in enumerate(dict.fromkeys(t.signal for n in names for t in chosen[n]))
    }
    pools = defaultdict(list)
    for row, (name, plan) in enumerate(plans.items()):
        is_copy = plan.reason not in ("loss", "family", "wide") or columns.is_one_of_many(name)
        family = name if plan.weights else columns.families[name]
        pools[family, columns.shape(name), chosen[name], plan.weights, is_copy].append(row)

    values = np.column_stack([columns.values[name] for name in names])
    points = np.column_stack([in_points(columns.values[n], columns.variables[n], year) for n in names])
    count, width = len(names), max(map(len, chosen.values()))
    fitted = {
        "signals": np.full((count, width), -1),
        "effects": np.zeros((count, width, PARTS)),
        **{key: np.zeros((count, width)) for key in ("spreads", "priors")},
        **{
            key: np.zeros(count) for key in ("drift", "lasting_drift", "drift_spread", "memory", "volatility")
        },
        "dynamics": np.zeros((count, 3)),
        "pools": np.zeros(count, int),
    }
    residuals = np.zeros((len(points) - 1, count))
    for pool, ((_, shape, terms, weights, is_copy), rows) in enumerate(pools.items()):
        series, own = [choice.series(term.signal) for term in terms], points[:, rows]
        if weights:
            response = fixed_response(weights, len(rows))
        else:
            least = _least_scales([names[row] for row in rows], own, columns, assumptions)
            response = estimated_response(own, series, terms, shape, is_copy, least, pace, assumptions)
        split = np.vstack([parts(bridged(each), pace) + 0 * each for each in series])
        explained, lasting = split.T @ response.effects.reshape(len(rows), -1).T, response.drift
        if shape == "trending" and not weights:
            # A region or a twin keeps pace with what it copies in the end. Any other keeps its own pace.
            copied = [each[:, None] for each, t in zip(series, terms, strict=True) if t.is_counterpart]
            leader = copied[0] if is_copy and len(copied) == 1 else own
            lasting = _lasting_drift(leader - explained, response.drift, year, assumptions)
        gaps = own - explained - trend(response.drift, lasting, len(own), 0, pace)
        check_overlap(gaps, [names[row] for row in rows])
        memory = decay(assumptions[f"satellites.half_lives.{'curve' if weights else 'usual'}_gap"], year)
        gap = fit_gaps(gaps, weighted_mean(gaps, recency(len(own), memory)), shape, pace, assumptions)
        residuals[:, rows] = completed(gap.residuals, rng)
        for key in ("effects", "spreads", "priors"):
            fitted[key][rows, : len(terms)] = getattr(response, key)
        fitted["signals"][rows, : len(terms)] = [signals[term.signal] for term in terms]
        fitted["drift"][rows], fitted["drift_spread"][rows] = response.drift, response.drift_spread
        fitted["lasting_drift"][rows] = lasting
        fitted["dynamics"][rows], fitted["volatility"][rows] = gap.dynamics, gap.volatility
        fitted["memory"][rows], fitted["pools"][rows] = memory, pool
    return list(signals), Equations(
        **fitted,
        loadings=noise_loadings(residuals, rng),
        observations=(~np.isnan(values)).sum(axis=0),
        ranges=np.column_stack([np.nanmin(values, axis=0), np.nanmax(values, axis=0)]),
    )


def _lasting_drift(unexplained: Floats, recent: Floats, year: int, assumptions: Assumptions) -> Floats:
    """Its mean step over the long run's years, with the `recent` drift for those that the history lacks."""
    count = round(assumptions["long_run.history_years"] * year)
    return np.asarray(recent + np.nansum(np.diff(unexplained, axis=0)[-count:] - recent, axis=0) / count)


def _least_scales(names: Sequence[str], points: Floats, columns: Columns, assumptions: Assumptions) -> Floats:
    """Five calm years say little of how far a loss can move, but its level does."""
    variables = [columns.variables[name] for name in names]
    size = np.where([variable.logged for variable in variables], 100, np.abs(np.nanmean(points, axis=0)))
    is_loss = [columns.is_loss(v.name) and v.kind != "growth_rate" for v in variables]
    return np.asarray(assumptions["satellites.priors.least_loss_move"] * size * is_loss)
