"""The noise around the cycle. It runs through the user's backbone, so it has the history's own texture."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stresskit.api import Booleans, Floats
from stresskit.statespace import Dynamics, Start
from stresskit_cvae.backbone import Backbone
from stresskit_cvae.pooled.adaptation import Adaptation
from stresskit_cvae.pooled.economy import OTHER_TREND, WINDOW, Economy


@dataclass(frozen=True, eq=False)
class Noise:
    backbone: Backbone
    economy: Economy
    adaptation: Adaptation
    sizes: Floats
    """Points or percent for one unit of each state."""
    cross_effects: bool = False
    """Whether one series' noise passes into others later. Beside the cycle, that would count links twice."""

    @property
    def steps(self) -> int:
        """The periods within the network's window."""
        return max(1, WINDOW * self.economy.per_year // 4)

    def dynamics(
        self,
        scale: Floats | None = None,
        offset: Floats | None = None,
        drift: float = 1,
        shift: Floats | None = None,
    ) -> Dynamics:
        root = self.backbone.correlation_root
        drifting = root * (drift * self.backbone.drift * self.backbone.shock * ~self._settles)
        return Dynamics(
            self._lags[None],
            root[None],
            np.zeros(len(root)) if shift is None else shift,
            scale,
            offset,
            drifting,
            reach=self.backbone.reach,
            correction=self._correction,
        )

    @lru_cache(maxsize=64)  # noqa: B019  (every batch of paths asks again)
    def echo(self, start: Start, horizon: int) -> Floats:
        """What the lags carry on from the history by themselves, `(H, K)`. A central path replaces it."""
        still = np.zeros((1, horizon + 1, len(self.sizes)))
        echo: Floats = self.dynamics().simulate(start.states[None], still)[0].astype(np.float32)
        return echo

    def backbone_variance(self, shock_variances: Floats) -> Floats:
        """`(steps, K)`: of the levels under the backbone alone. Shocks are in units of the usual one."""
        return _summed(*self._backbone_responses, shock_variances)

    def shock_variances(self, wanted: Floats) -> Floats:
        """Those `(steps, K)` that give the levels about the `wanted` variance."""
        responses, drift = self._responses
        wanted, variances = np.maximum(wanted - drift, wanted / 4), np.ones_like(wanted)
        for _ in range(2):
            variances *= wanted / _summed(responses, 1e-30, variances)
        leader = self.adaptation.leader
        return variances.clip(0.1, 10)[:, leader]

    @cached_property
    def _settles(self) -> Booleans:
        return self.economy.is_level & (self.economy.categories < OTHER_TREND)

    @cached_property
    def _lags(self) -> Floats:
        """Unemployment and interest rates are pulled back, so that decades stay sensible."""
        lags = self.backbone.lags * np.maximum(np.eye(len(self.sizes)), self.cross_effects)
        lasting = np.diag(lags[0] + lags[1] + (self.backbone.reach + 1) * lags[2])
        momentum = np.diag(lags[2] - lags[1]).clip(0, 0.9)
        most = 1 - (1 - self.adaptation.settling ** (4 / self.economy.per_year)) * (1 - momentum)
        lags[0] -= np.diag((lasting - most).clip(0) * self._settles)
        return lags

    @cached_property
    def _correction(self) -> Floats | None:
        leader, pull = self.adaptation.leader, self.adaptation.pull
        if not pull.any():
            return None
        correction = np.diag(-pull)
        correction[leader, np.arange(len(pull))] += pull * self.sizes[leader] / self.sizes
        return correction

    @cached_property
    def _responses(self) -> tuple[Floats, Floats]:
        return self._squared_responses(self.dynamics(self.backbone.shock))

    @cached_property
    def _backbone_responses(self) -> tuple[Floats, Floats]:
        return self._squared_responses(self.backbone.dynamics(0 * self.sizes, self.backbone.shock, drift=1))

    def _squared_responses(self, dynamics: Dynamics) -> tuple[Floats, Floats]:
        """The variance `(steps, K)` of the levels from the first period's shocks, and from the drift."""
        width = len(self.sizes)
        impulses = np.zeros((2, width, self.steps + 1, width))
        impulses[0, :, 0] = impulses[1, :, -1] = np.eye(width)
        states = dynamics.simulate(np.zeros((1, 1, width)), impulses.reshape(2 * width, -1, width))
        levels = np.where(self.economy.is_level, states, states.cumsum(axis=1)) * self.sizes
        return (levels[:width] ** 2).sum(axis=0), (levels[width:] ** 2).sum(axis=0)


def _summed(responses: Floats, drift: Floats | float, shock_variances: Floats) -> Floats:
    lags = np.subtract.outer(*[np.arange(len(responses))] * 2)
    total: Floats = np.einsum("hjk,jk->hk", responses[lags] * (lags >= 0)[..., None], shock_variances) + drift
    return total
