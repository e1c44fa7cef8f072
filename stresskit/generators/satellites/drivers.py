"""Chooses what each satellite follows: its counterpart in the core, and whatever else its history shows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable
from stresskit.generators.satellites.columns import BORDERLESS, Columns
from stresskit.generators.satellites.ladders import tenors_by_economy
from stresskit.generators.satellites.plan import Plan
from stresskit.generators.satellites.pooling import weighted_mean
from stresskit.generators.satellites.signals import Pace, Signal, bridged, forms_for, in_points, smoothed
from stresskit.generators.satellites.split import slot_heads

_MOST_CHOSEN = 3


@dataclass(frozen=True)
class Term:
    """A signal in a satellite's equation, and what is believed of its coefficient."""

    signal: Signal
    is_counterpart: bool = False
    """Whether it measures the same thing in the same units, so that the coefficient is near 1."""
    sign: int = 0
    is_expected: bool = True
    """Whether it was there before the data was looked at."""


class DriverChoice:
    def __init__(
        self, columns: Columns, plans: Mapping[str, Plan], pace: Pace, assumptions: Assumptions
    ) -> None:
        self.columns, self.plans, self.pace = columns, plans, pace
        self.core = [name for name in columns.variables if name not in plans]
        self.heads = slot_heads(self.core, columns)
        self.tenors = {
            t.name: t for group in tenors_by_economy(list(columns.variables.values())) for t in group
        }
        self.evidence_needed = assumptions["satellites.evidence_for_a_driver"]
        self.series, self.candidates = cache(self._series), cache(self._candidates)

    def terms(self) -> dict[str, tuple[Term, ...]]:
        terms = {name: self._expected(name) for name in self.plans}
        families = defaultdict(list)
        for name in (name for name, plan in self.plans.items() if not plan.drivers):
            key = self.columns.families[name], self.columns.shape(name), self.columns.direction(name)
            families[key, terms[name]].append(name)
        for (_, expected), names in families.items():
            terms |= self._with_others(names, expected)
        return terms

    def _series(self, signal: Signal) -> Floats:
        """With NaN where the driver was not observed."""
        points = self._points(signal.driver)
        series = signal.series(bridged(points), self.columns.variables[signal.driver], self.pace)
        return np.where(np.isnan(points), np.nan, series)

    def _points(self, name: str) -> Floats:
        return in_points(self.columns.values[name], self.columns.variables[name], self.pace.periods_per_year)

    def _expected(self, name: str) -> tuple[Term, ...]:
        plan, variables = self.plans[name], self.columns.variables
        has_guide = self.columns.direction(name) or variables[name].category in BORDERLESS
        drivers = plan.drivers or self._counterparts(name) or (self._guide(name) if has_guide else ())
        alike = [d for d in drivers if _same_units(variables[name], variables[d])]
        if plan.reason == "declared":
            alike = [driver for driver in alike if self._measures_the_same(name, driver)][:1]
        elif not plan.drivers:
            alike = [driver for driver in alike if driver in self._counterparts(name)]
        return tuple(
            Term(Signal(driver, forms_for(variables[name], variables[driver])[0]), True, 1)
            if driver in alike or plan.weights
            else Term(self._best_form(name, driver), False, 0 if alike else self._sign(name, driver))
            for driver in drivers
        )

    def _measures_the_same(self, name: str, driver: str) -> bool:
        own, other = self.columns.variables[name], self.columns.variables[driver]
        concepts = [self.columns.meanings[each].concept for each in (name, driver)]
        if all(concept.form == "rate" for concept in concepts):
            return True
        return own.category == other.category and own.category not in (None, *BORDERLESS)

    def _sign(self, name: str, driver: str) -> int:
        if self._measures_the_same(name, driver) or self.plans[name].reason in ("twin", "rating"):
            return 1
        return self.columns.direction(name) * self.columns.direction(driver)

    def _counterparts(self, name: str) -> tuple[str, ...]:
        variable, concept = self.columns.variables[name], self.columns.meanings[name].concept
        slot = self.columns.slot(name)
        if name in self.tenors and (rates := [each for each in self.core if each in self.tenors]):
            return (min(rates, key=lambda rate: abs(self.tenors[rate].years - self.tenors[name].years)),)
        if concept.key == "nominal":
            return tuple(
                self.columns.roles[role] for role in ("output", "inflation") if role in self.columns.roles
            )
        found = [self.heads.get(slot) if slot and slot[0] not in BORDERLESS else None]
        found.append(variable.base if variable.base in self.core else None)
        if concept.form == "rate":
            found.append(self.heads.get(("short_rate", "")))
        elif slot and slot[0] not in BORDERLESS:
            found.append(self.heads.get((slot[0], "")))
        return tuple(filter(None, found))[:1]

    def _guide(self, name: str) -> tuple[str, ...]:
        """For want of a counterpart: oil, the main exchange rate, or what shows the state of the economy."""
        category = self.columns.variables[name].category
        if category in BORDERLESS and (
            alike := [head for slot, head in self.heads.items() if slot[0] == category]
        ):
            return (alike[0],)
        roles = ("unemployment", "output") if self.columns.direction(name) < 0 else ("output", "unemployment")
        return tuple(self.columns.roles[role] for role in roles if role in self.columns.roles)[:1]

    def _best_form(self, name: str, driver: str) -> Signal:
        signals = [
            Signal(driver, form) for form in forms_for(*(self.columns.variables[n] for n in (name, driver)))
        ]
        if self.columns.is_loss(name):  # However much it jumps about, a loss stays high while times are bad.
            return min(signals, key=lambda signal: signal.form == "growth")
        if len(signals) == 1 or self._sign(name, driver):
            return signals[0]
        natural, other = (
            _Search(self._points(name)[:, None], self.candidates(tuple(signals)))
            .evidence()[0]
            .reshape(2, 2)
            .max(axis=1)
        )
        return signals[1] if other > natural + self.evidence_needed / 2 else signals[0]

    def _candidates(self, signals: Sequence[Signal]) -> Floats:
        """`(T, 2 × signals)`: each as it is, and then delayed."""
        return np.column_stack(
            [
                each
                for series in map(self.series, signals)
                for each in (series, 0 * series + smoothed(bridged(series), self.pace.quick))
            ]
        )

    def _with_others(self, names: Sequence[str], expected: tuple[Term, ...]) -> dict[str, tuple[Term, ...]]:
        """A member takes the drivers of its family's average, unless its own history shows others."""
        variables, taken = self.columns.variables, {term.signal.driver for term in expected}
        signals = [term.signal for term in expected] + [
            Signal(driver, form)
            for driver in self.core
            if driver not in taken
            for form in forms_for(variables[names[0]], variables[driver])
        ]
        is_relative = any(term.is_counterpart for term in expected)
        signs = [
            self.columns.direction(names[0]) * self.columns.direction(signal.driver) for signal in signals
        ]
        search = _Search(
            np.column_stack([self._points(name) for name in names]), self.candidates(tuple(signals))
        )
        search.add_average()
        for column in range(2 * len(expected)):
            search.explain(np.full(len(names) + 1, column))
        drivers = np.repeat([self.core.index(signal.driver) for signal in signals], 2)
        # A spread rides on its base, which is the plainer driver where the two do about as well.
        preference = np.repeat([0.8 if variables[signal.driver].base else 1 for signal in signals], 2)
        allowed = np.tile(np.arange(len(drivers)) >= 2 * len(expected), (len(names) + 1, 1))
        picks: list[set[int]] = [set() for _ in allowed]
        for _ in range(_MOST_CHOSEN - len(expected)):
            evidence = search.evidence(np.repeat(signs, 2)) * allowed * preference
            best, found = evidence.argmax(axis=1), evidence.max(axis=1) > self.evidence_needed
            search.explain(best)
            allowed &= found[:, None] & (drivers != drivers[best, None])
            for row in np.flatnonzero(found):
                picks[row].add(best[row] // 2)

        def terms(name: str, own: set[int]) -> tuple[Term, ...]:
            shared = {signals[i].driver for i in own} <= {signals[i].driver for i in picks[-1]}
            chosen = [
                Term(signals[i], False, 0 if is_relative else signs[i], False)
                for i in sorted(picks[-1] if shared else own)
            ]
            fallback = (Term(self._best_form(name, d)) for d in self._guide(name) or self.core[:1])
            return (*expected, *chosen) or tuple(fallback)

        return {name: terms(name, own) for name, own in zip(names, picks, strict=False)}


class _Search:
    """Forward selection among the changes of `candidates` `(T, C)`, for those of each of `targets`."""

    def __init__(self, targets: Floats, candidates: Floats) -> None:
        self.left, self.known = _standard_changes(targets)
        self.candidates, self.seen = _standard_changes(candidates)

    def add_average(self) -> None:
        self.left = np.column_stack([self.left, self.left.sum(axis=1) / self.known.sum(axis=1).clip(1)])
        self.known = np.column_stack([self.known, self.known.any(axis=1)])

    def evidence(self, signs: Floats | int = 0) -> Floats:
        """`(S, C)`: twice the log likelihood ratio, on the effective number of periods."""
        sizes = ((self.left**2).T @ self.seen) * (self.known.T @ self.candidates**2)
        correlation = self.left.T @ self.candidates / np.sqrt(sizes.clip(1e-12))
        overlap = np.outer(_persistence(self.left), _persistence(self.candidates))
        overlap = np.where(overlap < 0, 0, overlap)
        periods = (self.known.T.astype(float) @ self.seen - 4).clip(0) * (1 - overlap) / (1 + overlap)
        return np.asarray(-periods * np.log1p(-(correlation**2).clip(0, 0.9999)) * (signs * correlation >= 0))

    def explain(self, chosen: Integers) -> None:
        """Take out of each target what its chosen candidate explains."""
        candidate = self.candidates[:, chosen] * self.known
        self.left = self.left - candidate * (candidate * self.left).sum(axis=0) / (candidate**2).sum(
            axis=0
        ).clip(1e-12)


def _standard_changes(series: Floats) -> tuple[Floats, Booleans]:
    """Centred and scaled, with 0 where unknown. One extreme quarter must not choose a driver."""
    changes = np.diff(series, axis=0)
    centred = changes - weighted_mean(changes, evenly := np.ones(len(changes)))
    size = weighted_mean(np.abs(centred), evenly).clip(1e-9)
    return np.nan_to_num(centred / size).clip(-5, 5), ~np.isnan(changes)


def _persistence(series: Floats) -> Floats:
    return np.asarray((series[1:] * series[:-1]).sum(axis=0) / (series**2).sum(axis=0).clip(1e-12))


def _same_units(own: Variable, other: Variable) -> bool:
    def measure(variable: Variable) -> str:
        if variable.kind == "growth_rate" or (
            variable.differenced and (variable.logged or variable.is_logarithm)
        ):
            return "percent of an amount"
        return variable.transform

    return measure(own) == measure(other)
