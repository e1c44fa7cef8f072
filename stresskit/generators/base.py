"""The estimator that every generator subclasses."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from stresskit.arrays import Floats
from stresskit.data.coordinates import Coordinates
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.inference import infer_variables
from stresskit.data.labels import Labeller, LabelRule
from stresskit.data.library import Library, Scenario
from stresskit.errors import StresskitError
from stresskit.generators import checks
from stresskit.generators.autoregression import Autoregression
from stresskit.generators.basis import Basis
from stresskit.generators.conditions import PathCondition
from stresskit.generators.crps import fair_crps
from stresskit.generators.linear import LinearSource
from stresskit.generators.paths import Paths
from stresskit.generators.preparation import Preparation
from stresskit.generators.protocols import CanCondition
from stresskit.generators.request import build_sampler
from stresskit.generators.support import Description, Support, scenario_support
from stresskit.generators.threads import single_threaded
from stresskit.generators.training import Start, Training
from stresskit.generators.windows import ReadyWindows


class NotFitted(StresskitError, NotFittedError):  # type: ignore[misc]
    pass


@dataclass(eq=False, repr=False, kw_only=True)
class Generator(BaseEstimator):  # type: ignore[misc]
    """A model of future paths. A subclass writes `_fit`, and either `_simulate` or `CanCondition`.

    Both work in model coordinates. This class supplies transforms, bounds, labels, dates and input checks.
    """

    horizon: int | None = None
    """Periods in a path. By default 13 quarters, 39 months or 4 years."""
    variables: Mapping[str, Any] | None = None
    """Overrides of what is inferred, by column."""
    labels: Mapping[str, Any] | LabelRule | None = None
    random_state: Any = None

    learns_labels: ClassVar[bool] = False
    """Whether `_fit` learns from labelled windows. If not, scenarios are only selected by the rule."""

    @property
    def uses_library(self) -> bool:
        return self.learns_labels

    def _fit(self, training: Training) -> None:
        """Learn from `training`. Any randomness comes from `self.rng_`."""
        raise NotImplementedError

    def _simulate(self, n: int, start: Start, scenario: str | None, rng: np.random.Generator) -> Floats:
        """States `(n, horizon_, K)` that follow `start`. It may be called from several threads at once."""
        if not isinstance(self, CanCondition):
            raise NotImplementedError
        return LinearSource(self, start, scenario, self.horizon_, self.basis_.differenced).draw(n, rng)

    def selects(self, scenario: str) -> bool:
        """Whether paths of `scenario` that miss its rule are drawn again."""
        return self.scenarios_[scenario].follows_rule

    def describe(self) -> Description:
        return Description(method=" ".join((type(self).__doc__ or type(self).__name__).split()))

    def fit(self, X: Any, y: Any = None, *, library: Library | None = None, context: Any = None) -> Self:
        """Fit to a history, or to windows `(n, horizon, variables)` with the rows before each as `context`.

        `y[t]` labels the window after row t. A fit that fails leaves the estimator as it was.
        """
        checks.library(library)
        trial = copy(self)
        with single_threaded():
            trial._fit_in_place(X, y, library, context)
        for name, value in vars(trial).items():
            setattr(self, name, value)
        return self

    def sample(
        self,
        n: int = 1000,
        scenario: str | None = None,
        history: pd.DataFrame | None = None,
        given: pd.DataFrame | Scenario | None = None,
        conditions: Sequence[PathCondition | str] = (),
        random_state: Any = None,
    ) -> Paths:
        """`n` paths of a scenario, or of the forecast, from the last row of `history` or of the fitted one.

        `given` fixes cells and `conditions` restrict whole paths. Without a `random_state` the estimator's
        own is used.
        """
        self._check_fitted()
        checks.paths_in_memory(n, self.horizon_ * len(self.variables_))
        return build_sampler(self, n, scenario, history, given, conditions, random_state).all()

    def sample_batches(
        self,
        n: int = 1000,
        scenario: str | None = None,
        history: pd.DataFrame | None = None,
        given: pd.DataFrame | Scenario | None = None,
        conditions: Sequence[PathCondition | str] = (),
        random_state: Any = None,
    ) -> Iterator[Paths]:
        """The same paths as `sample`, a few thousand at a time."""
        self._check_fitted()
        return build_sampler(self, n, scenario, history, given, conditions, random_state).batches()

    def score(self, X: pd.DataFrame, y: Any = None) -> float:
        """Minus the forecast's CRPS on the periods of `X`, in units of each variable's typical change."""
        paths = self.sample(1000, random_state=0 if self.random_state is None else None)
        actual = as_history(X).reindex(index=paths.periods, columns=paths.variables).to_numpy()
        link = self.coordinates_.link
        typical = np.nanmean(np.abs(np.diff(link(self.history_.to_numpy()), axis=0)), axis=0)
        scored = ~np.isnan(actual) & (typical > 0)
        if not scored.any():
            raise StresskitError(
                f"X has nothing to score from {paths.periods[0]} to {paths.periods[-1]}, the periods that "
                "follow the training data."
            )
        crps = fair_crps(link(paths.values), link(actual))
        return -float((crps[scored] / np.broadcast_to(typical, crps.shape)[scored]).mean())

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `stresskit.load`. It holds the fitted history too."""
        from stresskit.generators.model_file import save_model

        self._check_fitted()
        save_model(self, path)

    def in_model_coordinates(self, X: Any, y: Any = None, context: Any = None) -> tuple[Training, pd.Index]:
        """Other data as the fit saw its own, and the period (or window number) of each row."""
        self._check_fitted()
        if isinstance(X, pd.DataFrame):
            history, labels = self.preparation_.conform(X), checks.labels_by_period(y, X)
            return self.preparation_.training(history, labels, None, np.random.default_rng(0)), history.index
        windows = ReadyWindows.of(X, context, None)
        n, length, width = windows.values.shape
        if (windows.horizon, width) != (self.horizon_, len(self.variables_)):
            raise StresskitError(f"Windows must have the shape (n, {self.horizon_}, {len(self.variables_)}).")
        return windows.training(self.basis_, y), pd.Index(np.arange(n).repeat(length), name="window")

    def adopt(
        self, history: pd.DataFrame, basis: Basis, horizon: int, gap_model: Autoregression | None = None
    ) -> None:
        """Take on a fitted history and its coordinates, from `fit` or from a model file."""
        self.history_, self.basis_, self.horizon_ = history, basis, horizon
        self.coordinates_: Coordinates = basis.coordinates
        self.variables_ = basis.coordinates.variables
        rule = LabelRule.parse(self.labels, "labels")
        self.labeller_ = Labeller(rule, self.variables_, periods_per_year(history.index))
        self.preparation_ = Preparation(history, basis, self.labeller_, horizon, gap_model)

    def _fit_in_place(self, X: Any, y: Any, library: Library | None, context: Any) -> None:
        self.rng_: np.random.Generator = np.random.default_rng(checks.seed(self.random_state))
        self.notes_: list[str] = []
        prepare = self._prepare_history if isinstance(X, pd.DataFrame) else self._prepare_windows
        training = prepare(X, y, library, context)
        self.scenarios_: dict[str, Support] = scenario_support(training, self.labeller_, self.learns_labels)
        self.empty_labels_ = sorted(training.own_labels - set(self.scenarios_))
        self._fit(training)

    def _prepare_history(self, X: pd.DataFrame, y: Any, library: Library | None, context: Any) -> Training:
        if context is not None:
            raise StresskitError("context goes with ready-made windows; a history is its own context.")
        history = as_history(X)
        horizon = checks.horizon(self.horizon, periods_per_year(history.index))
        y = checks.labels_by_period(y, X)
        history = checks.history(history)
        inference = infer_variables(history, self.variables)
        self.notes_ += [
            *inference.notes,
            *(f"Left out {k!r}: {why}" for k, why in inference.left_out.items()),
        ]
        history = history[[variable.name for variable in inference.variables]].copy()
        coordinates = Coordinates(inference.variables)
        levels = coordinates.link(history.to_numpy())
        self.adopt(history, Basis.of(coordinates, coordinates.stationary(levels), levels), horizon)
        training = self.preparation_.training(history, y, library if self.uses_library else None, self.rng_)
        if (
            library is not None
            and self.uses_library
            and (unused := len(library.scenarios) - len(training.library))
        ):
            self.notes_.append(
                f"Left out {unused} of the library's scenarios, which jump off outside the history or share "
                "no variable or frequency with it."
            )
        return training

    def _prepare_windows(self, X: Any, y: Any, library: Library | None, context: Any) -> Training:
        windows = ReadyWindows.of(X, context, self.variables)
        if library is not None:
            raise StresskitError("A library needs a dated history; ready-made windows have no dates.")
        if self.horizon not in (None, windows.horizon):
            raise StresskitError(
                f"The windows have {windows.horizon} periods, but horizon is {self.horizon}."
            )
        self.adopt(windows.history(), windows.basis(), checks.horizon(windows.horizon, 4))
        self.notes_.append("Fitted on ready-made windows, so the dates are nominal.")
        return windows.training(self.basis_, y)

    def _check_fitted(self) -> None:
        if not hasattr(self, "history_"):
            raise NotFitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")
