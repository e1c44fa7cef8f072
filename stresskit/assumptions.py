"""Hand-set numbers. They stand in TOML files with their reasons, so that a report can print them.

    [shocks.okun]
    value = 0.5
    reason = "Unemployment rises half a point for each 1% of output lost."

That one is named `shocks.okun`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

from stresskit.errors import BadSetting, unknown_name
from stresskit.files import read_toml


@dataclass(frozen=True)
class Assumption:
    """A hand-set number: its `value`, the `default` that it may have replaced, and the `reason` for that."""

    value: float
    default: float
    reason: str


@dataclass(frozen=True)
class Assumptions:
    """The hand-set numbers in force. `assumptions["shocks.okun"]` is a value; `entries` holds them all."""

    entries: Mapping[str, Assumption]
    consulted: set[str] = field(default_factory=set, compare=False, repr=False)
    """The names that have been looked up. The others cannot have shaped a result."""

    @classmethod
    def read(cls, files: Iterable[Path], overrides: Mapping[str, Any] | None = None) -> "Assumptions":
        """Those of `files`, with `overrides` by dotted name or as nested tables."""
        entries = {name: entry for file in files for name, entry in _defaults(file).items()}
        if not isinstance(overrides, Mapping | None):
            raise BadSetting("`assumptions` maps the names of hand-set numbers to other values.")
        for name, value in leaves(overrides or {}):
            if name not in entries:
                raise unknown_name("assumption", name, entries)
            if not isinstance(value, Real) or isinstance(value, bool) or not isfinite(value):
                raise BadSetting(f"The assumption {name} must be a number; got {value!r}.")
            entries[name] = replace(entries[name], value=float(value))
        return cls(entries)

    def __getitem__(self, name: str) -> float:
        self.consulted.add(name)
        return self.entries[name].value


@cache
def _defaults(file: Path) -> dict[str, Assumption]:
    found = dict(leaves(read_toml(file)))
    names = [key.removesuffix(".value") for key in found if key.endswith(".value")]
    return {
        name: Assumption(found[f"{name}.value"], found[f"{name}.value"], found[f"{name}.reason"])
        for name in names
    }


def leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested tables, by dotted name."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
