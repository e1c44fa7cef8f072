"""Carry out a suite's `[design]` table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stresskit.data.library import Library
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.attempts import Failure, answer_of, attempt, seed_for
from stresskit.files import file_hash
from stresskit.fingerprints import fingerprint
from stresskit.generators.base import Generator
from stresskit.generators.paths import FORECAST, PATH_COLUMNS, Paths
from stresskit.scenarios.cases import Case, Files
from stresskit.scenarios.export import FED_COLUMNS, check_names
from stresskit.scenarios.feed import FEED_COLUMNS, steps_in_a_period
from stresskit.scenarios.loss_check import replay_worst_episode
from stresskit.scenarios.loss_regression import LossRegression
from stresskit.scenarios.losses import Loss, load_function, risk_measures
from stresskit.scenarios.measures import check_table, expression_table
from stresskit.scenarios.overlays import Adjustment, Overlaid
from stresskit.scenarios.ranking import Score
from stresskit.scenarios.representative import blend, representative
from stresskit.scenarios.result import DesignResult, LossFigures, Recipe
from stresskit.scenarios.reverse import ReverseStress, reverse_stress
from stresskit.scenarios.reversion import Reversion, reverted_loss
from stresskit.scenarios.settings import Design, LossDesign, ReverseDesign, ScenarioDesign, WeightedDesign
from stresskit.scenarios.severity import forecast_size, one_in
from stresskit.scenarios.stated import Stated
from stresskit.scenarios.weighting import WeightedSet, weighted_scenarios

__all__ = ["Design", "DesignResult", "run_design"]


def run_design(
    design: Design | Mapping[str, Any],
    generators: Generator | Mapping[str, Generator],
    library: Library | None = None,
    folder: str | Path = ".",
    n: int = 2000,
    seed: int = 0,
    scenarios: Sequence[str] | None = None,
    *,
    history: pd.DataFrame | None = None,
    drawn: Mapping[str, Mapping[str, Paths]] | None = None,
) -> DesignResult:
    """Turn a fitted generator's paths into scenarios to hand on.

    Parameters
    ----------
    design : mapping
        A suite's `[design]` table. Wherever that takes a file of values, this also takes a DataFrame,
        and the loss may be the function itself.
    generators : Generator, or mapping of str to Generator
        The first one designs. The others only show what their losses would be.
    library : Library, optional
        Published scenarios, to show beside these.
    folder : path
        Where the names of files start from.
    n : int
        Paths for each scenario.
    seed : int
    scenarios : sequence of str, optional
        Which of the generator's own to include. By default all.
    history : pandas.DataFrame, optional
        Jump off from its last row, without a refit.
    drawn : mapping, optional
        By generator and scenario, samples that a run has drawn with this `n` and `seed`.

    Returns
    -------
    DesignResult
    """
    fitted = dict(generators) if isinstance(generators, Mapping) else {"model": generators}
    parsed = Design.parse(design, "[design]")
    if history is not None and (parsed.reverse or (parsed.loss and parsed.loss.series)):
        raise StresskitError(
            "Reverse stress and a loss series start from the fitted history. Refit the model."
        )

    def work() -> DesignResult:
        designer = _Designer(
            parsed, fitted, Path(folder), n, Case(FORECAST, history=history, seed=seed), drawn or {}
        )
        return designer.result(scenarios, library)

    return answer_of(attempt("designing scenarios", work))


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except StresskitError as error:
        raise StresskitError(f"In {what}: {error}") from None


class _Designer:
    def __init__(
        self,
        design: Design,
        generators: dict[str, Generator],
        folder: Path,
        n: int,
        plain: Case,
        drawn: Mapping[str, Mapping[str, Paths]],
    ) -> None:
        self.design, self.generators, self.n, self.plain, self.drawn = design, generators, n, plain, drawn
        self.key, self.subject = next(iter(generators.items()))
        steps_in_a_period(design.feed, self.subject.labeller_.periods_per_year)
        check_names(
            self.subject.history_.columns,
            [*FEED_COLUMNS, *PATH_COLUMNS, *FED_COLUMNS * ("fed" in design.export)],
        )
        self.forecast = plain.sample(self.subject, max(n, forecast_size(self.subject)))
        self.files = Files(folder, self.forecast.history)
        self.reversion = (
            Reversion.to_long_run(self.subject, self.forecast, design.long_run) if design.long_run else None
        )
        self._loss_code = ""
        self.recipes: dict[str, Recipe] = {}
        self.samples: dict[str, Paths] = {}
        self.adjustments: dict[str, Adjustment] = {}
        self.overlaid: dict[str, Overlaid] = {}
        self.left_alone: dict[str, int] = {}
        """By scenario, the periods that are given or overlaid, after which it may revert."""

    def result(self, scenarios: Sequence[str] | None, library: Library | None) -> DesignResult:
        design = self.design
        names = [FORECAST, *(self.subject.scenarios_ if scenarios is None else scenarios)]
        cases = [replace(self.plain, name=name, scenario=name) for name in names]
        for case in (*cases, *(self._own_case(*each) for each in design.scenarios.items())):
            with _about(f"the scenario {case.name!r}"):
                self._add_case(case)
        weighted = self._weighted(design.weighted) if design.weighted else None
        if stray := [each.scenario for each in design.overlays if each.scenario not in self.recipes]:
            raise unknown_name("scenario in an overlay:", stray[0], self.recipes)
        reverse = self._reverse(design.reverse) if design.reverse else None
        handed_on = {name: self._reverted(name) for name in self.recipes}
        with _about("[design.tables]"):
            tables = {title: expression_table(texts, handed_on) for title, texts in design.tables.items()}
        return DesignResult(
            design=design,
            generator=self.subject,
            forecast=self.forecast,
            scenarios=handed_on,
            recipes=self.recipes,
            all_samples=self.samples,
            overlaid=self.overlaid,
            weighted=weighted,
            losses=self._losses(design.loss, handed_on) if design.loss else None,
            reverse=reverse,
            reversion=self.reversion,
            tables=tables,
            checks=check_table(design.checks, handed_on),
            library=library,
            sources=tuple(dict.fromkeys(self.files.read)),
        )

    def _own_case(self, name: str, settings: ScenarioDesign) -> Case:
        if name == FORECAST or name in self.subject.scenarios_:
            raise StresskitError(
                f"[design.scenarios.{name}] has the name of one of the generator's scenarios. Rename it and "
                f"set scenario = {name!r}, or adjust that scenario with an overlay."
            )
        with _about(f"the scenario {name!r}"):
            given, shocks = self.files.given(settings.given), self.files.shocks(settings)
            conditions, start = settings.conditions, settings.scenario
            case = replace(
                self.plain, name=name, scenario=start, given=given, conditions=conditions, shocks=shocks
            )
            if settings.one_in is None or shocks:
                return case
            seed = seed_for(case.seed, "one in")
            band = one_in(self.subject, settings.one_in, self._ranking(settings.by), seed, case.history)
        return replace(case, conditions=(*case.conditions, band))

    def _sample(self, case: Case, key: str) -> Paths:
        if case.name not in self.design.scenarios and case.name in self.drawn.get(key, {}):
            return self.drawn[key][case.name]
        return case.sample(self.generators[key], self.n)

    def _add_case(self, case: Case) -> None:
        sample = self.samples[case.name] = self._sample(case, self.key)
        if case.shocks and case.scenario == FORECAST:  # The mean, so that it less the forecast is the effect.
            path = blend(sample, self.subject.coordinates_, required=sample.conditions)
        else:
            path = representative(self.subject, sample)
        self._add(case, path)

    def _add(self, case: Case, path: Paths, is_sampled: bool = True) -> None:
        """Take on a scenario's path, with its overlays."""
        name, after = case.name, path
        overlays = [overlay for overlay in self.design.overlays if overlay.scenario == name]
        if overlays or self.reversion:
            stated = Stated.of(path, case.given, case.conditions)
            shocked = max(np.size(shock.size) for shock in case.shocks.shocks.values()) if case.shocks else 0
            self.left_alone[name] = min(max(stated.length, shocked), len(path.periods))
        if overlays:
            adjust = self.adjustments[name] = Adjustment(self.subject, self.forecast, overlays, stated)
            self.left_alone[name] = max(self.left_alone[name], adjust.length)
            after = adjust(path)
            table, valued = adjust.table(path, after), [path, after]
            if is_sampled:
                valued = [self.samples[name], adjust(self.samples[name])]
                self.samples[name] = valued[1]
            loss = self._loss_of(name)
            means = loss and (float(loss(valued[0]).mean()), float(loss(valued[1]).mean()))
            self.overlaid[name] = Overlaid(path, after, table, means)
        self.recipes[name] = Recipe(case, is_sampled, path, after)

    def _as_forecast(self, paths: Paths) -> Paths:
        """The model's forecast paths, after any overlay."""
        return self.adjustments[FORECAST](paths) if FORECAST in self.adjustments else paths

    def _reverted(self, name: str) -> Paths:
        if self.reversion is None:
            return self.recipes[name].after
        reversion = self.reversion.after(self.left_alone[name])
        if name not in (FORECAST, "central"):
            is_weighted = name.startswith(("upside", "downside")) and not self.recipes[name].is_sampled
            reversion = reversion.beside(self._reverted("central" if is_weighted else FORECAST))
        return reversion(self.recipes[name].after)

    @cached_property
    def _loss(self) -> Loss | None:
        if (settings := self.design.loss) is None:
            return None
        horizon = settings.horizon or self.subject.horizon_
        if callable(settings.function):
            return Loss(settings.function, settings.units, horizon, settings.summary or "sum")
        if settings.function is not None:
            function, file = load_function(settings.function, self.files.folder)
            self.files.read.append(file)
            self._loss_code = file_hash(file) + settings.function.rpartition(":")[2]
            return Loss(function, settings.units, horizon, settings.summary or "sum")
        assert self._loss_series is not None
        regression = LossRegression(self._loss_series, self.subject, settings.drivers)
        return Loss(regression, settings.units, horizon, settings.summary or "mean")

    @cached_property
    def _loss_series(self) -> pd.Series | None:
        settings = self.design.loss
        return self.files.series(settings.series) if settings and settings.series else None

    def _loss_of(self, name: str = FORECAST, with_noise: bool = False) -> Score | None:
        """The loss of a scenario's paths as they would be handed on."""
        if self._loss is None:
            return None
        loss = self._loss if with_noise else self._loss.expected
        return (
            reverted_loss(loss, self.reversion.after(self.left_alone.get(name, 0)))
            if self.reversion
            else loss
        )

    def _ranking(self, by: str | None) -> Score | str | None:
        return self._loss_of() if by == "loss" else by

    def _weighted(self, settings: WeightedDesign) -> WeightedSet:
        with _about("[design.weighted]"):
            house = self.files.given(settings.house_baseline)
            found = weighted_scenarios(
                self.subject,
                self._as_forecast(self.forecast),
                settings.count,
                self._loss_of(),
                self._ranking(settings.by),
                house or None,
                settings.committee,
                percentiles=settings.percentiles,
                weights=settings.weights,
            )
        for name, path in found.scenarios.items():
            self._add(replace(self.plain, name=name, given=house if name == "central" else ()), path, False)
        if (
            self.reversion
        ):  # They differ from the central path, and so must wait for the house view's end too.
            for name in found.scenarios:
                self.left_alone[name] = max(self.left_alone[each] for each in (name, "central", FORECAST))
        return found

    def _reverse(self, settings: ReverseDesign) -> ReverseStress:
        loss = self._loss_of()
        assert loss is not None
        seed = seed_for(self.plain.seed, "reverse")
        found = reverse_stress(
            self.subject,
            loss,
            settings.threshold,
            settings.count,
            random_state=seed,
            adjust=self._as_forecast,
        )
        for name, path in found.scenarios.items():
            self._add(replace(self.plain, name=name), path, False)
            self.left_alone[name] = self.left_alone.get(FORECAST, 0)
        return found

    def _losses(self, settings: LossDesign, handed_on: Mapping[str, Paths]) -> LossFigures:
        """A challenger that cannot draw a scenario does not stop the design."""
        assert self._loss is not None
        measures, refusals, distributions = {}, dict[tuple[str, str], Failure](), {}
        for name, sample in self.samples.items():
            loss = self._loss_of(name, with_noise=True)
            assert loss is not None
            distributions[name] = loss(sample)
            for key in self.generators:
                paths = (
                    sample if key == self.key else attempt("sampling", partial(self._challenged, name, key))
                )
                if isinstance(paths, Paths):
                    measures[name, key] = risk_measures(loss, paths, settings.level)
                else:
                    refusals[name, key] = paths
        series = self._loss_series
        return LossFigures(
            loss=self._loss,
            model=fingerprint(
                self._loss.horizon, self._loss.summary, settings.drivers, self._loss_code, series
            ),
            replay=None if series is None else replay_worst_episode(self._loss, series, self.subject),
            measures=pd.DataFrame(measures).T.rename_axis(["scenario", "generator"]),
            refusals=refusals,
            distributions=distributions,
            single=pd.Series({name: self._loss.expected(path)[0] for name, path in handed_on.items()}),
        )

    def _challenged(self, name: str, key: str) -> Paths:
        sample = self._sample(self.recipes[name].case, key)
        return self.adjustments[name](sample) if name in self.adjustments else sample
