"""Whether each variable moves the right way in a downturn, by economic convention and by the history."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import ndtri

from stresskit import StresskitError
from stresskit.api import Floats, Variable, listed, spoken, unknown_name
from stresskit.api.validators import Context, ScenarioCase, Status, Validator, moves_in_percent, threshold
from stresskit.exhibits import Cell, Table
from stresskit_validators.comovement import (
    DOWNTURN_YEARS,
    Comovement,
    as_spreads,
    credit_bases,
    moves,
    trends,
)
from stresskit_validators.wording import Concern, about, in_units, of_level, rounded, signed, variable_table

SEVERE = "severely_adverse"
STRESSES = ("adverse", SEVERE, "stagflation")
CONVENTION = {
    "unemployment": 1,
    "credit_spread": 1,
    "volatility": 1,
    "activity": -1,
    "equity": -1,
    "property": -1,
}
ASSETS = ("equity", "property")
NEAR_FLOOR = 0.5
"""In percentage points. A short rate this low has no room to fall."""
SUGGESTIVE = float(ndtri(0.95))
"""History suggests a direction at the 5% level, which is enough for a warning but not for a failure."""
_SIGNS = {"rise": 1, "fall": -1, "either": 0}

Reading = Literal[
    "clearly the wrong way", "the wrong way", "unmoved", "not stressed", "as expected", "not judged"
]
_WRONG = ("clearly the wrong way", "the wrong way")
_CONCERNS: dict[Reading, tuple[Status, str, str]] = {
    "clearly the wrong way": (
        "fail",
        "{} clearly the wrong way for a downturn",
        "Correct these paths. If the story calls for them, say so in `directions`.",
    ),
    "the wrong way": (
        "warn",
        "{} the wrong way for a downturn of this kind",
        "Give the reason in the scenario's narrative, or correct these paths.",
    ),
    "unmoved": (
        "warn",
        "{} less than a severe recession would",
        "Give the reason in the scenario's narrative, or set these variables by hand.",
    ),
}


@dataclass(frozen=True)
class Expectation:
    """Which way a variable should go in a downturn: 1 up, -1 down, 0 unknown."""

    sign: int = 0
    source: Literal["", "the suite", "convention", "history"] = ""
    firm: bool = False
    """Whether going the other way fails."""


@dataclass(frozen=True)
class Move:
    """A variable's move in a scenario and without stress, in the units of `Scales.changes`."""

    variable: Variable
    title: str
    expected: Expectation
    change: float
    unstressed: float
    reading: Reading

    def __str__(self) -> str:
        change, unstressed = (signed(self.variable, size) for size in (self.change, self.unstressed))
        way = "rise" if self.expected.sign > 0 else "fall"
        spread = " as a spread" if self.title != self.variable.name else of_level(self.variable)
        expected = f"{self.expected.source} expects a {way}"
        return f"{change}{spread} against {unstressed} without stress, where {expected}"


