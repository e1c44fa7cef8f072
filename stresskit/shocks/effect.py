"""Any path of a variable, a policy that does not respond and the floor are all sequences of shocks.

This is the structural scenario analysis of Antolín-Díaz, Petrella and Rubio-Ramírez (2021), with each
condition met by its own variable's shock, and each shock a surprise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stresskit.arrays import Floats, Integers
from stresskit.errors import StresskitError
from stresskit.shocks.economy import FACTORS
from stresskit.shocks.measures import change

POLICY = FACTORS.index("policy_rate")


@dataclass(frozen=True)
class Gauge:
    """A weighted sum of the model's series, or `gain` times its change over `span` periods."""

    weights: Floats
    span: int = 0
    gain: float = 1.0

    def __call__(self, series: Floats) -> Floats:
        return self.gain * change(series @ self.weights, self.span)


@dataclass(frozen=True)
class Pin:
    """In `steps`, `gauge` reads `values`. Shocks whose response is `impulse` `(H, S)` see to that."""

    series: int
    """The series whose shock it is. Of two pins that would use it in one period, the first stands."""
    gauge: Gauge
    steps: Integers
    values: Floats
    impulse: Floats


@dataclass(frozen=True, eq=False)
class Effect:
    """The deviations `(H, S)` of the model's series that meet some pins."""

    deviations: Floats
    lifts: Floats
    """`(H, H, S)`: what follows if the floor lifts the policy rate in one period, and the pins are kept."""

    @classmethod
    def of(cls, pins: Sequence[Pin], monetary: Floats, start: Floats | float = 0.0) -> "Effect":
        """`start` `(H, S)` is what other shocks have done already."""
        pins = _without_repeats(pins)
        steps = np.concatenate([pin.steps for pin in pins])
        shocks = np.concatenate([_delayed(pin.impulse, pin.steps) for pin in pins])
        lifts = _delayed(monetary, np.arange(len(monetary)))

        def read(series: Floats) -> Floats:
            return np.hstack([pin.gauge(series)[:, pin.steps] for pin in pins]).T

        # Where the rate itself is pinned, a lift moves the pin.
        is_policy = np.concatenate([np.full(len(pin.steps), pin.series == POLICY) for pin in pins])
        undone = (is_policy[:, None] & (steps[:, None] == np.arange(len(lifts)))) - read(lifts)
        start = np.broadcast_to(start, monetary.shape)
        gaps = np.concatenate([pin.values for pin in pins]) - read(start[None])[:, 0]
        wanted = np.column_stack([gaps, undone])
        try:
            found = np.tensordot(np.linalg.solve(read(shocks), wanted).T, shocks, 1)
        except np.linalg.LinAlgError:
            raise StresskitError(
                "These shocks cannot set their own variables: check that each one's elasticities move its "
                "own variable in the first period, and that no two have the same."
            ) from None
        return cls(start + found[0], lifts + found[1:])

    def above_floor(self, room: Floats) -> Floats:
        """`(n, H, S)`, or one row for all, where the policy rate can fall by `room` `(n, H)` points."""
        lacking = -room - self.deviations[:, POLICY]
        floored = np.flatnonzero((lacking > 1e-12).any(axis=1))
        if not len(floored):
            return self.deviations[None]
        on_rate, sizes = self.lifts[..., POLICY], np.zeros((len(floored), room.shape[1]))
        for step, own in enumerate(np.diag(on_rate)):
            sizes[:, step] = (lacking[floored, step] - sizes[:, :step] @ on_rate[:step, step]).clip(0) / own
        deviations = np.repeat(self.deviations[None], len(room), axis=0)
        deviations[floored] += np.tensordot(sizes, self.lifts, 1)
        return deviations


def _without_repeats(pins: Sequence[Pin]) -> list[Pin]:
    kept: list[Pin] = []
    for pin in pins:
        free = ~np.isin(
            pin.steps, [step for each in kept if each.series == pin.series for step in each.steps]
        )
        kept.append(replace(pin, steps=pin.steps[free], values=pin.values[free]))
    return kept


def _delayed(impulse: Floats, steps: Integers) -> Floats:
    """`(steps, H, S)`: the response to a shock in each of those periods."""
    since = np.arange(len(impulse)) - steps[:, None]
    return np.where(since[..., None] >= 0, impulse[since], 0)
