"""The base class for a model that works in the user's own units."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.generators.base import Generator
from stresskit.generators.protocols import CanExpand
from stresskit.statespace.constraints import Held
from stresskit.statespace.source import Draws, Source, checked
from stresskit.statespace.training import Start, Training


@dataclass(eq=False, repr=False, kw_only=True)
class TableGenerator(Generator):
    """A generator that takes a dated table and gives paths in the same units.

    A subclass writes `learn` and `simulate`. To hold given values it also writes `expand` (see `CanExpand`).
    Bounds, dates, labels, conditions and identities are supplied, and its tables hold no derived columns.
    """

    def learn(self, history: pd.DataFrame) -> None:
        """Fit the model. Any randomness comes from `self.rng_`.

        Parameters
        ----------
        history : pandas.DataFrame of shape (periods, variables)
            Floats on a `PeriodIndex`, with NaN in the gaps.
        """
        raise NotImplementedError

    def simulate(
        self, n: int, history: pd.DataFrame, scenario: str | None, rng: np.random.Generator
    ) -> Floats:
        """Draw paths. It may be called from several threads at once.

        Parameters
        ----------
        n : int
        history : pandas.DataFrame of shape (periods, variables)
            Its last row is the jump-off. Gaps in its last twenty years hold estimates.
        scenario : str or None
            A model may ignore it: paths that miss the scenario's rule are drawn again.
        rng : numpy.random.Generator

        Returns
        -------
        ndarray of shape (n, horizon_, variables)
        """
        raise NotImplementedError

    @property
    def holds_values(self) -> bool:
        return isinstance(self, CanExpand)

    def _fit(self, training: Training) -> None:
        self.learn(self.preparation_.history.copy())

    def _source(self, history: pd.DataFrame, start: Start, scenario: str | None) -> Source:
        return _TableSource(self, history, scenario)


@dataclass(frozen=True)
class _TableSource:
    generator: TableGenerator
    history: pd.DataFrame
    scenario: str | None
    given: Floats | None = None

    noise_size = None
    plausibility = None

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        generator, history = self.generator, self.history.copy()
        if self.given is not None and isinstance(generator, CanExpand):
            periods = pd.period_range(history.index[-1] + 1, periods=len(self.given), name="period")
            given = pd.DataFrame(self.given.copy(), periods, history.columns)
            drawn = generator.expand(n, history, given, self.scenario, rng)
        else:
            drawn = generator.simulate(n, history, self.scenario, rng)
        values = checked(drawn, (n, self.generator.horizon_, history.shape[1]))
        coordinates = self.generator.basis_.coordinates
        # A model in levels can take a price below zero, where it has no growth and no score.
        least = np.where(coordinates.logged, 1e-6 * self.history.min().to_numpy(), -np.inf)
        return Draws(coordinates.bounded_values(coordinates.link(values.clip(least)), self.given), [])

    def from_noise(self, noise: Floats) -> Draws:
        raise NotImplementedError

    def holding(self, held: Held, n: int, rng: np.random.Generator) -> "_TableSource":
        """Averages and growth rates are given to the model as a smooth path that meets them."""
        return replace(self, given=np.where(np.isnan(held.cells), held.central, held.cells))
