"""The conditions c that the network knows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stresskit.api import Floats, Labeller
from stresskit.api.generators import Support

UNLABELLED = ""
# Severity and inflation: the axes that the built-in scenarios share.
_AXES = {"adverse": (0.5, 0.0), "severely_adverse": (1.0, 0.0), "stagflation": (0.7, 1.0)}


@dataclass(frozen=True)
class Conditions:
    """A label is a condition twice over: for any window that has it, and `aligned` on a scenario's onset."""

    scenarios: Sequence[str]

    @classmethod
    def of(cls, support: Mapping[str, Support], labeller: Labeller) -> "Conditions":
        """Labels that only the library has are left out, so that the network is the same without it."""
        return cls([name for name, found in support.items() if name in labeller.scenarios or found.windows])

    @property
    def size(self) -> int:
        return 3 + len(self.scenarios)

    def features(self, labels: Iterable[str], aligned: bool = False) -> Floats:
        """`(n, size)`. A label that is not a scenario has no features at all."""
        rows = [
            [*_AXES.get(label, (0, 0)), aligned, *(label == scenario for scenario in self.scenarios)]
            for label in labels
        ]
        return np.array(rows, dtype=np.float32).reshape(-1, self.size)
