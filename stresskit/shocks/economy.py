"""A small linear model of deviations from a path, with the signs and sizes that one history cannot identify.

Each variable is its own shock, which fades, plus a part that moves toward a weighted sum of the others. The
weights are the assumptions `shocks.A.B`. It steps by months, and a period is the average of its months.
"""

from collections.abc import Mapping

import numpy as np

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.errors import BadSetting

FACTORS = (
    "oil",
    "policy_rate",
    "long_rate",
    "currency",
    "credit_spread",
    "equity",
    "house_prices",
    "output",
    "unemployment",
    "prices",
    "volatility",
)
"""In the order in which they move within a month. Rates are in points, and the others in 100·log."""
IN_PERCENT = ("oil", "currency", "equity", "house_prices", "output", "prices", "volatility")
PRICES = FACTORS.index("prices")
EQUATIONS = tuple("inflation" if name == "prices" else name for name in FACTORS)
"""The price level is the sum of inflation, and of oil's direct effect."""

Coefficients = Mapping[str, float]


def coefficients(assumptions: Assumptions) -> dict[str, float]:
    """The model's numbers by their names after `shocks.`, such as `output.oil`."""
    starts = tuple(f"shocks.{name}." for name in (*EQUATIONS, "prices"))
    found = {
        name.removeprefix("shocks."): assumptions[name]
        for name in assumptions.entries
        if name.startswith(starts)
    }
    for name, value in found.items():
        if value < 0 and name.endswith((".lag", ".persistence", ".yearly_sd")):
            raise BadSetting(f"The assumption shocks.{name} cannot be negative; got {value:g}.")
    return found


def kept(half_life: float, periods_per_year: int) -> float:
    """The share that is left after one period."""
    return float(0.5 ** (1 / (half_life * periods_per_year))) if half_life > 0 else 0.0


def impulse_responses(numbers: Coefficients, horizon: int, periods_per_year: int) -> Floats:
    """`(shock, period, factor)`: what a unit of each factor's own shock in the first month does."""
    size, months = len(FACTORS), 12 // periods_per_year
    fades = np.array([kept(numbers[f"{name}.persistence"], 12) for name in EQUATIONS])
    stays = np.array([kept(numbers.get(f"{name}.lag", 0), 12) for name in EQUATIONS])
    weights = np.array([[numbers.get(f"{name}.{driver}", 0) for driver in EQUATIONS] for name in EQUATIONS])
    # One month, as a matrix on the state: the own shocks, then the parts that follow the other variables.
    month = np.eye(2 * size)
    for i in range(size):
        target = weights[i] @ (month[:size] + month[size:])
        month[size + i] = stays[i] * month[size + i] + (1 - stays[i]) * target
    state, monthly = np.eye(2 * size, size), np.empty((horizon * months, size, size))
    for levels in monthly:
        state = month @ state
        levels[:] = state[:size] + state[size:]
        state[:size] *= fades[:, None]
    responses: Floats = monthly.reshape(horizon, months, size, size).mean(axis=1).transpose(2, 0, 1)
    direct = numbers["prices.oil"] * responses[..., FACTORS.index("oil")]
    responses[..., PRICES] = responses[..., PRICES].cumsum(axis=1) / periods_per_year + direct
    return responses
