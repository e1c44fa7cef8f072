"""The part of a very wide table on which a model is tested.

Satellites never feed back, so the core's forecasts need none of them, and a sample speaks for the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from stresskit.expressions.expression import Expression
from stresskit.generators.structure import Structure

WIDEST = 100
"""A table of up to so many variables is tested whole."""
SAMPLED = 40


def tested_variables(structure: Structure, wanted: Sequence[str]) -> list[str]:
    """The core, the `wanted` variables, an even sample of the satellites, and all that these rest on."""
    variables = {variable.name: variable for variable in structure.variables}
    if len(variables) <= WIDEST:
        return list(variables)
    core = {variable.name for variable in structure.core_variables}
    satellites = [name for name in structure.primary if name not in core]
    sample = satellites[:: -(-len(satellites) // SAMPLED) or 1]
    pending, kept = [*core, *wanted, *sample], set()
    while pending:
        if (name := pending.pop()) in variables and name not in kept:
            kept.add(name)
            variable = variables[name]
            inputs = Expression(variable.formula).variables(list(variables)) if variable.formula else []
            pending += [*inputs, *(variable.follows or ()), variable.base or "", variable.growth_of or ""]
    return [name for name in variables if name in kept]


def narrowed_overrides(
    overrides: Mapping[str, Any] | None, names: Sequence[str], structure: Structure
) -> dict[str, Any]:
    """The overrides of `names`, with the whole table's core kept as the core."""
    own = {name: dict(override) for name, override in (overrides or {}).items() if name in names}
    return own | {v.name: own.get(v.name, {}) | {"follows": ()} for v in structure.core_variables}
