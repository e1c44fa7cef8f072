"""Brings paths to their long-run values."""

from collections.abc import Sequence
from typing import Self

import pandas as pd

from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable
from stresskit.generators.layers import Layer


class LongRun(Layer):
    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        return None
