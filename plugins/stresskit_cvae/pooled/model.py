"""A pre-trained CVAE, fitted to one history: from hidden variables to the linear-Gaussian law of a path."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import torch

from stresskit.api import Floats, Labeller
from stresskit.statespace import Basis, Cushion, Dynamics, Start, standard_normal
from stresskit_cvae.model import Model, mixing, mixing_moments
from stresskit_cvae.pooled.adaptation import Adaptation
from stresskit_cvae.pooled.economy import UNEMPLOYMENT, WINDOW, Economy
from stresskit_cvae.pooled.network import PooledNetwork
from stresskit_cvae.pooled.noise import Noise
from stresskit_cvae.pooled.outlook import JumpOff, Outlook
from stresskit_cvae.pooled.stretch import even_scores, quarters_for
from stresskit_cvae.profiles import Profile
from stresskit_cvae.runtime import one_thread

_TILT_PATHS, _MOST_TILTS, _ELITE, _STRIDE = 512, 5, 0.15, 1.5
# A disruption begins at this normal score of the mixing variable, and is at its worst from this one.
_DISRUPTED_FROM, _DISRUPTED_FULLY = 2.1, 4.0
_DISRUPTION_LEFT_AFTER_A_YEAR = 0.2


@dataclass(frozen=True, eq=False)
class PooledModel:
    network: PooledNetwork
    adaptation: Adaptation
    local: Model
    """The backbone, and the scenarios that the user's library or labels define."""
    basis: Basis
    labeller: Labeller

    @cached_property
    def economy(self) -> Economy:
        return Economy(self.basis.variables, self.labeller.periods_per_year)

    @cached_property
    def noise(self) -> Noise:
        return Noise(
            self.local.backbone, self.economy, self.adaptation, self.basis.scale * self.economy.points
        )

    @cached_property
    def _taught_noise(self) -> Noise:
        return replace(self.noise, cross_effects=True)

    @property
    def growth_links(self) -> Floats:
        """`(K, K)`: how each growth rate moves with the leads' in a stress, in model coordinates."""
        sizes, grows, own = self.noise.sizes, ~self.economy.is_level, np.diag(self.adaptation.following)
        others = self.adaptation.stress_following * ~np.eye(len(own), dtype=bool)
        links: Floats = others * np.outer(grows / np.where(own < 1, 1 - own, 1) / sizes, grows * sizes)
        return links

    @property
    def hidden_size(self) -> int:
        """A mixing variable for each step, then z for each stretch."""
        stretches = quarters_for(self.local.horizon, self.economy.per_year) // WINDOW
        return self.local.horizon + stretches * self.local.settings.latent_dim

    def dynamics(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        with one_thread(), torch.inference_mode():
            if scenario in self.local.components:
                return self._taught(hidden, start, scenario)
            return self._law(self.outlook(start, scenario), hidden)

    def cushions(self, start: Start) -> tuple[Cushion, ...]:
        """The noise has no bound, so unemployment and growth rates need a last guard."""
        assert start.levels is not None
        columns = self.basis.kept[self.economy.categories == UNEMPLOYMENT]
        (floor, knee), lowest = self.adaptation.unemployment_cushion, start.levels[:, columns].min(axis=0)
        cushions = [
            Cushion(int(i), floor * low, knee * low)
            for i, low in zip(columns, lowest, strict=True)
            if low > 0
        ]
        for i, variable in enumerate(self.basis.coordinates.variables):
            if variable.kind == "growth_rate" and variable.transform == "none" and i in self.basis.kept:
                halved = -50 * variable.point
                cushions += (
                    [Cushion(i, 1.9 * halved, halved)] if start.levels[:, i].min() > 2 * halved else []
                )
        return tuple(cushions)

    def profile(self, start: Start, scenario: str, resting: Profile) -> Profile:
        """The scenario's central path from `start`, which depends on the jump-off as `resting` does."""
        with one_thread(), torch.inference_mode():
            path = self.outlook(start, scenario).central_states
        return Profile(path - resting.slope * self.local.backbone.jump_off(start), resting.slope)

    @lru_cache(maxsize=64)  # noqa: B019  (every batch of paths asks again)
    def outlook(self, start: Start, scenario: str | None) -> Outlook:
        jump_off = self._jump_off(start)
        first = (
            jump_off.forecast
            if scenario is None
            else jump_off.forecast.under(scenario, self._tilt(jump_off, scenario))
        )
        return Outlook(jump_off, first, self.local.horizon)

    @lru_cache(maxsize=64)  # noqa: B019
    def _jump_off(self, start: Start) -> JumpOff:
        return JumpOff(self.network, self.noise, self.basis, start, self.local.settings.tail)

    def _law(self, outlook: Outlook, hidden: Floats) -> Dynamics:
        states, sizes = self._drawn(outlook, hidden)
        states -= self.noise.echo(outlook.jump_off.start, outlook.horizon)[..., None]
        return self.noise.dynamics(
            sizes.transpose(2, 0, 1), states.transpose(2, 0, 1), self.local.settings.noise
        )

    def _drawn(self, outlook: Outlook, hidden: Floats) -> tuple[Floats, Floats]:
        tails, scores = np.hsplit(hidden, [outlook.horizon])
        states, sizes = outlook.draw(scores.reshape(len(hidden), outlook.stretches, -1))
        tail, shares = self.local.settings.tail, self.adaptation.tail_share
        mixed = mixing(tails.T, tail)
        for share in np.unique(shares).tolist():
            # A thinner tail keeps the same variance.
            gain = (mixing_moments(tail)[1] / mixing_moments(tail, share)[1]) ** 0.5
            factor = mixed**share * (gain * self.local.settings.noise)
            for k in np.flatnonzero(shares == share):
                sizes[:, k] *= factor
        paths = np.flatnonzero((tails > _DISRUPTED_FROM).any(axis=1))
        depths = ((tails[paths].T - _DISRUPTED_FROM) / (_DISRUPTED_FULLY - _DISRUPTED_FROM)).clip(0, 1) ** 2
        left = _DISRUPTION_LEFT_AFTER_A_YEAR ** (1 / self.economy.per_year)
        for step in range(1, len(depths)):
            np.maximum(depths[step], left * depths[step - 1], out=depths[step])
        sizes[..., paths] += depths[:, None] * self.adaptation.disruption[:, None] * self.local.settings.noise
        return states, sizes

    def _taught(self, hidden: Floats, start: Start, scenario: str | None) -> Dynamics:
        """The local network draws the window, around the scenario's profile. The forecast's cycles follow."""
        local, component = self.local, self.local.components[scenario]
        assert component.profile is not None
        window, horizon = local.window, local.horizon
        z = hidden[:, horizon : horizon + local.settings.latent_dim]
        shift, scale = local.shocks(np.hstack([0 * z[:, :1], z, hidden[:, :horizon]]), component, 1.0)
        offset = component.profile.path(local.backbone.jump_off(start)) - self._taught_noise.echo(
            start, horizon
        )
        if horizon > window:
            calm = hidden.copy()
            calm[:, horizon : horizon + local.settings.latent_dim] = 0
            outlook = self.outlook(start, None)
            states, sizes = (each.transpose(2, 0, 1)[:, window:] for each in self._drawn(outlook, calm))
            usual = self._drawn(outlook, 0 * hidden[:1])[0][window:, :, 0]
            offset = offset + np.pad(states - usual, ((0, 0), (window, 0), (0, 0)))
            scale[:, window:] = sizes
        return self._taught_noise.dynamics(scale, offset, drift=0, shift=shift)

    def _tilt(self, jump_off: JumpOff, scenario: str) -> Floats:
        """Move the prior toward the paths that meet the rule, by the cross-entropy method."""
        start, coordinates, horizon = jump_off.start, self.basis.coordinates, self.labeller.span
        assert start.levels is not None
        history, latent = coordinates.unlink(start.levels), self.local.settings.latent_dim
        labeller, rng, tilt = (
            self.labeller.from_rows(history, -1),
            np.random.default_rng(0),
            np.zeros(latent, np.float32),
        )
        stretches = quarters_for(horizon, self.economy.per_year) // WINDOW
        hidden = np.hstack(
            [standard_normal(rng, _TILT_PATHS, horizon), even_scores(_TILT_PATHS, stretches * latent)]
        )
        noise = standard_normal(rng, _TILT_PATHS, (horizon + 1) * len(self.basis.kept)).reshape(
            _TILT_PATHS, horizon + 1, -1
        )
        for _ in range(_MOST_TILTS):
            outlook = Outlook(jump_off, jump_off.forecast.under(scenario, tilt), horizon)
            states = self._law(outlook, hidden).simulate(start.states[None], noise)
            values = coordinates.bounded_values(self.basis.levels(states, start.anchor))
            shortfall = labeller.shortfall(scenario, values, history[-1])
            if (shortfall == 0).mean() >= self.adaptation.share_meeting_rule:
                break
            tilt = tilt + _STRIDE * hidden[
                shortfall <= np.quantile(shortfall, _ELITE), horizon : horizon + latent
            ].mean(axis=0)
        return tilt
