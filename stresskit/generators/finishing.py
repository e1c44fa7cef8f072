"""From the core's paths to the user's: any shocks, the layers, exact equalities, and the identities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from stresskit.arrays import Floats
from stresskit.expressions.identities import Identities
from stresskit.expressions.origin import Origin
from stresskit.expressions.projection import Projection
from stresskit.generators.layers import Restorer
from stresskit.generators.shocking import Shocker


@runtime_checkable
class _CanRest(Protocol):
    def at_rest(self) -> Restorer: ...


@dataclass(frozen=True, eq=False)
class Reconciler:
    """Makes paths `(n, H, D)` keep their equalities and identities, in place."""

    origin: Origin
    identities: Identities
    projection: Projection | None = None
    given: Floats | None = None
    """`(H, D)`. A derived value that is given comes back as it is, even if rounding breaks its identity."""

    def __call__(self, values: Floats) -> Floats:
        if self.projection is not None and not (reached := self.projection.apply(values)).all():
            if reached.mean() < 0.5:
                raise self.projection.unreachable()
            # The rare path that a bound keeps from a target gives way to one that got there.
            values[~reached] = values[reached][: (~reached).sum()]
        return self.derived(values)

    def nearly(self, values: Floats) -> Floats:
        """The same for paths that are only being tried, so each stays itself."""
        if self.projection is not None:
            self.projection.apply(values)
        return self.derived(values)

    def derived(self, values: Floats) -> Floats:
        self.identities.impose(self.origin, values)
        if self.given is not None and self.identities.members:
            np.copyto(values, self.given, where=~np.isnan(self.given))
        return values


@dataclass(frozen=True, eq=False)
class Finisher:
    restorers: Sequence[Restorer]
    """From the core outward."""
    primary: Sequence[int]
    """Where their result goes among the user's columns."""
    reconciler: Reconciler
    shocker: Shocker | None = None

    @property
    def last(self) -> Reconciler:
        """What finished paths keep. Shocks that come on top of what is given leave only the identities."""
        if self.shocker is not None and self.shocker.moves_given:
            return Reconciler(self.reconciler.origin, self.reconciler.identities)
        return self.reconciler

    @property
    def noise_size(self) -> int:
        return sum(restorer.noise_size for restorer in self.restorers)

    def without_satellites(self) -> "Finisher":
        """The same with every satellite at rest at its jump-off, which takes no noise and little time."""
        return replace(
            self, restorers=[r.at_rest() if isinstance(r, _CanRest) else r for r in self.restorers]
        )

    def rough(self, core: Floats, noise: Floats) -> Floats:
        """Paths in all the user's columns, before shocks and exact equalities. It may be `core` itself."""
        values, used = core, 0
        for restorer in self.restorers:
            values = restorer(values, noise[:, used : used + restorer.noise_size])
            used += restorer.noise_size
        if not self.reconciler.identities.members:
            return values
        whole = np.zeros((*values.shape[:2], len(self.reconciler.origin.names)))
        whole[..., self.primary] = values
        return whole

    def shocked(self, core: Floats, noise: Floats) -> Floats:
        """The same after the shocks. The layers see the shocked core, with the same noise."""
        if (shocker := self.shocker) is None:
            return self.rough(core, noise)
        settle = self.reconciler.nearly if shocker.moves_given else self.reconciler.derived
        before = settle(self.rough(core.copy(), noise))
        deviations = shocker.deviations(before)
        values = self.rough(shocker.core.moved(core, deviations), noise)
        if shocker.abroad:
            milder = self.rough(shocker.core.moved(core, shocker.felt_abroad(deviations)), noise)
            values[..., shocker.abroad] = milder[..., shocker.abroad]
        own = [self.reconciler.origin.positions[variable.name] for variable in shocker.own.variables]
        if own:
            values[..., own] = shocker.own.moved(before[..., own], deviations)
        return values

    def __call__(self, core: Floats, noise: Floats) -> Floats:
        return self.last(self.shocked(core, noise))
