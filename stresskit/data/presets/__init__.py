"""What column names mean: general patterns, a glossary, and presets for publishers. All are data."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from stresskit.data.variables import Category, Role
from stresskit.settings import Settings

Form = Literal["quantity", "price", "rate", "share", "positive", "level", "growth", "unknown"]


class Concept(Settings):
    """An entry of concepts.toml, which explains the fields."""

    key: str
    patterns: list[str]
    unless: str | None = None
    years: tuple[float, float] | None = None
    form: Form
    category: Category | None = None
    role: Role | None = None
    stand_in: bool = False
    over: list[str] = []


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


class Words(Settings):
    """The tables of words.toml."""

    bare_maturity: str
    signs: dict[str, str]
    economies: dict[str, str]
    per_year: dict[str, int]


@cache
def concepts() -> dict[str, Concept]:
    table = _read("concepts.toml")
    for entry in table.values():
        if like := entry.pop("like", None):
            entry |= {key: table[like][key] for key in ("patterns", "unless")}
    return {key: Concept(key=key, **entry) for key, entry in table.items()}


@cache
def words() -> Words:
    return Words(**_read("words.toml"))


def glossary() -> dict[str, str]:
    """Phrase -> its English."""
    return {
        phrase.strip(): english
        for language in _read("glossary.toml").values()
        for english, phrases in language.items()
        for phrase in phrases.split(",")
    }


@cache
def presets() -> tuple[Preset, ...]:
    names = {entry.name for entry in files(__name__).iterdir() if entry.name.endswith(".toml")}
    publishers = names - {"concepts.toml", "words.toml", "glossary.toml"}
    return tuple(Preset(**_read(name)) for name in sorted(publishers))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(name).read_text("utf-8"))
