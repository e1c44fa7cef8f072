"""The errors that stresskit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class StresskitError(ValueError):
    """A mistake in the input. The message names its place and the way out."""


class PluginError(RuntimeError):
    """A plugin crashed, diverged or broke its contract."""


def unknown_name(what: str, name: object, known: Iterable[str]) -> StresskitError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    names = list(known)
    by_folded = {choice.casefold(): choice for choice in names}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
    return StresskitError(f"Unknown {what} {name!r}.{hint} Choose from: {listed or 'none'}.")
