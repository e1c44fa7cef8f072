"""The linear backbone: a shrunken autoregression whose shocks the network models.

Each series is regressed on every series' last value, last change and distance from its three-year average. The
priors depend on what a series is: rates are close to random walks, levels have momentum, growth returns to its
mean, and asset prices owe little to anything else.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.signal import lfilter

from stresskit.arrays import Booleans, Floats, Integers
from stresskit.generators.autoregression import (
    Prior,
    Regression,
    fit_autoregression,
    robust_spread,
    shrunken_covariance,
)
from stresskit.generators.basis import Basis
from stresskit.generators.dynamics import Dynamics, square_root
from stresskit.generators.training import Start, Training

T = dict(
    half_life=40.0,
    memory=3.0,
    tail=8.0,
    rate_decay=0.015,
    rate_sd=0.01,
    level_sd=0.03,
    level_decay=0.04,
    momentum=0.55,
    momentum_sd=0.2,
    growth_sd=0.1,
    slow=0.07,
    price_slow=0.2,
    slow_sd=0.06,
    second_sd=0.13,
    level_slow_sd=0.07,
    x_change=0.085,
    x_level=0.007,
    x_second=0.033,
    x_slow=0.033,
    asset_x=0.2,
    level_int=140.0,
    drift_g=0.15,
    drift_l=0.08,
    drift_a=0.06,
    vol_hl=0.33,
    vol_w=0.5,
    vol_decay=1.5,
    common=0.4,
    level_scale=0.9,
    scale=1.0,
    clean=3.5,
    cap=0.025,
)
_CLIP = 3.0


@dataclass(frozen=True)
class Kinds:
    """Which prior each state gets."""

    level: Booleans
    rate: Booleans
    prices: Booleans
    asset: Booleans

    @classmethod
    def of(cls, basis: Basis) -> "Kinds":
        variables = basis.variables
        level = np.array([not v.differenced and v.kind != "growth_rate" for v in variables])
        rate = np.array([v.kind == "interest_rate" and v.base is None for v in variables])
        prices = np.array([v.category == "prices" or v.role == "inflation" for v in variables])
        asset = np.array([v.category in ("equity", "exchange_rate", "commodity") for v in variables])
        return cls(level, rate, prices & ~level, asset & ~level)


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
        last, second, older = _lagged(states, depth, self.reach)
        expected = last @ self.lags[0] + second @ self.lags[1] + older @ self.lags[2] + self.intercept
        return (states - expected) / self.shock

    def volatility(self, shocks: Floats, rows: Integers, horizon: int) -> Floats:
        """The size of the shocks `(n, H, K)` that follow `rows`, starting from their recent size."""
        carried, weight, fade = self.volatility_memory
        excess = lfilter([1 - carried], [1, -carried], np.minimum(shocks**2, _CLIP**2) - 1, axis=0)
        recent = np.log(np.asarray(excess)[rows] + 1.05) / 2
        recent += T["common"] * (recent.mean(axis=1, keepdims=True) - recent)
        sizes: Floats = np.exp(weight * recent[:, None] * fade ** np.arange(horizon)[:, None])
        return sizes

    def calmed(self, states: Floats) -> Floats:
        """The last states without the outsized part of any shock, which is not expected to echo.

        A level keeps the shock as a step, so it stays where it is but gains no momentum.
        """
        memory = self.reach + 3
        recent = states[np.arange(-2 * memory, 0).clip(-len(states))]
        for row in range(memory, 2 * memory):
            shock = self.shocks(recent[row - memory : row + 1])[-1]
            excess = (shock - shock.clip(-T["clean"], T["clean"])) * self.shock
            recent[:row] += excess * self.is_level
            recent[row] -= excess * ~self.is_level
        return recent[memory:]

    @lru_cache(maxsize=64)  # noqa: B019  (every batch of paths asks again)
    def outset(self, start: Start, horizon: int) -> tuple[Floats, Floats, Floats, Floats]:
        """From `start`: the last calmed state, the mean paths with and without calming, and the volatility."""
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


def fit_backbone(training: Training, basis: Basis, periods_per_year: int) -> Backbone:
    states, depth = training.completions[0], training.depth
    rows = np.flatnonzero(depth > 2)
    memory = int(min(max(3, round(T["memory"] * periods_per_year)), depth.max()))
    last, second, older = (lagged[rows] for lagged in _lagged(states, depth, memory - 3))
    weights = np.ones(len(rows))
    if training.is_one_history:
        weights = 0.5 ** ((rows[-1] - rows) / periods_per_year / T["half_life"])
    plain = Regression(states[rows], last, rows, training.observed[rows])
    counted = weights[:, None] * plain.observed + 1e-9
    correlation, shock = plain.persistence()
    kinds = Kinds.of(basis)
    rest = _rest(plain.targets, counted, basis)

    slow = (last + second + older) / memory - last
    regressors = np.hstack([last - rest, last - second, slow, np.ones((len(rows), 1))])
    regression = Regression(plain.targets - rest, regressors, rows, plain.observed)
    prior = _prior(kinds, correlation, shock, periods_per_year)
    fitted = fit_autoregression(regression, prior, weights, T["tail"])
    on_last, on_change, on_slow = fitted.lags
    on_each = on_slow / memory
    lags = np.array([on_last + on_change - on_slow + on_each, on_each - on_change, on_each])
    lags = _stable(lags, memory - 3)

    residuals = fitted.residuals(regression)
    spread = robust_spread(residuals, counted)
    clipped = (residuals / spread).clip(-_CLIP, _CLIP)
    covariance = shrunken_covariance(clipped, weights)
    sizes = np.sqrt(np.diag(covariance))
    quarters = 4 / periods_per_year
    drift = np.select([kinds.level, kinds.asset], [T["drift_l"], T["drift_a"]], T["drift_g"]) * np.sqrt(
        quarters
    )
    fades = 0.5 ** (1 / periods_per_year / np.array([T["vol_hl"], T["vol_decay"]]))
    return Backbone(
        lags=lags,
        reach=memory - 3,
        intercept=fitted.intercept + rest - rest @ (lags[0] + lags[1] + (memory - 2) * lags[2]),
        correlation_root=square_root(covariance / np.outer(sizes, sizes)),
        shock=spread * np.where(kinds.level, T["level_scale"], 1) * T["scale"],
        drift=drift * min(1, np.sqrt(50 * periods_per_year / len(rows))),
        rest=rest,
        persistence=np.diag(prior.mean).clip(0, 1),
        is_level=kinds.level,
        volatility_memory=np.array(
            [fades[0], T["vol_w"] * training.is_one_history / max(1, quarters**0.5), fades[1]]
        ),
    )


def _lagged(states: Floats, depth: Integers, reach: int) -> tuple[Floats, Floats, Floats]:
    """Lag 1, lag 2 and the sum of the later ones. Lags before a history's start repeat its first state."""
    rows = np.arange(len(states))
    lagged = [states[rows - np.minimum(lag, (depth - 1).clip(0))] for lag in range(1, reach + 4)]
    return lagged[0], lagged[1], np.sum(lagged[2:], axis=0)


