"""The errors that stresskit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

from stresskit.prose import listed


class StresskitError(ValueError):
    """A mistake in the input. The message names its place and the way out."""


class BadSetting(StresskitError):
    """A setting or a name is wrong whatever the data, as opposed to data that a model cannot use."""


class PluginError(RuntimeError):
    """A plugin crashed, diverged or broke its contract."""


def unknown_name(what: str, name: object, known: Iterable[str]) -> BadSetting:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    names = list(known)
    by_folded = {choice.casefold(): choice for choice in names}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return BadSetting(f"Unknown {what} {name!r}.{hint} Choose from: {listed(names, 20) or 'none'}.")
