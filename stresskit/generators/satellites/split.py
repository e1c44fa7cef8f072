"""Which columns of a table are satellites, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from stresskit import limits
from stresskit.assumptions import Assumptions
from stresskit.errors import BadSetting, StresskitError, unknown_name
from stresskit.generators.satellites.columns import Columns, Slot
from stresskit.generators.satellites.placement import on_curves, on_ladders
from stresskit.generators.satellites.plan import Plan
from stresskit.generators.satellites.signals import in_points
from stresskit.prose import listed

_PRICED = ("property", "equity", "commodity", "volatility")
# Output and its parts, or two currencies, can move alike and still be different things.
_NEVER_TWINS = ("activity", "credit", "exchange_rate")
# Any other loan, loan rate or commodity is no more the economy's own than the next.
_NOT_IN_THE_CORE = (("lending_rate", ""), ("credit", ""), ("commodity", ""))


def split(columns: Columns, assumptions: Assumptions) -> dict[str, Plan]:
    """A plan for each satellite. The other columns are the core."""
    on_a_curve, anchors = on_curves(columns, assumptions)
    plans = _declared(columns) | on_a_curve | on_ladders(columns, assumptions)
    heads = slot_heads([name for name in columns.variables if name not in plans], columns)

    def free() -> list[str]:
        return [name for name in columns.variables if name not in plans and not columns.is_pinned(name)]

    def width() -> int:
        return len(columns.variables) - len(plans)

    plans |= {name: plan for name in free() if (plan := _copy_of_a_head(name, heads, columns, assumptions))}
    widest = assumptions["satellites.widest_whole_table"]
    kept = set(_economy(heads, anchors, columns))
    if columns.roles and len({category for category, _ in heads}) > 1:
        is_wide = width() > widest
        plans |= {name: Plan("loss") for name in free() if columns.is_loss(name)}
        plans |= {
            name: Plan("family")
            for name in free()
            if name not in kept and _is_in_a_family(name, is_wide, columns)
        }
    elif width() > assumptions["satellites.widest_unnamed_table"]:
        kept |= _representatives(
            [name for name in free() if name not in kept], int(widest) - len(kept), columns
        )
    else:
        kept = set(free())
    if width() > widest:
        plans |= {name: Plan("wide") for name in free() if name not in kept}
    _check_sizes(width(), len(plans))
    return plans


def slot_heads(names: Sequence[str], columns: Columns) -> dict[Slot, str]:
    """The column among `names` that speaks for the economy in each slot."""
    rivals = defaultdict(list)
    for name in names:
        if (slot := columns.slot(name)) and (columns.is_pinned(name) or not columns.is_one_of_many(name)):
            rivals[slot].append(name)

    def head(among: Sequence[str]) -> str:
        plainest = min(map(columns.words, among), key=len)

        def rank(name: str) -> tuple[object, ...]:
            *claims, position = columns.rank(name)
            return not columns.variables[name].role, *claims, columns.words(name) > plainest, position

        return min(among, key=rank)

    return {slot: head(among) for slot, among in rivals.items()}


def _declared(columns: Columns) -> dict[str, Plan]:
    follows = {v.name: tuple(dict.fromkeys(v.follows)) for v in columns.variables.values() if v.follows}
    for name, drivers in follows.items():
        if role := columns.variables[name].role:
            raise BadSetting(
                f"{name!r} has the role of {role}, so it belongs to the core and cannot follow it. "
                'Set role = "none" for it, or drop `follows`.'
            )
        if columns.variables[name].long_run is not None:
            raise BadSetting(
                f"{name!r} is a satellite, so its long run is that of what it follows. "
                "Drop `long_run` or `follows`."
            )
        for driver in drivers:
            if driver not in columns.variables:
                raise unknown_name(f"variable that {name!r} follows:", driver, columns.variables)
    try:
        TopologicalSorter(follows).prepare()
    except CycleError as error:
        circle = listed(map(repr, error.args[1]))
        raise BadSetting(f"`follows` leads from {circle} back to itself. End it in the core.") from None
    return {name: Plan("declared", drivers) for name, drivers in follows.items()}


def _copy_of_a_head(
    name: str, heads: Mapping[Slot, str], columns: Columns, assumptions: Assumptions
) -> Plan | None:
    """A region's or a sector's share of what a head measures, or another measure of the same thing."""
    slot, meaning = columns.slot(name), columns.meanings[name]
    if slot is None:
        if meaning.concept.key not in ("unknown", "price") or columns.is_one_of_many(name):
            return None
        candidates = [head for (category, _), head in heads.items() if category in _PRICED]
        least = assumptions["satellites.unnamed_twin_correlation"]
    elif (head := heads.get(slot, name)) == name or slot[0] in ("short_rate", "long_rate"):
        return None
    elif columns.is_one_of_many(name) and columns.families[name] == columns.families[head]:
        return Plan("regional", (head,)) if columns.roles else None
    elif not _shares_an_economy(name, head, columns):
        return None
    elif _is_part_of(name, head, columns):
        return Plan("regional", (head,))
    else:
        candidates = [] if slot[0] in _NEVER_TWINS or columns.is_one_of_many(name) else [head]
        least = assumptions["satellites.twin_correlation"]
    alike = {
        head: columns.likeness(name, head)
        for head in candidates
        if columns.shape(head) == columns.shape(name)
    }
    twin = max(alike, key=alike.__getitem__, default=None)
    return Plan("twin", (twin,)) if twin is not None and alike[twin] > least else None


def _shares_an_economy(name: str, head: str, columns: Columns) -> bool:
    """A name that tells none is the home economy's, if the table has one."""
    own, other = (columns.meanings[each].economy or columns.home for each in (name, head))
    return own == other or (own is None and bool(columns.roles))


