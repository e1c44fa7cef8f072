"""Carry out a suite's `[design]` table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stresskit.data.library import Library
from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.attempts import Failure, answer_of, attempt, seed_for, seed_for_paths
from stresskit.generators.base import Generator
from stresskit.generators.paths import FORECAST, Paths
from stresskit.notes import GivenNote
from stresskit.scenarios import loss_parts, parts
from stresskit.scenarios.cases import Files, SampleRequest, overlaid
from stresskit.scenarios.loss_check import LossReplay, replay_worst_episode
from stresskit.scenarios.loss_regression import LossRegression
from stresskit.scenarios.losses import Loss, load_function
from stresskit.scenarios.ranking import Score
from stresskit.scenarios.representative import representative
from stresskit.scenarios.result import DesignResult, Part
from stresskit.scenarios.reverse import reverse_stress
from stresskit.scenarios.settings import Design, LossDesign, ScenarioDesign, WeightedDesign
from stresskit.scenarios.severity import forecast_size, one_in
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
) -> DesignResult:
    """Design with the first of the fitted `generators`; the others only show what their losses would be.

    Files are relative to `folder`. `scenarios` chooses among the generator's own, and is by default all.
    """
    fitted = dict(generators) if isinstance(generators, Mapping) else {"model": generators}
    parsed = Design.parse(design, "[design]")

    def work() -> DesignResult:
        return _Designer(parsed, fitted, Path(folder), n, seed).result(scenarios, library)

    return answer_of(attempt("designing scenarios", work))


class _Designer:
    def __init__(self, design: Design, generators: dict[str, Generator], folder: Path, n: int, seed: int):
        self.design, self.generators, self.n, self.seed = design, generators, n, seed
        self.subject = next(iter(generators.values()))
        self.forecast = self._sample(SampleRequest(FORECAST), n=max(n, forecast_size(self.subject)))
        self.files = Files(folder, self.subject.history_)
        self.loss: Loss | None = None
        self.replay: LossReplay | None = None
        if design.loss:
            self.loss, self.replay = self._loss(design.loss)
        self.cases: dict[str, SampleRequest] = {}
        self.samples: dict[str, Paths] = {}
        self.paths: dict[str, Paths] = {}

    def result(self, scenarios: Sequence[str] | None, library: Library | None) -> DesignResult:
        design = self.design
        for name in [FORECAST, *(self.subject.scenarios_ if scenarios is None else scenarios)]:
            self._add(SampleRequest(name, name))
        for name, settings in design.scenarios.items():
            self._add(self._own_case(name, settings))
        overlays = [self._overlay(name) for name in dict.fromkeys(o.scenario for o in design.overlays)]
        changed = [*design.scenarios, *(overlay.scenario for overlay in design.overlays)]

        report = [parts.representatives(self.subject, self.paths, self.forecast, library, design.scenarios)]
        for name, settings in design.scenarios.items():
            report.append(parts.own_scenario(settings, self.samples[name], self.paths[name], self.forecast))
        handed_on, weighted = dict(self.paths), None
        if design.weighted:
            weighted = self._weighted(design.weighted)
            handed_on |= weighted.scenarios
            report.append(parts.weighted(self.subject, weighted, design.weighted, self.loss))
        if design.loss and self.loss:
            report.append(loss_parts.loss_model(design.loss, self.loss, self.replay, self.subject.horizon_))
            report.append(loss_parts.losses(self.loss, design.loss.level, self._all_samples(), self.paths))
        if design.reverse and self.loss:
            threshold, count, given = (
                design.reverse.threshold,
                design.reverse.count,
                self.cases[FORECAST].given,
            )
            found = reverse_stress(
                self.subject, self.loss, threshold, count, given, seed_for(self.seed, "reverse")
            )
            handed_on |= found.scenarios
            report.append(loss_parts.reverse(self.subject, found, self.loss))
        return DesignResult(
            parts=[*report, *overlays],
            scenarios=handed_on,
            samples={name: self.samples[name] for name in changed},
            weights=weighted.weights if weighted else None,
            sources=tuple(dict.fromkeys(self.files.read)),
            export=design.export,
        )

    def _sample(self, case: SampleRequest, generator: Generator | None = None, n: int | None = None) -> Paths:
        seed = seed_for_paths(self.seed, None if case.name == FORECAST else case.name)
        return case.sample(generator or self.subject, n or self.n, seed)

    def _add(self, case: SampleRequest) -> None:
        try:
            sample = self._sample(case)
        except StresskitError as error:
            raise StresskitError(f"In the scenario {case.name!r}: {error}") from None
        self.cases[case.name], self.samples[case.name] = case, sample
        self.paths[case.name] = representative(self.subject, sample)

    def _own_case(self, name: str, settings: ScenarioDesign) -> SampleRequest:
        if name == FORECAST or name in self.subject.scenarios_ or name in self.cases:
            raise StresskitError(
                f"[design.scenarios.{name}] has the name of one of the generator's scenarios. Rename it and "
                f"set scenario = {name!r}, or adjust that scenario with an overlay."
            )
        case = SampleRequest(name, settings.scenario, self.files.given(settings.given), settings.conditions)
        if settings.one_in is None:
            return case
        band = one_in(
            self.subject, settings.one_in, self._ranking(settings.by), seed_for(self.seed, "one in")
        )
        return replace(case, conditions=(*case.conditions, band))

    def _ranking(self, by: str | None) -> Score | str | None:
        return self.loss if by == "loss" else by

    def _overlay(self, name: str) -> Part:
        if name not in self.cases:
            raise unknown_name("scenario in an overlay:", name, self.cases)
        case, before, sample = self.cases[name], self.paths[name], self.samples[name]
        overlays = [overlay for overlay in self.design.overlays if overlay.scenario == name]
        given = overlaid(self.subject, before, overlays, case.given)
        self._add(replace(case, given=given))
        if case.given is not None:  # Such as a rebasing, which is in the given values by now.
            self.samples[name].notes.extend(note for note in sample.notes if isinstance(note, GivenNote))
        return parts.overlay(
            self.subject, overlays, (before, self.paths[name]), (sample, self.samples[name]), self.loss
        )

    def _loss(self, settings: LossDesign) -> tuple[Loss, LossReplay | None]:
        series = None if settings.series is None else self.files.series(settings.series)
        if settings.function is not None:
            function, file = load_function(settings.function, self.files.folder)
            self.files.read.append(file)
            loss = Loss(function, settings.units, settings.horizon, settings.summary or "sum")
        else:
            assert series is not None
            regression = LossRegression(series, self.subject, settings.drivers)
            loss = Loss(regression, settings.units, settings.horizon, settings.summary or "mean")
        return loss, None if series is None else replay_worst_episode(loss, series, self.subject)

    def _weighted(self, settings: WeightedDesign) -> WeightedSet:
        case = self.cases[FORECAST]
        return weighted_scenarios(
            self.subject,
            self.forecast if case.given is None else self._sample(case, n=len(self.forecast)),
            settings.count,
            self.loss,
            self._ranking(settings.by),
            self.files.given(settings.house_baseline),
            settings.committee,
        )

    def _all_samples(self) -> dict[str, dict[str, Paths | Failure]]:
        """By scenario and generator. A challenger that cannot draw one does not stop the design."""

        def drawn(case: SampleRequest, generator: Generator) -> Paths | Failure:
            if generator is self.subject:
                return self.samples[case.name]
            return attempt("sampling", lambda: self._sample(case, generator))

        return {
            name: {key: drawn(case, generator) for key, generator in self.generators.items()}
            for name, case in self.cases.items()
        }
