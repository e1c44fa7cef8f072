"""Conditions on a path: ranges, equalities and soft targets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from stresskit.arrays import Floats
from stresskit.errors import StresskitError
from stresskit.expressions.evaluation import point_of
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.expressions.syntax import NUMBER

_SIGNED = rf"[-+−]?{NUMBER}"
_AT_LEAST, _AT_MOST, _EQUAL = r">=?|≥|\bat least\b", r"<=?|≤|\bat most\b", r"(?<![<>=!])==?"
_AGAINST_NUMBERS = re.compile(
    rf"(?P<quantity>.+?)\s*(?:\bbetween\s+(?P<low>{_SIGNED})%?\s+and\s+(?P<high>{_SIGNED})"
    rf"|(?:{_AT_LEAST})\s*(?P<least>{_SIGNED})|(?:{_AT_MOST})\s*(?P<most>{_SIGNED})"
    rf"|{_EQUAL}\s*(?P<target>{_SIGNED})(?:%?\s*(?:\+/?-|±)\s*(?P<spread>{NUMBER}))?)%?",
    re.DOTALL,
)
_BOTH_ENDS = re.compile(rf"({_SIGNED})%?\s*(?:<=?|≤)\s*(.+?)\s*(?:<=?|≤)\s*({_SIGNED})%?")
# A bare name may hold a lone < or >, as "Loans > 90 days" does, so those are tried last.
_TWO_SIDES = [
    re.compile(rf"(?P<left>(?:`[^`]*`|[^`])+?)\s*(?P<comparison>{signs})\s*(?P<right>.+)")
    for signs in ("[<>=]=|[≤≥]", "[<>]")
]
_LAST_SPAN = re.compile(r"(?= in \d(?:(?!\s[-+*/]\s)[^()`])*$)")
_EXACT = 1e-6


class Dated(Protocol):
    """Paths that know where they start."""

    @property
    def origin(self) -> Origin: ...

    @property
    def columns(self) -> Mapping[str, Floats]: ...


@dataclass(frozen=True)
class Condition:
    """A quantity lies in a range, equals a value, or is near one. Build it with `parse_text`.

    Attributes
    ----------
    quantity : Expression
    at_least, at_most : float
        They are the same for an equality or a soft target.
    spread : float
        The standard deviation of a soft target, or 0.
    in_percent : bool
        Whether the numbers had a percent sign, so that 8% is 0.08 of a variable in fractions.
    """

    quantity: Expression
    at_least: float = -np.inf
    at_most: float = np.inf
    spread: float = 0.0
    in_percent: bool = field(default=False, compare=False)

    @classmethod
    def parse_text(cls, text: str) -> Self:
        """Read a condition, such as `peak(NAME) between 9 and 11` or `yoy(NAME) in 2026Q4 == -10 +- 2`."""
        text = text.strip()
        ends = _BOTH_ENDS.fullmatch(text)
        found = _AGAINST_NUMBERS.fullmatch(ends.expand(r"\2 between \1 and \3") if ends else text)
        if found is None and (sides := next(filter(None, (p.fullmatch(text) for p in _TWO_SIDES)), None)):
            right, *span = _LAST_SPAN.split(sides["right"], maxsplit=1)
            shared = " in " not in sides["left"]
            difference = f"({sides['left']}) - " + (
                f"({right}){''.join(span)}" if shared else f"({sides['right']})"
            )
            found = _AGAINST_NUMBERS.fullmatch(f"{difference} {sides['comparison']} 0")
        if found is None:
            raise StresskitError(
                f"Cannot read the condition {text!r}. Write it like 'peak(Unemployment) between 9 and 11', "
                "'drawdown(House prices) >= 25' or 'growth(GDP) in 2026 == -2'."
            )

        def number(*keys: str, otherwise: float) -> float:
            return next((float(found[key].replace("−", "-")) for key in keys if found[key]), otherwise)

        low = number("low", "least", "target", otherwise=-np.inf)
        high = number("high", "most", "target", otherwise=np.inf)
        if low > high:
            raise StresskitError(f"In the condition {text!r}, the lower end must come first.")
        in_percent = "%" in found.string[found.end("quantity") :] or bool(ends and text.endswith("%"))
        return cls(Expression(found["quantity"]), low, high, number("spread", otherwise=0.0), in_percent)

    @classmethod
    def equal(cls, quantity: str, target: float) -> Self:
        return cls(Expression(quantity), target, target)

    def in_units_of(self, origin: Origin) -> Self:
        """With numbers that had a percent sign in the quantity's own units."""
        point = point_of(self.quantity.tree(origin.names), origin) if self.in_percent else 1
        return type(self)(self.quantity, self.at_least * point, self.at_most * point, self.spread * point)

    @property
    def is_target(self) -> bool:
        """Whether it is an equality or a soft target, as opposed to a range."""
        return self.at_least == self.at_most

    def __str__(self) -> str:
        if self.is_target:
            return f"{self.quantity} == {self.at_least:g}" + (f" +- {self.spread:g}" if self.spread else "")
        if np.isfinite(self.at_least) and np.isfinite(self.at_most):
            return f"{self.quantity} between {self.at_least:g} and {self.at_most:g}"
        bound = f">= {self.at_least:g}" if np.isfinite(self.at_least) else f"<= {self.at_most:g}"
        return f"{self.quantity} {bound}"

    def measure(self, paths: Dated) -> Floats:
        """The quantity, with a row for each path and a column for each period that it applies to."""
        found = self.quantity.evaluate(paths.origin, paths.columns)
        if np.isnan(found).all():
            raise StresskitError(
                f"{self.quantity} has no value. It needs earlier periods than the history has, or takes the "
                "logarithm or the growth of something that is not positive."
            )
        return found

    def shortfall(self, paths: Dated) -> Floats:
        """For each path, 0 if it meets the condition, and otherwise how far off it is.

        A soft target counts as met within three standard deviations.
        """
        if self.in_percent:
            return self.in_units_of(paths.origin).shortfall(paths)
        found = self.measure(paths)
        slack = max(3 * self.spread, _EXACT * max(1, abs(self.at_least))) if self.is_target else 0
        distance = np.abs(found - found.clip(self.at_least - slack, self.at_most + slack))
        total: Floats = np.nan_to_num(distance, nan=1e6, posinf=1e6).sum(axis=1)
        return total