def _rest(states: Floats, weights: Floats, basis: Basis) -> Floats:
    """A mean that outliers barely move. An exchange rate has no trend."""
    mean = np.average(states, axis=0, weights=weights)
    spread = robust_spread(states, weights)
    mean += np.average((states - mean).clip(-2 * spread, 2 * spread), axis=0, weights=weights)
    trendless = [v.category == "exchange_rate" and v.differenced for v in basis.variables]
    return np.where(trendless, -basis.center[basis.kept] / basis.scale, mean)


def _prior(kinds: Kinds, correlation: Floats, shock: Floats, periods_per_year: int) -> Prior:
    """On the last value, the last change and the slow average. The figures are for quarters."""
    quarters, width = 4 / periods_per_year, len(shock)
    level, rate, asset = kinds.level, kinds.rate, kinds.asset
    slow = np.select([level | asset, kinds.prices], [0, T["price_slow"]], T["slow"])
    last = np.select(
        [rate, level, asset],
        [
            (1 - T["rate_decay"]) ** quarters,
            np.minimum(correlation + T["cap"] * quarters, (1 - T["level_decay"]) ** quarters),
            0.05,
        ],
        correlation + slow * (1 - correlation),
    )
    smooth = ((np.maximum(correlation, 0) ** (1 / quarters) - 0.8) / 0.15).clip(0, 1)
    momentum = level * smooth * T["momentum"] * min(quarters, 1 / quarters) ** 0.5
    mean = np.vstack([np.diag(last), np.diag(momentum), np.diag(slow), np.zeros(width)])

    own = [
        np.select([rate, level], [T["rate_sd"] * quarters, T["level_sd"] * quarters], T["growth_sd"]),
        np.where(level, T["momentum_sd"], T["second_sd"]),
        np.where(level, T["level_slow_sd"], T["slow_sd"]),
    ]
    cross = [
        np.where(level, T["x_level"] * quarters, T["x_change"]),
        np.where(level, T["x_change"], T["x_second"]),
        np.full(width, T["x_slow"] * min(1, quarters)),
    ]
    # The others together may explain the same share however many they are.
    openness = np.sqrt(16 / max(width, 8)) * np.where(asset, T["asset_x"], 1)
    penalties = [
        (shock[:, None] / np.where(np.eye(width, dtype=bool), on_own, on_others[:, None] * openness)) ** 2
        for on_own, on_others in zip(own, cross, strict=True)
    ]
    return Prior(mean, np.vstack([*penalties, np.where(level | asset, T["level_int"] / quarters, 1)]))


def _stable(lags: Floats, reach: int) -> Floats:
    """Damp the lags until a shock no longer grows over the long run."""
    width = lags.shape[1]
    steps = 25 * (reach + 3)
    noise = np.zeros((4, steps + 1, width))
    noise[:, 0] = np.random.default_rng(0).standard_normal((4, width))
    for _ in range(100):
        dynamics = Dynamics(lags[None], np.eye(width)[None], np.zeros(width), reach=reach)
        with np.errstate(over="ignore", invalid="ignore"):
            size = np.abs(dynamics.simulate(np.zeros((1, 1, width)), noise)).max(axis=(0, 2))
        if size[-steps // 5 :].max() <= size[: steps // 5].max():
            break
        lags = lags * 0.997
    return lags
