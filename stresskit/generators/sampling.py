"""One call of `sample`: draws in batches, keeps the paths that are wanted, and finishes them."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.data.runaway import runaway_notes
from stresskit.errors import StresskitError
from stresskit.generators.paths import Paths
from stresskit.generators.selection import Selection
from stresskit.statespace.particles import effective_sample_size, standard_normal
from stresskit.statespace.source import Draws, Source
from stresskit.statespace.subset_simulation import RAREST, NoPath, subset_simulation
from stresskit.threads import single_threaded

T = TypeVar("T")

PILOT = 1000
RARE = 0.025
"""Below this share, subset simulation is quicker than rejection."""
_BATCH_CELLS = 800_000
_FINISHED_CELLS = 6_000_000
_ENOUGH_VARIABLES = 128
_MOST_REJECTED_CELLS = 2_000_000_000


@dataclass(frozen=True)
class Candidates:
    """The core's paths, with the noise that finishes and selects them."""

    core: Floats
    noise: Floats
    groupings: list[Integers]

    @classmethod
    def drawn(cls, source: Source, noise_size: int, n: int, rng: np.random.Generator) -> "Candidates":
        draws = source.draw(n, rng)
        # A stream of its own, so that the core's paths do not depend on how much noise there is.
        return cls(draws.values, standard_normal(rng.spawn(1)[0], n, noise_size), draws.groupings)


