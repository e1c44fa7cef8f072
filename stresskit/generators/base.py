"""The estimator that every generator subclasses."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from stresskit import notes
from stresskit.arrays import Floats
from stresskit.assumptions import Assumptions
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.labels import Labeller, LabelRule
from stresskit.data.library import Library
from stresskit.data.same_units import library_in_same_units
from stresskit.errors import StresskitError
from stresskit.expressions.derivation import understand
from stresskit.expressions.identities import Identities
from stresskit.generators import checks
from stresskit.generators.given import Given
from stresskit.generators.model_file import write_model_file
from stresskit.generators.paths import PathCondition, Paths
from stresskit.generators.protocols import CanCondition, CanSave
from stresskit.generators.request import Offer, build_sampler, parsed
from stresskit.generators.sampling import Sampler
from stresskit.generators.satellites import COEFFICIENT_COLUMNS
from stresskit.generators.structure import Structure, under
from stresskit.generators.support import Description, Support, ruled_support, scenario_support, unavailable
from stresskit.prose import spoken
from stresskit.shocks.narrative import Policy, Shocks
from stresskit.statespace.autoregression import Autoregression
from stresskit.statespace.basis import Basis
from stresskit.statespace.coordinates import Coordinates
from stresskit.statespace.linear import LinearSource
from stresskit.statespace.preparation import Preparation
from stresskit.statespace.scoring import fair_crps, step_scales
from stresskit.statespace.source import Source, StateSource
from stresskit.statespace.training import Start, Training
from stresskit.statespace.windows import ReadyWindows
from stresskit.threads import single_threaded

_HOST_ASSUMPTIONS = tuple(sorted(Path(__file__).parents[1].rglob("assumptions.toml")))


class NotFitted(StresskitError, NotFittedError):  # type: ignore[misc]
    pass


@dataclass(eq=False, repr=False, kw_only=True)
class Generator(BaseEstimator):  # type: ignore[misc]
    """A model of future paths: a dated table in, and paths in its units out.

    A subclass works in model coordinates, and writes `_fit` and either `_simulate` or `CanCondition`. For a
    model in the user's own units, subclass `TableGenerator`.

    Parameters
    ----------
    horizon : int, optional
        Periods in a path. By default 13 quarters, 39 months or 4 years.
    variables : mapping, optional
        Overrides of what is inferred, by column.
    labels : mapping, optional
        The rule that names scenarios.
    assumptions : mapping, optional
        Other values for hand-set numbers, by name.
    random_state : int, optional

    Attributes
    ----------
    history_ : pandas.DataFrame of shape (periods, variables)
        What was fitted, with its derived columns.
    variables_ : tuple of Variable
    identities_ : tuple of Identity
    core_ : list of str
        The variables that the model itself sees.
    satellites_ : pandas.DataFrame
        How each satellite follows each of its drivers. docs/satellites.md explains the columns.
    horizon_ : int
    scenarios_ : dict of str to Support
        What can be sampled, and what each scenario rests on.
    labeller_ : Labeller
    assumptions_ : Assumptions
    pretrained_until_ : pandas.Period or None
        The last period that its pre-trained weights saw.
    notes_ : list of str
        What was inferred or left out.
    """

    horizon: int | None = None
    variables: Mapping[str, Any] | None = None
    labels: Mapping[str, Any] | LabelRule | None = None
    assumptions: Mapping[str, Any] | None = None
    random_state: Any = None

    if TYPE_CHECKING:
        assumptions_: Assumptions = field(init=False)

    learns_labels: ClassVar[bool] = False
    """Whether `_fit` learns from labelled windows. If not, scenarios are only selected by the rule."""
    assumption_files: ClassVar[tuple[Path, ...]] = ()
    """The subclass's own hand-set numbers."""

    @property
    def uses_library(self) -> bool:
        return self.learns_labels

    @property
    def holds_values(self) -> bool:
        """Whether `sample` takes given values and equalities."""
        return isinstance(self, CanCondition)

    @property
    def core_(self) -> list[str]:
        return [variable.name for variable in self.structure_.core_variables]

    @property
    def satellites_(self) -> pd.DataFrame:
        satellites = self.structure_.satellites
        return satellites.coefficients() if satellites else pd.DataFrame(columns=COEFFICIENT_COLUMNS)

    def window_length(self) -> int:
        """How many periods after a row of the history its label describes."""
        return self.horizon_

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
        """The generator's account of itself, for the report. By default, its docstring."""
        return Description(method=" ".join((type(self).__doc__ or type(self).__name__).split()))

    def fit(self, X: Any, y: Any = None, *, library: Library | None = None, context: Any = None) -> Self:
        """Fit to a history. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : pandas.DataFrame of shape (periods, variables), or ndarray of shape (n, horizon, variables)
            A dated history, or ready-made windows.
        y : sequence of str, optional
            `y[t]` labels the window after row t.
        library : Library, optional
            Published scenarios, from `read_scenarios`.
        context : ndarray of shape (n, rows, variables), optional
            The rows before each ready-made window.

        Returns
        -------
        self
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
        given: Given | None = None,
        conditions: Sequence[PathCondition | str] = (),
        random_state: Any = None,
        *,
        shocks: Shocks | None = None,
        policy: Policy | None = None,
    ) -> Paths:
        """Draw paths.

        Parameters
        ----------
        n : int
        scenario : str, optional
            One of `scenarios_`. Without one, the forecast.
        history : pandas.DataFrame, optional
            Jump off from its last row, without a refit.
        given : pandas.DataFrame, Scenario, mapping, or a list of them, optional
            Values to hold. Rows that are coarser than the model's are averages, and a column may be an
            expression.
        conditions : sequence of str, optional
            Ranges, equalities and soft targets, such as `peak(NAME) between 9 and 11`.
        random_state : int, optional
            By default the estimator's own.
        shocks : mapping, str or Narrative, optional
            Such as `{"monetary": 1.0, "oil": [25, 50]}`, or a narrative. With one seed, the shocked paths
            less the unshocked ones are the effect.
        policy : {"responds", "held"}, optional
            Whether the policy rate answers the shocks. It does, unless a narrative says otherwise.

        Returns
        -------
        Paths
            With `values` of shape (n, horizon_, variables).
        """
        self._check_fitted()
        checks.paths_in_memory(n, self.horizon_ * len(self.variables_))
        paths = self._sampler(n, scenario, history, given, conditions, random_state, shocks, policy).all()
        asked = {"scenario": scenario, "history": history, "given": given, "shocks": shocks, "policy": policy}
        request = {name: value for name, value in asked.items() if value is not None}
        return replace(paths, request=request | {"conditions": parsed(conditions)})

    def sample_batches(
        self,
        n: int = 1000,
        scenario: str | None = None,
        history: pd.DataFrame | None = None,
        given: Given | None = None,
        conditions: Sequence[PathCondition | str] = (),
        random_state: Any = None,
        *,
        shocks: Shocks | None = None,
        policy: Policy | None = None,
    ) -> Iterator[Paths]:
        """The same paths as `sample`, a few thousand at a time."""
        self._check_fitted()
        return self._sampler(n, scenario, history, given, conditions, random_state, shocks, policy).batches()

    def score(self, X: pd.DataFrame, y: Any = None) -> float:
        """Minus the forecast's CRPS, in units of each variable's typical change over so many periods.

        Parameters
        ----------
        X : pandas.DataFrame
            What followed the fitted history. Periods beyond the horizon are ignored.

        Returns
        -------
        float
        """
        paths = self.sample(1000, random_state=0 if self.random_state is None else None)
        link = self.coordinates_.link
        actual = as_history(X).reindex(index=paths.periods, columns=paths.variables).to_numpy()
        scales = step_scales(link(self.history_.to_numpy()), self.horizon_)
        scores = fair_crps(link(paths.values), link(actual)) / scales
        if np.isnan(scores).all():
            raise StresskitError(
                f"X has nothing to score from {paths.periods[0]} to {paths.periods[-1]}, the periods that "
                "follow the training data."
            )
        return -float(np.nanmean(scores))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `stresskit.load`. It holds the fitted history too."""
        self._check_fitted()
        if not isinstance(self, CanSave):
            raise StresskitError(
                f"{type(self).__name__} cannot be saved: it has no get_arrays and set_arrays."
            )
        record, arrays = self.structure_.stored()
        arrays |= {f"generator.{name}": array for name, array in self.get_arrays().items()}
        arrays |= {"center": self.basis_.center, "loading": self.basis_.loading}
        if self.preparation_.history.isna().to_numpy().any():
            gap_model = self.preparation_.gap_model
            arrays |= {"gaps.coefficients": gap_model.coefficients, "gaps.covariance": gap_model.covariance}
        record |= {
            "class": f"{type(self).__module__}:{type(self).__qualname__}",
            "settings": self.get_params(deep=False),
            "horizon": self.horizon_,
            "kept": self.basis_.kept.tolist(),
            "scenarios": [[name, asdict(support)] for name, support in self.learned_scenarios_.items()],
            "empty_labels": self.empty_labels_,
            "notes": [[type(note).__name__, note] for note in self.notes_],
        }
        write_model_file(path, record, arrays)

    @classmethod
    def restored(cls, record: Mapping[str, Any], arrays: Mapping[str, Floats]) -> Self:
        generator, structure = cls(**record["settings"]), Structure.restored(record, arrays)
        generator.assumptions_ = generator.read_assumptions()
        coordinates = Coordinates(structure.core_variables)
        basis = Basis(coordinates, np.array(record["kept"]), arrays["center"], arrays["loading"])
        gaps = under("gaps.", arrays)
        generator._adopt(structure, basis, record["horizon"], Autoregression(**gaps) if gaps else None)
        generator._adopt_scenarios({name: Support(**support) for name, support in record["scenarios"]})
        generator.empty_labels_ = record["empty_labels"]
        generator.notes_ = [notes.restored(*note) for note in record["notes"]]
        assert isinstance(generator, CanSave)
        generator.set_arrays(under("generator.", arrays))
        return generator

    def in_model_coordinates(self, X: Any, y: Any = None, context: Any = None) -> tuple[Training, pd.Index]:
        """Other data as the fit saw its own, and the period (or window number) of each row."""
        self._check_fitted()
        if isinstance(X, pd.DataFrame):
            core, labels = (
                self.structure_.inward(self.structure_.conform(X))[-1],
                checks.labels_by_period(y, X),
            )
            rng = np.random.default_rng(0)
            return self.preparation_.training(core, labels, None, self.window_length(), rng), core.index
        windows = ReadyWindows.of(X, context, None)
        n, length, width = windows.values.shape
        if (windows.horizon, width) != (self.horizon_, len(self.variables_)):
            raise StresskitError(f"Windows must have the shape (n, {self.horizon_}, {len(self.variables_)}).")
        return windows.training(self.basis_, y), pd.Index(np.arange(n).repeat(length), name="window")

    def _source(self, history: pd.DataFrame, start: Start, scenario: str | None) -> Source:
        """The core's paths after `history`, whose recent gaps are filled."""

        def simulate(count: int, rng: np.random.Generator) -> Floats:
            return self._simulate(count, start, scenario, rng)

        linear = None
        if isinstance(self, CanCondition):
            linear = LinearSource(self, start, scenario, self.horizon_, self.basis_.differenced)
        return StateSource(simulate, linear, self.basis_, start.anchor, self.horizon_)

    @single_threaded()
    def _sampler(
        self,
        n: int,
        scenario: str | None,
        history: pd.DataFrame | None,
        given: Given | None,
        conditions: Sequence[PathCondition | str],
        random_state: Any,
        shocks: Shocks | None = None,
        policy: Policy | None = None,
    ) -> Sampler:
        n, seed = (
            checks.path_count(n),
            checks.seed(self.random_state if random_state is None else random_state),
        )
        return build_sampler(
            self.offer(scenario, history), n, given, parsed(conditions), seed, shocks, policy
        )

    def offer(self, scenario: str | None = None, history: pd.DataFrame | None = None) -> Offer:
        """What the host needs to make paths of `scenario` after `history`."""
        self._check_fitted()
        if scenario is not None and (not isinstance(scenario, str) or scenario not in self.scenarios_):
            raise unavailable(scenario, self)
        structure, preparation = self.structure_, self.preparation_
        table = self.history_ if history is None else structure.conform(history)
        inward = structure.inward(structure.identities.filled(table, self.variables_))
        start = preparation.own_start if history is None else preparation.start(inward[-1])
        filled, remarks = preparation.filled(inward[-1], start), []
        if scenario is not None and self.scenarios_[scenario].extrapolated:
            text = f"The history has no {spoken(scenario)} episode, so the scenario is extrapolated."
            remarks.append(notes.ExtrapolationNote(text))
        labellers = (self.labeller_, preparation.labeller) if scenario in self.labeller_.scenarios else None
        if labellers and history is not None:
            labellers = (labellers[0].after(table), labellers[1].after(inward[-1]))
        return Offer(
            generator=type(self).__name__,
            structure=structure,
            histories=[table, *inward],
            core_filled=filled,
            source=self._source(filled, start, scenario if scenario in self.learned_scenarios_ else None),
            holds_values=self.holds_values,
            horizon=self.horizon_,
            scenario=scenario,
            labellers=labellers,
            selects=scenario is not None and self.selects(scenario),
            notes=remarks,
            forecast=_Forecast(copy(self), history),
            assumptions=self.assumptions_,
            ruled=parsed(self.labeller_.rule.rules.get(scenario or "", [])),
        )

    def read_assumptions(self) -> Assumptions:
        """The hand-set numbers of the host and the subclass, with this estimator's overrides."""
        return Assumptions.read([*_HOST_ASSUMPTIONS, *self.assumption_files], self.assumptions)

    def _adopt(
        self, structure: Structure, basis: Basis, horizon: int, gap_model: Autoregression | None = None
    ) -> None:
        """Take on a fitted history and its coordinates, from `fit` or from a model file."""
        self.structure_, self.basis_, self.horizon_ = structure, basis, horizon
        self.history_, self.variables_ = structure.history, structure.variables
        self.pretrained_until_: pd.Period | None = None
        self.identities_, self.coordinates_ = structure.identities.members, Coordinates(structure.variables)
        rule = LabelRule.of(self.labels, self.assumptions_)
        self.assumptions_ = rule.recorded_in(self.assumptions_)
        self.labeller_ = Labeller.of(rule, self.variables_, self.history_)
        core_labeller = Labeller.of(rule, structure.core_variables, structure.core_history)
        self.preparation_ = Preparation(structure.core_history, basis, core_labeller, horizon, gap_model)

    def _adopt_scenarios(self, learned: dict[str, Support]) -> None:
        """A scenario that only `labels.rules` defines is selected from the forecast, and not learned."""
        self.learned_scenarios_ = learned
        ruled = ruled_support(self.labeller_, self.history_, self.horizon_)
        self.scenarios_ = learned | {name: support for name, support in ruled.items() if name not in learned}

    def _fit_in_place(self, X: Any, y: Any, library: Library | None, context: Any) -> None:
        self.rng_: np.random.Generator = np.random.default_rng(checks.seed(self.random_state))
        self.notes_: list[str] = []
        self.assumptions_ = self.read_assumptions()
        prepare = self._prepare_history if isinstance(X, pd.DataFrame) else self._prepare_windows
        training = prepare(X, y, library, context)
        self._adopt_scenarios(scenario_support(training, self.labeller_, self.learns_labels))
        self.empty_labels_: list[str] = sorted(training.own_labels - set(self.scenarios_))
        self._fit(training)

    def _prepare_history(self, X: pd.DataFrame, y: Any, library: Library | None, context: Any) -> Training:
        if context is not None:
            raise StresskitError("context goes with ready-made windows; a history is its own context.")
        history = as_history(X)
        horizon = checks.horizon(self.horizon, periods_per_year(history.index))
        y = checks.labels_by_period(y, X)
        understood = understand(checks.history(history), self.variables)
        structure = Structure.fit(understood, self.assumptions_)
        self.notes_ += understood.inference.remarks
        self.notes_ += [note for layer in structure.layers.values() for note in layer.notes]
        coordinates = Coordinates(structure.core_variables)
        levels = coordinates.link(structure.core_history.to_numpy())
        self._adopt(structure, Basis.of(coordinates, coordinates.stationary(levels), levels), horizon)
        if library is not None and self.uses_library:
            library, conversions = library_in_same_units(library, structure.history, structure.variables)
            self.notes_ += conversions
        library = structure.core_library(library) if library is not None and self.uses_library else None
        training = self.preparation_.training(
            structure.core_history, y, library, self.window_length(), self.rng_
        )
        if library is not None and (unused := len(library.scenarios) - len(training.library)):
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
        structure = Structure(windows.history(), windows.variables, Identities(), {})
        self._adopt(structure, windows.basis(), checks.horizon(windows.horizon, 4))
        self.notes_.append("Fitted on ready-made windows, so the dates are nominal.")
        return windows.training(self.basis_, y)

    def _check_fitted(self) -> None:
        if not hasattr(self, "history_"):
            raise NotFitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")


@dataclass(frozen=True, eq=False)
class _Forecast:
    """The sample that deviations are measured from. It is drawn if one is asked for, with a fixed seed."""

    generator: Generator
    history: pd.DataFrame | None

    def __call__(self) -> Floats:
        return self._values

    @cached_property
    def _values(self) -> Floats:
        count = np.clip(
            10_000_000 // (self.generator.horizon_ * len(self.generator.variables_)), 1000, 40_000
        )
        return self.generator.sample(int(count), history=self.history, random_state=0).values
