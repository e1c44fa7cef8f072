"""Proper scores of a sample against what happened. Lower is better."""

from functools import cache

import numpy as np
from scipy.special import comb

from stresskit.arrays import Floats, Integers
from stresskit.evaluation.statistics import thinned

MAX_VARIOGRAM_PAIRS = 400


def tail_crps(samples: Floats, outcome: Floats) -> Floats:
    """CRPS with the quantile τ weighted by (2τ − 1)², after Gneiting and Ranjan (2011).

    `samples` is (n, ...). The score has no bias from their number, if that is at least 4.
    """
    errors = np.sort(samples, axis=0) - outcome
    weights = _tail_weights(len(samples))
    score: Floats = np.tensordot(weights[::-1], np.maximum(errors, 0), 1) - np.tensordot(
        weights, np.minimum(errors, 0), 1
    )
    return score


@cache
def _tail_weights(n: int) -> Floats:
    """For the sorted draws below the outcome, where the score integrates F² − 8F³/3 + 2F⁴.

    With i of n draws below a point, C(i, k) / C(n, k) estimates Fᵏ without bias.
    """
    below = np.arange(n + 1)
    square, cube, fourth = (comb(below, k) / comb(n, k) if n >= 4 else (below / n) ** k for k in (2, 3, 4))
    return np.diff(square - 8 * cube / 3 + 2 * fourth)


def energy_score(samples: Floats, outcome: Floats) -> float:
    """The fair energy score E‖X − y‖ − ½ E‖X − X′‖ of (n, cells) samples, in memory of order n²."""
    errors = samples - outcome
    n = len(samples)
    distances = np.sqrt(squared_distances(errors, errors))
    return float(np.linalg.norm(errors, axis=1).mean() - distances.sum() / (2 * n * (n - 1)))


def squared_distances(left: Floats, right: Floats) -> Floats:
    """Between the rows of two matrices, by one matrix product."""
    centre = right.mean(axis=0)
    left, right = left - centre, right - centre
    squares: Floats = left @ (-2 * right.T)
    squares += np.einsum("ij,ij->i", left, left)[:, None]
    squares += np.einsum("ij,ij->i", right, right)
    return np.maximum(squares, 0, out=squares)


def variogram_score(samples: Floats, outcome: Floats, pairs: Integers) -> float:
    """The mean of (|y_i − y_j|^½ − E|X_i − X_j|^½)² over (2, k) `pairs` of cells.

    After Scheuerer and Hamill (2015).
    """
    first, second = pairs
    by_cell = np.ascontiguousarray(samples.T)
    expected = np.sqrt(np.abs(by_cell[first] - by_cell[second])).mean(axis=1)
    return float(np.mean((np.sqrt(np.abs(outcome[first] - outcome[second])) - expected) ** 2))


def neighbouring_pairs(steps: int, variables: int) -> Integers:
    """Pairs of flattened cells that share a step, or a variable and adjacent steps; thinned if many."""
    cells = np.arange(steps * variables).reshape(steps, variables)
    first, second = np.triu_indices(variables, 1)
    every = np.arange(steps * len(first))
    step, pair = np.divmod(thinned(every, MAX_VARIOGRAM_PAIRS), max(len(first), 1))
    earlier = thinned(cells[:-1].ravel(), MAX_VARIOGRAM_PAIRS)
    return np.hstack([[cells[step, first[pair]], cells[step, second[pair]]], [earlier, earlier + variables]])


def rank_of(samples: Floats, outcome: Floats, rng: np.random.Generator) -> Floats:
    """The probability integral transform: uniform on (0, 1) if the outcome is one more sample.

    Ties, as at a rate's floor, are broken at random. The answer is NaN where the outcome is.
    """
    below = (samples < outcome).sum(axis=0)
    tied = (samples == outcome).sum(axis=0)
    rank = (below + rng.random(outcome.shape) * (tied + 1)) / (len(samples) + 1)
    return np.where(np.isnan(outcome), np.nan, rank)
