"""What each function of the language computes. docs/expressions.md defines them."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.growth import level_behind, log_change
from stresskit.data.variables import Variable
from stresskit.errors import StresskitError
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import SUMMARIES, Call, Name, Node, Within, nodes

_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}
_IN_OWN_UNITS = {"+", "-", "value", "change", "lag", "mean", "sum", "peak", "trough", "rise", "fall"}


def point_of(tree: Node, origin: Origin) -> float:
    """One percentage point in a quantity's units, such as 0.01 for a spread between fractions."""
    points = {origin.variable(node.variable).point for node in nodes(tree) if isinstance(node, Name)}
    functions = {node.function for node in nodes(tree) if isinstance(node, Call)}
    return points.pop() if len(points) == 1 and functions <= _IN_OWN_UNITS else 1.0


@dataclass(frozen=True)
class _Term:
    values: Floats
    """A row for each path, or one for all."""
    dated: bool = True
    """Whether there is a column for every period of the timeline."""
    variable: Variable | None = None
    """The variable, as long as nothing has been done to it but to add another growth rate."""
    is_amount: bool = False
    """Whether a deviation is in percent, as for output or a price, and not in points."""


class Timeline:
    """Paths, by variable `(n, H)`, each joined on to the last `reach` periods before them."""

    def __init__(self, origin: Origin, columns: Mapping[str, Floats], reach: int) -> None:
        self.origin, self.columns, self.reach = origin, columns, reach
        self.horizon = next(iter(columns.values())).shape[1]
        self._terms: dict[Node, _Term] = {}

    def evaluate(self, tree: Node) -> Floats:
        """`(n, 1)` for a summary, and otherwise a column for each period asked for."""
        with np.errstate(all="ignore"):
            term = self._term(tree, None)
        return term.values[:, self.reach :] if term.dated else term.values

    def _term(self, node: Node, steps: range | None) -> _Term:
        match node:
            case Name():
                return self._series(node)
            case Within(subject, span):
                steps = self.origin.steps(span, self.horizon, may_be_past=True)
                term = self._term(subject, steps)
                return _Term(term.values[:, self._slice(_ahead(steps))], False) if term.dated else term
            case Call(function, (left, right)) if function in _ARITHMETIC:
                return _combined(function, self._term(left, steps), self._term(right, steps))
            case Call(function, (subject,)) if function in SUMMARIES:
                return _Term(self._summary(function, subject, steps or range(self.horizon))[:, None], False)
            case Call("growth", (subject,)) if steps is not None:
                before = range(steps.start - len(steps), steps.start)
                level = self._level(subject).values
                return _Term(_percent(self._mean(level, steps), self._mean(level, before)), False)
            case Call("deviation", (subject,)):
                return self._deviation(subject, steps)
            case Call("value", (subject,)):
                return self._term(subject, steps)
            case Call("log" | "exp" as function, (subject,)):
                term = self._term(subject, steps)
                return _Term(getattr(np, function)(term.values), term.dated)
            case Call():
                return self._series(node)
        return _Term(np.full((1, 1), node), False)

    def _series(self, node: Node) -> _Term:
        """A term that has a value in every period. Many conditions may share one."""
        if node not in self._terms:
            self._terms[node] = self._new_series(node)
        return self._terms[node]

    def _new_series(self, node: Node) -> _Term:
        per_year = self.origin.periods_per_year
        match node:
            case Name(name):
                future, variable = self.columns[name], self.origin.variable(name)
                past = self.origin.past[-self.reach :, self.origin.positions[name]]
                values = np.empty((self.reach + self.horizon, len(future))).T
                values[:, : self.reach] = np.append(np.full(self.reach - len(past), np.nan), past)
                values[:, self.reach :] = future
                return _Term(values, True, variable, variable.is_amount)
            case Call("level", (subject,)):
                return self._implied_level(self._series(subject))
            case Call("lag", (subject, float() as periods)):
                term = self._series(subject)
                return replace(term, values=_lagged(term.values, int(periods)), variable=None)
            case Call("change", (subject,)):
                values = self._series(subject).values
                return _Term(values - _lagged(values, 1))
            case Call("growth" | "annualised" | "yoy" as function, (subject,)):
                level = self._level(subject).values
                factor = level / _lagged(level, per_year if function == "yoy" else 1)
                return _Term(100 * (factor ** (per_year if function == "annualised" else 1) - 1))
        term = self._term(node, None)
        if not term.dated:
            raise StresskitError(
                "A function needs a series, not a number or a summary. Put `in` after the brackets, as in "
                "'mean(NAME) in 2026'."
            )
        return term

    def _level(self, subject: Node) -> _Term:
        return self._series(Call("level", (subject,)))

    def _implied_level(self, term: _Term) -> _Term:
        """A growth rate or a logarithm as the level that it implies. Anything else is its own level."""
        variable = term.variable
        if variable is None or not (variable.kind == "growth_rate" or variable.is_logarithm):
            return term
        if variable.growth_of in self.columns:
            return self._level(Name(str(variable.growth_of)))
        if variable.year_on_year:
            return _Term(100 * np.exp(self._behind_yearly_rates(variable) / 100), is_amount=True)
        known = np.flatnonzero(np.isfinite(term.values[0]))
        start = term.values[0, known[-1]] if len(known) else 0.0
        change = log_change(variable, term.values, start, self.origin.periods_per_year)
        if variable.kind == "growth_rate" and len(breaks := np.flatnonzero(np.diff(known) > 1)):
            change[:, : known[breaks[-1] + 1]] = np.nan  # Nothing ties these to the later levels.
        return _Term(
            100 * np.exp((change - np.nan_to_num(change[:, [self.reach - 1]])) / 100), is_amount=True
        )

    def _behind_yearly_rates(self, variable: Variable) -> Floats:
        """100·log of the level, from the jump-off. Each period builds on the same one a year before."""
        per_year, future = self.origin.periods_per_year, self.columns[variable.name]
        past = self.origin.past[:, self.origin.positions[variable.name]]
        # A formula is read over a history that has nothing before it.
        level = level_behind(variable, past if len(past) else future[0], per_year)[: per_year + len(past)]
        level -= level[-1]
        before = np.append(np.full(self.reach, np.nan), level)[-self.reach :]
        change = log_change(variable, future, 0.0, per_year, level[-per_year:])
        return np.hstack([np.tile(before, (len(future), 1)), change])

    def _summary(self, function: str, subject: Node, steps: range) -> Floats:
        relative = function.startswith("percent") or function == "drawdown"
        series = (self._level(subject) if relative else self._series(subject)).values
        if function in ("mean", "sum"):
            return self._mean(series, steps)[:, 0] * (len(steps) if function == "sum" else 1)
        future = _ahead(steps)
        values, start = series[:, self._slice(future)], series[:, self.reach - 1]
        if relative and start[0] <= 0:
            name = repr(subject.variable) if isinstance(subject, Name) else "The series"
            raise StresskitError(f"{name} jumps off from {start[0]:g}, so it has no percent change.")
        if function == "drawdown":
            values = series[:, self._slice(range(future.start - 1, future.stop))]
            return np.asarray(-_percent(values, np.maximum.accumulate(values, axis=1)).min(axis=1))
        upward = function == "peak" or function.endswith("rise")
        extreme: Floats = values.max(axis=1) if upward else values.min(axis=1)
        if function in ("peak", "trough"):
            return extreme
        move = _percent(extreme, start) if relative else extreme - start
        return move if upward else -move

    def _deviation(self, subject: Node, steps: range | None) -> _Term:
        term, medians = self._series(subject), self.origin.medians
        if (subject, self.reach) not in medians:
            drawn = self._forecast._series(subject).values
            medians[subject, self.reach] = np.median(drawn, axis=0, keepdims=True)
        own, median = term.values, medians[subject, self.reach]
        if steps is not None:
            own, median = self._mean(own, steps), self._mean(median, steps)
        point = point_of(subject, self.origin)
        return _Term(_percent(own, median) if term.is_amount else (own - median) / point, steps is None)

    @cached_property
    def _forecast(self) -> "Timeline":
        if self.origin.forecast is None:
            raise StresskitError("A deviation is from a generator's forecast, and these paths have none.")
        return Timeline(self.origin, self.origin.columns(self.origin.forecast()), self.reach)

    def _mean(self, series: Floats, steps: range) -> Floats:
        mean: Floats = series[:, self._slice(steps)].mean(axis=1, keepdims=True)
        return mean

    def _slice(self, steps: range) -> slice:
        return slice(self.reach + steps.start, self.reach + steps.stop)


