"""The base class for a model that is fitted elsewhere, and known only by the paths that it writes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.history import as_history
from stresskit.data.labels import SCENARIOS
from stresskit.data.path_files import Vintage
from stresskit.data.variables import Variable
from stresskit.errors import BadSetting, StresskitError
from stresskit.expressions.identities import Identities
from stresskit.expressions.origin import Origin
from stresskit.generators import checks
from stresskit.generators.paths import Making, PathCondition, Paths
from stresskit.generators.protocols import NotOffered, Offering
from stresskit.generators.request import Offer, parsed
from stresskit.generators.support import Support
from stresskit.generators.table import TableGenerator
from stresskit.prose import counted, listed, spoken

FEWEST_SIMULATIONS = 10
"""Fewer paths than this are read as so many scenarios of equal weight."""
_FIXED = "A model from outside cannot be given values or shocks, or taken apart: only its paths are known."
Form = Literal["point", "scenarios", "simulations"]
_POOREST_FIRST: tuple[Form, ...] = ("point", "scenarios", "simulations")


@dataclass(eq=False, repr=False, kw_only=True)
class OutsideGenerator(TableGenerator):
    """A model whose paths are taken as it wrote them: none is bounded, smoothed or selected by a rule.

    A subclass writes `vintage`, and a `learn` that calls `adopt_vintages`. Its paths may hold fewer variables
    and periods than the run's.

    Attributes
    ----------
    offering_ : Offering
    witness_ : ndarray or None
        What a model that can be rerun wrote when it was fitted. Cached results hold while it is the same.
    """

    def vintage(self, history: pd.DataFrame, n: int, seed: int) -> Vintage:
        """The paths from the last row of `history`: about `n`, if there is a choice, or `NotOffered`."""
        raise NotImplementedError

    def adopt_vintages(self, vintages: Sequence[Vintage], *, rerunnable: bool) -> None:
        """Work out the offering, the scenarios and the horizon from the vintages that are known so far."""
        forms = [form for vintage in vintages if (form := _form(vintage))]
        self.offering_ = Offering(
            form=min(forms, key=_POOREST_FIRST.index, default="point"),
            rerunnable=rerunnable,
            fitted_here=False,
            vintages=None if rerunnable else tuple(vintage.jump_off for vintage in vintages),
        )
        self.witness_ = vintages[-1].values if rerunnable else None
        self.horizon_ = min(self.horizon_, max(vintage.values.shape[1] for vintage in vintages))
        stated = Support(windows=0, episodes=0, published=1, extrapolated=False, follows_rule=False)
        self.scenarios_ = {label: stated for vintage in reversed(vintages) for label in vintage.labels}
        covered = {name for vintage in vintages for name in vintage.variables}
        if lacking := [name for name in self.structure_.primary if name not in covered]:
            self.notes_.append(f"The paths lack these variables, so they are not tested: {listed(lacking)}.")

    def own_paths(
        self,
        n: int,
        scenario: str | None = None,
        history: pd.DataFrame | None = None,
        random_state: Any = None,
    ) -> Paths:
        """At most `n` paths, with no simulation repeated. Weighted paths are repeated by their weights."""
        self._check_fitted()
        n = checks.path_count(n)
        rng = np.random.default_rng(checks.seed(self.random_state if random_state is None else random_state))
        table = (
            self.history_ if history is None else as_history(history).reindex(columns=self.history_.columns)
        )
        vintage = self.vintage(table, n, int(rng.integers(2**31 - 1)))
        rows, weights = _members(vintage, scenario)
        if weights is not None:
            rows = rng.permutation(rows[np.searchsorted(weights.cumsum(), (np.arange(n) + 0.5) / n)])
        elif len(rows) > n:
            rows = np.sort(rng.choice(rows, n, replace=False))
        values = vintage.rebased(vintage.values[rows, : self.horizon_], table, self.variables_)
        return self._as_paths(values, vintage.variables, scenario, table)

    def sample(
        self,
        n: int = 1000,
        scenario: str | None = None,
        history: pd.DataFrame | None = None,
        given: Any = None,
        conditions: Sequence[PathCondition | str] = (),
        random_state: Any = None,
        **changes: Any,
    ) -> Paths:
        """`n` of the model's paths that meet `conditions`, repeated in turn if it has fewer."""
        if given is not None or changes.get("shocks"):
            raise NotOffered(_FIXED)
        paths = self.own_paths(n, scenario, history, random_state)
        checks.paths_in_memory(n, paths.values[0].size)
        met = np.ones(len(paths), bool)
        for condition in parsed(conditions):
            met &= condition.shortfall(paths) == 0
        if not met.any():
            raise StresskitError(f"None of the model's {counted(len(paths), 'path')} meets the conditions.")
        notes = [f"The model gave {counted(int(met.sum()), 'such path')}, so paths repeat."] * int(
            met.sum() < n
        )
        diagnostics = {"probability": float(met.mean())} if conditions else {}
        values = paths.values[np.resize(np.flatnonzero(met), n)]
        return replace(paths, values=values, notes=notes, diagnostics=diagnostics)

    def sample_batches(self, *arguments: Any, **options: Any) -> Iterator[Paths]:
        return iter([self.sample(*arguments, **options)])

    def offer(self, scenario: str | None = None, history: pd.DataFrame | None = None) -> Offer:
        raise NotOffered(_FIXED)

    def _as_paths(self, values: Floats, names: list[str], scenario: str | None, table: pd.DataFrame) -> Paths:
        """Without the steps and variables that these paths lack."""
        whole = np.full((*values.shape[:2], len(table.columns)), np.nan)
        whole[..., table.columns.get_indexer(pd.Index(names))] = values
        whole = completed(whole, table, self.variables_, self.structure_.identities)
        filled = ~np.isnan(whole[0])
        steps = 1 + int(np.flatnonzero(filled.any(axis=1)).max(initial=0))
        variables = [v for v, has in zip(self.variables_, filled.any(axis=0), strict=True) if has]
        history = table[[variable.name for variable in variables]]
        return Paths(
            whole[:, :steps, filled.any(axis=0)],
            pd.period_range(table.index[-1] + 1, periods=steps, name="period"),
            list(history.columns),
            scenario,
            history,
            making=Making(Origin.after(history, variables), np.asarray, self.structure_.seasons),
        )


