"""Lists, counts and names as they read in a sentence."""

from collections.abc import Iterable


def listed(names: Iterable[str], limit: int = 5) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    items = list(dict.fromkeys(names))
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    """Such as "1 path" or "2,000 paths"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spoken(name: str | None) -> str:
    """A scenario's or a setting's name, with spaces. No scenario is the forecast."""
    return "forecast" if name is None else name.replace("_", " ")


def titled(name: str) -> str:
    """The same, to start a heading or a table cell."""
    return name[:1].upper() + spoken(name[1:])
