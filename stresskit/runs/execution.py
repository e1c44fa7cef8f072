"""Fits, samples and validates a suite's generators. Nothing here writes a file, the cache apart."""

from collections.abc import Sequence
from dataclasses import replace

from stresskit.cache import Cache
from stresskit.data.inference import infer_variables
from stresskit.errors import PluginError, StresskitError, unknown_name
from stresskit.evaluation.attempts import answer_of, attempt
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.results import Outcome, Result
from stresskit.evaluation.validator import planned_checks, result_of, run_validator
from stresskit.generators.paths import FORECAST
from stresskit.registry import PluginKind, installed
from stresskit.runs.inputs import Inputs
from stresskit.runs.provenance import input_hashes, provenance
from stresskit.runs.record import GeneratorRecord, RunRecord
from stresskit.runs.suite import Suite
from stresskit.scenarios.design import DesignResult, run_design
from stresskit.workers import Workers


def execute(suite: Suite, inputs: Inputs, workers: Workers, cache: Cache) -> RunRecord:
    hashes = input_hashes([*suite.files, *inputs.files], suite.folder)
    inference = infer_variables(inputs.history, next(iter(suite.generators.values())).variables)
    context = Context(
        inputs.history,
        suite.generators,
        held_out=inputs.held_out,
        library=inputs.library,
        seed=suite.run.seed,
        n_paths=suite.run.paths,
        schedule=suite.backtest,
        workers=workers,
        cache=cache,
    )
    generators = _fit_and_sample(suite, context)
    # Before the validators, so that a mistake in [design] shows without the wait for the backtests.
    design, errors = _design(suite, context, generators)
    checks = planned_checks(suite.validators, context)
    results = [
        _check(name, suite, context, generators[key])
        for name, key in workers.track(checks, "Validating", len(checks))
    ]
    hashes |= input_hashes(design.sources if design else (), suite.folder)
    return RunRecord(
        history=inputs.history,
        results=results,
        provenance=provenance(suite.resolved(), hashes, _plugins_used(suite), suite.run.seed),
        source=inputs.source,
        held_out=inputs.held_out,
        variables=inference.variables,
        left_out=inference.left_out,
        data_notes=[*inputs.notes, *inference.notes],
        library=inputs.library,
        generators=generators,
        not_run=[name for name in installed().plugins["validator"] if name not in suite.validators],
        design=design,
        errors=[
            *(f"The generator {g.key!r} failed. {g.error}" for g in generators.values() if g.crashed),
            *errors,
        ],
        model=suite.model,
        framework=suite.framework,
        monitoring=suite.monitoring,
    )


def _fit_and_sample(suite: Suite, context: Context) -> dict[str, GeneratorRecord]:
    subject = context.fit_all(Fit(key) for key in context.keys)[0]
    if isinstance(subject, StresskitError):
        raise StresskitError(f"The generator {context.subject!r} cannot be fitted. {subject}")
    known = [] if isinstance(subject, PluginError) else list(subject.scenarios_)
    scenarios = [name for name in _or(suite.run.scenarios, known) if name != FORECAST]
    for name in scenarios:
        if name not in known and not isinstance(subject, PluginError):
            raise unknown_name("scenario in [run]:", name, [FORECAST, *known])
    keys = context.workers.track(context.keys, "Sampling", len(context.keys))
    return {key: _sampled(key, suite, context, scenarios) for key in keys}


def _or(chosen: Sequence[str] | None, default: Sequence[str]) -> Sequence[str]:
    return default if chosen is None else chosen


def _sampled(key: str, suite: Suite, context: Context, scenarios: Sequence[str]) -> GeneratorRecord:
    record = GeneratorRecord(key, suite.plugins[key], suite.resolved()["generators"][key])
    try:
        fitted = context.fitted(key)
        record = replace(
            record, fitted=fitted, description=answer_of(attempt("describing itself", fitted.describe))
        )
        record.paths[FORECAST] = context.paths(key)
        for scenario in scenarios:
            try:
                record.paths[scenario] = context.paths(key, scenario)
            except StresskitError as refusal:
                record.unavailable[scenario] = str(refusal)
    except (StresskitError, PluginError) as error:
        if isinstance(error, StresskitError) and key == context.subject:
            raise
        return replace(record, error=str(error), crashed=isinstance(error, PluginError))
    return record


def _design(
    suite: Suite, context: Context, generators: dict[str, GeneratorRecord]
) -> tuple[DesignResult | None, list[str]]:
    working = {key: g.fitted for key, g in generators.items() if g.fitted is not None and g.error is None}
    if suite.design is None or context.subject not in working:
        return None, []
    try:
        return run_design(
            suite.design, working, context.library, suite.folder, context.n_paths, context.seed
        ), []
    except PluginError as error:
        return None, [f"The scenario design failed. {error}"]


def _check(name: str, suite: Suite, context: Context, generator: GeneratorRecord) -> Result:
    validator = suite.validators[name]
    if generator.error and not generator.crashed:
        unusable = Outcome(
            status="inconclusive", summary=f"The generator cannot use this data. {generator.error}"
        )
        return result_of(name, validator, generator.key, lambda: unusable)
    return run_validator(name, validator, context, generator.key)


def _plugins_used(suite: Suite) -> list[tuple[PluginKind, str]]:
    names: dict[PluginKind, list[str]] = {
        "generator": list(suite.plugins.values()),
        "validator": list(suite.validators),
        "reporter": list(suite.reporters),
    }
    return [(kind, name) for kind in names for name in names[kind]]