class JudgesDirection(Validator):
    """The settings and rules of every test that asks which way variables go."""

    directions: dict[str, Literal["rise", "fall", "either"]] = {}
    """By variable, what a downturn should do to it, in place of convention and history."""
    max_wrong_way: float = threshold(
        0.5,
        "In standard deviations of a variable's moves in history. A stress that leaves it this far on the "
        "good side of its unstressed path gives it a better spell than 7 ordinary ones in 10.",
        gt=0,
    )
    link_confidence: float = threshold(
        0.99, "History alone fails a variable only if its link to downturns is this sure.", gt=0.9, lt=1
    )

    def judge_settings(self, cases: Iterable[ScenarioCase]) -> Iterator[Concern]:
        """A misspelt name would otherwise leave its variable to the usual rules, unnoticed."""
        known = [name for case in cases for name in case.names]
        for name in self.directions:
            if known and name not in known:
                text, evidence = (
                    f"The direction set for {name} was not applied.",
                    unknown_name("variable", name, known),
                )
                yield Concern("warn", text, str(evidence), "Correct the name in `directions`.")

    def expectations(self, case: ScenarioCase, past: Comovement, label: str) -> list[Expectation]:
        """For each variable, in a downturn that has this label."""
        categories = {variable.name: variable.category for variable in case.variables}
        categories |= {case.names[i]: "credit_spread" for i in credit_bases(case)}
        if label != "stagflation":  # Without high inflation, nominal activity goes the way of real.
            real = {name for name, category in categories.items() if category == "activity"}
            categories |= {v.name: "activity" for v in case.variables if v.base in real and not v.category}
        return [
            self._expectation(variable, categories[variable.name], z, label)
            for variable, z in zip(case.variables, past.z, strict=True)
        ]

    def moves(
        self, case: ScenarioCase, past: Comovement, unstressed: ScenarioCase | None = None
    ) -> list[Move]:
        """Nothing, unless the scenario is a downturn by its label or by the rule.

        Without the model's own `unstressed` paths, history says what would have happened anyway.
        """
        case, labeller = case.adjusted, case.labeller
        label = case.label if case.label in (*STRESSES, "baseline") else case.by_rule
        if label not in STRESSES:
            return []
        start = _start(case, claimed=label == case.label)
        found = moves(case, _levels(case))[start]
        inflation = float(np.median(case.measures().inflation))
        is_hot = label == "stagflation" or inflation >= labeller.stagflation_inflation
        expected = self.expectations(case, past, "stagflation" if is_hot else label)
        signs = np.array([each.sign for each in expected])
        if unstressed is None:
            ordinary = past.ordinary if start == 0 else np.where(trends(case), past.ordinary, 0)
            # History's guess is rough, so it may excuse a move but never accuse one.
            reference = np.where(signs * ordinary > 0, 0, ordinary)
        else:
            reference = _unstressed_moves(case, unstressed.adjusted, start, past.ordinary)
        # Inflation lifts asset prices, however deep the downturn. In a severe one, nothing else should.
        usual, years = labeller.usual_inflation, DOWNTURN_YEARS / 2
        allowed = reference + is_hot * np.nan_to_num(max(inflation - usual, 0)) * years
        if label == SEVERE and unstressed is None:
            allowed = np.fmin(allowed, max(usual, inflation, 0) * years)
        is_asset = [variable.category in ASSETS and moves_in_percent(variable) for variable in case.variables]
        stress = signs * (found - np.where(is_asset, allowed, reference)) / past.spread
        by_history = signs * past.effect(found) / past.spread
        spreads, grows, result = credit_bases(case), trends(case) & (signs > 0), []
        for i in np.flatnonzero(~np.isnan(found)).tolist():
            variable, has_moved = case.variables[i], signs[i] * found[i] > 0
            reading: Reading = "as expected" if signs[i] and not np.isnan(stress[i]) else "not judged"
            if stress[i] < -self.max_wrong_way and (grows[i] or not has_moved):
                # A move that this history would itself have made is odd, but no error.
                is_error = expected[i].firm and stress[i] < by_history[i] - self.max_wrong_way
                reading = "clearly the wrong way" if is_error else "the wrong way"
            elif reading == "as expected" and label == SEVERE and not (has_moved or _at_floor(case, i)):
                must_fall = is_asset[i] or variable.role == "output"
                if (
                    stress[i] <= 0
                    and self._is_sure(signs[i] * past.z[i])
                    and by_history[i] > self.max_wrong_way
                ):
                    reading = "unmoved"
                elif expected[i].source != "history" and (stress[i] <= 0 or must_fall):
                    # A model may rightly find no link in its history, but a table's author chose the path.
                    reading = "unmoved" if unstressed is None else "not stressed"
            title = f"{variable.name} less {variable.base}" if i in spreads else variable.name
            result.append(Move(variable, title, expected[i], float(found[i]), float(reference[i]), reading))
        return result

    def _expectation(self, variable: Variable, category: str | None, z: float, label: str) -> Expectation:
        if variable.name in self.directions:
            return Expectation(_SIGNS[self.directions[variable.name]], "the suite", firm=True)
        if variable.role in ("unemployment", "output"):
            return Expectation(1 if variable.role == "unemployment" else -1, "convention", firm=True)
        # Some activity, such as public spending, may rise in a recession.
        if category in CONVENTION and not (category == "activity" and z > 0):
            return Expectation(CONVENTION[category or ""], "convention", firm=True)
        is_rate = variable.kind == "interest_rate" or category == "prices" or variable.role == "inflation"
        if is_rate or category in ("commodity", "exchange_rate"):
            # These go either way with the kind of shock, which is known only for a severe fall in demand.
            if label != SEVERE or (category == "lending_rate" and variable.base is None):
                return Expectation()
            if category == "short_rate" and not z > SUGGESTIVE:
                return Expectation(-1, "convention", firm=self._is_sure(-z))
            if z < -SUGGESTIVE or (z > SUGGESTIVE and not is_rate):
                return Expectation(int(np.sign(z)), "history")
        elif abs(z) > SUGGESTIVE and not (label == "stagflation" and z < 0 and moves_in_percent(variable)):
            return Expectation(int(np.sign(z)), "history", firm=self._is_sure(abs(z)))
        return Expectation()

    def _is_sure(self, z: float) -> bool:
        return bool(z > ndtri((1 + self.link_confidence) / 2))


