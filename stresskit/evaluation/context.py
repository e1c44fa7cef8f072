"""What a validator receives: the run's data and generators, with each fit, sample and backtest made once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.base import clone

from stresskit import registry
from stresskit.arrays import Floats
from stresskit.cache import Cache
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.labels import Episode, Labeller, LabelRule
from stresskit.data.library import Library
from stresskit.errors import PluginError, StresskitError, unknown_name
from stresskit.evaluation.attempts import Arrays, Failure, OutOfMemory, answer_of, attempt, seed_for_paths
from stresskit.evaluation.rolling import Backtest, Piece, join
from stresskit.evaluation.scales import Scales
from stresskit.evaluation.schedule import Schedule
from stresskit.generators import checks
from stresskit.generators.affordable import distinct_sample
from stresskit.generators.narrowing import WIDEST, narrowed_overrides, tested_variables
from stresskit.generators.outside import OutsideGenerator
from stresskit.generators.protocols import NotOffered, Offering, RunsCode
from stresskit.workers import Workers

if TYPE_CHECKING:
    from stresskit.generators.base import Generator
    from stresskit.generators.paths import Paths

Task = Callable[["Generator", Scales], Arrays]
"""Work on one fit. As a frozen dataclass that holds all its inputs, it can be cached and sent to a worker."""
_SHARED_SETTINGS = ("horizon", "variables", "labels")
_TRIES = 1_000_000
"""For a scenario of the run itself, where a model can only select among its paths."""
_NOT_SIMULATIONS = {
    "point": "The model gives one central forecast, with no range around it, so this test does not apply.",
    "scenarios": "The model gives a few weighted paths, not a random sample, so this test does not apply.",
}


@dataclass(frozen=True)
class Fit:
    """A generator trained on the rows `first` to `last` of the history, by default all of them."""

    generator: str
    last: int | None = None
    first: int = 0
    random_state: int | None = None
    """In place of the generator's own."""


