"""Pre-training on a panel of economies, one vintage after another.

Each vintage starts from the one before, and reads the panel only as far as its own end: for what the columns
mean, their seasons, the labels and the windows alike.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from stresskit import StresskitError
from stresskit.api import Assumptions, Floats, Integers, Labeller, seasonally_adjusted
from stresskit.api.generators import LabelRule, infer_variables
from stresskit.statespace import Coordinates
from stresskit_cvae.pooled.economy import PAST, PRICES, Economy
from stresskit_cvae.pooled.features import Examples
from stresskit_cvae.pooled.learning import Lessons, conditions_met, learn, undisrupted, until_disrupted
from stresskit_cvae.pooled.network import CONDITIONS, PooledNetwork
from stresskit_cvae.pooled.weights import SIZES, Vintage, weights_of
from stresskit_cvae.runtime import one_thread, usable_device
from stresskit_cvae.settings import Hyperparameters

_YEARS_APART, _FIRST_AFTER_YEARS = 2, 14
_FEWEST_PERIODS, _FEWEST_QUARTERS = 16, 8
_STEPS_IN_CURVE = 25


def vintage_ends(panel: Mapping[str, pd.DataFrame]) -> list[pd.Period]:
    """Every second year's end, once the panel is long enough to learn from, and the panel's own end."""
    first = min(table.index[0].start_time for table in panel.values()).year + _FIRST_AFTER_YEARS
    last = max(table.index[-1].end_time for table in panel.values()).to_period("Q")
    ends = [pd.Period(f"{year}Q4") for year in range(first, last.year + 1) if year % _YEARS_APART == 0]
    return [*(end for end in ends if end < last), last]


@dataclass(frozen=True)
class _Source:
    """One economy's windows."""

    examples: Examples
    labels: Integers
    years: Floats
    """When each jumps off."""
    spell_lengths: Integers
    """How many neighbours share each one's label, itself included."""


@dataclass(frozen=True)
class Pretraining:
    settings: Hyperparameters
    assumptions: Assumptions
    rule: LabelRule
    overrides: Mapping[str, Any]
    seed: int

    def vintages(self, panel: Mapping[str, pd.DataFrame]) -> Iterator[Vintage]:
        network, curves = PooledNetwork(self.settings), list[Floats]()
        network.initialise(np.random.default_rng(self.seed))
        average = deepcopy(network.to(usable_device(self.settings.device)))
        for end in vintage_ends(panel):
            with one_thread(), torch.enable_grad():
                found = {name: self._source(name, panel[name], end) for name in sorted(panel)}
                sources = {name: source for name, source in found.items() if source}
                if not sources:
                    continue
                lessons = self._lessons(list(sources.values()))
                for each in (network, average):
                    each.standardise(lessons.examples.economy)
                curves += self._train(
                    network, average, lessons, np.random.default_rng([self.seed, end.year]), not curves
                )
            spells = 1 / np.concatenate([source.spell_lengths for source in sources.values()])
            counts = np.bincount(lessons.labels, spells, len(CONDITIONS)).round().astype(int).tolist()
            yield Vintage(
                until=end,
                sizes={name: getattr(self.settings, name) for name in SIZES},
                economies=list(sources),
                episodes=dict(zip(CONDITIONS[1:], counts[1:], strict=True)),
                weights=weights_of(average),
                curves=np.array(curves),
            )
        if not curves:
            raise StresskitError(
                f"No economy in the panel has a series of {_FEWEST_PERIODS} periods to learn from."
            )

    def _train(
        self,
        network: PooledNetwork,
        average: PooledNetwork,
        lessons: Lessons,
        rng: np.random.Generator,
        is_first: bool,
    ) -> list[Floats]:
        """What is kept is a running `average` of the weights, which forecasts better than the last step."""
        steps = max(1, int(self.assumptions["cvae.pretraining.steps"])) * (3 if is_first else 1)
        rate = self.assumptions["cvae.pretraining.learning_rate"]
        done = np.arange(1, steps + 1) / steps
        rates = rate * np.minimum(np.minimum(1, 10 * done), 0.3 + 1.5 * (1 - done))
        betas = self.settings.beta * np.minimum(1, 7 * done if is_first else np.ones(steps))
        rows = []
        for row in learn(
            network, lessons, list(zip(rates, betas, strict=True)), self.settings, self.assumptions, rng
        ):
            rows.append(row)
            share = max(3 / steps, 1 / len(rows)) if is_first else 1.5 / steps
            for kept, latest in zip(average.parameters(), network.parameters(), strict=True):
                kept.data.lerp_(latest.data, min(1, share))
        return [part.mean(axis=0) for part in np.array_split(np.array(rows), -(-steps // _STEPS_IN_CURVE))]

    def _source(self, name: str, table: pd.DataFrame, end: pd.Period) -> _Source | None:
        table = table[pd.PeriodIndex(table.index).end_time <= end.end_time]
        table = table.loc[:, (table.count() >= _FEWEST_PERIODS) & (table.nunique() > 1)]
        if table.empty:
            return None
        table = table.loc[table.first_valid_index() : table.last_valid_index()]
        try:
            variables = infer_variables(
                table, {k: v for k, v in self.overrides.items() if k in table}
            ).variables
        except StresskitError as error:
            raise StresskitError(f"In {name}, up to {end}: {error}") from None
        labeller = Labeller.of(self.rule, variables, table)
        economy, values = (
            Economy(variables, labeller.periods_per_year),
            seasonally_adjusted(table, variables).to_numpy(),
        )
        rows = np.arange(0, len(table), max(1, economy.per_year // 4))
        series = Coordinates(variables).encode(values)
        windows = economy.windows(series, rows)
        calm = undisrupted(series, economy, self.assumptions["cvae.pretraining.disruption"])
        examples = until_disrupted(Examples.of(economy, windows), calm, rows, economy.per_year)
        examples = replace(examples, quarters=examples.quarters * (examples.quarters >= _FEWEST_QUARTERS))
        usable = ((examples.quarters > 0) & ~np.isnan(examples.future[..., 0])).any(axis=1)
        if PRICES in economy.leads:
            prices = windows[:, economy.leads[PRICES]]
            inflation = np.fmax(-prices[:, PAST - 4], -prices[:, PAST - 20] / 5)
            usable &= ~(inflation > self.assumptions["cvae.pretraining.highest_inflation"])
        if not usable.any():
            return None
        labels = conditions_met(labeller, values, rows, calm)[usable]
        spells = np.cumsum(np.diff(labels, prepend=-1) != 0)
        years = table.index[0].year + rows[usable] / economy.per_year
        return _Source(examples[usable], labels, years, np.bincount(spells)[spells])

    def _lessons(self, sources: list[_Source]) -> Lessons:
        examples = Examples.joined([source.examples for source in sources])
        labels, years, lengths = (
            np.concatenate([getattr(source, name) for source in sources])
            for name in ("labels", "years", "spell_lengths")
        )
        recency = 0.5 ** ((years.max() - years) / self.assumptions["cvae.pretraining.half_life"])
        breadth = np.sqrt((examples.quarters > 0).sum(axis=1))
        # A stress counts once however many windows it has, economies that shared a crisis count for less, and
        # crises are too few to forget as quickly as other years.
        stresses = (labels > 1) / lengths
        year = (years - years.min()).astype(int)
        stresses /= np.sqrt(np.bincount(year, stresses)[year].clip(1))
        stresses *= np.where(labels == CONDITIONS.index("adverse"), 0.5, 1)
        return Lessons(examples, labels, recency * breadth, np.sqrt(recency) * breadth * stresses)
