"""What column names mean: general patterns, and presets for well-known publishers. Both are data."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from stresskit.data.variables import Category, Role
from stresskit.settings import Settings

Form = Literal["quantity", "price", "rate", "share", "positive", "level", "growth", "unknown"]


class Concept(Settings):
    """An entry of concepts.toml, which explains the fields."""

    key: str
    pattern: str
    form: Form
    category: Category | None = None
    role: Role | None = None
    stand_in: bool = False
    over: str | None = None


class Preset(Settings):
    """One publisher's columns."""

    title: str
    economy: str | None = None
    annualised: bool | None = None
    signature: list[str] = []
    """The preset applies to a table that has `signature_count` of these columns; with none listed, to any."""
    signature_count: int = 1
    columns: dict[str, list[str]]
    """Concept -> column names."""
    logarithms: list[str] = []
    """Columns that hold the logarithm of what they measure."""
    roles: dict[Role, list[str]] = {}
    """Role -> column names, of which the first present takes it."""
    bases: dict[str, list[str]] = {}
    """Column -> column names, of which the first present is its base."""


@cache
def concepts() -> dict[str, Concept]:
    table = tomllib.loads(files(__name__).joinpath("concepts.toml").read_text("utf-8"))
    return {key: Concept(key=key, **entry) for key, entry in table.items()}


@cache
def presets() -> tuple[Preset, ...]:
    entries = sorted(files(__name__).iterdir(), key=lambda entry: entry.name)
    return tuple(
        Preset(**tomllib.loads(entry.read_text("utf-8")))
        for entry in entries
        if entry.name.endswith(".toml") and entry.name != "concepts.toml"
    )
