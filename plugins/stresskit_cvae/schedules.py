"""How the weight of the KL term rises in training. `epoch` counts from 0."""

import math
from collections.abc import Callable
from typing import Literal

Schedule = Literal["cyclical", "linear", "sigmoid", "constant"]


def cyclical(epoch: int, cycle: float, ramp: float) -> float:
    """Rises over the share `ramp` of each cycle, then holds (Fu et al. 2019)."""
    return min(1.0, (epoch % cycle) / (ramp * cycle))


def linear(epoch: int, warmup: float) -> float:
    return min(1.0, epoch / warmup)


def sigmoid(epoch: int, midpoint: float, scale: float) -> float:
    return (1 + math.tanh((epoch - midpoint) / scale / 2)) / 2


def kl_weights(schedule: Schedule, epochs: int, cycles: int, ramp: float) -> list[float]:
    """For every epoch. Each schedule rises over the share `ramp` of its span, and ends on its plateau."""
    rise = max(ramp * epochs, 1e-9)
    shapes: dict[str, Callable[[int], float]] = {
        "cyclical": lambda epoch: cyclical(epoch, epochs / cycles, ramp),
        "linear": lambda epoch: linear(epoch, rise),
        "sigmoid": lambda epoch: sigmoid(epoch, rise / 2, rise / 10),
        "constant": lambda epoch: 1.0,
    }
    return [shapes[schedule](epoch) for epoch in range(epochs - 1)] + [1.0][:epochs]