def unstressed(context: Context, generator: str) -> ScenarioCase | None:
    """The model's forecast, or its baseline if that is itself a downturn. None if it has neither."""
    for scenario in (None, "baseline"):
        with suppress(StresskitError):
            case = ScenarioCase.drawn(context, generator, scenario)
            if downturns(case)[0] < 1:
                return case
    return None


def count_wrong(scenarios: Iterable[Sequence[Move]]) -> int:
    return len({move.variable.name for each in scenarios for move in each if move.reading in _WRONG})


def downturns(case: ScenarioCase) -> Floats:
    """From the jump-off and from each step, the median path's downturn as a multiple of the adverse one."""
    steps = np.vstack([case.adjusted.jump_off, case.adjusted.median])
    return np.array(
        [case.labeller.measure(steps[None, i + 1 :], steps[i]).adverse[0] for i in range(len(steps) - 1)]
    )


def _start(case: ScenarioCase, claimed: bool) -> int:
    """The step at which the downturn begins. One that is claimed may wait a year for a rebound to end."""
    depths = downturns(case)[: case.labeller.periods_per_year + 1 if claimed else None]
    return int(np.argmax(depths >= 0.95 * depths.max())) if depths.max() >= 1 else 0


def _levels(case: ScenarioCase) -> Floats:
    """The median path's changes since the jump-off, from a first row of zeros."""
    changes = np.median(as_spreads(case, case.changes(case.values)), axis=0)
    return np.vstack([np.zeros(len(case.names)), changes])


def _unstressed_moves(case: ScenarioCase, unstressed: ScenarioCase, start: int, otherwise: Floats) -> Floats:
    found = dict(zip(unstressed.names, moves(unstressed, _levels(unstressed))[start], strict=True))
    return np.array([found.get(name, other) for name, other in zip(case.names, otherwise, strict=True)])


def _at_floor(case: ScenarioCase, column: int) -> bool:
    variable = case.variables[column]
    is_rate = variable.kind == "interest_rate" and variable.base is None
    return is_rate and case.jump_off[column] / variable.point < NEAR_FLOOR


def judge_moves(by_scenario: Mapping[str, Sequence[Move]], material: Sequence[str]) -> Iterator[Concern]:
    """One concern for each kind of fault, however many scenarios have it. A variable is named once."""
    named: set[str] = set()
    for reading, (status, text, action) in _CONCERNS.items():
        found, scenarios = {}, []
        for scenario, each in by_scenario.items():
            for move in each:
                if move.reading == reading and move.variable.name not in named:
                    if move.variable.name not in found or scenario == spoken(SEVERE):
                        found[move.variable.name] = f"in the {scenario} scenario, {move}"
                    scenarios.append(scenario)
        named.update(found)
        subject = f"{listed(scenarios)} {'scenarios move' if len(set(scenarios)) > 1 else 'scenario moves'}"
        yield from about(found, material, status, f"The {subject} {text}.", action)
    mild = {
        m.variable.name: str(m) for each in by_scenario.values() for m in each if m.reading == "not stressed"
    }
    action = "Set these variables by hand where losses depend on them."
    text = "The severe scenario puts little or no stress on {}."
    yield from about(mild, material, "pass", text, action, restricts=True)


def moves_table(scenario: str, found: Sequence[Move], annex: bool = False) -> Table:
    order = get_args(Reading)
    rows: list[list[Cell]] = [
        [
            move.title,
            {1: "rise", -1: "fall"}.get(move.expected.sign, "either"),
            move.expected.source if move.expected.sign else None,
            *(rounded(in_units(move.variable, size)[0], 1) for size in (move.change, move.unstressed)),
            in_units(move.variable, 0)[1],
            move.reading,
        ]
        for move in found
    ]
    return variable_table(
        f"Direction of each variable in the {spoken(scenario)} scenario",
        ["Expected", "By", "Move", "Without stress", "Unit", "Reading"],
        rows,
        [-order.index(move.reading) for move in found],
        f"A move is the median path's average change over the downturn's first {DOWNTURN_YEARS:g} years. "
        "For a growth rate it is that of the level behind it.",
        annex,
    )
