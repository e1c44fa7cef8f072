"""What the names of a table's columns tell about them."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal

from stresskit.data.inference.translation import english_words
from stresskit.data.presets import Concept, Preset, concepts, presets, words
from stresskit.data.variables import Role

Basis = Literal["year_on_year", "annualised", "per_period"]
"""What a growth rate compares, and over how long it is stated."""


@dataclass(frozen=True)
class Meaning:
    """What one name tells."""

    concept: Concept
    words: str
    """The name in lower-case English."""
    economy: str | None
    growth: bool
    logarithm: bool
    basis_points: bool
    bases: tuple[Basis, ...]
    """Those that the name leaves open for a growth rate."""
    maturity: float | None
    """In years."""
    qualifiers: frozenset[str]
    """The words that may make it a part of the whole, or another economy's."""
    is_stated: bool = False
    """Whether a preset or the user gave the concept."""
    preset_annualised: bool | None = None
    preset_role: Role | None = None
    preset_base: str | None = None


@cache
def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


@lru_cache(maxsize=4096)
def _meaning(name: str) -> Meaning:
    text, signs = english_words(name), {key: _whole_words(each) for key, each in words().signs.items()}
    shown = {key for key, sign in signs.items() if sign.search(text)}
    bare = rest = signs["logarithm"].sub("", text).strip()
    for sign in signs.values():
        rest = sign.sub("", rest)
    maturity = _maturity(bare)
    return Meaning(
        concept=next(concept for concept in concepts().values() if _fits(concept, bare, maturity)),
        words=text,
        economy=next(
            (key for key, each in words().economies.items() if _whole_words(each).search(text)), None
        ),
        growth="growth" in shown,
        logarithm="logarithm" in shown,
        basis_points="basis_points" in shown,
        bases=_bases(shown),
        maturity=maturity,
        qualifiers=frozenset(rest.split()),
    )


def _fits(concept: Concept, text: str, maturity: float | None) -> bool:
    if concept.years and (maturity is None or not concept.years[0] <= maturity <= concept.years[1]):
        return False
    is_found = all(_whole_words(pattern).search(text) for pattern in concept.patterns)
    return is_found and not (concept.unless and _whole_words(concept.unless).search(text))


def _maturity(text: str) -> float | None:
    """From "3 month" or "10 y", or from a bare number after a bond's name, as in "gilt 10"."""
    for units, per_year in words().per_year.items():
        if found := _whole_words(rf"([\d.]+) (?:{units})").search(text):
            return float(found[1]) / per_year
    found = _whole_words(words().bare_maturity).search(text)
    return float(found[1]) if found else None


def _bases(shown: set[str]) -> tuple[Basis, ...]:
    if "year_on_year" in shown:
        return ("year_on_year",)
    if "per_year" in shown:
        return ("annualised",) if "per_period" in shown else ("year_on_year", "annualised")
    return ("per_period",) if "per_period" in shown else ("year_on_year", "annualised", "per_period")


def _apply(preset: Preset, meanings: dict[str, Meaning]) -> bool:
    """Update `meanings` from the preset, and say whether it applied."""
    by_folded = {name.strip().casefold(): name for name in sorted(meanings)}

    def present(names: list[str]) -> list[str]:
        return [by_folded[name.casefold()] for name in names if name.casefold() in by_folded]

    if preset.signature and len(present(preset.signature)) < preset.signature_count:
        return False
    listed = {name: key for key, names in preset.columns.items() for name in present(names)}
    for name, key in listed.items():
        meanings[name] = replace(
            meanings[name],
            concept=concepts()[key],
            is_stated=True,
            economy=meanings[name].economy or preset.economy,
            preset_annualised=preset.annualised,
        )
    for name in present(preset.logarithms):
        meanings[name] = replace(meanings[name], logarithm=True)
    for role, choices in preset.roles.items():
        for name in present(choices)[:1]:
            meanings[name] = replace(meanings[name], preset_role=role)
    for column, choices in preset.bases.items():
        for name, base in zip(present([column]), present(choices), strict=False):
            meanings[name] = replace(meanings[name], preset_base=base)
    return bool(listed or preset.signature)


@lru_cache(maxsize=64)
def read_names(names: tuple[str, ...]) -> tuple[tuple[Meaning, ...], tuple[str, ...]]:
    """The meaning of each name, and the titles of the presets that were used."""
    meanings = {name: _meaning(name) for name in names}
    used = tuple(preset.title for preset in presets() if _apply(preset, meanings))
    return tuple(meanings.values()), used
