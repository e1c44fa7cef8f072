"""One call of `sample`: draws in batches, under the fixed cells, the conditions and the scenario's rule."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.errors import PluginError, StresskitError
from stresskit.generators.basis import Basis
from stresskit.generators.conditions import PathCondition
from stresskit.generators.expansion import ConditionalSource
from stresskit.generators.linear import LinearSource
from stresskit.generators.particles import effective_sample_size, standard_normal
from stresskit.generators.paths import Paths
from stresskit.generators.selection import RAREST, NoPath, subset_simulation
from stresskit.generators.threads import single_threaded

T = TypeVar("T")

_BATCH_CELLS = 800_000
_PILOT = 1000
# Below this share, subset simulation is quicker than rejection.
_RARE = 0.025
_MOST_REJECTED_CELLS = 2_000_000_000


@dataclass(frozen=True)
class Draws:
    values: Floats
    groupings: list[Integers]
    """Ways in which paths may be related, each a family number for every path."""


@dataclass(frozen=True)
class Drawer:
    """Unselected paths in the user's units."""

    simulate: Callable[[int, np.random.Generator], Floats]
    source: LinearSource | ConditionalSource | None
    """The same paths as a function of noise, if the generator offers that."""
    basis: Basis
    anchor: Floats
    horizon: int
    fixed: Floats | None

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        if isinstance(self.source, ConditionalSource):
            return self.from_noise(standard_normal(rng, n, self.source.size))
        return Draws(self._values(self.simulate(n, rng), n), [])

    def from_noise(self, noise: Floats) -> Draws:
        assert self.source is not None
        groupings = self.source.groupings(noise) if isinstance(self.source, ConditionalSource) else []
        return Draws(self._values(self.source.states(noise), len(noise)), groupings)

    def _values(self, states: Floats, n: int) -> Floats:
        expected = (n, self.horizon, len(self.basis.kept))
        if not isinstance(states, np.ndarray) or states.shape != expected or states.dtype.kind != "f":
            found = getattr(states, "shape", type(states).__name__)
            raise PluginError(f"The generator returned {found}, not an array of floats of shape {expected}.")
        if not np.isfinite(states).all():
            raise PluginError("The generator returned NaN or infinite values.")
        return self.basis.coordinates.bounded_values(self.basis.levels(states, self.anchor), self.fixed)


