"""Differences between nested JSON values."""

import math
from collections.abc import Iterator
from typing import Any

# Another processor's arithmetic differs in the last digits.
TOLERANCE = 1e-6


def differences(before: Any, after: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The dotted place and both values of each leaf that differs. An absent key counts as None."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{place}.{key}" if place else key)
    elif not _same(before, after):
        yield place, before, after


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, float) and isinstance(after, float):
        return math.isclose(before, after, rel_tol=TOLERANCE, abs_tol=1e-12)
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, dict) and isinstance(after, dict):
        return not any(differences(before, after))
    return bool(before == after)
