"""The continuous ranked probability score of a sample."""

import numpy as np

from stresskit.arrays import Floats


def fair_crps(samples: Floats, outcome: Floats) -> Floats:
    """E|X - y| - E|X - X'| / 2 for each cell, with no bias from the sample's size. Draws are on axis 0."""
    n = len(samples)
    errors = np.sort(np.moveaxis(samples - outcome, 0, -1).copy(), axis=-1)
    half_spread = errors @ ((2 * np.arange(n) - n + 1) / (n * (n - 1)))
    score: Floats = np.abs(errors).mean(axis=-1) - half_spread
    return score
