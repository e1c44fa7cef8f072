"""The law of paths from one jump-off: the network's stretches, blended with the backbone and joined up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stresskit.api import Floats
from stresskit.statespace import Basis, Start
from stresskit_cvae.model import mixing_moments
from stresskit_cvae.pooled.economy import OTHER_LEVEL, OUTPUT, PRICES, UNEMPLOYMENT, WINDOW
from stresskit_cvae.pooled.features import ABSOLUTE, CYCLICAL, NO_FLOOR, Examples
from stresskit_cvae.pooled.network import LEAST_LOG_SLOPE, PooledNetwork
from stresskit_cvae.pooled.noise import Noise
from stresskit_cvae.pooled.stretch import Stretch, bent, carried, quarters_for, unbent

# The noise keeps this share of a variance, so that given values can always be met.
_LEAST_NOISE = 0.25
_OKUN_YEARS = 15
# In logs: no z makes the shocks more than about three times their usual size. The tails go on from there.
_MOST_TURBULENCE = 1.1


@dataclass(frozen=True)
class Spread:
    """How the paths of one stretch vary."""

    loadings: Floats
    """`(K, factors)`."""
    persistence: Floats
    shock: Floats
    """`(steps, K)`: the usual size of the shocks, in model coordinates."""
    log_turbulence: Floats
    """`(WINDOW, K)`: what the factors add to the shocks' log size in the forecast, on average."""


@dataclass(frozen=True, eq=False)
class JumpOff:
    """What all scenarios from one start share."""

    network: PooledNetwork
    noise: Noise
    basis: Basis
    start: Start
    tail: float

    @cached_property
    def series(self) -> Floats:
        """The stationary series up to the jump-off, from each one's first observation."""
        series = self.basis.center[self.basis.kept] + self.start.states * self.basis.scale
        if self.start.observed is None:
            return series
        begun = np.logical_or.accumulate(self.start.observed) | ~self.start.observed.any(axis=0)
        return np.where(begun, series, np.nan)

    @cached_property
    def past(self) -> Examples:
        economy = self.noise.economy
        return Examples.of(economy, economy.windows(self.series, np.array([len(self.series) - 1])))

    @cached_property
    def room(self) -> Floats:
        room: Floats = np.where(
            self.past.room[0] < NO_FLOOR, self.past.room[0] * self.past.unit[0], 1e12 * self.past.unit[0]
        )
        return room

    @cached_property
    def forecast(self) -> Stretch:
        return Stretch.of(self.network, self.past)

    @cached_property
    def later(self) -> Stretch:
        """Later stretches start from an economy at rest, since the decoder sees no generated value."""
        own, economy = self.past.own.copy(), self.noise.economy
        own[..., CYCLICAL] = 0
        level = self.noise.adaptation.normal * economy.points
        own[..., ABSOLUTE.stop - 1] = np.where(economy.is_level, np.arcsinh(level / 2) - 1.5, own[..., -1])
        return Stretch.of(self.network, replace(self.past, own=own, economy=np.nan * self.past.economy))

    @cached_property
    def first_spread(self) -> Spread:
        steps = self.noise.steps
        return self._spread(
            self.forecast, self.noise.backbone.outset(self.start, steps)[3][0], self.disagreement(steps)
        )

    @cached_property
    def later_spread(self) -> Spread:
        spread = self._spread(self.later, np.ones((self.noise.steps, 1)), 0)
        settling = np.where(self.noise.economy.is_level, self.noise.adaptation.settling, 1)
        usual = np.sqrt((spread.shock**2).mean(axis=0, keepdims=True))
        return replace(spread, persistence=np.minimum(spread.persistence, settling), shock=usual)

    @cached_property
    def ratio_gaps(self) -> Floats:
        """How far each stable ratio is from its mean."""
        levels = np.cumsum((self.series * self.noise.economy.points)[:0:-1], axis=0)
        gaps = np.nan_to_num(levels - levels[:, self.noise.adaptation.leader])
        mean: Floats = gaps.sum(axis=0) / (gaps != 0).sum(axis=0).clip(1)
        return mean

    def settled(self, moves: Floats, horizon: int) -> Floats:
        """A stretch's mean moves `(WINDOW, K)` for each period of a horizon, going on toward normal."""
        economy, adaptation = self.noise.economy, self.noise.adaptation
        steps = np.arange(1, quarters_for(horizon, economy.per_year) - WINDOW + 1)[:, None]
        fading, normal = adaptation.settling**steps, adaptation.normal * economy.points
        level = unbent(normal - self.series[-1] * economy.points, self.room)
        growth = normal * economy.per_year / 4
        onward = np.where(
            economy.is_level,
            level + (moves[-1] - level) * fading,
            moves[-1] + (growth + (moves[-1] - moves[-2] - growth) * fading).cumsum(axis=0),
        )
        return economy.by_period(np.vstack([moves, onward]), horizon)

    def backbone_moves(self, horizon: int) -> Floats:
        states = self.noise.backbone.outset(self.start, horizon)[1][0]
        series = self.basis.center[self.basis.kept] + states * self.basis.scale
        return self.noise.economy.moves(series, self.series[-1])

    def disagreement(self, horizon: int) -> Floats:
        """How far `(H, K)` the backbone's forecast lies above the network's."""
        return unbent(self.backbone_moves(horizon), self.room) - self.settled(self.forecast.mean, horizon)

    def jobless_excess(self, horizon: int) -> Floats:
        """`(H, K)`: any rise in unemployment that neither its momentum nor weak growth explains."""
        economy, adaptation, steps = self.noise.economy, self.noise.adaptation, self.noise.steps
        excess = np.zeros((max(horizon, steps), len(self.room)))
        if {OUTPUT, UNEMPLOYMENT} <= set(economy.leads):
            output, jobless, per_year = economy.leads[OUTPUT], economy.leads[UNEMPLOYMENT], economy.per_year
            centre = self.settled(self.forecast.mean, steps) + adaptation.backbone_share * self.disagreement(
                steps
            )
            recent = self.series[-_OKUN_YEARS * per_year :] * economy.points
            changes = np.nan_to_num(np.diff(recent[:, jobless]))
            # The growth at which unemployment has lately held still, and the rise that is already under way.
            even = np.nanmean(recent[:, output]) + changes.mean() / adaptation.okun
            pace, periods = max(0, changes[-per_year:].mean()), np.arange(1, steps + 1)
            shortfall = np.maximum.accumulate((even * periods - centre[:, output]).clip(0))
            explained = pace * np.exp(-periods / per_year).cumsum() + adaptation.okun * shortfall
            excess[:steps, jobless] = (centre[:, jobless] - explained).clip(0)
            fading = adaptation.settling[jobless] ** (np.arange(1, len(excess) - steps + 1) * 4 / per_year)
            excess[steps:, jobless] = excess[steps - 1, jobless] * fading
        return excess[:horizon]

    def _spread(self, stretch: Stretch, volatility: Floats, disagreement: Floats | float) -> Spread:
        noise, adaptation, economy = self.noise, self.noise.adaptation, self.noise.economy
        (size, square), share = mixing_moments(self.tail), adaptation.backbone_share
        pooled = economy.by_period(stretch.variance(square), noise.steps)
        own = noise.backbone_variance(np.broadcast_to(volatility**2 * square / size**2, pooled.shape))
        own *= adaptation.backbone_widening**2
        total = ((1 - share) * adaptation.widening * np.sqrt(pooled) + share * np.sqrt(own)) ** 2
        # Either may be right, so bands are wider where the two disagree.
        total += np.minimum(share * (1 - share) * disagreement**2, total)

        gain = np.sqrt(total / pooled).mean(axis=0)
        loadings = adaptation.following @ (
            stretch.loadings * np.where(economy.is_lead, gain, adaptation.widening)[:, None]
        )
        quarterly = noise.backbone.persistence ** (economy.per_year / 4)
        persistence = np.where(economy.categories == OTHER_LEVEL, quarterly, stretch.persistence)
        cycle = carried(loadings @ stretch.typical_factors, persistence[:, None]).var(axis=-1)
        cycle = economy.by_period(cycle, noise.steps)
        kept = np.minimum(1, (1 - _LEAST_NOISE) / (cycle / total + 1e-12).mean(axis=0))
        variances = noise.shock_variances(np.maximum(total - kept * cycle, _LEAST_NOISE * total))
        turbulence = np.exp(2 * stretch.size_loadings @ stretch.typical_factors).mean(axis=-1)
        return Spread(
            loadings * np.sqrt(kept)[:, None],
            persistence,
            np.sqrt(variances / square) * noise.backbone.shock,
            np.log(turbulence) / 2,
        )