def _is_part_of(name: str, head: str, columns: Columns) -> bool:
    """Whether its name is the head's and more, as "Texas house prices" is of "House price index"."""
    own, other = columns.meanings[name], columns.meanings[head]
    return own.concept.key == other.concept.key and columns.words(name) > columns.words(head)


def _economy(
    heads: Mapping[Slot, str], anchors: Sequence[Collection[str]], columns: Columns
) -> Iterator[str]:
    """What a wide table keeps: the heads, the anchors of their curve, and nominal growth beside real."""
    kept = {
        head
        for slot, head in heads.items()
        if slot not in _NOT_IN_THE_CORE and not columns.is_foreign(head) and not columns.is_untried(head)
    }
    rates = [heads[slot] for slot in (("short_rate", ""), ("long_rate", "")) if slot in heads]
    if curve := next(
        (curve for rate in rates for curve in anchors if rate in curve and len(curve) > 1), None
    ):
        kept = kept.difference(rates[1:]).union(curve)
    yield from kept
    yield from (name for name, v in columns.variables.items() if v.base in kept and v.kind == "growth_rate")


def _is_in_a_family(name: str, is_wide: bool, columns: Columns) -> bool:
    """Unnamed series in a narrow table may be the economy itself."""
    is_named = columns.meanings[name].concept.key != "unknown"
    return columns.is_one_of_many(name) and (is_wide or is_named)


def _representatives(names: Sequence[str], count: int, columns: Columns) -> set[str]:
    """Those whose changes, chosen in turn, explain most of all the others'."""
    points = np.array(
        [in_points(columns.values[n], columns.variables[n], columns.periods_per_year) for n in names]
    )
    changes = np.ma.masked_invalid(np.diff(points))
    left = ((changes - changes.mean(axis=1)[:, None]) / changes.std(axis=1)[:, None]).filled(0).clip(-4, 4)
    usable, chosen = np.array([not columns.is_short(name) for name in names]), set()
    for _ in range(max(1, min(count, len(names)))):
        sizes = (left**2).sum(axis=1).clip(1e-9)
        explained = ((left @ (left.T @ left)) * left).sum(axis=1) / sizes
        best = int(np.where(usable, explained, -1).argmax())
        chosen.add(names[best])
        left = left - np.outer(left @ left[best] / sizes[best], left[best])
    return chosen


def _check_sizes(core: int, satellites: int) -> None:
    if core > limits.MAX_CORE_VARIABLES:
        raise StresskitError(
            f"{core:,} variables are kept in the core; the limit is {limits.MAX_CORE_VARIABLES}. "
            "Let more of them follow it."
        )
    if satellites > limits.MAX_SATELLITES:
        raise StresskitError(
            f"The history has {satellites:,} satellites; the limit is {limits.MAX_SATELLITES:,}. "
            "Choose fewer."
        )
