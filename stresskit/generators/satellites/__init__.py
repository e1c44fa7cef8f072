"""Series that follow the core and never feed back.

`split` says which columns they are, `drivers` what each follows, `response` and `gaps` how it does so, and
`followers` adds them to the core's paths.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.variables import Variable
from stresskit.generators.layers import Layer
from stresskit.generators.satellites.columns import Columns
from stresskit.generators.satellites.equations import Equations, fit_equations
from stresskit.generators.satellites.followers import Followers
from stresskit.generators.satellites.placement import limits
from stresskit.generators.satellites.plan import TIED, Limit, Reason
from stresskit.generators.satellites.signals import Pace, Signal
from stresskit.generators.satellites.split import split
from stresskit.generators.satellites.system import System
from stresskit.generators.satellites.twins import implied_by_twins
from stresskit.prose import counted, listed

COEFFICIENT_COLUMNS = (
    "satellite", "driver", "form", "impact", "coefficient", "lasting", "spread", "prior", "reason", "pool",
    "observations",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Satellites(Layer):
    system: System
    reasons: Sequence[Reason]
    first: int
    """The ordinal of the core's first period. A satellite's history may be longer."""

    @classmethod
    def fit(cls, table: pd.DataFrame, variables: Sequence[Variable], assumptions: Assumptions) -> Self | None:
        columns = Columns(table, variables)
        if not (found := split(columns, assumptions)):
            return None
        plans = {name: found[name] for name in columns.variables if name in found}
        pace = Pace.of(columns.periods_per_year, assumptions)
        signals, equations = fit_equations(columns, plans, pace, assumptions)
        system = System(
            tuple(variables),
            list(plans),
            signals,
            equations,
            limits(plans, columns, assumptions),
            pace,
            assumptions["satellites.volatility_spread"],
        )
        has_core = table.iloc[:, system.core_places].notna().to_numpy().any(axis=1)
        first = int(pd.PeriodIndex(table.index).asi8[has_core.argmax()])
        return cls(system, [plan.reason for plan in plans.values()], first)

    @property
    def notes(self) -> Sequence[str]:
        chosen = [
            name for name, why in zip(self.system.names, self.reasons, strict=True) if why != "declared"
        ]
        if not chosen:
            return ()
        return [
            f"The core has {counted(len(self.system.core_places), 'variable')}. These follow it as "
            f"satellites and never feed back: {listed(map(repr, chosen), 6)}. To keep one in the core, set "
            "follows = [] for it."
        ]

    def coefficients(self) -> pd.DataFrame:
        """One row for each satellite and driver. `Generator.satellites_` explains the columns."""
        system, equations = self.system, self.system.equations
        rows, terms = np.nonzero(equations.signals >= 0)
        signals, pace = [system.signals[i] for i in equations.signals[rows, terms]], system.pace
        # What is left of each part of a lasting move in a signal, in its first period and after a year.
        quick, slow = np.power.outer([pace.quick, pace.slow], [1, pace.periods_per_year + 1])
        effects = equations.effects[rows, terms]
        impact, after_a_year = (effects @ np.array([quick, slow - quick, 1 - slow])).T
        cells = [
            [system.names[row] for row in rows.tolist()],
            [signal.driver for signal in signals],
            [signal.form for signal in signals],
            impact,
            after_a_year,
            effects[:, -1],
            equations.spreads[rows, terms],
            equations.priors[rows, terms],
            [self.reasons[row] for row in rows.tolist()],
            equations.pools[rows] + 1,
            equations.observations[rows],
        ]
        return pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, cells, strict=True)))

    def implied(
        self, given: pd.DataFrame, history: pd.DataFrame, settled: Collection[str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """The core's values that its `given` twins imply, unless it is `settled` otherwise; and notes."""
        ties = [reason if reason in TIED else None for reason in self.reasons]
        return implied_by_twins(self.system, ties, given, history.iloc[-1], settled)

    def inner_variables(self, variables: Sequence[Variable]) -> tuple[Variable, ...]:
        satellites = set(self.system.names)
        return tuple(
            v.model_copy(update={"base": None, "min_spread": None}) if v.base in satellites else v
            for v in variables
            if v.name not in satellites
        )

    def inner(self, table: pd.DataFrame) -> pd.DataFrame:
        core = table.iloc[:, self.system.core_places]
        is_early = (pd.PeriodIndex(table.index).asi8 < self.first) & core.isna().to_numpy().all(axis=1)
        return core.iloc[is_early.argmin() :]

    def filled(self, history: pd.DataFrame, inner_filled: pd.DataFrame) -> pd.DataFrame:
        if not history.isna().to_numpy().any():
            return history
        return pd.DataFrame(
            self.system.outlook(history, inner_filled, 0).filled, history.index, history.columns
        )

    def restorer(self, history: pd.DataFrame, inner_filled: pd.DataFrame, given: pd.DataFrame) -> Followers:
        return Followers(
            self.system, self.system.outlook(history, inner_filled, len(given)), given.to_numpy(float)
        )

    def stored(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        system = self.system
        record = {
            "names": system.names,
            "reasons": self.reasons,
            "first": self.first,
            "signals": [astuple(signal) for signal in system.signals],
            "limits": [astuple(limit) for limit in system.limits],
            "pace": asdict(system.pace),
            "volatility_spread": system.volatility_spread,
        }
        return record, dict(vars(system.equations))

    @classmethod
    def restored(
        cls, record: Mapping[str, Any], arrays: Mapping[str, Any], variables: Sequence[Variable]
    ) -> Self:
        system = System(
            tuple(variables),
            record["names"],
            [Signal(*signal) for signal in record["signals"]],
            Equations(**arrays),
            [Limit(name, tuple(others), below, above) for name, others, below, above in record["limits"]],
            Pace(**record["pace"]),
            record["volatility_spread"],
        )
        return cls(system, record["reasons"], record["first"])