@dataclass(frozen=True, eq=False)
class Outlook:
    """One scenario from one jump-off. Its first stretch has the label, and the later ones have none."""

    jump_off: JumpOff
    first: Stretch
    horizon: int

    @property
    def stretches(self) -> int:
        return quarters_for(self.horizon, self.jump_off.noise.economy.per_year) // WINDOW

    def draw(self, scores: Floats) -> tuple[Floats, Floats]:
        """The mean states and the shocks' sizes, `(H, K, n)`, for z's scores `(n, stretches, latent)`."""
        economy, width = self.jump_off.noise.economy, len(self.jump_off.room)
        parts: list[Floats] = [self._loadings[0] @ self.first.factors(scores[:, 0])]
        if later := self.stretches - 1:
            factors = self.jump_off.later.factors(
                scores[:, 1:].swapaxes(0, 1).reshape(later * len(scores), -1)
            )
            parts += np.split(self._loadings[1] @ factors, later, axis=-1)
        both = np.concatenate(parts) if later else parts[0]
        moves, log_size = economy.by_period(self._cycle(both[:, :width]), self.horizon), both[:, width:]
        moves += self._level[..., None]
        log_size = economy.by_period(log_size, self.horizon)
        np.minimum(log_size, self._turbulence[..., None] + _MOST_TURBULENCE, out=log_size)
        for k in np.flatnonzero(self.jump_off.past.room[0] < NO_FLOOR):
            room = self.jump_off.room[[k]].astype(np.float32)
            log_size[:, k] += (moves[:, k] / room).clip(LEAST_LOG_SLOPE, 0)
            moves[:, k] = bent(moves[:, k], room)
        sizes = np.exp(log_size)
        sizes *= self._shock[..., None]
        return self._states(moves), sizes

    @cached_property
    def centre(self) -> Floats:
        """The mean move `(H, K)`, before any bend: the forecast's, and what the label adds to it."""
        jump_off, first = self.jump_off, self.first
        adaptation = jump_off.noise.adaptation
        pushes = (first.typical_factors - jump_off.forecast.typical_factors).mean(axis=-1)
        pushes = pushes @ first.loadings.T
        prices, most = jump_off.noise.economy.categories == PRICES, adaptation.largest_disinflation
        pushes = np.where(prices & (pushes < 0), most * np.tanh(pushes / most), pushes)
        following = adaptation.stress_following if self._is_stress else adaptation.following
        pushes = pushes @ following.T
        if self._is_stress:
            # A follower's centre is the backbone's, so it answers all that sets the leads apart from it.
            steps, follows = jump_off.noise.steps, ~jump_off.noise.economy.is_lead
            apart = (adaptation.stress_share - 1) * jump_off.disagreement(steps)[-1] / WINDOW
            pushes += follows * (following @ (apart * ~follows))
        effect = carried(pushes, jump_off.first_spread.persistence)
        labelled = jump_off.settled(jump_off.forecast.mean + effect, self.horizon)
        share = adaptation.stress_share if self._is_stress else adaptation.backbone_share
        return labelled + share * jump_off.disagreement(self.horizon) - jump_off.jobless_excess(self.horizon)

    @cached_property
    def central_states(self) -> Floats:
        """`(H, K)`."""
        return self._states(bent(self.centre, self.jump_off.room)[..., None])[..., 0]

    @property
    def _is_stress(self) -> bool:
        return self.first.condition not in ("", "baseline")

    @cached_property
    def _widening(self) -> Floats:
        return self.jump_off.noise.adaptation.stress_widening**self._is_stress

    @cached_property
    def _loadings(self) -> list[Floats]:
        """Those of the cycle above those of the log size, for the first stretch and for any others."""
        jump_off = self.jump_off
        pairs = [[jump_off.first_spread.loadings * self._widening[:, None], self.first.size_loadings]]
        if self.stretches > 1:
            pairs.append([jump_off.later_spread.loadings, jump_off.later.size_loadings])
        return [np.vstack(pair).astype(np.float32) for pair in pairs]

    def _cycle(self, pushes: Floats) -> Floats:
        carried(pushes[:WINDOW], self.jump_off.first_spread.persistence[:, None].astype(np.float32))
        if self.stretches > 1:
            carried(pushes[WINDOW - 1 :], self.jump_off.later_spread.persistence[:, None].astype(np.float32))
        return pushes

    @cached_property
    def _level(self) -> Floats:
        """The centre less the cycle's mean, which it already holds."""
        stretches = [self.first, *[self.jump_off.later for _ in range(self.stretches - 1)]]
        pushes = [
            self._loadings[min(i, 1)][: self.centre.shape[1]]
            @ stretch.typical_factors.mean(axis=-1, keepdims=True)
            for i, stretch in enumerate(stretches)
        ]
        mean = self.jump_off.noise.economy.by_period(
            self._cycle(np.concatenate(pushes))[..., 0], self.horizon
        )
        return (self.centre - mean).astype(np.float32)

    @cached_property
    def _turbulence(self) -> Floats:
        jump_off = self.jump_off
        parts = [jump_off.first_spread, *[jump_off.later_spread for _ in range(self.stretches - 1)]]
        turbulence = np.vstack([part.log_turbulence for part in parts])
        return jump_off.noise.economy.by_period(turbulence, self.horizon).astype(np.float32)

    @cached_property
    def _shock(self) -> Floats:
        shock: list[Floats] = [self.jump_off.first_spread.shock * self._widening]
        if self.stretches > 1:
            shock.append(self.jump_off.later_spread.shock.repeat(self.horizon, axis=0))
        return (np.vstack(shock)[: self.horizon] / np.exp(self._turbulence)).astype(np.float32)

    def _states(self, moves: Floats) -> Floats:
        """Moves `(H, K, n)` in model coordinates, in place, with stable ratios pulled back."""
        jump_off, noise, basis = self.jump_off, self.jump_off.noise, self.jump_off.basis
        changes = np.flatnonzero(~noise.economy.is_level)
        for k in changes:
            moves[1:, k] -= moves[:-1, k]
        for k in np.flatnonzero(noise.adaptation.pull):
            gap, pull = jump_off.ratio_gaps[k], noise.adaptation.pull[k]
            for step in moves:
                step[k] -= pull * gap
                gap = gap + step[k] - step[noise.adaptation.leader[k]]
        zero = np.where(
            noise.economy.is_level, jump_off.start.states[-1], -basis.center[basis.kept] / basis.scale
        )
        moves *= (1 / noise.sizes[:, None]).astype(moves.dtype)
        moves += zero[:, None].astype(moves.dtype)
        return moves
