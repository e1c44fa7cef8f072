"""Training the pooled network, on a panel or on one history.

The loss is the CRPS of paths drawn from the prior, which makes the forecast good, plus the negative ELBO,
which makes z explain how the variables move together.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from stresskit import PluginError
from stresskit.api import Assumptions, Booleans, Floats, Integers, Labeller
from stresskit_cvae.densities import Gaussian, noise_log_density
from stresskit_cvae.objective import penalised_kl
from stresskit_cvae.pooled.economy import (
    CATEGORIES,
    LEVELS,
    OTHER_LEVEL,
    OTHER_TREND,
    OUTPUT,
    WINDOW,
    Economy,
)
from stresskit_cvae.pooled.features import NO_FLOOR, TREND, Examples, needs
from stresskit_cvae.pooled.network import CONDITIONS, Codes, PooledNetwork, filter_matrix, unfiltered
from stresskit_cvae.runtime import tensor
from stresskit_cvae.settings import Hyperparameters
from stresskit_cvae.train import Adam

_BATCH, _STRESSES, _DRAWS = 48, 10, 4
_LABELLED_CALM = 0.2


class Batch:
    """Examples under their conditions, as one network sees them."""

    def __init__(self, network: PooledNetwork, examples: Examples, labels: Integers, tail: float) -> None:
        self.network, self.tail = network, tail
        self.conditions = tensor(np.eye(len(CONDITIONS))[labels], network.device)
        self.moves = tensor(np.nan_to_num(examples.future), network.device)
        known = np.logical_and.accumulate(~np.isnan(examples.future), axis=-1)
        self.seen = tensor(known & (examples.quarters[..., None] > 0), network.device)
        self.codes: Codes = network.codes(examples)
        self.prior = network.prior(self.codes, self.conditions)

    @cached_property
    def posterior(self) -> Gaussian:
        return self.network.posterior(self.codes, self.conditions, self.moves, self.seen)

    def decode(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """For draws `(M, n, latent)`."""
        return self.network.decode(self.codes, z.transpose(0, 1), self.conditions)

    def log_density(self, mean: Tensor, log_size: Tensor) -> Tensor:
        """Of each cell `(n, K, WINDOW)`, given the cells before it and one decoded z."""
        shocks = unfiltered(unfiltered(self.moves - mean, self.codes.persistence), self.codes.momentum)
        return (noise_log_density((shocks / log_size.exp())[..., None], self.tail) - log_size) * self.seen

    def crps(self, mean: Tensor, log_size: Tensor, shocks: Tensor) -> Tensor:
        """Of each cell, without bias, from the draws on the last axis."""
        noise = filter_matrix(self.codes.momentum) @ (log_size.exp() * shocks)
        paths = mean + filter_matrix(self.codes.persistence) @ noise
        apart = sum((paths - paths.roll(lag, -1)).abs() for lag in (1, 2)) / 4
        return ((paths - self.moves[..., None]).abs() - apart).mean(dim=-1) * self.seen


def undisrupted(series: Floats, economy: Economy, fall: float) -> Booleans:
    """False around each quarter in which output fell by `fall` percent, and regained half of it in the next.

    A lockdown or a general strike is no part of the cycle, and one of them would otherwise define a label.
    """
    if (output := economy.leads.get(OUTPUT)) is None:
        return np.ones(len(series), bool)
    quarter = max(1, economy.per_year // 4)
    changes = pd.Series(series[:, output] * economy.points[output]).rolling(quarter).sum()
    disrupted = (changes < -fall) & (changes.shift(-quarter) > -changes / 2)
    return np.asarray(disrupted.rolling(3 * quarter, center=True, min_periods=1).sum() == 0)


def until_disrupted(examples: Examples, calm: Booleans, rows: Integers, per_year: int) -> Examples:
    """The examples that jump off from `rows`, with their futures cut where a period is not `calm`."""
    ahead = rows[:, None] + np.ceil(np.arange(1, WINDOW + 1) * per_year / 4).astype(int)
    known = np.logical_and.accumulate(np.append(calm, True)[ahead.clip(max=len(calm))], axis=1)
    return replace(examples, future=np.where(known[:, None], examples.future, np.nan))


def conditions_met(
    labeller: Labeller, values: Floats, rows: Integers, calm: Booleans | None = None
) -> Integers:
    """The condition of the window after each row of a history: a stress only if it starts at once."""
    labels = np.zeros(len(rows), int)
    ahead = rows[:, None] + np.arange(1, labeller.span + 1)
    following = np.pad(values, ((0, labeller.span), (0, 0)), constant_values=np.nan)[ahead]
    if calm is not None:
        following[~np.logical_and.accumulate(np.append(calm, True)[ahead.clip(max=len(calm))], axis=1)] = (
            np.nan
        )
    whole = ~np.isnan(following[:, -1, labeller.drivers]).all(axis=1)
    labeller = labeller.from_rows(values, rows)
    for scenario in labeller.scenarios:
        # Only the worst label is settled before its window ends.
        settled = whole | (scenario == "severely_adverse")
        met = labeller.shortfall(scenario, following, values[rows]) == 0
        labels[settled & met] = CONDITIONS.index(scenario)
    return labels


@dataclass(frozen=True)
class Lessons:
    """Examples with their conditions, and how often each is to be drawn: at all, and as a stress."""

    examples: Examples
    labels: Integers
    weights: Floats
    stress_weights: Floats

    @cached_property
    def typical_miss(self) -> Floats:
        """`(categories, WINDOW)`, so that every category and step counts alike."""
        examples = self.examples
        trend = 2 * np.sinh(examples.own[..., TREND, None]) * np.arange(1, WINDOW + 1)
        misses = np.abs(examples.future - trend).reshape(-1, WINDOW)
        members = (examples.category.ravel() == np.arange(OTHER_LEVEL + 1)[:, None]) & (
            examples.quarters.ravel() > 0
        )
        counts = members.astype(np.float32) @ ~np.isnan(misses)
        typical: Floats = (members @ np.nan_to_num(misses).clip(0, 200) + np.arange(1, WINDOW + 1)) / (
            counts + 1
        )
        return typical

    def draw(self, hidden_share: float, rng: np.random.Generator) -> tuple[Examples, Integers]:
        """Mostly unlabelled windows, then some stresses. Variables and categories are hidden at random."""
        rows = rng.choice(len(self.labels), _BATCH, p=self.weights / self.weights.sum())
        labels = np.where((self.labels[rows] == 1) & (rng.random(_BATCH) < _LABELLED_CALM), 1, 0)
        if total := self.stress_weights.sum():
            stresses = rng.choice(len(self.labels), _STRESSES, p=self.stress_weights / total)
            rows, labels = np.append(rows, stresses), np.append(labels, self.labels[stresses])
        examples = self.examples[rows]
        absent, unnamed = rng.random((2, *examples.unit.shape)) < hidden_share
        lost = ((absent | unnamed) & examples.is_lead)[..., None] & (
            examples.category[..., None] == np.arange(len(CATEGORIES))
        )
        other = np.where(np.isin(examples.category, LEVELS), OTHER_LEVEL, OTHER_TREND)
        return replace(
            examples,
            economy=np.where(lost.any(axis=1) @ needs(), np.nan, examples.economy),
            category=np.where(unnamed, other, examples.category),
            quarters=examples.quarters * ~absent,
            room=np.where(unnamed, NO_FLOOR, examples.room),
        ), labels


def learn(
    network: PooledNetwork,
    lessons: Lessons,
    plan: list[tuple[float, float]],
    settings: Hyperparameters,
    assumptions: Assumptions,
    rng: np.random.Generator,
) -> Iterator[list[float]]:
    """Take a step for each learning rate and β in `plan`, and yield its row of the training curves."""
    decayed = {id(parameter) for parameter in network.state_dependent()}
    parameters = list(network.parameters())
    decay = assumptions["cvae.training.weight_decay"]
    optimiser = Adam(parameters, betas=(0.9, 0.98))
    for rate, beta in plan:
        examples, labels = lessons.draw(assumptions["cvae.training.hidden_share"], rng)
        batch, count = Batch(network, examples, labels, settings.tail), len(labels)
        noise = tensor(rng.standard_normal((1 + _DRAWS, count, settings.latent_dim)), network.device)
        z = torch.cat([batch.posterior.reparameterised(noise[:1]), batch.prior.reparameterised(noise[1:])])
        mean, log_size = batch.decode(z)
        shocks = tensor(rng.standard_t(settings.tail, mean[..., 1:].shape).clip(-12, 12), network.device)
        worth = np.where(examples.category < OTHER_TREND, 1, assumptions["cvae.training.other_weight"])[
            ..., None
        ]
        crps = batch.crps(mean[..., 1:], log_size[..., 1:], shocks)
        crps = (crps * tensor(worth / lessons.typical_miss[examples.category], network.device)).sum() / count
        densities = batch.log_density(mean[..., 0], log_size[..., 0])
        reconstruction = -(densities * tensor(worth, network.device)).sum() / count
        kl = batch.posterior.kl_from(batch.prior)
        counted = penalised_kl(kl, kl.new_full((count,), 1 / count), settings)
        bound = reconstruction + beta * assumptions["cvae.training.kl_weight"] * counted
        loss = (crps + assumptions["cvae.training.elbo_weight"] * bound) / (batch.seen.sum() / count).clamp(
            min=1
        )
        if not math.isfinite(loss.item()):
            raise PluginError("Training diverged. Lower learning_rate.")
        optimiser.step(loss, rate, longest=1)
        with torch.no_grad():
            for parameter in parameters:
                if id(parameter) in decayed:
                    parameter.mul_(1 - rate * decay)
        yield [loss.item(), reconstruction.item(), kl.sum().item() / count, 0, beta]
