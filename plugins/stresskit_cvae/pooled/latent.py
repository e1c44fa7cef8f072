"""The pre-trained network's view of given windows: their codes, reconstructions and likelihoods."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from stresskit.api import Floats, Integers, Labeller
from stresskit.statespace import Basis, Training
from stresskit_cvae.densities import Gaussian
from stresskit_cvae.latent import LatentView
from stresskit_cvae.pooled.economy import WINDOW, Economy
from stresskit_cvae.pooled.features import Examples
from stresskit_cvae.pooled.learning import Batch, conditions_met
from stresskit_cvae.pooled.model import PooledModel
from stresskit_cvae.pooled.network import CONDITIONS
from stresskit_cvae.runtime import array


def history_examples(
    training: Training, basis: Basis, labeller: Labeller, rows: Integers
) -> tuple[Examples, Integers]:
    """The windows after `rows`, with their conditions."""
    economy = Economy(basis.variables, labeller.periods_per_year)
    series = basis.center[basis.kept] + training.states * basis.scale
    examples = Examples.of(economy, economy.windows(series, rows, training.depth))
    return examples, conditions_met(labeller, basis.coordinates.unlink(training.levels), rows)


@dataclass(frozen=True)
class PooledView(LatentView):
    """Densities are of quarterly levels in points or percent, under the network alone."""

    model: PooledModel
    training: Training
    rows: Integers
    index: pd.Index

    @property
    def labels(self) -> list[str]:
        return [CONDITIONS[label] for label in self._examples[1]]

    @property
    def prior(self) -> Gaussian:
        return self._batch.prior

    @property
    def posterior(self) -> Gaussian:
        return self._batch.posterior

    def log_density(self, z: torch.Tensor) -> Floats:
        mean, log_size = self._batch.decode(z[None])
        cells = array(self._batch.log_density(mean[..., 0], log_size[..., 0]))
        jacobian = array(self._batch.seen) * np.log(self._examples[0].unit)[..., None]
        total: Floats = (cells - jacobian).sum(axis=(1, 2))
        return total

    def values(self, z: torch.Tensor) -> Floats:
        basis, economy = self.model.basis, self.model.economy
        moves: Floats = array(self._batch.decode(z[None])[0])[..., 0] * self._examples[0].unit[..., None]
        moves = economy.by_period(moves.transpose(2, 0, 1), self.model.local.window).swapaxes(0, 1)
        centre = basis.center[basis.kept]
        last = centre + self.training.completions[0][self.rows, None] * basis.scale
        states = (economy.series(moves, last) - centre) / basis.scale
        return basis.coordinates.bounded_values(basis.levels(states, self.training.levels[self.rows]))

    @cached_property
    def _examples(self) -> tuple[Examples, Integers]:
        examples, labels = history_examples(self.training, self.model.basis, self.model.labeller, self.rows)
        within = np.arange(WINDOW) < max(1, self.model.local.window * 4 // self.model.economy.per_year)
        return replace(examples, future=np.where(within, examples.future, np.nan)), labels

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self.model.network, *self._examples, self.model.local.settings.tail)
