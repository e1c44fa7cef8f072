"""The linear backbone: an autoregression whose shocks the network models."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stresskit.api import Booleans, Floats, Integers
from stresskit.statespace import Dynamics, Start

CLIPPED_AT = 3.0
"""In estimating a size, no shock counts as more than this many usual ones."""


@dataclass(frozen=True, eq=False)
class Backbone:
    lags: Floats
    """`(3, K, K)`. The third also serves for `reach` further lags."""
    reach: int
    intercept: Floats
    correlation_root: Floats
    shock: Floats
    """The standard deviation of each state's shock, with outliers clipped."""
    drift: Floats
    """The uncertainty of each intercept, in shocks."""
    rest: Floats
    """Each state's usual value."""
    persistence: Floats
    """The share of a state's distance from rest that is left after one period."""
    is_level: Booleans
    volatility_memory: Floats
    """How much of the recent variance carries on to the next period, and how it then fades in a path."""
    # The defaults are those of model files that stresskit 0.1 wrote, which do not hold these two.
    outsized: float = 3.5
    """The part of a recent shock beyond so many usual ones is not expected to echo."""
    common_volatility: float = 0.4
    """The part of a series' recent volatility that is read from all the series together."""

    @classmethod
    def absent(cls, width: int) -> "Backbone":
        """No dynamics and no jump-off: the network's output is the path."""
        zeros, ones = np.zeros(width), np.ones(width)
        lags = np.zeros((3, width, width))
        return cls(lags, 0, zeros, np.eye(width), ones, zeros, zeros, zeros, zeros > 0, np.zeros(3))

    def dynamics(
        self, shift: Floats, scale: Floats | None = None, offset: Floats | None = None, drift: float = 0
    ) -> Dynamics:
        root = self.correlation_root
        drifting = root * (drift * self.drift * self.shock)
        return Dynamics(self.lags[None], root[None], shift, scale, offset, drifting, reach=self.reach)

    def mean_path(self, recent: Floats, shift: Floats) -> Floats:
        """The paths `(n, H, K)` after `recent` `(n, L, K)` when the shocks are `shift` `(n, H, K)`."""
        n, horizon, width = shift.shape
        return self.dynamics(shift + self.intercept).simulate(recent, np.zeros((n, horizon + 1, width)))

    def shocks(self, states: Floats, depth: Integers | None = None) -> Floats:
        """The shock of every row of `states` `(T, K)`, in units of the usual shock."""
        depth = np.arange(1, len(states) + 1) if depth is None else depth
        last, second, older = lagged_states(states, depth, self.reach)
        expected = last @ self.lags[0] + second @ self.lags[1] + older @ self.lags[2] + self.intercept
        shocks: Floats = (states - expected) / self.shock
        return shocks

    def volatility(self, shocks: Floats, rows: Integers, horizon: int) -> Floats:
        """The size of the shocks `(n, H, K)` that follow `rows`, starting from their recent size."""
        carried, weight, fade = self.volatility_memory
        variance = np.minimum(shocks**2, CLIPPED_AT**2)
        variance[0] = 1
        for row in range(1, len(variance)):
            variance[row] += carried * (variance[row - 1] - variance[row])
        recent = np.log(variance[rows] + 0.05) / 2
        recent += self.common_volatility * (recent.mean(axis=1, keepdims=True) - recent)
        sizes: Floats = np.exp(weight * recent[:, None] * fade ** np.arange(horizon)[:, None])
        return sizes

    def calmed(self, states: Floats) -> Floats:
        """The last states without the outsized part of any shock, which is not expected to echo.

        A level keeps the shock as a step, so it stays where it is but gains no momentum.
        """
        memory = self.reach + 3
        recent: Floats = states[np.arange(-2 * memory, 0).clip(-len(states))]
        for row in range(memory, 2 * memory):
            shock = self.shocks(recent[row - memory : row + 1])[-1]
            excess = (shock - shock.clip(-self.outsized, self.outsized)) * self.shock
            recent[:row] += excess * self.is_level
            recent[row] -= excess * ~self.is_level
        return recent[memory:]

    @lru_cache(maxsize=512)  # noqa: B019  (every batch of paths asks again)
    def outset(self, start: Start, horizon: int) -> tuple[Floats, Floats, Floats, Floats]:
        """The last calmed state, the mean paths with and without calming, and the volatility."""
        states = start.states[-4 * (self.reach + 3) :]
        calmed, still = self.calmed(states), np.zeros((1, horizon, states.shape[1]))
        volatility = self.volatility(self.shocks(states), np.array([-1]), horizon)
        return (
            calmed[-1],
            self.mean_path(calmed[None], still),
            self.mean_path(states[None], still),
            volatility,
        )

    def jump_off(self, start: Start) -> Floats:
        return self.outset(start, 1)[0]

    def deviation_shocks(self, deviation: Floats) -> Floats:
        """The shocks that move a path by `deviation` `(H, K)`."""
        padded = np.vstack([np.zeros_like(deviation[:1]), deviation])
        return self.shocks(padded)[1:] + self.intercept / self.shock

    def follow(self, targets: Floats, rng: np.random.Generator | None = None) -> Floats:
        """Complete a deviation `(H, K)` from the mean path: NaN cells respond to the others, step by step.

        With `rng` they get their own shocks too.
        """
        root = self.correlation_root * self.shock
        covariance = root.T @ root
        start = self.reach + 3
        path = np.zeros((start + len(targets), targets.shape[1]))
        for now, target in enumerate(targets, start):
            older = path[now - start : now - 2].sum(axis=0)
            path[now] = path[now - 1] @ self.lags[0] + path[now - 2] @ self.lags[1] + older @ self.lags[2]
            if rng is not None:
                path[now] += rng.standard_normal(len(root)) @ root
            known = ~np.isnan(target)
            surprise = np.linalg.solve(covariance[np.ix_(known, known)], (target - path[now])[known])
            path[now] += surprise @ covariance[known]
        return path[start:]


def lagged_states(states: Floats, depth: Integers, reach: int) -> tuple[Floats, Floats, Floats]:
    """Lag 1, lag 2 and the sum of the later ones. Lags before a history's start repeat its first state."""
    rows = np.arange(len(states))
    lagged = [states[rows - np.minimum(lag, (depth - 1).clip(0))] for lag in range(1, reach + 4)]
    return lagged[0], lagged[1], np.sum(lagged[2:], axis=0)
