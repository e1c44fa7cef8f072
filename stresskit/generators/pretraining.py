"""What `stresskit pretrain` asks of a generator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import pandas as pd


@dataclass(frozen=True)
class Pretrained:
    """One vintage of weights, which has seen nothing after `until`, and the evidence behind it."""

    until: pd.Period
    file: Path
    economies: Sequence[str]
    episodes: Mapping[str, int]


@runtime_checkable
class CanPretrain(Protocol):
    """It learns weights from a panel, which holds a history for each economy."""

    def vintage_ends(self, panel: Mapping[str, pd.DataFrame]) -> list[pd.Period]:
        """The last period of each vintage that `pretrain` may make."""
        ...

    def pretrain(self, panel: Mapping[str, pd.DataFrame], folder: Path) -> Iterator[Pretrained]:
        """Write each vintage into `folder`, and yield it when it is done."""
        ...
