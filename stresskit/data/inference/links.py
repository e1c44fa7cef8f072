"""What ties columns to each other: the roles in the label rule, and the bases of spreads.

Both functions fill in `fields`, where a key that is already present was set by the user.
"""

from typing import Any, get_args

import numpy as np

from stresskit.arrays import Floats
from stresskit.data.inference.column_statistics import ColumnStatistics
from stresskit.data.inference.columns import Fields, is_share
from stresskit.data.inference.names import Meaning
from stresskit.data.variables import Role
from stresskit.errors import BadSetting, StresskitError, unknown_name
from stresskit.notes import RoleNote
from stresskit.prose import listed


def assign_roles(
    fields: Fields, meanings: dict[str, Meaning], profiles: dict[str, ColumnStatistics]
) -> list[str]:
    """Give each role to the one column that can have it, and return notes on any choice."""
    notes: list[str] = []
    for role in get_args(Role):
        claimed = [name for name in fields if fields[name].get("role") == role]
        if len(claimed) > 1:
            names = listed(map(repr, sorted(claimed)))
            raise BadSetting(f"{names} all have the role {role!r}. Give it to one of them.")
        if claimed:
            continue
        able = [
            name
            for name, meaning in meanings.items()
            if meaning.concept.role == role
            and "role" not in fields[name]
            and not fields[name].get("follows")
            and _can_play(role, fields[name], meaning, profiles[name])
        ]
        best = (
            [name for name in able if meanings[name].preset_role == role]
            or [name for name in able if not meanings[name].concept.stand_in]
            or able
        )
        best = _most_general(best, fields, meanings, profiles)
        how = f'To choose, set role = "{role}" for one column under [variables].'
        if len(best) > 1:
            rivals = listed(map(repr, sorted(best)))
            notes.append(RoleNote(f"No column has the role of {role}, since {rivals} are rivals. {how}"))
        elif best:
            fields[best[0]]["role"] = role
            if others := [name for name in able if name not in best]:
                rivals = listed(map(repr, sorted(others)))
                notes.append(RoleNote(f"{best[0]!r} has the role of {role}, ahead of {rivals}. {how}"))
    return notes


def _most_general(
    names: list[str], fields: Fields, meanings: dict[str, Meaning], profiles: dict[str, ColumnStatistics]
) -> list[str]:
    """The name that every rival only adds to, as "Texas unemployment" does to "Unemployment"; else them all.

    Among forms of one series, the longest is taken, and a level before its growth rate.
    """
    general = [n for n in names if all(meanings[n].qualifiers <= meanings[m].qualifiers for m in names)]
    if not general:
        return names
    enough = 0.8 * max(len(profiles[name].values) for name in general)

    def drawbacks(name: str) -> tuple[object, ...]:
        return (
            len(profiles[name].values) < enough,
            fields[name]["kind"] == "growth_rate",
            fields[name]["seasonal"],
            name,
        )

    return [min(general, key=drawbacks)]


def _can_play(role: Role, fields: dict[str, Any], meaning: Meaning, profile: ColumnStatistics) -> bool:
    if role == "unemployment":
        return is_share(meaning, profile)
    return fields["kind"] in ("growth_rate", "trending_level")


def assign_bases(fields: Fields, meanings: dict[str, Meaning], columns: dict[str, Floats]) -> list[str]:
    """Model a column as a spread where that is safe, and check the bases that the user chose."""
    notes = []
    for name, own in fields.items():
        base = own.get("base")
        if base is not None and base not in columns:
            raise unknown_name(f"base of {name!r}:", base, fields)
        if base is not None and base not in fields:
            own["base"] = own["min_spread"] = None
            notes.append(f"{name!r} is modelled on its own, since its base {base!r} is left out.")
        elif base is not None:
            _check_base(name, fields)
    for name in sorted(fields):
        own = fields[name]
        if "base" not in own:
            own["base"] = _inferred_base(name, fields, meanings, columns)
        if own["base"] is None and own.get("min_spread") is not None:
            raise StresskitError(f"{name!r} has a min_spread but no base. Name the column that it is over.")
        if own["base"] is not None and own["category"] == "lending_rate" and "min_spread" not in own:
            spread = _spread(columns[name], columns[own["base"]])
            # Half the narrowest so far: a spread can set a new low, but not vanish.
            own["min_spread"] = (
                float(f"{spread.min() / 2:.6g}") if spread.size and spread.min() >= 0 else None
            )
    return notes


def _chain(name: str, fields: Fields) -> list[str]:
    """The column, its base, that one's base and so on, up to the first repeat."""
    chain = [name]
    while (base := fields[chain[-1]].get("base")) in fields and chain.count(chain[-1]) == 1:
        chain.append(base)
    return chain


def _check_base(name: str, fields: Fields) -> None:
    chain = _chain(name, fields)
    if len(set(chain)) < len(chain):
        raise StresskitError(
            f"The bases form a cycle: {' over '.join(map(repr, chain))}. Remove one of them."
        )
    for each in chain[:2]:
        if fields[each]["transform"] != "none":
            raise StresskitError(
                f"{name!r} cannot be a spread over {chain[1]!r} while {each!r} has the transform "
                f"{fields[each]['transform']!r}. Set that to 'none', or remove the base."
            )


def _spread(column: Floats, base: Floats) -> Floats:
    spread = column - base
    return spread[~np.isnan(spread)]


def _inferred_base(
    name: str, fields: Fields, meanings: dict[str, Meaning], columns: dict[str, Floats]
) -> str | None:
    meaning = meanings[name]
    candidates = [meaning.preset_base] if meaning.preset_base else _named_bases(meaning, meanings)
    if len(candidates) != 1 or name in _chain(base := candidates[0], fields):
        return None
    own, other = fields[name], fields[base]
    alike = all(
        own[key] == other[key] for key in ("kind", "transform", "point", "annualised", "year_on_year")
    )
    spread = _spread(columns[name], columns[base])
    covered = spread.size >= 0.8 * np.count_nonzero(~np.isnan(columns[name]))
    if not (alike and covered and own["transform"] == "none"):
        return None
    # Without a preset, the data must show that the two move together.
    return base if meaning.preset_base or spread.std() < 0.9 * np.nanstd(columns[name]) else None


def _named_bases(meaning: Meaning, meanings: dict[str, Meaning]) -> list[str]:
    if meaning.concept.key == "nominal":
        real = meaning.words.replace("nominal", "real")
        return [name for name, other in meanings.items() if other.words == real != meaning.words]
    if not meaning.concept.over:
        return []
    rates = {name: other for name, other in meanings.items() if other.concept.key in meaning.concept.over}
    same_economy = [name for name, other in rates.items() if other.economy == meaning.economy]
    found = same_economy or ([] if meaning.economy else list(rates))
    return [name for name in found if rates[name].concept.key == meaning.concept.over[0]] or found
