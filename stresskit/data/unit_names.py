"""A variable's unit in words, for an axis or a column."""

from stresskit.data.variables import Variable

PERIOD_NAMES = {1: "year", 4: "quarter", 12: "month"}
_POINTS = {1.0: "%", 0.01: "fraction", 100.0: "basis points"}


def unit_of(variable: Variable, periods_per_year: int) -> str:
    """Such as "% a year". It is "level" where only the data's owner knows the unit."""
    scale = _POINTS.get(variable.point, "level")
    if variable.kind == "growth_rate":
        return f"{scale} a {'year' if variable.annualised else PERIOD_NAMES[periods_per_year]}"
    if variable.kind == "interest_rate" or variable.category in ("unemployment", "credit_spread"):
        return "level" if variable.differenced and variable.logged else scale
    return "log level" if variable.is_logarithm else "level"
