"""The linear-Gaussian law of a batch of paths, and its simulation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats, Integers


@dataclass(frozen=True)
class Dynamics:
    """u_t = Σ_j u_{t-j} @ lags[j] + shift_t + scale_t · (ε_t @ impact) + η @ drift, and x_t = u_t + offset_t.

    ε_t and η are standard normal. `shift`, `scale` and `offset` broadcast to `(n, H, K)`. `lags`
    `(G, p, K, K)` and `impact` `(G, K, K)` hold G sets of coefficients, and path i uses set `member[i]`.
    """

    lags: Floats
    impact: Floats
    shift: Floats
    scale: Floats | None = None
    offset: Floats | None = None
    drift: Floats | None = None
    member: Integers | None = None

    def groups(self) -> Iterator[tuple[Integers | slice, Floats, Floats]]:
        """The paths that share coefficients, with their lags and impact."""
        if self.member is None:
            yield slice(None), self.lags[0], self.impact[0]
        else:
            for member in np.unique(self.member):
                yield np.flatnonzero(self.member == member), self.lags[member], self.impact[member]

    def simulate(self, recent: Floats, noise: Floats) -> Floats:
        """Paths `(n, H, K)` after the states `recent` `(n or 1, L, K)`, from `noise` `(n, H + 1, K)`.

        The last step of the noise is η. The result has the noise's precision.
        """
        n, horizon, width = len(noise), noise.shape[1] - 1, noise.shape[2]
        order = self.lags.shape[1]

        def paths_last(array: Floats, steps: int = horizon) -> Floats:
            return np.broadcast_to(array.astype(noise.dtype, copy=False), (n, steps, width)).transpose(
                1, 2, 0
            )

        shocks, shift = paths_last(noise, horizon + 1), paths_last(self.shift)
        initial = paths_last(recent[:, recent.shape[1] - order :], order)
        paths = np.empty((order + horizon, width, n), noise.dtype)
        for index, lags, impact in self.groups():
            own = paths if isinstance(index, slice) else np.empty((*paths.shape[:2], len(index)), noise.dtype)
            own[:order] = initial[..., index]
            future = np.matmul(impact.T.astype(noise.dtype), shocks[:-1, :, index], out=own[order:])
            if self.scale is not None:
                future *= paths_last(self.scale)[..., index]
            future += shift[..., index]
            if self.drift is not None:
                future += self.drift.T.astype(noise.dtype) @ shocks[-1][:, index]
            stacked = lags[::-1].reshape(order * width, width).T.astype(noise.dtype)
            for step in range(horizon if order else 0):
                future[step] += stacked @ own[step : step + order].reshape(order * width, -1)
            if own is not paths:
                paths[..., index] = own
        if self.offset is not None:
            paths[order:] += paths_last(self.offset)
        return paths[order:].transpose(2, 0, 1)

    def sensitivity(self, weights: Floats, n: int) -> Floats:
        """How the sums `weights` `(m, H, K)` of a path respond to its noise: `(n, m, H + 1, K)`."""
        count, horizon, width = weights.shape
        result = np.zeros((n, count, horizon + 1, width), weights.dtype)
        for index, lags, impact in self.groups():
            # Backwards in time: a shock matters directly, and through the steps that it is a lag of.
            total = weights.copy()
            for step in range(horizon - 2, -1, -1):
                for lag in range(min(len(lags), horizon - 1 - step)):
                    total[:, step] += total[:, step + lag + 1] @ lags[lag].T
            scaled = total[None]
            if self.scale is not None:
                scale = np.broadcast_to(self.scale, (n, horizon, width))[index]
                scaled = scaled * np.ascontiguousarray(scale, weights.dtype)[:, None]
            mixed = scaled.reshape(-1, width) @ impact.T.astype(weights.dtype)
            result[index, :, :-1] = mixed.reshape(scaled.shape)
            if self.drift is not None:
                result[index, :, -1] = total.sum(axis=1) @ self.drift.T
        return result


def square_root(covariance: Floats) -> Floats:
    """The symmetric root, which exists for a singular covariance and does not depend on the columns' order."""
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = (directions * np.sqrt(variances.clip(0))) @ directions.T
    return root
