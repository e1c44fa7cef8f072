"""A table of given values, as cells to hold and as equalities.

A cell of the model's own frequency is held as it is. A coarser row is an average, and a column may be any
expression. Both become equalities, as do the cells of a derived variable.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.data.history import periods_per_year
from stresskit.data.library import Scenario
from stresskit.data.same_units import in_same_units
from stresskit.data.variables import Variable
from stresskit.data.vintage import align, as_scenario, by_frequency, checked_averages
from stresskit.errors import StresskitError
from stresskit.expressions.conditions import Condition
from stresskit.expressions.evaluation import point_of
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import FUNCTIONS, SUMMARIES, Call, Name, Within, quoted
from stresskit.generators.paths import Paths, average_of
from stresskit.generators.satellites.prescribed import is_prescribed, on_periods
from stresskit.notes import GivenNote
from stresskit.prose import listed

_LEAST_DEVIATION = 0.15

GivenTable = pd.DataFrame | Scenario | Mapping[str, Mapping[Any, float]]
"""A mapping is variable or expression -> period -> value."""
Given = GivenTable | Sequence[GivenTable]


@dataclass
class Demands:
    """What is asked of paths like `template`, apart from ranges."""

    template: Paths
    unmodelled: Sequence[str] = ()
    """The history's columns that were too short to model."""
    cells: Floats = field(init=False)
    """`(H, D)`, NaN where free."""
    targets: list[Condition] = field(default_factory=list)
    prescribed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        self.cells = np.full(self.template.values.shape[1:], np.nan)

    def add_given(self, given: Given | None) -> None:
        history, origin, horizon = self.template.history, self.template.origin, len(self.cells)
        for table in _tables(given):
            scenario = as_scenario(table, history).named_as(origin.names)
            scenario = self._without_prescribed(scenario)
            formulas = [name for name in scenario.path.columns if self._is_expression(name)]
            scenario = self._with_rates_in_units(scenario, formulas)
            expressions = scenario.path[formulas]
            plain = replace(scenario, path=scenario.path.drop(columns=formulas))
            per_row = origin.periods_per_year / periods_per_year(scenario.path.index)
            if per_row > 1:
                averages, notes = checked_averages(plain, history, origin.variables)
                figures = {name: self._figure(origin.variable(name), per_row) for name in averages.columns}
                self._add_columns(averages, figures)
            else:
                aligned, notes = align(plain, history, origin.variables, horizon)
                self._hold(aligned.to_numpy(dtype=float))
            self._add_columns(expressions, {text: self._one_number(text, per_row) for text in formulas})
            self.template.notes.extend(notes)
        if names := listed(map(repr, self.prescribed)):
            text = f"No history can model {names}. The given values pass through, and move nothing else."
            self.template.notes.append(GivenNote(text))
        self._note_missing_seasons()

    def add_target(self, target: Condition) -> None:
        """An equality that settles a variable's own cells is held as those cells."""
        origin, horizon = self.template.origin, len(self.cells)
        tree, steps = target.quantity.tree(origin.names), range(horizon)
        if isinstance(tree, Within):
            steps, tree = origin.steps(tree.span, horizon), tree.subject
        function, (subject, *_) = (
            (tree.function, tree.arguments) if isinstance(tree, Call) else ("value", [tree])
        )
        if isinstance(subject, Name) and not target.spread:
            variable, value = origin.variable(subject.variable), target.at_least
            # An average at the floor leaves no room for any period to be above it.
            is_floored = variable.lower is not None and value <= variable.lower and steps.start >= 0
            if function == "value" or (function == "mean" and (is_floored or len(steps) == 1)):
                periods = self.template.periods[max(0, steps.start) : steps.stop]
                table = pd.DataFrame({variable.name: value}, periods)
                # With the history as its context, no step is taken for a change of vintage.
                self.add_given(Scenario("", "", table, self.template.history))
                return
        self.targets.append(target)

    def cells_as_targets(self, names: frozenset[str]) -> list[Condition]:
        origin, periods = self.template.origin, self.template.periods
        return [
            Condition.equal(f"{quoted(name)} in {periods[step]}", float(value))
            for name in origin.names
            if name in names
            for step, value in enumerate(self.cells[:, origin.positions[name]])
            if not np.isnan(value)
        ]

    def _note_missing_seasons(self) -> None:
        paths = self.template
        if paths.making is None or paths.making.seasons is None:
            return
        for name in paths.making.seasons.lacking(self.cells, paths.periods, paths.variables):
            note = GivenNote(f"{name!r} has seasons but its given values do not, so they count as adjusted.")
            if note not in paths.notes:
                paths.notes.append(note)

    def _without_prescribed(self, scenario: Scenario) -> Scenario:
        lacking = [name for name in scenario.path.columns if name not in self.template.origin.positions]
        names = [n for n in lacking if is_prescribed(n, self.unmodelled) and "`" not in n]
        if not names:
            return scenario
        table = on_periods(scenario.path[names], self.template.periods).dropna(axis=1, how="all")
        self.prescribed = table.combine_first(self.prescribed) if self.prescribed.size else table
        return replace(scenario, path=scenario.path.drop(columns=names))

    def _with_rates_in_units(self, scenario: Scenario, formulas: Sequence[str]) -> Scenario:
        """A column that is a growth rate or a spread has its units checked as a variable's are."""
        history, origin = self.template.history, self.template.origin
        rates = [rate for text in formulas if (rate := _as_rate(Expression(text), origin))]
        if not rates:
            return scenario
        past = {rate.name: Expression(rate.name).over(history, origin.variables) for rate in rates}
        scenario, notes = in_same_units(scenario, history.assign(**past), [*origin.variables, *rates])
        self.template.notes.extend(notes)
        return scenario

    def _hold(self, cells: Floats) -> None:
        if len(twice := np.argwhere(np.abs(cells - self.cells) > 0)):
            step, column = twice[0]
            raise StresskitError(
                f"{self.template.variables[column]!r} is given two values for {self.template.periods[step]}. "
                "Keep one."
            )
        self.cells = np.where(np.isnan(cells), self.cells, cells)

    def _is_expression(self, column: str) -> bool:
        names = self.template.origin.names
        if column in self.template.origin.positions:
            return False
        if "`" in column or column.partition("(")[0] in set(FUNCTIONS) - {column}:
            return bool(Expression(column).variables(names))
        try:  # Anything else that does not parse is a variable that the model lacks.
            return bool(Expression(column).variables(names))
        except StresskitError:
            return False

    def _figure(self, variable: Variable, per_row: float) -> str:
        """A year's growth is on the year before. A quarter's, in a monthly model, is its months' average."""
        is_year = per_row == self.template.origin.periods_per_year
        return average_of(variable) if is_year else f"mean({quoted(variable.name)})"

    def _one_number(self, text: str, per_row: float) -> str:
        functions = Expression(text).functions(self.template.origin.names)
        if "in" in functions:
            raise StresskitError(f"The column {text!r} names a period. Its rows do that; drop the `in`.")
        return text if per_row <= 1 or functions & {*SUMMARIES, "growth", "deviation"} else f"mean({text})"

    def _add_columns(self, table: pd.DataFrame, quantities: Mapping[str, str]) -> None:
        for column, quantity in quantities.items():
            values = table[column].dropna()
            if "deviation" in Expression(quantity).functions(self.template.origin.names):
                self._refuse_fractions(column, values)
                values = _joined(values, self.template.periods[0])
            spans = [self._span(period) for period in values.index]
            # The last first, so that a refusal names the horizon that the whole table needs.
            for text in reversed(spans):
                if self.template.origin.steps(text, len(self.cells), may_be_past=True).stop <= 0:
                    raise StresskitError(
                        f"The given table's {text} is outside the horizon, which starts in "
                        f"{self.template.periods[0]}. Drop that row, or mark it 'Actual' in a 'Scenario' "
                        "column."
                    )
            for text, value in zip(spans, values, strict=True):
                self.add_target(Condition.equal(f"{quantity} in {text}", float(value)))

    def _refuse_fractions(self, column: str, deviations: "pd.Series[float]") -> None:
        """A workbook that shows -4% holds -0.04, and a deviation has no history to tell its unit by."""
        is_bare = getattr(Expression(column).tree(self.template.origin.names), "function", "") == "deviation"
        if is_bare and np.count_nonzero(deviations) > 1 and deviations.abs().max() < _LEAST_DEVIATION:
            raise StresskitError(
                f"{column!r} is never more than {deviations.abs().max():.2g} from zero. Is that a fraction, "
                f"as in a workbook that is formatted in percent? If so, name the column '{column} / 100'. If "
                f"it is in percent or points, name it '{column} * 1'."
            )

    def _span(self, row: pd.Period) -> str:
        """A fiscal year or quarter is the model's periods that it covers."""
        if row.freqstr == "M" or row.freqstr.endswith("DEC"):
            return str(row)
        unit = self.template.periods.freqstr
        return f"{row.asfreq(unit, 'start')}:{row.asfreq(unit, 'end')}"


