"""Whether paths are possible, and their variables consistent with each other and with the calendar."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from stresskit.api import Floats, listed
from stresskit.api.validators import (
    ScenarioCase,
    Status,
    Validator,
    mean_of,
    rating_ladders,
    runaways,
    threshold,
    yield_curves,
)
from stresskit_validators.wording import Concern, about, percent

ROUNDING = 0.1
"""In percentage points: what published tables round to."""
RARE = 0.01
"""Less than this share of the paths is chance."""
MANY_PATHS = 30

_CHECK_VALUES = "Correct the values, or check their units."
_FAULTS = {
    "impossible": ("impossible values occur, for {}", "Bound these variables, or check their units."),
    "explosive": ("values explode, for {}", "Make the model's dynamics stable, or shorten the horizon."),
    "identity": (
        "an identity of the history is broken, involving {}",
        "Derive one side of it from the other.",
    ),
    "order": ("riskier borrowers pay less than safer ones, for {}", _CHECK_VALUES),
    "curve": ("the yield curve takes a shape unlike any in history, at {}", _CHECK_VALUES),
    "deflator": ("nominal and real growth do not agree with inflation, for {}", _CHECK_VALUES),
    "seasons": ("the seasons are unlike history's for {}", "Adjust both for seasons, or neither."),
}


@dataclass(frozen=True)
class Fault:
    kind: str
    status: Status
    variable: str
    evidence: str


class JudgesCoherence(Validator):
    """The settings and rules of every test that reads paths for what cannot be."""

    max_odd_paths: float = threshold(
        0.05,
        "More impossible or explosive paths than this reach into the 90% band, and fail. As many odd yield "
        "curves warn.",
        ge=0,
        lt=1,
    )
    max_curve_gap: float = threshold(
        1.5,
        "In points beyond history's range. Yields have seldom set a new record for a slope by more.",
        gt=0,
    )
    max_inflation_gap: float = threshold(
        3.0, "In points. Over three years, price indices seldom differ by more than 2 points a year.", gt=0
    )

    def judge_coherence(self, cases: Mapping[str, ScenarioCase]) -> Iterator[Concern]:
        """One concern for each kind of fault. The keys name the cases, as in "adverse"."""
        found: dict[tuple[str, Status], dict[str, str]] = defaultdict(dict)
        places: dict[tuple[str, Status], list[str]] = defaultdict(list)
        material = next((case.material_names for case in cases.values()), [])
        for name, case in cases.items():
            for fault in self._faults(case):
                found[fault.kind, fault.status].setdefault(fault.variable, fault.evidence)
                places[fault.kind, fault.status].append(name)
        for (kind, status), evidence in found.items():
            text, action = _FAULTS[kind]
            subject = f"In the {listed(places[kind, status])} paths"
            yield from about(evidence, material, status, f"{subject}, {text}.", action)

    def _faults(self, case: ScenarioCase) -> Iterator[Fault]:
        past = case.history.to_numpy(float)
        for each in runaways(case.values, past, case.variables, case.labeller.periods_per_year):
            status: Status = "fail" if each.share > self.max_odd_paths else "warn"
            yield Fault(each.kind, status, each.variable, each.text.replace(repr(each.variable), "it"))
        yield from _broken_identities(case)
        yield from _inverted_spreads(case)
        yield from self._odd_curves(case)
        yield from self._deflators(case.adjusted)
        yield from _odd_seasons(case)

    def _odd_curves(self, case: ScenarioCase) -> Iterator[Fault]:
        """Each pair of maturities is compared, so a kink shows as well as a slope."""
        for shorter, longer in (pair for c in yield_curves(case.variables) for pair in combinations(c, 2)):
            past, slope = _spreads(case, longer, shorter)
            slope = slope[~np.isnan(slope)]
            if not (past.size and slope.size):
                continue
            beyond = np.maximum(past.min() - slope, slope - past.max())
            if np.mean(beyond > self.max_curve_gap) > self.max_odd_paths:
                record = f"history lies between {past.min():+.1f} and {past.max():+.1f}"
                seen = f"{slope[beyond.argmax()]:+.1f} points over {shorter}, where {record}"
                yield Fault("curve", "warn", longer, seen)

    def _deflators(self, case: ScenarioCase) -> Iterator[Fault]:
        rates = [variable for variable in case.variables if variable.kind == "growth_rate"]
        prices = next((variable for variable in rates if variable.role == "inflation"), None)
        if prices is None:
            return
        inflation = case.values[..., case.names.index(prices.name)] / prices.point
        for nominal in rates:
            if nominal.base and nominal.base in case.names and nominal.annualised == prices.annualised:
                gap = float(mean_of(_spreads(case, nominal.name, nominal.base)[1] - inflation))
                if abs(gap) > self.max_inflation_gap:
                    seen = f"less {nominal.base}, it is {gap:+.1f} points from inflation"
                    yield Fault("deflator", "warn", nominal.name, seen)


def _spreads(case: ScenarioCase, name: str, base: str) -> tuple[Floats, Floats]:
    """One variable less another in points: the history's known values, and the paths'."""
    columns = [case.names.index(name), case.names.index(base)]
    signs = np.array([1, -1]) / [case.variables[i].point for i in columns]
    past = case.history[[name, base]].to_numpy(float) @ signs
    return past[~np.isnan(past)], case.values[..., columns] @ signs


def _inverted_spreads(case: ScenarioCase) -> Iterator[Fault]:
    lending = [
        (v.base, v.name) for v in case.variables if v.category == "lending_rate" and v.base in case.names
    ]
    rated = [pair for ladder in rating_ladders(case.variables) for pair in pairwise(ladder)]
    for safer, riskier in [*lending, *rated]:
        past, spread = _spreads(case, riskier, safer or "")
        kept = (safer, riskier) in lending or (past.size and past.min() >= -ROUNDING)
        if kept and (share := (spread < min(past.min(initial=0), 0) - ROUNDING).any(axis=1).mean()) > RARE:
            yield Fault("order", "warn", riskier, f"it falls below {safer} in {percent(share)} of the paths")


def _broken_identities(case: ScenarioCase) -> Iterator[Fault]:
    """A miss counts if neither the history's rounding nor the paths' explains it."""
    members = [i for i in case.identities.members if {i.name, *i.inputs} <= set(case.names)]
    if not members:
        return
    values = case.values
    rounded_off = np.random.default_rng(0).choice([-0.5, 0.5], (MANY_PATHS, *values.shape[1:])) * _resolution(
        values
    )
    for identity in members:
        misses = case.misses(identity, values)
        rounding = np.nan_to_num(np.abs(case.misses(identity, values[:1] + rounded_off) - misses[:1])).max()
        usual = float(case.history[identity.name].diff().abs().mean())
        miss = np.nan_to_num(np.abs(misses)).max()
        if (unexplained := miss - rounding - 2 * identity.rounding) > 0.1 * usual:
            status: Status = "fail" if unexplained > usual else "warn"
            # A derived variable is not material itself, so the fault goes by the name of an input that is.
            named = next(
                (n for n in (identity.name, *identity.inputs) if n in case.material_names), identity.name
            )
            yield Fault("identity", status, named, f"{identity} is missed by up to {miss:.3g}")


def _resolution(values: Floats) -> Floats:
    """By variable, the last decimal place that its values are rounded to, or 0."""
    places = 10.0 ** -np.arange(5)
    units = np.nan_to_num(values.reshape(-1, values.shape[-1]))[None] / places[:, None, None]
    whole = (np.abs(units - units.round()) < 1e-6).all(axis=1)
    return np.asarray((whole * places[:, None]).max(axis=0))


def _odd_seasons(case: ScenarioCase) -> Iterator[Fault]:
    """The paths should have the history's seasons, so none should be left once those are taken out."""
    per_year, plain, lacking = case.labeller.periods_per_year, case.adjusted, case.lacking_seasons
    yield from (Fault("seasons", "warn", name, "the paths have none, and history does") for name in lacking)
    if per_year == 1 or case.values.shape[1] < 2 * per_year:
        return
    raw, adjusted = (case.link(np.vstack([each.jump_off, each.median])) for each in (case, plain))
    left, taken_out = _yearly_swing(adjusted, per_year), _yearly_swing(raw - adjusted, per_year)
    usual = mean_of(np.abs(np.diff(case.link(plain.history.to_numpy(float)), axis=0)), axis=0)
    for i in np.flatnonzero(left > np.maximum(usual, taken_out / 2)):
        # One path of a series without seasons can seem to have some by chance.
        if case.names[i] not in lacking and (case.variables[i].seasonal or len(case.values) >= MANY_PATHS):
            seen = f"a yearly pattern that history lacks, {left[i] / usual[i]:.1f} times its usual move"
            yield Fault("seasons", "warn", case.names[i], seen)


def _yearly_swing(levels: Floats, per_year: int) -> Floats:
    """By variable, the smaller of the largest rise and fall that recur in the same season of every year."""
    changes = np.nan_to_num(np.diff(levels, axis=0))
    years = changes[: len(changes) // per_year * per_year].reshape(-1, per_year, levels.shape[1])
    years = years - years.mean(axis=1, keepdims=True)
    rise, fall = years.min(axis=0).max(axis=0), -years.max(axis=0).min(axis=0)
    return np.asarray(np.minimum(rise, fall).clip(0))