class Sampler:
    """Every batch has a seed of its own, so the paths do not depend on threads or on streaming."""

    def __init__(
        self,
        source: Source,
        selection: Selection,
        pilot: Callable[[], Candidates],
        n: int,
        core_width: int,
        is_conditional: bool,
        seed: np.random.SeedSequence,
        rng: np.random.Generator,
    ) -> None:
        self.source, self.selection, self.template, self.n = source, selection, selection.template, n
        self.is_conditional = is_conditional
        _, horizon, width = self.template.values.shape
        self.batch_size = max(512, _BATCH_CELLS // (horizon * core_width) // 64 * 64)
        self._piece = max(16, _FINISHED_CELLS // (horizon * width))
        self._seeds = seed.spawn(-(-n // self.batch_size))
        self.share, self._scales = 1.0, np.ones(0)
        if selection:
            self._learn_from(pilot(), rng)

    def all(self) -> Paths:
        values = np.empty((self.n, *self.template.values.shape[1:]))

        def fill(index: int) -> tuple[list[Integers], float]:
            kept, probability, rng = self._batch(index)
            for rows, finished in self._finished(kept, rng):
                values[index * self.batch_size :][rows] = finished
            return kept.groupings, probability

        groupings, probabilities = zip(*self._each_batch(fill), strict=True)
        joined = [np.concatenate(parts) for parts in zip(*groupings, strict=True)]
        return self._paths(Draws(values, joined), float(np.mean(probabilities)))

    def batches(self) -> Iterator[Paths]:
        for kept, probability, rng in self._each_batch(self._batch):
            for rows, values in self._finished(kept, rng):
                groupings = [grouping[rows] for grouping in kept.groupings]
                yield self._paths(Draws(np.ascontiguousarray(values), groupings), probability)

    def _pieces(self, n: int) -> list[slice]:
        """Thousands of satellites make paths large, so only so many are finished at once."""
        return [slice(first, min(n, first + self._piece)) for first in range(0, n, self._piece)]

    def _finished(self, kept: Candidates, rng: np.random.Generator) -> Iterator[tuple[slice, Floats]]:
        finisher, tried = self.selection.finisher, self.selection.tried.noise_size
        for rows in self._pieces(len(kept.core)):
            core, noise = kept.core[rows], kept.noise[rows]
            if finisher.noise_size > tried:  # The satellites' noise comes last.
                noise = np.hstack(
                    [noise[:, :tried], standard_normal(rng, len(core), finisher.noise_size - tried)]
                )
            with single_threaded():
                values = self.selection.finished(core, noise)
            yield rows, values

    def _shortfalls(self, tried: Candidates) -> Floats:
        pieces = self._pieces(len(tried.core))
        return np.hstack([self.selection.shortfalls(tried.core[rows], tried.noise[rows]) for rows in pieces])

    def _each_batch(self, work: Callable[[int], T]) -> Iterator[T]:
        count = len(self._seeds)
        threads = min(count, os.cpu_count() or 1, 8)
        with ThreadPoolExecutor(threads) as pool:
            for first in range(0, count, 8 * threads):
                with single_threaded():
                    indices = range(first, min(count, first + 8 * threads))
                    results = list(pool.map(work, indices) if threads > 1 else map(work, indices))
                yield from results

    def _learn_from(self, pilot: Candidates, rng: np.random.Generator) -> None:
        """How often the conditions hold, and how to weigh one's shortfall against another's."""
        shortfalls = self._shortfalls(pilot)
        spread = shortfalls.std(axis=1)
        self._scales = np.where(spread > 0, spread, 1)
        hits, drawn = int((shortfalls.sum(axis=0) == 0).sum()), len(pilot.core)
        most, only_selects = _MOST_REJECTED_CELLS // pilot.core[0].size, self.source.noise_size is None
        while only_selects and hits < 10 and drawn < most / 50:
            hits += int((self._shortfall(self._draw(self.batch_size, rng)) == 0).sum())
            drawn += self.batch_size
        self.share = hits / drawn
        if only_selects and self.share < 0.5 and self.n > self.share * most:
            raise StresskitError(
                f"Only {hits} of {drawn:,} paths meet {self.selection}, and this generator can only select "
                "among its paths. Ask for fewer paths or milder conditions, or use the cvae."
            )

    def _draw(self, n: int, rng: np.random.Generator) -> Candidates:
        return Candidates.drawn(self.source, self.selection.noise_size, n, rng)

    def _shortfall(self, candidates: Candidates) -> Floats:
        total: Floats = (1 / self._scales) @ self._shortfalls(candidates)
        return total

    def _batch(self, index: int) -> tuple[Candidates, float, np.random.Generator]:
        size = min(self.batch_size, self.n - index * self.batch_size)
        rng = np.random.default_rng(self._seeds[index])
        if not self.selection:
            kept, probability = self._draw(size, rng), 1.0
        elif self.share >= RARE or self.source.noise_size is None:
            kept, probability = self._rejected(size, rng)
        else:
            kept, probability = self._rare(size, self.source.noise_size, index * self.batch_size, rng)
        return kept, probability, rng

    def _rejected(self, size: int, rng: np.random.Generator) -> tuple[Candidates, float]:
        kept, found, drawn = [], 0, 0
        while found < size:
            # In round numbers, so that a small change to the model leaves a seed the same draws.
            count = 256 * math.ceil(min(1.05 * (size - found) / self.share, 1.25 * self.batch_size) / 256)
            tried = self._draw(count, rng)
            met = np.flatnonzero(self._shortfall(tried) == 0)
            kept.append([part[met] for part in (tried.core, tried.noise, *tried.groupings)])
            found, drawn = found + len(met), drawn + count
        core, noise, *groupings = (np.concatenate(parts)[:size] for parts in zip(*kept, strict=True))
        return Candidates(core, noise, groupings), found / drawn

    def _rare(self, size: int, own: int, first: int, rng: np.random.Generator) -> tuple[Candidates, float]:
        def from_noise(noise: Floats) -> Candidates:
            draws = self.source.from_noise(noise[:, :own])
            return Candidates(draws.values, noise[:, own:], draws.groupings)

        rare = subset_simulation(
            lambda noise: self._shortfall(from_noise(noise)),
            own + self.selection.noise_size,
            max(size, 500),
            rng,
        )
        if rare is None:
            raise NoPath(
                f"No path meets {self.selection}: under this model that is impossible, or rarer than "
                f"{RAREST:g}. Check the conditions against each other, the bounds and the given values."
            )
        kept = from_noise(rare.noise[:size])
        return replace(kept, groupings=[*kept.groupings, rare.families[:size] + first]), rare.probability

    def _paths(self, draws: Draws, probability: float) -> Paths:
        diagnostics, notes = dict(self.template.diagnostics), list(self.template.notes)
        if (shocker := self.selection.finisher.shocker) is not None:
            diagnostics |= shocker.diagnostics(draws.values)
        # The chance of lying near a target says nothing, since the nearness is arbitrary.
        if self.selection and not self.selection.nearness:
            diagnostics["probability"] = probability
        if self.selection or self.is_conditional:
            n = len(draws.values)
            some = draws.values[..., :: 1 + draws.values.shape[2] // _ENOUGH_VARIABLES]
            size = effective_sample_size(some, draws.groupings) if draws.groupings else n
            diagnostics["effective_sample_size"] = float(size)
            given = self.selection.finisher.reconciler.given
            if given is not None and not np.isnan(given).any():
                notes.append("Every value is given, so the paths are all the same.")
            elif size < n / 10:
                notes.append(f"The {n:,} paths are related, and worth about {size:,.0f} independent ones.")
        origin, held = self.template.origin, self.selection.finisher.reconciler.given
        notes += runaway_notes(draws.values, origin.past, origin.variables, origin.periods_per_year, held)
        return replace(self.template, values=draws.values, diagnostics=diagnostics, notes=notes)