def _as_rate(column: Expression, origin: Origin) -> Variable | None:
    tree, names = column.tree(origin.names), origin.names
    if getattr(tree, "function", "") in ("growth", "annualised", "yoy") and column.is_formula(names):
        return Variable(name=column.text, kind="growth_rate", transform="none")
    kinds = {origin.variable(name).kind for name in column.variables(names)}
    if column.functions(names) <= {"+", "-"} and kinds <= {"growth_rate", "interest_rate"}:
        return Variable(
            name=column.text, kind="interest_rate", transform="none", point=point_of(tree, origin)
        )
    return None


def _joined(deviations: "pd.Series[float]", first: pd.Period) -> "pd.Series[float]":
    """Deviations at steps of several periods, as a line that starts from zero. A model would sag between."""
    periods = pd.PeriodIndex(deviations.index)
    # A table of deviations starts from base years in which nothing has deviated.
    ahead = deviations[(deviations != 0) | (periods.end_time > first.start_time)]
    if ahead.empty or np.diff(periods.asi8).max(initial=1) == 1:
        return ahead
    line = pd.period_range(min(first.asfreq(periods.freqstr), ahead.index[0]) - 1, ahead.index[-1])
    return ahead.reindex(line).fillna({line[0]: 0}).interpolate().iloc[1:]


def _tables(given: Given | None) -> Iterator[pd.DataFrame | Scenario]:
    if isinstance(given, list | tuple):
        for table in given:
            yield from _tables(table)
    elif isinstance(given, Mapping):
        yield from by_frequency(given)
    elif given is not None:
        yield given  # type: ignore[misc]  # Anything else is refused by name when it is read.
