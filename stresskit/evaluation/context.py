"""What a validator receives: the run's data and generators, with each fit, sample and backtest made once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from sklearn.base import clone

from stresskit import registry
from stresskit.cache import Cache
from stresskit.data.history import as_history, periods_per_year
from stresskit.data.labels import Episode, Labeller, LabelRule
from stresskit.data.library import Library
from stresskit.errors import StresskitError
from stresskit.evaluation.attempts import Failure, answer_of, attempt, seed_for_paths
from stresskit.evaluation.rolling import Arrays, Backtest, Piece, join, score_piece
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.yardstick import Yardstick
from stresskit.generators import checks
from stresskit.workers import Workers

if TYPE_CHECKING:
    from stresskit.generators.base import Generator
    from stresskit.generators.paths import Paths


@dataclass(frozen=True)
class Fit:
    """A generator trained on the rows `first` to `last` of the history, by default all of them."""

    generator: str
    last: int | None = None
    first: int = 0
    random_state: int | None = None
    """In place of the generator's own."""


class Context:
    """`generators` are unfitted, and the first is under validation.

    A method that takes a name accepts a key of `generators`, or the name of any installed generator, which is
    then built with its defaults. A generator's refusal is raised as a `StresskitError`, and its crash as a
    `PluginError`; neither is tried twice.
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
        self.workers = workers or Workers()
        self._cache = cache or Cache()
        self._unfitted = {key: self._seeded(generator) for key, generator in generators.items()}
        self.periods_per_year = periods_per_year(self.history.index)
        self.horizon = checks.horizon(self._unfitted[self.subject].horizon, self.periods_per_year)
        self.origins = self.schedule.origins(len(self.history))
        """The rows that the backtest forecasts from, by the last row of the refit that serves them."""
        self._fits: dict[Fit, Generator | Failure] = {}
        self._paths: dict[tuple[str, str | None], Paths | Failure] = {}
        self._backtests: dict[tuple[str, tuple[str, ...], int | None], Backtest] = {}
        self._yardsticks: dict[int | None, Yardstick | Failure] = {}

    def unfitted(self, name: str) -> Generator:
        if name not in self._unfitted:
            subject = self._unfitted[self.subject]
            shared = {key: getattr(subject, key) for key in ("horizon", "variables", "labels")}
            self._unfitted[name] = registry.make_generator(name, random_state=self.seed, **shared)
        return self._unfitted[name]

    def fitted(self, name: str) -> Generator:
        """The generator trained on the whole history."""
        return answer_of(self.fit_all([Fit(name)])[0])

    def fit_all(self, fits: Iterable[Fit]) -> list[Generator | Failure]:
        """Each fitted generator, or why there is none. Those not made yet are made in parallel."""
        wanted = list(fits)
        pending = {}
        for fit in dict.fromkeys(wanted):
            if fit not in self._fits:
                task = self._training(fit)
                key = self._cache.key("fit", *task)
                if (stored := self._cache.read_model(key)) is None:
                    pending[fit] = task, key
                else:
                    self._fits[fit] = stored
        answers = self.workers.each(_fit, [task for task, _ in pending.values()], "Fitting")
        for (fit, (_, key)), answer in zip(pending.items(), answers, strict=True):
            self._fits[fit] = answer
            if not isinstance(answer, Exception):
                self._cache.write_model(key, answer)
        return [self._fits[fit] for fit in wanted]

    def paths(self, name: str, scenario: str | None = None) -> Paths:
        """The run's sample from the end of the history. `scenario=None` is the forecast."""
        if (name, scenario) not in self._paths:
            generator, seed = self.fitted(name), seed_for_paths(self.seed, scenario)
            self._paths[name, scenario] = attempt(
                "sampling", lambda: generator.sample(self.n_paths, scenario=scenario, random_state=seed)
            )
        return answer_of(self._paths[name, scenario])

    def replace_paths(self, name: str, scenario: str | None, paths: Paths) -> None:
        """Make `paths` the run's sample, as after an overlay, so that validators see what is handed on."""
        self._paths[name, scenario] = paths

    def yardstick(self, last: int | None = None) -> Yardstick:
        """The scales that the history gives up to row `last`. They are the same for every generator."""
        return answer_of(self._yardstick(last))

    def labeller(self) -> Labeller:
        """The label rule of the generator under validation, on the yardstick's variables."""
        rule = LabelRule.parse(self._unfitted[self.subject].labels, "labels")
        return Labeller(rule, self.yardstick().variables, self.periods_per_year)

    def episodes(self) -> list[Episode]:
        return self.labeller().episodes(self.history[self.yardstick().names])

    def backtest(self, name: str, given: Sequence[str] = (), per_refit: int | None = None) -> Backtest:
        """Score forecasts from past origins, each made by a fit that saw nothing later.

        The variables in `given` are held at the values that came, and the others are scored.
        `per_refit` keeps only so many origins of each refit, evenly spaced.
        """
        if not self.origins:
            raise StresskitError("The history is too short for a backtest.")
        request = (name, tuple(given), per_refit)
        if request not in self._backtests:
            pieces = {last: self._piece(rows, tuple(given), per_refit) for last, rows in self.origins.items()}
            scored = self._score(name, pieces)
            self._backtests[request] = join(self.history, [(pieces[last], scored[last]) for last in pieces])
        return self._backtests[request]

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

    def _rows_to(self, last: int | None) -> pd.DataFrame:
        return self.history if last is None else self.history.iloc[: last + 1]

    def _yardstick(self, last: int | None) -> Yardstick | Failure:
        if last not in self._yardsticks:
            overrides = self._unfitted[self.subject].variables
            try:
                self._yardsticks[last] = Yardstick(self._rows_to(last), overrides, self.horizon)
            except StresskitError as refusal:
                self._yardsticks[last] = refusal
        return self._yardsticks[last]

    def _piece(self, rows: tuple[int, ...], given: tuple[str, ...], per_refit: int | None) -> Piece:
        if per_refit is not None:
            rows = tuple(sorted({rows[part * len(rows) // per_refit] for part in range(per_refit)}))
        history = self._rows_to(rows[-1] + self.horizon)
        return Piece(history, rows, self.horizon, given, self.schedule.paths, self.seed)

    def _score(self, name: str, pieces: Mapping[int, Piece]) -> dict[int, Arrays | Failure]:
        overrides = self._unfitted[self.subject].variables
        keys = {
            last: self._cache.key("backtest", *self._training(Fit(name, last)), overrides, vars(piece))
            for last, piece in pieces.items()
        }
        stored = {last: self._cache.read_arrays(key) for last, key in keys.items()}
        scored: dict[int, Arrays | Failure] = {last: got for last, got in stored.items() if got is not None}
        missing = [last for last in pieces if last not in scored]
        tasks = {}
        for last, generator in zip(missing, self.fit_all(Fit(name, last) for last in missing), strict=True):
            yardstick = self._yardstick(last)
            if isinstance(generator, Exception):
                scored[last] = generator
            elif isinstance(yardstick, Exception):
                scored[last] = yardstick
            else:
                tasks[last] = pieces[last], generator, yardstick
        answers = self.workers.each(score_piece, tasks.values(), f"Backtesting {name}")
        for last, answer in zip(tasks, answers, strict=True):
            scored[last] = answer
            if not isinstance(answer, Exception):
                self._cache.write_arrays(keys[last], answer)
        return scored


def _fit(task: tuple[Generator, pd.DataFrame, Library]) -> Generator | Failure:
    generator, history, library = task
    return attempt("fitting", lambda: generator.fit(history, library=library))