def completed(
    values: Floats, history: pd.DataFrame, variables: Sequence[Variable], identities: Identities
) -> Floats:
    """Paths from elsewhere `(n, steps, variables)`, with the derived columns that they lack and allow."""
    origin = Origin.after(history, variables)
    # A model in levels can take a price below zero, where it has no growth and no score.
    logged = np.array([variable.logged for variable in variables])
    values = np.where(logged & (values <= 0), 1e-6 * history.min().to_numpy(), values)
    derived = [origin.positions[name] for name in identities.derived]
    if lacking := [column for column in derived if np.isnan(values[..., column]).all()]:
        imposed = values.copy()
        identities.impose(origin, imposed)
        values[..., lacking] = imposed[..., lacking]
    return values


def named_paths(setting: Any, name: str) -> list[Path]:
    """The paths in the setting `name`, which holds one or a list."""
    paths = list(setting) if isinstance(setting, list | tuple) else [setting]
    if not all(isinstance(path, str | os.PathLike) and str(path) for path in paths):
        raise BadSetting(f"`{name}` must name a file or a folder, or be a list of them; got {setting!r}.")
    return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111  (Path's raises on "~$a.xlsx")


def _members(vintage: Vintage, scenario: str | None) -> tuple[Integers, Floats | None]:
    """The rows of a scenario or of the forecast, and their weights if they are not a plain sample."""
    labels, weights = vintage.scenarios, vintage.weights
    if scenario is not None:
        chosen = labels == scenario
    elif (labels == "").any():
        chosen = labels == ""
    elif weights is not None:
        chosen = weights > 0
    elif "baseline" in labels or set(labels) & set(SCENARIOS):
        chosen = labels == "baseline"
    else:  # Scenarios that are only numbered or named are so many draws.
        chosen = np.ones(len(labels), bool)
    if not chosen.any():
        wanted = f"{spoken(scenario)} scenario" if scenario else "forecast, baseline or weights"
        raise NotOffered(f"The model's paths from {vintage.jump_off} have no {wanted}.")
    rows = np.flatnonzero(chosen)
    own = np.ones(len(rows)) if weights is None or not weights[rows].any() else weights[rows]
    is_sample = len(rows) == 1 or (len(rows) >= FEWEST_SIMULATIONS and np.allclose(own, own[0], atol=0))
    return rows, None if is_sample else own / own.sum()


def _form(vintage: Vintage) -> Form | None:
    try:
        rows, weights = _members(vintage, None)
    except NotOffered:
        return None
    return "point" if len(rows) == 1 else "simulations" if weights is None else "scenarios"
