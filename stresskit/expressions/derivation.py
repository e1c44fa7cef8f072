"""Which variables of a history are derived from others: those with a formula, and those found to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from stresskit.data.history import periods_per_year
from stresskit.data.inference import Inference, Overrides, infer_variables
from stresskit.data.variables import Variable
from stresskit.errors import BadSetting, StresskitError
from stresskit.expressions.expression import Expression
from stresskit.expressions.identities import Identities, Identity
from stresskit.expressions.relations import MOST_SEARCHED, GrowthLink, Relation, growth_links, relations
from stresskit.fingerprints import once_for_same_content
from stresskit.notes import RoleNote
from stresskit.prose import listed


@dataclass(frozen=True)
class Understanding:
    """A history with its derived columns, what each column is, and how they are tied together."""

    history: pd.DataFrame
    """The columns of `inference.variables`."""
    inference: Inference
    identities: Identities


@once_for_same_content
def understand(history: pd.DataFrame, overrides: Overrides | None = None) -> Understanding:
    """Work out the variables and identities of a checked history."""
    history = with_formulas(history, overrides)
    inference = infer_variables(history, overrides)
    history = history[[variable.name for variable in inference.variables]].copy()
    chooser = _Chooser(history, inference.variables, overrides or {})
    identities = chooser.identities()
    variables = chooser.variables_under(identities)
    for v in variables:
        if v.long_run is not None and v.name in identities.derived and not v.growth_of:
            raise BadSetting(f"{v.name!r} is derived from other variables, so give `long_run` to those.")
    notes = [*inference.notes, *chooser.notes]
    if found := [str(each) for each in identities.members if not _setting(overrides, each.name, "formula")]:
        notes.append(f"These hold throughout the history, and so in every path: {listed(found)}.")
    return Understanding(history, Inference(variables, inference.left_out, notes), identities)


def with_formulas(history: pd.DataFrame, overrides: Overrides | None) -> pd.DataFrame:
    """The history with a column for each variable that has a `formula`."""
    declared = overrides if isinstance(overrides, Mapping) else {}
    formulas = {name: Expression(text) for name in declared if (text := _setting(declared, name, "formula"))}
    if not formulas:
        return history
    history, names = history.copy(), list(dict.fromkeys([*history.columns, *formulas]))
    inputs = {name: _inputs(name, formula, names) for name, formula in formulas.items()}
    try:
        order = [name for name in TopologicalSorter(inputs).static_order() if name in formulas]
    except CycleError as error:
        raise BadSetting(f"The formulas of {listed(map(repr, error.args[1]))} form a circle.") from None
    for name in order:
        known = infer_variables(history, {key: declared[key] for key in declared if key in history})
        if lacking := [each for each in inputs[name] if each in known.left_out]:
            raise StresskitError(
                f"The formula of {name!r} needs {lacking[0]!r}: {known.left_out[lacking[0]]}."
            )
        values = pd.Series(formulas[name].over(history, known.variables), history.index)
        if name in history:
            _check_agreement(history[name], values, formulas[name])
            values = history[name].fillna(values)
        history[name] = values
    return history


def _setting(overrides: Overrides | None, name: str, key: str) -> Any:
    override = (overrides or {}).get(name)
    value = dict(override).get(key) if isinstance(override, Mapping | Variable) else None
    return None if value == "none" else value


def _inputs(name: str, formula: Expression, names: Sequence[str]) -> list[str]:
    try:
        if isinstance(formula.text, str) and formula.is_formula(names):
            return formula.variables(names)
    except StresskitError as error:
        raise BadSetting(f"In the formula of {name!r}: {error}") from None
    raise BadSetting(
        f"The formula of {name!r} must be text that gives a value in every period, such as '`A` - `B`' or "
        "'yoy(A)', with no summary, span or deviation."
    )


def _check_agreement(column: pd.Series, computed: pd.Series, formula: Expression) -> None:
    miss = (column - computed).abs()
    if miss.mean() > 0.25 * column.std():
        worst: Any = miss.idxmax()
        raise StresskitError(
            f"{column.name!r} is {column[worst]:g} in {worst}, but its formula {formula} gives "
            f"{computed[worst]:g}. Correct the formula, or drop the column."
        )


class _Chooser:
    """Decides which member of each relation is computed from the others, and so hidden from the model."""

    def __init__(self, history: pd.DataFrame, variables: Sequence[Variable], overrides: Overrides) -> None:
        self.history, self.overrides = history, overrides
        self.variables = {variable.name: variable for variable in variables}
        self.chosen = Identities()
        self.notes: list[str] = []

    def identities(self) -> Identities:
        declared = [variable for variable in self.variables.values() if variable.formula]
        # One with a role should stay in the model, which it can if its formula may be turned around.
        for variable in declared:
            if not variable.role and not self._may_be_growth(variable):
                self._add(variable.name, str(variable.formula))
        known_first = sorted(self.variables.values(), key=lambda v: not (v.role or v.formula or v.category))
        searched = [v for v in known_first if v.name not in self.chosen.outputs][:MOST_SEARCHED]
        for link in growth_links(self.history[[v.name for v in searched]], searched):
            self._add_growth(link)
        # What is derived already may be a term of another relation, as inflation is of a real rate.
        names = sorted(v.name for v in known_first[:MOST_SEARCHED])
        for relation in sorted(relations(self.history[names]), key=self._precedence):
            self._add_relation(relation)
        for variable in declared:
            inputs = set(Expression(str(variable.formula)).variables(list(self.variables)))
            if not any({each.name, *each.inputs} == {variable.name, *inputs} for each in self.chosen.members):
                self._add_declared(variable.name, str(variable.formula))
        return self.chosen

    def variables_under(self, identities: Identities) -> tuple[Variable, ...]:
        """A derived variable has no model, and so no base and only the bounds that the user set."""

        def sources(name: str) -> list[str]:
            is_derived = name in identities.derived
            return sorted(identities.behind([name]) - identities.derived) if is_derived else [name]

        def adjusted(variable: Variable) -> Variable:
            changes: dict[str, Any] = {}
            if identities.outputs & {variable.name, variable.base}:
                changes |= {"base": None, "min_spread": None}
            if variable.follows:  # A derived variable is followed by way of what it is made of.
                changes["follows"] = tuple(each for name in variable.follows for each in sources(name))
            if variable.name in identities.derived:
                changes |= {key: _setting(self.overrides, variable.name, key) for key in ("lower", "upper")}
                formula = next(
                    each.formula for each in identities.members if each.outputs == (variable.name,)
                )
                if self._only_looks_like_growth(variable, formula):
                    changes |= {"kind": "level", "year_on_year": False}
                if variable.logged and not self._stays_positive(formula):
                    changes["transform"] = "difference" if variable.differenced else "none"
            return variable.model_copy(update=changes)

        return tuple(map(adjusted, self.variables.values()))

    def _may_be_growth(self, variable: Variable) -> bool:
        return len(Expression(str(variable.formula)).variables(list(self.variables))) == 1

    def _only_looks_like_growth(self, variable: Variable, formula: str) -> bool:
        """A real rate or a spread may move as a growth rate does, but its year is its mean."""
        if (
            variable.kind != "growth_rate"
            or variable.category
            or _setting(self.overrides, variable.name, "kind")
        ):
            return False
        expression, names = Expression(formula), list(self.variables)
        kinds = {self.variables[name].kind for name in expression.variables(names)}
        return kinds != {"growth_rate"} and expression.functions(names) <= {"+", "-", "*", "/"}

    def _stays_positive(self, formula: str) -> bool:
        expression, names = Expression(formula), list(self.variables)
        inputs = [self.variables[name] for name in expression.variables(names)]
        is_plain = expression.functions(names) <= {"+", "*", "/", "**", "exp", "lag"}
        return is_plain and all(v.logged or (v.lower is not None and v.lower >= 0) for v in inputs)

    def _add(self, name: str, formula: str, **more: Any) -> bool:
        """Unless that would settle a variable twice, or in a circle."""
        expression, variables = Expression(formula), list(self.variables.values())
        miss = np.abs(self.history[name].to_numpy() - expression.over(self.history, variables))
        inputs = tuple(expression.variables(list(self.variables)))
        identity = Identity(
            name=name, formula=formula, inputs=inputs, rounding=float(np.nan_to_num(miss).max()), **more
        )
        tried = Identities((*self.chosen.members, identity))
        try:
            if self.chosen.outputs.intersection(identity.outputs) or not tried.in_order:
                return False
        except CycleError:
            return False
        self.chosen = tried
        return True

    def _add_declared(self, name: str, formula: str) -> None:
        # What the user declared outranks what was found.
        if not self._add(name, formula):
            kept = (e for e in self.chosen.members if self.variables[e.name].formula == e.formula)
            self.chosen = Identities(tuple(each for each in kept if name not in each.outputs))
            self._add(name, formula)
        if role := self.variables[name].role:
            self._update(name, role=None)
            self.notes.append(
                RoleNote(f"{name!r} is derived, so it cannot have the role of {role}. Give that to another.")
            )

    def _add_growth(self, link: GrowthLink) -> None:
        rate, level = self.variables[link.rate], self.variables[link.level]
        if rate.role and (level.role or not (link.is_growth or level.is_logarithm)):
            return
        if self._add(rate.name, link.formula, inverses={level.name: link.inverse} if link.inverse else {}):
            self._update(rate.name, role=None, growth_of=level.name if link.is_growth else None)
            if link.is_growth:
                self._update(rate.name, kind="growth_rate", transform="none")
            self._update(level.name, role=level.role or rate.role, category=level.category or rate.category)
            if link.is_growth and rate.long_run is not None and level.long_run is None:
                times = 1 if rate.annualised else periods_per_year(self.history.index)
                yearly = 100 * ((1 + rate.long_run / rate.point / 100) ** times - 1)
                self._update(level.name, long_run=yearly)

    def _update(self, name: str, **changes: Any) -> None:
        self.variables[name] = self.variables[name].model_copy(update=changes)

    def _total(self, relation: Relation) -> str:
        return max(
            relation.terms, key=lambda name: abs(relation.terms[name]) * self.history[name].abs().mean()
        )

    def _precedence(self, relation: Relation) -> tuple[bool, float, int]:
        """Products first and then the largest totals, since a settled total passes on to its parts."""
        size = float(self.history[self._total(relation)].abs().mean())
        return not relation.is_product, -size, len(relation.terms)

    def _add_relation(self, relation: Relation) -> None:
        formulas = {name: relation.solved_for(name) for name in relation.terms}

        def add(name: str, **more: Any) -> bool:
            inverses = {other: formula for other, formula in formulas.items() if other != name}
            return self._add(name, formulas[name], inverses=inverses, **more)

        total = self.variables[self._total(relation)]
        parts = relation.weights(total.name)
        is_settled = total.role or total.name in self.chosen.outputs
        is_whole = total.logged or bool(
            (self.history[list(parts)].min() > 0).all() and min(parts.values()) > 0
        )
        shared = len(parts) > 1 and not any(self.variables[name].role for name in parts)
        if not relation.is_product and is_settled and is_whole and shared and add(total.name, parts=parts):
            return

        def reluctance(name: str) -> tuple[object, ...]:
            variable, column = self.variables[name], self.history[name].dropna()
            has_bounds = (variable.logged or variable.lower is not None) and column.min() >= 0
            trend = (
                abs(np.log(abs(column.iloc[-1] / column.iloc[0])))
                if relation.is_product and column.all()
                else 0
            )
            # A labour force worked out from its unemployment rate would leap with that, or have no value.
            divisors = [other for other, power in relation.weights(name).items() if power < 0]
            return (
                not variable.formula,
                relation.is_product and not all(self.variables[other].differenced for other in divisors),
                has_bounds and not self._stays_positive(formulas[name]),
                variable.category is not None,
                len(column) > 1.25 * self.history[list(formulas)].count().min(),
                trend if relation.is_product else (name == total.name) != total.logged,
                -self.history.columns.get_indexer(pd.Index([name]))[0],
            )

        any(map(add, sorted((name for name in formulas if not self.variables[name].role), key=reluctance)))
