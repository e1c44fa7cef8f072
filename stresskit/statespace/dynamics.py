"""The linear-Gaussian law of a batch of paths, and its simulation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stresskit.arrays import Floats, Integers

_MOST_REMEMBERED = 20_000_000


@dataclass(frozen=True)
class Dynamics:
    """u_t = Σ_j u_{t-j} @ lags[j] + shift_t + scale_t · (ε_t @ impact) + η @ drift, and x_t = u_t + offset_t.

    ε_t and η are standard normal. `shift`, `scale` and `offset` broadcast to `(n, H, K)`. `lags`
    `(G, p, K, K)` and `impact` `(G, K, K)` hold G sets of coefficients, and path i uses set `member[i]`.
    The last of the lags also serves for `reach` further ones, so a long memory costs no more than a lag.
    `correction` `(K, K)` adds (u_1 + … + u_{t-1}) @ correction, which ties together the levels of changes.
    """

    lags: Floats
    impact: Floats
    shift: Floats
    scale: Floats | None = None
    offset: Floats | None = None
    drift: Floats | None = None
    member: Integers | None = None
    reach: int = 0
    correction: Floats | None = None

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
        memory, dtype = self.lags.shape[1] + self.reach, noise.dtype

        def paths_last(array: Floats, steps: int = horizon) -> Floats:
            return np.broadcast_to(array.astype(dtype, copy=False), (n, steps, width)).transpose(1, 2, 0)

        shocks, shift = paths_last(noise, horizon + 1), paths_last(self.shift)
        # A history shorter than the memory repeats its first row.
        initial = paths_last(recent[:, np.arange(-memory, 0).clip(-recent.shape[1])], memory)
        paths = np.empty((horizon, width, n), dtype)
        for index, lags, impact in self.groups():
            own = paths if isinstance(index, slice) else np.empty((horizon, width, len(index)), dtype)
            np.matmul(impact.T.astype(dtype), shocks[:-1, :, index], out=own)
            if self.scale is not None:
                own *= paths_last(self.scale)[..., index]
            own += shift[..., index]
            if self.drift is not None:
                own += self.drift.T.astype(dtype) @ shocks[-1][:, index]
            self._accumulate(own, initial[..., index], lags.astype(dtype))
            if own is not paths:
                paths[..., index] = own
        if self.offset is not None:
            paths += paths_last(self.offset)
        return paths.transpose(2, 0, 1)

    def _accumulate(self, paths: Floats, initial: Floats, lags: Floats) -> None:
        """Add the lags' part to the shocks in `paths` `(H, K, n)`, step by step."""
        order, width = len(lags), paths.shape[1]
        states = [*initial, *paths]
        stacked = lags.reshape(order * width, width).T
        regressors = np.empty((order, *paths.shape[1:]), paths.dtype)
        regressors[-1] = initial[: self.reach + 1].sum(axis=0)
        summed = np.zeros_like(paths[0])
        for now in range(len(initial), len(states)):
            for lag in range(order - 1):
                regressors[lag] = states[now - lag - 1]
            states[now] += stacked @ regressors.reshape(order * width, -1)
            if self.correction is not None:
                states[now] += self.correction.T.astype(paths.dtype) @ summed
                summed += states[now]
            if self.reach:
                regressors[-1] += states[now - order + 1]
                regressors[-1] -= states[now - len(initial)]
            else:
                regressors[-1] = states[now - order + 1]

    def sensitivity(self, weights: Floats, n: int, memo: dict[bytes, Floats] | None = None) -> Floats:
        """How the sums `weights` `(m, H, K)` of a path respond to its noise: `(n, m, H + 1, K)`.

        `memo` keeps the work that depends on the lags alone, for later calls with the same weights.
        """
        count, horizon, width = weights.shape
        result, memo = np.zeros((n, count, horizon + 1, width), weights.dtype), {} if memo is None else memo
        for index, lags, impact in self.groups():
            key = lags.tobytes() + (b"" if self.correction is None else self.correction.tobytes())
            if (total := memo.get(key)) is None:
                total = self._carried_back(weights, lags)
                if len(memo) * weights.size < _MOST_REMEMBERED:
                    memo[key] = total
            scaled = total[None]
            if self.scale is not None:
                scale = np.broadcast_to(self.scale, (n, horizon, width))[index]
                scaled = scaled * np.ascontiguousarray(scale, weights.dtype)[:, None]
            mixed = scaled.reshape(-1, width) @ impact.T.astype(weights.dtype)
            result[index, :, :-1] = mixed.reshape(scaled.shape)
            if self.drift is not None:
                result[index, :, -1] = total.sum(axis=1) @ self.drift.T
        return result

    def _carried_back(self, weights: Floats, lags: Floats) -> Floats:
        """A shock matters directly, and through the later steps that it is a lag of."""
        order, horizon, width = len(lags), *weights.shape[1:]
        total = np.zeros((horizon + order + self.reach + 1, width, len(weights)), weights.dtype)
        total[:horizon] = weights.transpose(1, 2, 0)
        stacked = lags.transpose(1, 0, 2).reshape(width, -1).astype(weights.dtype)
        later = np.zeros((order, *total.shape[1:]), weights.dtype)
        summed = np.zeros_like(total[0])
        for step in range(horizon - 2, -1, -1):
            later[:-1] = total[step + 1 : step + order]
            later[-1] += total[step + order] - total[step + order + self.reach + 1]
            total[step] += stacked @ later.reshape(order * width, -1)
            if self.correction is not None:
                summed += total[step + 1]
                total[step] += self.correction.astype(weights.dtype) @ summed
        return np.ascontiguousarray(total[:horizon].transpose(2, 0, 1))


def square_root(covariance: Floats) -> Floats:
    """The symmetric root, which exists for a singular covariance and ignores the columns' order."""
    variances, directions = np.linalg.eigh(covariance)
    root: Floats = (directions * np.sqrt(variances.clip(0))) @ directions.T
    return root
