"""What one column of a history is."""

from typing import Literal

from pydantic import Field

from stresskit.settings import Settings

Kind = Literal["growth_rate", "interest_rate", "trending_level", "positive_level", "level"]
Transform = Literal["none", "log", "difference", "log_difference"]
Role = Literal["unemployment", "inflation", "output"]
Category = Literal[
    "activity",
    "unemployment",
    "prices",
    "short_rate",
    "long_rate",
    "lending_rate",
    "credit_spread",
    "equity",
    "property",
    "volatility",
    "exchange_rate",
    "commodity",
    "credit",
]


class Variable(Settings):
    """A column's kind, transform and economic meaning. Every number is in the column's own units."""

    name: str
    kind: Kind
    transform: Transform
    lower: float | None = None
    upper: float | None = None
    role: Role | None = None
    """The part that the column plays in the label rule. At most one column has each role."""
    category: Category | None = None
    """What the column measures, where its name tells. Several columns may share a category."""
    base: str | None = None
    """The column that this one is modelled as a spread over. Both have the transform `none`."""
    min_spread: float | None = None
    """The least by which the column exceeds its base."""
    point: float = Field(default=1.0, gt=0)
    """One percentage point in this column: 1 for percent, 0.01 for fractions or natural logs, 100 for bp."""
    annualised: bool = True
    """Whether a growth rate is per year, as opposed to per period."""
    year_on_year: bool = False
    """Whether a growth rate is on the same period a year before, as opposed to on the period before."""
    seasonal: bool = False
    """Whether it has seasons. A model sees it without them, and paths come back with them."""
    formula: str | None = None
    """The expression that derives it from other columns."""
    growth_of: str | None = None
    """The column whose growth rate it is, where an identity says so."""
    follows: tuple[str, ...] | None = None
    """The core variables that it follows as a satellite. Empty keeps it in the core."""
    long_run: float | None = None
    """The value that paths settle on, or the yearly growth in percent for a level that trends."""

    @property
    def logged(self) -> bool:
        return self.transform in ("log", "log_difference")

    @property
    def is_logarithm(self) -> bool:
        """Whether the column holds the logarithm of a level, or 100 times it."""
        return self.transform == "difference" and (self.point != 1 or bool(self.role or self.category))

    @property
    def is_amount(self) -> bool:
        """Whether its changes are told in percent, as for output or a price, and not in points."""
        return self.logged and self.category not in ("unemployment", "credit_spread")

    @property
    def differenced(self) -> bool:
        return self.transform in ("difference", "log_difference")
