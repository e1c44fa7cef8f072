"""The continuous ranked probability score of a sample, and the scale on which variables' scores compare."""

import numpy as np
import pandas as pd

from stresskit.arrays import Floats


def fair_crps(samples: Floats, outcome: Floats) -> Floats:
    """E|X - y| - E|X - X'| / 2 for each cell, with no bias from the sample's size. Draws are on axis 0."""
    n = len(samples)
    errors = np.sort(np.moveaxis(samples - outcome, 0, -1).copy(), axis=-1)
    half_spread = errors @ ((2 * np.arange(n) - n + 1) / (n * (n - 1)))
    score: Floats = np.abs(errors).mean(axis=-1) - half_spread
    return score


def typical_size(series: Floats) -> Floats:
    """The mean distance of each column `(T, D)` from its mean; NaN if it never moves."""
    known = ~np.isnan(series)

    def mean(values: Floats) -> Floats:
        total: Floats = np.where(known, values, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        return total

    size = mean(np.abs(series - mean(series)))
    return np.where(size > 1e-9 * mean(np.abs(series)), size, np.nan)


def step_scales(linked: Floats, horizon: int) -> Floats:
    """`(horizon, D)`: the typical size of the change in linked levels `(T, D)` over each number of steps."""
    scales = pd.DataFrame([typical_size(linked[step:] - linked[:-step]) for step in range(1, horizon + 1)])
    # A short series has few long changes, and their spread says little: a scale never shrinks with the step.
    return scales.ffill().cummax().to_numpy(float)
