"""What is settled about a satellite before anything is estimated."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal["declared", "curve", "rating", "twin", "regional", "loss", "family", "wide"]
TIED = ("curve", "rating", "twin")
"""These are one thing with what they follow, measured twice, so a value given for one is news of both."""


@dataclass(frozen=True)
class Plan:
    reason: Reason
    drivers: tuple[str, ...] = ()
    """If there are none, they are chosen from the core."""
    weights: tuple[float, ...] = ()
    """The drivers' coefficients, if they are not to be estimated."""
    anchor: str | None = None
    """The short end of its curve, for a rate that is too short to stray from it."""


@dataclass(frozen=True)
class Limit:
    """`name` is at most `below` under the least of `others`, and `above` over the most, unless None."""

    name: str
    others: tuple[str, ...]
    below: float | None
    above: float | None
