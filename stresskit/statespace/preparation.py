"""From the user's table, windows, labels and library to what a generator trains on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stresskit.arrays import Floats
from stresskit.data.history import as_period
from stresskit.data.labels import Labeller
from stresskit.data.library import Library, Scenario
from stresskit.errors import StresskitError
from stresskit.statespace.autoregression import Autoregression
from stresskit.statespace.basis import Basis
from stresskit.statespace.gaps import Gaps, fit_gap_model
from stresskit.statespace.training import Published, Start, Training

FEWEST_START_ROWS = 4
_COMPLETIONS = 4
# Older gaps no longer bear on a jump-off, and filling them is most of its cost.
_START_YEARS = 20
_EDGE_ROWS = 13
_EDGE_DRAWS = 128


@dataclass(frozen=True)
class Preparation:
    """Turns tables into model coordinates, by what was learned from the fitted `history`."""

    history: pd.DataFrame
    basis: Basis
    labeller: Labeller
    horizon: int
    stored_gap_model: Autoregression | None = None

    @cached_property
    def gap_model(self) -> Autoregression:
        return self.stored_gap_model or fit_gap_model(self._link(self.history), self.basis)

    @cached_property
    def own_start(self) -> Start:
        return self.start(self.history)

    def start(self, history: pd.DataFrame) -> Start:
        levels, edges = self._link(history), None
        recent = levels[-_START_YEARS * self.labeller.periods_per_year :]
        if ((~np.isnan(recent)).sum(axis=0) >= FEWEST_START_ROWS).all():
            levels = recent
        observed = ~np.isnan(self.basis.states(levels)[1:])
        if np.isnan(levels).any():
            gaps = Gaps(levels, self.basis, self.gap_model)
            levels = gaps.expected
            if gaps.missing[-2:].any():
                last_whole = np.flatnonzero(~gaps.missing[:, gaps.missing[-2:].any(axis=0)].any(axis=1))
                rows = min(len(levels) - 1, max(_EDGE_ROWS, len(levels) - last_whole.max(initial=0)))
                drawn = gaps.draw(_EDGE_DRAWS, np.random.default_rng(0))[:, -rows - 1 :]
                edges = (self.basis.states(drawn) - self.basis.states(levels[-rows - 1 :]))[:, 1:]
        return Start(self.basis.states(levels)[1:], levels[-1], edges, observed, levels)

    def filled(self, history: pd.DataFrame, start: Start) -> pd.DataFrame:
        """The history with its recent gaps at the values that `start` expects."""
        values = history.to_numpy()
        if start.levels is None or not np.isnan(recent := values[-len(start.levels) :]).any():
            return history
        expected = self.basis.coordinates.bounded_values(start.levels[None].copy())[0]
        filled = np.vstack([values[: -len(recent)], np.where(np.isnan(recent), expected, recent)])
        return pd.DataFrame(filled, history.index, history.columns)

    def training(
        self,
        history: pd.DataFrame,
        y: pd.Series | None,
        library: Library | None,
        window: int,
        rng: np.random.Generator,
    ) -> Training:
        """`window` is the number of periods after each row that its label describes."""
        expected = levels = self._link(history)
        completed = levels[None]
        if np.isnan(levels).any():
            gaps = Gaps(levels, self.basis, self.gap_model)
            expected, completed = gaps.expected, gaps.draw(_COMPLETIONS, rng)
        labels = self.labeller.windows(history, window).to_numpy(copy=True)
        whole = np.arange(len(history)) < len(history) - window
        labels[whole & pd.isna(labels)] = ""
        own = self._own_labels(history, y)
        assigned = whole & pd.notna(own)
        labels[assigned] = own[assigned]
        episodes = self.labeller.episodes(history)
        return Training(
            states=self.basis.states(levels),
            completions=np.nan_to_num(self.basis.states(completed)),
            levels=expected,
            depth=np.arange(len(history)),
            labels=labels,
            own_labels=frozenset(own[pd.notna(own)]) | frozenset(self.labeller.rule.own),
            episodes={(episode.start - history.index[0]).n: episode for episode in episodes},
            library=tuple(self._published(library, expected, max(window, self.horizon)))
            if library is not None
            else (),
        )

    def _link(self, table: pd.DataFrame) -> Floats:
        return self.basis.coordinates.link(table.to_numpy())

    def _own_labels(self, history: pd.DataFrame, y: pd.Series | None) -> NDArray[Any]:
        index = pd.PeriodIndex(history.index)
        own = (
            np.full(len(history), None, dtype=object)
            if y is None
            else label_array(y.reindex(index), len(index), "row")
        )
        for name, periods in self.labeller.rule.own.items():
            own[index.isin([as_period(period, index.freq) for period in periods])] = name
        return own

    def _published(self, library: Library, levels: Floats, length: int) -> Iterator[Published]:
        index = pd.PeriodIndex(self.history.index)
        usable = [s for s in library.known_at(index[-1]) if s.jump_off.freq == index.freq]
        baselines = {s.jump_off: s for s in usable if s.label == "baseline"}
        for scenario in usable:
            rows = (scenario.jump_off - index[0]).n + 1
            path = self._link_scenario(scenario.path)[:length]
            if rows < FEWEST_START_ROWS or np.isnan(path).all():
                continue
            anchor = self._own_anchor(scenario, baselines)
            table = np.full((length + 1, path.shape[1]), np.nan)
            table[0], table[1 : len(path) + 1] = anchor, path
            values = self.basis.coordinates.unlink(table)
            jump_off = np.where(
                np.isnan(values[0]), self.basis.coordinates.unlink(levels[rows - 1]), values[0]
            )
            yield Published(
                label=scenario.label,
                start=Start(self.basis.states(levels[:rows])[1:], levels[rows - 1], levels=levels[:rows]),
                future=self.basis.states(table)[1:],
                age=(len(index) - rows) / self.labeller.periods_per_year,
                meets_rule=bool(self.labeller.label(values[None, 1:], jump_off)[0] == scenario.label),
            )

    def _own_anchor(self, scenario: Scenario, baselines: Mapping[pd.Period, Scenario]) -> Floats:
        """The levels at the jump-off in the table's own vintage; NaN where nothing tells.

        Without that history, the baseline published beside it is smooth enough to be carried back one step.
        """
        anchor = np.full(len(self.history.columns), np.nan)
        baseline = baselines.get(scenario.jump_off)
        if baseline is not None and len(baseline.path) > 1:
            first, second = self._link_scenario(baseline.path)[:2]
            anchor = np.where(self.basis.coordinates.differenced, 2 * first - second, np.nan)
        if scenario.context is not None and scenario.jump_off in scenario.context.index:
            known = self._link_scenario(scenario.context.loc[scenario.jump_off :])[0]
            anchor = np.where(np.isnan(known), anchor, known)
        return anchor

    def _link_scenario(self, table: pd.DataFrame) -> Floats:
        values = table.reindex(columns=self.history.columns).to_numpy(dtype=float)
        if (bad := self.basis.coordinates.logged & (values <= 0).any(axis=0)).any():
            raise StresskitError(
                f"{self.history.columns[bad][0]!r} is not positive in the library table from "
                f"{table.index[0]}. Check that the table and the history have the same units."
            )
        return self.basis.coordinates.link(values)


def label_array(y: Any, count: int, unit: str) -> NDArray[Any]:
    """The user's labels as text, with None where there is none."""
    given = np.asarray(y, dtype=object)
    if given.shape != (count,):
        raise StresskitError(
            f"y must hold one label for each {unit}, {count} in all; its shape is {given.shape}."
        )
    return np.array([None if pd.isna(label) or label == "" else str(label) for label in given], dtype=object)
