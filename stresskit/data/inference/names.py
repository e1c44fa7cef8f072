"""What the names of a table's columns tell about them."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from stresskit.data.presets import Concept, Preset, concepts, presets
from stresskit.data.variables import Role

_GROWTH = re.compile(
    r"\b(growth|gr|inflation\w*|infl|change|chg|returns?|"
    r"yoy|qoq|mom|y y|q q|m m|dlog|dln|^d(?= [a-z])|^dp$|^pi$)\b"
)
_PER_YEAR = re.compile(r"\b(yoy|y y|annual\w*|saar|year on year|year over year|12 month)\b")
_PER_PERIOD = re.compile(r"\b(qoq|mom|q q|m m|quarter on quarter|month on month|dlog|dln)\b")
_LOGARITHM = re.compile(r"\b(log|ln|logs)\b")
_BASIS_POINTS = re.compile(r"\b(bps?|basis points)\b")
_ECONOMIES = {
    "uk": r"uk|u k|united kingdom|british|sterling|gbp|gilts?|sonia",
    "euro": r"euro\w*|eur|ea|ecb|euribor|eonia|estr|german\w*|de|bunds?|france|french|ital\w+|spain|spanish",
    "japan": r"japan\w*|jp|jpy|yen|jgb",
    "swiss": r"swiss|switzerland|ch|chf|saron",
    "other": r"canad\w+|australi\w+|chin\w+|hong kong|india\w*|singapore|swed\w+|denmark|danish|norw\w+",
    "us": r"us|u s|usa|usd|united states|treasury|ust|fed|federal|fedfunds|sofr",
}


@dataclass(frozen=True)
class Meaning:
    """What one name tells."""

    concept: Concept
    words: str
    economy: str | None
    growth: bool
    logarithm: bool
    basis_points: bool
    annualised: bool | None
    preset_role: Role | None = None
    preset_base: str | None = None


def _words(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain)
    return " ".join(re.findall(r"[a-z]+|\d+", spaced.lower()))


@lru_cache(maxsize=4096)
def _meaning(name: str) -> Meaning:
    words = _words(name)
    bare = _LOGARITHM.sub("", words).strip()
    return Meaning(
        concept=next(concept for concept in concepts().values() if re.search(concept.pattern, bare)),
        words=words,
        economy=next((key for key, signs in _ECONOMIES.items() if re.search(rf"\b({signs})\b", words)), None),
        growth=bool(_GROWTH.search(words)),
        logarithm=bool(_LOGARITHM.search(words)),
        basis_points=bool(_BASIS_POINTS.search(words)),
        annualised=True if _PER_YEAR.search(words) else False if _PER_PERIOD.search(words) else None,
    )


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
            meanings[name], concept=concepts()[key], economy=preset.economy, annualised=preset.annualised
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