class Context:
    """A run's data and generators. The first generator is under validation.

    A method that takes a name accepts a key of `generators`, or the name of any installed generator, which is
    then built with its defaults. A generator's refusal is raised as a `StresskitError`, and its crash as a
    `PluginError`; neither is tried twice.

    Parameters
    ----------
    history : pandas.DataFrame of shape (periods, variables)
    generators : mapping of str to Generator
        Unfitted.
    material : sequence of str, optional
        The variables whose faults decide a verdict. By default, the core ones.
    challengers_named : bool
        Whether the user chose the other generators, as opposed to leaving the default ones.
    """

    def __init__(
        self,
        history: pd.DataFrame,
        generators: Mapping[str, Generator],
        *,
        held_out: pd.DataFrame | None = None,
        library: Library | None = None,
        seed: int = 0,
        n_paths: int = 1_000,
        schedule: Schedule | None = None,
        material: Sequence[str] | None = None,
        challengers_named: bool = True,
        workers: Workers | None = None,
        cache: Cache | None = None,
    ) -> None:
        if not generators:
            raise StresskitError("There is no generator to validate. Name at least one.")
        self.history = as_history(history)
        self.held_out = held_out
        self.library = library or Library()
        self.seed = seed
        self.n_paths = n_paths
        self.schedule = schedule or Schedule()
        self.keys = list(generators)
        self.subject = self.keys[0]
        self.challengers_named = challengers_named
        self.workers = workers or Workers()
        self.cache = cache or Cache()
        self.periods_per_year = periods_per_year(self.history.index)
        self.designed: dict[str, Paths] = {}
        """What the run's design hands on, by name, with its overlays. `paths` stays the generator's own."""
        self.cache_keys: list[str] = []
        """Those of the fits and tasks that were asked for, in order."""
        self.had_mishap = False
        """Whether something failed that might not fail again, so that later results should not be kept."""
        self._material = None if material is None else tuple(material)
        for name in material or ():
            if name not in self.history:
                raise unknown_name("material variable:", name, self.history.columns)
        self._unfitted = {key: self._seeded(generator) for key, generator in generators.items()}
        self._fits: dict[Fit, Generator | Failure] = {}
        self._paths: dict[tuple[str, str | None], Paths | Failure] = {}
        self._replaced: dict[tuple[str, str | None], Floats] = {}
        self._scales: dict[int | None, Scales | Failure] = {}
        self._remembered: dict[object, Any] = {}
        self.horizon = checks.horizon(self._unfitted[self.subject].horizon, self.periods_per_year)
        if self._is_outside(self.subject):
            self._adopt_outside_horizon()

    @cached_property
    def origins(self) -> dict[int, tuple[int, ...]]:
        """The rows that the backtest forecasts from, by the last row of the refit that serves them."""
        only, *others = (self._vintage_rows(key) for key in self.keys)
        return self.schedule.origins(len(self.history), only, [row for rows in others for row in rows or ()])

    @cached_property
    def material(self) -> list[str]:
        """The variables whose faults decide a verdict."""
        if self._material is None:
            (fitted,) = self.fit_all([Fit(self.subject)])
            return self.scales().names if isinstance(fitted, Exception) else fitted.core_
        return list(self._material)

    def unfitted(self, name: str) -> Generator:
        if name not in self._unfitted:
            shared = {key: getattr(self._unfitted[self.subject], key) for key in _SHARED_SETTINGS}
            generator = registry.make_generator(name, random_state=self.seed, **shared)
            registry.share_assumptions(self._unfitted[self.subject].assumptions, [generator])
            self._unfitted[name] = generator
        return self._unfitted[name]

    def variant(self, name: str, label: str, settings: Mapping[str, Any]) -> str:
        """Make the generator with other `settings` known as `label`, and return that."""
        self._unfitted.setdefault(label, clone(self.unfitted(name)).set_params(**settings))
        return label

    def fitted(self, name: str) -> Generator:
        """The generator trained on the whole history."""
        return answer_of(self.fit_all([Fit(name)])[0])

    def fit_all(self, fits: Iterable[Fit]) -> list[Generator | Failure]:
        """Each fitted generator, or why there is none. Those not made yet are made in parallel.

        An outside model learns nothing from being fitted here, so one fit of it serves for all.
        """
        wanted = [Fit(fit.generator) if self._is_outside(fit.generator) else fit for fit in fits]
        pending = {}
        for fit in dict.fromkeys(wanted):
            if fit not in self._fits:
                task = self._training(fit)
                key = self._noted(self.cache.key("fit", *task))
                if (stored := self.cache.read_model(key)) is None:
                    pending[fit] = task, key
                else:
                    self._fits[fit] = stored
        answers = self.workers.each(_fit, [task for task, _ in pending.values()], "Fitting")
        for (fit, (_, key)), answer in zip(pending.items(), answers, strict=True):
            self._fits[fit] = answer
            self.had_mishap |= isinstance(answer, PluginError | OutOfMemory)
            if not isinstance(answer, Exception):
                self.cache.write_model(key, answer)
        return [self._fits[fit] for fit in wanted]

    def offering(self, name: str) -> Offering:
        """What the generator gives a validator to work with."""
        fitted = self.fitted(name) if self._is_outside(name) else None
        return fitted.offering_ if isinstance(fitted, OutsideGenerator) else Offering()

    def require(self, name: str, *, simulations: bool = False, rerun: bool = False) -> None:
        """Raise `NotOffered`, which skips the test, unless the generator gives a sample or can be rerun."""
        offering = self.offering(name)
        if rerun and not offering.rerunnable:
            raise NotOffered(
                "The model is known only by its files and cannot be rerun, so this does not apply."
            )
        if simulations and offering.form != "simulations":
            raise NotOffered(_NOT_SIMULATIONS[offering.form])

    def paths(self, name: str, scenario: str | None = None) -> Paths:
        """The run's sample from the end of the history, or a file's from its latest vintage.

        `scenario=None` is the forecast.
        """
        if (name, scenario) not in self._paths:
            generator, seed = self.fitted(name), seed_for_paths(self.seed, scenario)
            options: dict[str, Any] = {"scenario": scenario, "random_state": seed}
            if vintages := self.offering(name).vintages:
                options["history"] = self.history.loc[: vintages[-1]]
            self._paths[name, scenario] = attempt(
                "sampling", lambda: distinct_sample(generator, self.n_paths, tries=_TRIES, **options)
            )
        return answer_of(self._paths[name, scenario])

    def replace_paths(self, name: str, scenario: str | None, paths: Paths) -> None:
        """Take `paths` for the generator's own sample, such as one that was drawn on a wider table."""
        self._paths[name, scenario] = paths
        self._replaced[name, scenario] = paths.values[:1]

    def scales(self, last: int | None = None) -> Scales:
        """The scales that the history gives up to row `last`. They are the same for every generator."""
        return answer_of(self._scales_to(last))

    def labeller(self) -> Labeller:
        """The label rule of the generator under validation, on the variables of the scales."""
        subject, scales = self._unfitted[self.subject], self.scales()
        rule = LabelRule.of(subject.labels, subject.read_assumptions())
        return Labeller.of(rule, scales.variables, self.history[scales.names])

    def episodes(self) -> list[Episode]:
        return self.labeller().episodes(self.history[self.scales().names])

    def backtest(
        self,
        name: str,
        given: Sequence[str] = (),
        per_refit: int | None = None,
        scenario: str | None = None,
        paths: int | None = None,
    ) -> Backtest:
        """Score paths from past origins, each drawn by a fit that saw nothing later.

        Parameters
        ----------
        name : str
        given : sequence of str
            Variables to hold at the values that came. The others are scored.
        per_refit : int, optional
            Keep only so many origins of each refit, evenly spaced.
        scenario : str, optional
            Draw this in place of the forecast.
        paths : int, optional
            How many to draw at each origin. By default, the schedule's.

        Returns
        -------
        Backtest
        """
        if not self.origins:
            if self._vintage_rows(self.subject) is not None:
                raise NotOffered(
                    "No vintage of the model has outcomes in the history yet, so it has no record."
                )
            raise StresskitError("The history is too short for a backtest.")
        request = (name, tuple(given), per_refit, scenario, paths or self.schedule.paths)
        backtest: Backtest = self.remembered(("backtest", *request), lambda: self._backtest(*request))
        if len(backtest.not_offered) == len(backtest.rows):
            raise NotOffered([*backtest.not_offered.values()][-1])
        return backtest

    def from_fits(self, description: str, jobs: Sequence[tuple[Fit, Task]]) -> list[Arrays | Failure]:
        """Do each task on its fit and that fit's scales, in parallel and through the cache.

        `description` says what the tasks do, as in "backtesting cvae".
        """
        keys = [self._noted(self._key(fit, task)) for fit, task in jobs]
        found: dict[int, Arrays | Failure] = {}
        for number, key in enumerate(keys):
            if (stored := self.cache.read_arrays(key)) is not None:
                found[number] = stored
                self.cache.keep(self._noted(self.cache.key("fit", *self._training(jobs[number][0]))))
        missing = [number for number in range(len(jobs)) if number not in found]
        work = {}
        for number, generator in zip(missing, self.fit_all(jobs[n][0] for n in missing), strict=True):
            fit, task = jobs[number]
            if isinstance(generator, Exception):
                found[number] = generator
            elif isinstance(scales := self._scales_to(fit.last), Exception):
                found[number] = scales
            else:
                work[number] = description, task, generator, scales
        # Sending a model's files to a worker takes longer than scoring them.
        is_fixed = any(not self.offering(jobs[number][0].generator).rerunnable for number in work)
        answers = (Workers() if is_fixed else self.workers).each(
            _do, work.values(), description[0].upper() + description[1:]
        )
        for number, answer in zip(work, answers, strict=True):
            found[number] = answer
            if self._is_mishap(answer, jobs[number][0].generator):
                self.had_mishap = True
            elif not isinstance(answer, Exception):
                self.cache.write_arrays(keys[number], answer)
        return [found[number] for number in range(len(jobs))]

    @cached_property
    def key(self) -> str | None:
        """The cache's key for all that a validator's result can depend on, once `designed` is set."""
        designed = {name: (p.values, p.variables, p.diagnostics) for name, p in self.designed.items()}
        settings = self.seed, self.n_paths, self.schedule, sorted(self.schedule.model_fields_set)
        generators = self._unfitted, [self._witness(name) for name in self.keys], self.challengers_named
        data = self.history, self.held_out, self.library, self._material, self._replaced
        return self.cache.key(data, generators, designed, settings)

    def remembered(self, key: object, make: Callable[[], Any]) -> Any:
        """What `make` returns, made once in a run for each `key`."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def narrowed(self) -> Context:
        """The context in which to test: this one, unless the table has hundreds of satellites."""
        fitted = self.fit_all([Fit(self.subject)])[0] if self.history.shape[1] > WIDEST else None
        # A program may need any column.
        if fitted is None or isinstance(fitted, Exception) or any(map(self._is_program, self.keys)):
            return self
        structure = fitted.structure_
        names = tested_variables(structure, self._material or ())
        if len(names) == len(structure.variables):
            return self
        generators = {key: clone(self._unfitted[key]) for key in self.keys}
        for generator in generators.values():
            generator.set_params(variables=narrowed_overrides(generator.variables, names, structure))
        return Context(
            structure.history[names],
            generators,
            held_out=None if self.held_out is None else self.held_out.reindex(columns=names),
            library=self.library,
            seed=self.seed,
            n_paths=self.n_paths,
            schedule=self.schedule,
            material=self.material,
            challengers_named=self.challengers_named,
            workers=self.workers,
            cache=self.cache,
        )

    def _noted(self, key: str | None) -> str | None:
        self.cache_keys += [key] if key else []
        return key

    def _is_mishap(self, answer: Arrays | Failure, name: str) -> bool:
        """A crash, a lack of memory, or any refusal of a program, which may only have run out of time."""
        if isinstance(answer, Exception):
            return isinstance(answer, PluginError | OutOfMemory) or self._is_program(name)
        reasons = (array for key, array in answer.items() if array.dtype.kind == "U" and key != "not_offered")
        return self._is_program(name) and any((texts != "").any() for texts in reasons)

    def _is_program(self, name: str) -> bool:
        return isinstance(self.unfitted(name), RunsCode)

    def _is_outside(self, name: str) -> bool:
        return isinstance(self.unfitted(name), OutsideGenerator)

    def _adopt_outside_horizon(self) -> None:
        """Challengers look no further ahead than the paths that they are compared with."""
        (fitted,) = self.fit_all([Fit(self.subject)])
        if not isinstance(fitted, Exception) and fitted.horizon_ < self.horizon:
            self.horizon = fitted.horizon_
            for generator in self._unfitted.values():
                generator.set_params(horizon=self.horizon)

    def _vintage_rows(self, name: str) -> list[int] | None:
        offering = attempt("fitting", lambda: self.offering(name))
        if isinstance(offering, Exception) or offering.vintages is None:
            return None
        return [(vintage - self.history.index[0]).n for vintage in offering.vintages]

    def _seeded(self, generator: Generator) -> Generator:
        copy: Generator = clone(generator)
        if copy.random_state is None:
            copy.set_params(random_state=self.seed)
        return copy

    def _training(self, fit: Fit) -> tuple[Generator, pd.DataFrame, Library]:
        generator = clone(self.unfitted(fit.generator))
        if fit.random_state is not None:
            generator.set_params(random_state=fit.random_state)
        rows = self._rows_to(fit.last).iloc[fit.first :]
        return generator, rows, self.library.known_at(rows.index[-1])

    def _key(self, fit: Fit, task: Task) -> str | None:
        overrides = self._unfitted[self.subject].variables
        return self.cache.key("task", *self._training(fit), overrides, task, self._witness(fit.generator))

    def _witness(self, name: str) -> Floats | None:
        """A program may read files that nobody declared. What it writes today shows if they have changed."""
        fitted = self.fit_all([Fit(name)])[0] if self._is_outside(name) else None
        return fitted.witness_ if isinstance(fitted, OutsideGenerator) else None

    def _rows_to(self, last: int | None) -> pd.DataFrame:
        return self.history if last is None else self.history.iloc[: last + 1]

    def _scales_to(self, last: int | None) -> Scales | Failure:
        if last not in self._scales:
            overrides = self._unfitted[self.subject].variables
            try:
                self._scales[last] = Scales(self._rows_to(last), overrides, self.horizon)
            except StresskitError as refusal:
                self._scales[last] = refusal
        return self._scales[last]

    def _backtest(
        self, name: str, given: tuple[str, ...], per_refit: int | None, scenario: str | None, n: int
    ) -> Backtest:
        offering = attempt("fitting", lambda: self.offering(name))
        form = offering.form if isinstance(offering, Offering) and scenario is None else "simulations"
        summarised = name == self.subject and not given and form == "simulations"
        jobs = []
        for last, rows in self.origins.items():
            if per_refit is not None:
                rows = tuple(sorted({rows[part * len(rows) // per_refit] for part in range(per_refit)}))
            table = self._rows_to(rows[-1] + self.horizon)
            settings = self.horizon, given, scenario, n, self.seed, summarised, form == "scenarios"
            jobs.append((Fit(name, last), Piece(table, rows, *settings, self._material)))
        scored = self.from_fits(f"backtesting {name}", jobs)
        return join(
            self.history,
            [(piece, got) for (_, piece), got in zip(jobs, scored, strict=True)],
            form == "simulations",
        )


def _fit(task: tuple[Generator, pd.DataFrame, Library]) -> Generator | Failure:
    generator, history, library = task
    return attempt("fitting", lambda: generator.fit(history, library=library))


def _do(work: tuple[str, Task, Generator, Scales]) -> Arrays | Failure:
    description, task, generator, scales = work
    return attempt(description, lambda: task(generator, scales))