class Sampler:
    """Every batch has a seed of its own, so the paths do not depend on threads or on streaming."""

    def __init__(
        self,
        drawer: Drawer,
        template: Paths,
        n: int,
        conditions: Sequence[PathCondition],
        rule: PathCondition | None,
        enforce_rule: bool,
        rule_may_yield: bool,
        seed: np.random.SeedSequence,
    ) -> None:
        self.drawer, self.template, self.n = drawer, template, n
        self.conditions = list(conditions)
        self.batch_size = max(512, _BATCH_CELLS // (drawer.horizon * len(template.variables)) // 64 * 64)
        pilot_seed, *self._seeds = seed.spawn(1 + -(-n // self.batch_size))
        self.share = 1.0
        self._scales = np.ones(0)
        if conditions or rule:
            self._pilot(rule, enforce_rule, rule_may_yield, np.random.default_rng(pilot_seed))

    def all(self) -> Paths:
        values = np.empty((self.n, *self.template.values.shape[1:]))

        def fill(index: int) -> tuple[list[Integers], float]:
            draws, probability = self._batch(index)
            values[index * self.batch_size :][: self.batch_size] = draws.values
            return draws.groupings, probability

        groupings, probabilities = zip(*self._each_batch(fill), strict=True)
        joined = [np.concatenate(parts) for parts in zip(*groupings, strict=True)]
        return self._paths(Draws(values, joined), float(np.mean(probabilities)))

    def batches(self) -> Iterator[Paths]:
        def batch(index: int) -> Paths:
            draws, probability = self._batch(index)
            return self._paths(Draws(np.ascontiguousarray(draws.values), draws.groupings), probability)

        return self._each_batch(batch)

    def _each_batch(self, work: Callable[[int], T]) -> Iterator[T]:
        count = len(self._seeds)
        threads = min(count, os.cpu_count() or 1, 8)
        with ThreadPoolExecutor(threads) as pool:
            for first in range(0, count, 8 * threads):
                with single_threaded():
                    indices = range(first, min(count, first + 8 * threads))
                    results = list(pool.map(work, indices) if threads > 1 else map(work, indices))
                yield from results

    def _pilot(
        self, rule: PathCondition | None, enforce: bool, may_yield: bool, rng: np.random.Generator
    ) -> None:
        """Learn how often the conditions hold, and how to weigh one's shortfall against another's."""
        pilot = replace(self.template, values=self.drawer.draw(_PILOT, rng).values)
        if rule is not None:
            share = float((rule.shortfall(pilot) == 0).mean())
            self.template.diagnostics["share_meeting_rule"] = share
            if may_yield and share < _RARE:
                self.template.notes.append(
                    f"The given values do not fit the rule for {self.template.name}, and take precedence."
                )
            elif enforce:
                self.conditions.append(rule)
        if not self.conditions:
            return
        shortfalls = np.array([condition.shortfall(pilot) for condition in self.conditions])
        spread = shortfalls.std(axis=1)
        self._scales = np.where(spread > 0, spread, 1)
        hits, drawn = int((shortfalls.sum(axis=0) == 0).sum()), _PILOT
        most = _MOST_REJECTED_CELLS // pilot.values[0].size
        while self.drawer.source is None and hits < 10 and drawn < most / 50:
            hits += int((self._shortfall(self.drawer.draw(self.batch_size, rng).values) == 0).sum())
            drawn += self.batch_size
        self.share = hits / drawn
        if self.drawer.source is None and self.share < 0.5 and self.n > self.share * most:
            raise StresskitError(
                f"Only {hits} of {drawn:,} paths meet {self._wanted()}, and this generator can only select "
                "among its paths. Ask for fewer paths or milder conditions, or use the cvae."
            )

    def _batch(self, index: int) -> tuple[Draws, float]:
        size = min(self.batch_size, self.n - index * self.batch_size)
        rng = np.random.default_rng(self._seeds[index])
        if not self.conditions:
            return self.drawer.draw(size, rng), 1.0
        if self.share >= _RARE or self.drawer.source is None:
            return self._rejected(size, rng)
        rare = subset_simulation(
            lambda noise: self._shortfall(self.drawer.from_noise(noise).values),
            self.drawer.source.size,
            max(size, 500),
            rng,
        )
        if rare is None:
            raise NoPath(
                f"No path meets {self._wanted()}: under this model that is impossible, or rarer than "
                f"{RAREST:g}. Check the conditions against each other, the bounds and the given values."
            )
        draws = self.drawer.from_noise(rare.noise[:size])
        families = rare.families[:size] + index * self.batch_size
        return Draws(draws.values, [*draws.groupings, families]), rare.probability

    def _rejected(self, size: int, rng: np.random.Generator) -> tuple[Draws, float]:
        kept, found, drawn = [], 0, 0
        while found < size:
            count = int(np.clip(1.1 * (size - found) / self.share + 32, 64, 1.25 * self.batch_size))
            draws = self.drawer.draw(count, rng)
            met = np.flatnonzero(self._shortfall(draws.values) == 0)
            kept.append([draws.values[met], *(families[met] for families in draws.groupings)])
            found, drawn = found + len(met), drawn + count
        values, *groupings = (np.concatenate(parts)[:size] for parts in zip(*kept, strict=True))
        return Draws(values, groupings), found / drawn

    def _shortfall(self, values: Floats) -> Floats:
        paths = replace(self.template, values=values)
        total: Floats = (1 / self._scales) @ [condition.shortfall(paths) for condition in self.conditions]
        return total

    def _wanted(self) -> str:
        return " and ".join(map(str, self.conditions))

    def _paths(self, draws: Draws, probability: float) -> Paths:
        diagnostics, notes = dict(self.template.diagnostics), list(self.template.notes)
        if self.conditions:
            diagnostics["probability"] = probability
        if self.conditions or self.drawer.fixed is not None:
            n = len(draws.values)
            size = effective_sample_size(draws.values, draws.groupings) if draws.groupings else n
            diagnostics["effective_sample_size"] = float(size)
            if self.drawer.fixed is not None and not np.isnan(self.drawer.fixed).any():
                notes.append("Every value is given, so the paths are all the same.")
            elif size < n / 10:
                notes.append(f"The {n:,} paths are related, and worth about {size:,.0f} independent ones.")
        return replace(
            self.template,
            values=draws.values,
            diagnostics=diagnostics,
            notes=notes,
            conditions=tuple(self.conditions),
        )
