"""Historical simulation by the stationary block bootstrap (Politis and Romano 1994)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stresskit import Generator
from stresskit.api import Floats
from stresskit.api.generators import Description, whole_number
from stresskit.statespace import Start, Training
from stresskit_baselines.linear import note_rows_used


@dataclass(eq=False, repr=False, kw_only=True)
class Historical(Generator):
    block: int | None = None
    """The mean length of a block, by default two years."""

    def _fit(self, training: Training) -> None:
        regression = training.complete_regression(1, 8)
        self._mean_block()
        self.moves_: Floats = regression.targets - regression.regressors[:, :-1] * self.basis_.is_level
        note_rows_used(self, training, regression)

    def _simulate(self, n: int, start: Start, scenario: str | None, rng: np.random.Generator) -> Floats:
        rows = rng.integers(len(self.moves_), size=(self.horizon_, n))
        continues = rng.random(rows.shape) > 1 / self._mean_block()
        carried = self.basis_.is_level
        states = np.empty((self.horizon_, n, len(carried)))
        state = start.states[-1]
        for step in range(self.horizon_):
            if step:
                rows[step] = np.where(continues[step], (rows[step - 1] + 1) % len(self.moves_), rows[step])
            state = states[step] = state * carried + self.moves_[rows[step]]
        return states.swapaxes(0, 1)

    def _mean_block(self) -> int:
        if self.block is None:
            return 2 * self.labeller_.periods_per_year
        return whole_number(self.block, "block", 1, 1000)

    def get_arrays(self) -> dict[str, Floats]:
        return {"moves": self.moves_}

    def set_arrays(self, arrays: Mapping[str, Floats]) -> None:
        self.moves_ = arrays["moves"]

    def describe(self) -> Description:
        return Description(
            f"Blocks of past changes and growth rates, {self._mean_block()} periods long on average, are "
            "drawn at random and replayed from the jump-off. A scenario is made of the paths that meet the "
            "label rule.",
            ("The future is a reshuffling of the past.",),
            ("No single shock exceeds history's.", "It needs complete rows, and cannot hold values fixed."),
        )
