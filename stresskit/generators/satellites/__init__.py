"""Series that follow the core and never feed back."""

from collections.abc import Sequence
from typing import Self

import pandas as pd

from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable
from stresskit.generators.layers import Layer


class Satellites(Layer):
    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        return None
