"""Measures of what a latent code holds, and of whether the decoder uses it.

All are taken within a scenario label. A code that only repeats the label tells the decoder nothing new.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from stresskit.api import Floats, Integers
from stresskit.api.validators import HasLatent, LatentCodes, Scales, mean_of, reorder, thinned

SHUFFLES = 2
MAX_CODES = 500
MOST = 0.95


@dataclass(frozen=True)
class Shuffle:
    """By jump-off: what happens when a window is given another's code. NaN where there is no other."""

    gain: pd.Series
    """The log-likelihood under its own code less that under another's, in nats."""
    change: pd.Series
    """How far the decoder's mean moves, as a share of the variables' usual moves."""


def standardised(codes: LatentCodes) -> tuple[Floats, Floats]:
    """The posterior's mean and spread, in units of each window's own prior."""
    mean = (codes.mean - codes.prior_mean) * np.exp(-codes.prior_log_var / 2)
    return mean, np.exp((codes.log_var - codes.prior_log_var) / 2)


def kl_by_dimension(codes: LatentCodes) -> Floats:
    mean, spread = standardised(codes)
    return mean_of((spread**2 + mean**2 - 1) / 2 - np.log(spread), axis=0)


def dimensions_in_use(kl: Floats) -> int:
    """How many dimensions, taken from the largest, hold `MOST` of the divergence."""
    return int(np.searchsorted(np.sort(kl)[::-1].cumsum(), MOST * kl.sum())) + bool(kl.sum() > 0)


def activity(codes: LatentCodes) -> Floats:
    """How much each dimension's mean varies between windows (Burda, Grosse and Salakhutdinov, 2016)."""
    means = pd.DataFrame(standardised(codes)[0])
    return mean_of((means - means.groupby(_groups(codes)).transform("mean")).to_numpy() ** 2, axis=0)


def mutual_information(codes: LatentCodes, rng: np.random.Generator) -> float:
    """E[log q(z | x, c) − log q(z | c)] in nats. It cannot exceed the log of the number of windows."""
    kept = thinned(np.arange(len(codes.mean)), MAX_CODES)
    mean, spread, groups = (array[kept] for array in (*standardised(codes), _groups(codes)))
    z = mean + spread * rng.standard_normal(mean.shape)
    density = -(((z[:, None] - mean) / spread) ** 2 / 2 + np.log(spread)).sum(axis=2)
    alike = groups[:, None] == groups
    pooled = logsumexp(np.where(alike, density, -np.inf), axis=1) - np.log(alike.sum(axis=1))
    return max(float(np.mean(np.diag(density) - pooled)), 0.0)


def shuffle(
    model: HasLatent, history: pd.DataFrame, names: list[str], scales: Scales, rng: np.random.Generator
) -> Shuffle:
    """Give each window the code of one that has its label and does not overlap it."""
    codes = model.encode(history)
    mean, spread = standardised(codes)
    own_output = scales.link(reorder(model.reconstruct(history, codes.mean), names, scales.names))
    horizon = own_output.shape[1]
    rows, groups = history.index.get_indexer(codes.jump_offs), _groups(codes)
    eligible = (groups[:, None] == groups) & (np.abs(rows[:, None] - rows) >= horizon)

    def code(standard: Floats) -> Floats:
        return codes.prior_mean + standard * np.exp(codes.prior_log_var / 2)

    def fit(standard: Floats) -> Floats:
        return model.elbo_terms(history, code(standard))["reconstruction"].to_numpy(float)

    # One noise for both codes, so that a collapsed posterior gains exactly nothing.
    noise = rng.standard_normal(mean.shape)
    donors = [np.argmax(eligible * rng.random(eligible.shape), axis=1) for _ in range(SHUFFLES)]
    gain = fit(mean + spread * noise) - np.mean([fit(mean[d] + spread[d] * noise) for d in donors], axis=0)
    output = scales.link(reorder(model.reconstruct(history, code(mean[donors[0]])), names, scales.names))
    change = mean_of(np.abs(output - own_output) / scales.step_scale[:horizon], axis=(1, 2))
    has_donor = eligible.any(axis=1)
    return Shuffle(*(pd.Series(values, codes.jump_offs).where(has_donor) for values in (gain, change)))


def _groups(codes: LatentCodes) -> Integers:
    return np.unique(np.array(codes.labels, dtype=str), return_inverse=True)[1]