def _ahead(steps: range) -> range:
    """The steps still to come, or all of a span that is wholly past."""
    return range(max(0, steps.start), steps.stop) or steps


def _combined(symbol: str, left: _Term, right: _Term) -> _Term:
    if len({(term.dated, term.values.shape[1]) for term in (left, right)} - {(False, 1)}) > 1:
        raise StresskitError(f"The two sides of {symbol} cover different periods. Give both the same span.")
    is_amount = left.is_amount and right.is_amount if symbol == "+" else left.is_amount or right.is_amount
    values = _ARITHMETIC[symbol](left.values, right.values)
    rate = _summed_rate(left.variable, right.variable) if symbol in "+-" else None
    return _Term(values, left.dated or right.dated, rate, is_amount and symbol != "-")


def _summed_rate(left: Variable | None, right: Variable | None) -> Variable | None:
    """Real growth plus inflation is a growth rate again, if both are stated alike and on the period."""
    if left is None or right is None:
        return None
    stated = {(v.kind, v.year_on_year, v.point, v.annualised) for v in (left, right)}
    is_rate = stated == {("growth_rate", False, left.point, left.annualised)}
    return left.model_copy(update={"growth_of": None}) if is_rate else None


def _percent(value: Floats, base: Floats) -> Floats:
    return 100 * (value / base - 1)


def _lagged(values: Floats, periods: int) -> Floats:
    lagged = np.full_like(values, np.nan)
    lagged[:, periods:] = values[:, : max(0, values.shape[1] - periods)]
    return lagged
