"""Reruns of a model in which what follows an origin is not what it was."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from stresskit import Generator
from stresskit.api import Floats
from stresskit.api.validators import (
    EXACT,
    Arrays,
    Library,
    Scales,
    distinct_sample,
    mean_of,
    ratio,
    reorder,
    seed_for,
)

PATHS = 200
NOISE_ALLOWED = 3.0


def _centre(model: Generator, history: pd.DataFrame, scales: Scales, seed: int) -> Floats:
    """The mean forecast (steps, variables) on the scoring scale."""
    paths = distinct_sample(model, PATHS, history=history, random_state=seed_for(seed, "leakage"))
    return np.asarray(scales.link(reorder(paths.values, paths.variables, scales.names)).mean(axis=0))


@dataclass(frozen=True, eq=False)
class AlteredFuture:
    """A run fits the whole history before any origin. A model that remembers it will follow a false one."""

    history: pd.DataFrame
    origin: int
    library: Library
    seed: int

    def __call__(self, model: Generator, scales: Scales) -> Arrays:
        past, later = self.history.iloc[: self.origin + 1], self.history.iloc[self.origin + 1 :]
        # Played backwards, the later rows stay within their bounds. Formulas are worked out again.
        backwards = later.iloc[::-1].set_axis(later.index)
        derived = [variable.name for variable in scales.variables if variable.formula]
        altered = pd.concat([past, backwards.assign(**dict.fromkeys(derived, np.nan))])
        before, again = (_centre(model, past, scales, self.seed) for _ in range(2))
        clone(model).fit(altered, library=self.library)
        after = _centre(
            clone(model).fit(past, library=self.library.known_at(past.index[-1])), past, scales, self.seed
        )
        steps = min(len(before), len(after), len(later))
        true, false = (
            scales.link(table[scales.names].to_numpy(float)[:steps]) for table in (later, backwards)
        )
        scale = scales.step_scale[:steps]
        change, move = (false - true) / scale, (after[:steps] - before[:steps]) / scale
        size = mean_of(np.where(np.isnan(move), np.nan, change**2))
        # A model that sets no seed moves anyway. That much, in each variable independently, is allowed for.
        jitter = (again[:steps] - before[:steps]) / scale
        noise = np.sqrt(ratio(mean_of(jitter**2), size * len(scales.names)))
        response = np.maximum(ratio(mean_of(move * change), size) - NOISE_ALLOWED * noise, 0)
        if np.nanmax(np.abs(move), initial=0) > EXACT:
            clone(model).fit(self.history, library=self.library)  # Leave no false history in its memory.
        return {"response": np.asarray(response)}


@dataclass(frozen=True, eq=False)
class OtherDates:
    """The same history, moved back by whole years and less its first: neither date nor length tells."""

    history: pd.DataFrame
    origins: tuple[int, ...]
    horizon: int
    seed: int

    def __call__(self, model: Generator, scales: Scales) -> Arrays:
        year = scales.periods_per_year
        errors = np.full((len(self.origins), 2, self.horizon, self.history.shape[1]), np.nan)
        columns = self.history.columns.get_indexer(pd.Index(scales.names))
        for number, origin in enumerate(self.origins):
            past = self.history.iloc[: origin + 1]
            disguised = past.set_axis(pd.PeriodIndex(past.index) - year * (self.horizon // year + 1)).iloc[
                year:
            ]
            came = scales.link(self.history[scales.names].to_numpy(float)[origin + 1 :])
            for dates, table in enumerate((past, disguised)):
                centre = _centre(model, table, scales, self.seed)[: min(len(came), self.horizon)]
                errors[number, dates][: len(centre), columns] = (
                    np.abs(centre - came[: len(centre)]) / scales.step_scale[: len(centre)]
                )
        return {"errors": errors}
