"""Fits, samples and validates a suite's generators. Nothing here writes a file, the cache apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stresskit.cache import Cache
from stresskit.data.labels import SCENARIOS
from stresskit.data.same_units import library_in_same_units
from stresskit.errors import BadSetting, PluginError, StresskitError, unknown_name
from stresskit.evaluation.attempts import answer_of, attempt
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.results import Outcome, Result
from stresskit.evaluation.validator import planned_checks, result_of
from stresskit.expressions.derivation import understand
from stresskit.generators.base import Generator
from stresskit.generators.narrowing import WIDEST
from stresskit.generators.paths import FORECAST
from stresskit.generators.protocols import NotOffered
from stresskit.limits import MAX_CELLS_IN_A_RUN
from stresskit.registry import PluginKind, installed
from stresskit.runs.attributions import attributions
from stresskit.runs.cached_results import cached_result
from stresskit.runs.inputs import Inputs
from stresskit.runs.provenance import input_hashes, provenance
from stresskit.runs.record import GeneratorRecord, RunRecord
from stresskit.runs.suite import DEFAULT_GENERATORS, Suite
from stresskit.scenarios.design import DesignResult, run_design
from stresskit.workers import Workers


def execute(suite: Suite, inputs: Inputs, workers: Workers, cache: Cache) -> RunRecord:
    hashes = input_hashes([*suite.files, *inputs.files], suite.folder)
    understood = understand(inputs.history, next(iter(suite.generators.values())).variables)
    inference = understood.inference
    library, rescaled = library_in_same_units(inputs.library, understood.history, inference.variables)
    context = Context(
        inputs.history,
        suite.generators,
        held_out=inputs.held_out,
        library=library,
        seed=suite.run.seed,
        n_paths=suite.run.paths,
        schedule=suite.backtest,
        material=suite.run.material,
        challengers_named=list(suite.generators)[1:] != list(DEFAULT_GENERATORS[1:]),
        workers=workers,
        cache=cache,
    )
    context.n_paths = _affordable_paths(suite, context)
    tested = context.narrowed()
    checks = planned_checks(suite.validators, tested)
    generators = _fit_and_sample(suite, context, tested)
    # Before the validators, so that a mistake in [design] shows without the wait for the backtests.
    design, errors = _design(suite, context, generators)
    tested.designed = context.designed = dict(design.samples) if design else {}
    results = [
        _check(name, suite, context if suite.validators[name].section == "data" else tested, generators[key])
        for name, key in workers.track(checks, "Validating", len(checks))
    ]
    hashes |= input_hashes(design.sources if design else (), suite.folder)
    fitted = {key: record.fitted for key, record in generators.items() if record.fitted is not None}
    return RunRecord(
        history=inputs.history,
        results=results,
        provenance=provenance(suite.resolved(), hashes, _plugins_used(suite), suite.run.seed, fitted),
        source=inputs.source,
        held_out=inputs.held_out,
        variables=inference.variables,
        left_out=inference.left_out,
        data_notes=[*inputs.notes, *inference.notes, *rescaled, *_width_notes(suite, context, tested)],
        library=library,
        generators=generators,
        not_run=[name for name in installed().plugins["validator"] if name not in suite.validators],
        design=design,
        attributions=attributions(context, generators[context.subject], design),
        errors=[
            *(f"The generator {g.key!r} failed. {g.error}" for g in generators.values() if g.crashed),
            *errors,
        ],
        model=suite.model,
        framework=suite.framework,
        monitoring=suite.monitoring,
    )


def _affordable_paths(suite: Suite, context: Context) -> int:
    """On a very wide table the challengers draw few variables, and by default the model draws fewer paths."""
    width = context.history.shape[1]
    variables = width + (len(context.keys) - 1) * min(width, WIDEST)
    cells = (
        variables
        * context.horizon
        * (1 + len(SCENARIOS if suite.run.scenarios is None else suite.run.scenarios))
    )
    wanted, most = context.n_paths, MAX_CELLS_IN_A_RUN // cells
    if "paths" not in suite.run.model_fields_set and width > WIDEST:
        wanted = min(wanted, max(most // 1_000, 1) * 100)
    if wanted > most:
        raise StresskitError(
            f"A run of this size can hold {most:,} paths for each generator and scenario, not "
            f"{wanted:,}. Lower `paths` under [run]; `stresskit sample` streams any number."
        )
    return wanted


def _width_notes(suite: Suite, context: Context, tested: Context) -> Iterator[str]:
    if tested is not context:
        yield (
            f"The table is very wide, so the tests and the challengers use {tested.history.shape[1]} of its "
            f"{context.history.shape[1]:,} variables: the core, the material ones and a sample of the "
            "satellites."
        )
    if context.n_paths < suite.run.paths:
        yield f"To save memory each scenario has {context.n_paths:,} paths. Set `paths` under [run] for more."


def _fit_and_sample(suite: Suite, context: Context, tested: Context) -> dict[str, GeneratorRecord]:
    """The generator under validation draws every variable, and the challengers those that are tested."""
    homes = {key: context if key == context.subject else tested for key in context.keys}
    tested.fit_all(Fit(key) for key in context.keys)
    fits = [home.fit_all([Fit(key)])[0] for key, home in homes.items()]
    for key, fit in zip(context.keys, fits, strict=True):
        # A challenger may be unable to use the data, but a bad setting is a mistake in the suite.
        if isinstance(fit, StresskitError if key == context.subject else BadSetting):
            raise StresskitError(f"The generator {key!r} cannot be fitted. {fit}")
    scenarios = _scenarios(suite.run.scenarios, [fit for fit in fits if not isinstance(fit, Exception)])
    keys = context.workers.track(context.keys, "Sampling", len(context.keys))
    records = {key: _sampled(key, suite, homes[key], scenarios) for key in keys}
    for name, paths in records[context.subject].paths.items() if tested is not context else ():
        tested.replace_paths(context.subject, None if name == FORECAST else name, paths)
    return records


def _scenarios(chosen: Sequence[str] | None, fitted: Sequence[Generator]) -> list[str]:
    known = list(dict.fromkeys(name for generator in fitted for name in generator.scenarios_))
    for name in chosen or ():
        if fitted and name not in (FORECAST, *known):
            raise unknown_name("scenario in [run]:", name, [FORECAST, *known])
    return known if chosen is None else [name for name in dict.fromkeys(chosen) if name != FORECAST]


def _sampled(key: str, suite: Suite, context: Context, scenarios: Sequence[str]) -> GeneratorRecord:
    record = GeneratorRecord(key, suite.plugins[key], suite.resolved()["generators"][key])
    try:
        fitted = context.fitted(key)
        record = replace(
            record, fitted=fitted, description=answer_of(attempt("describing itself", fitted.describe))
        )
        offering = context.offering(key)
        if offering.vintages and offering.vintages[-1] != fitted.history_.index[-1]:
            record.unavailable[FORECAST] = (
                f"The model's files have no vintage from {fitted.history_.index[-1]}, so there are no fans. "
                f"The tests of its paths read the latest vintage, {offering.vintages[-1]}."
            )
            return record
        if not offering.fitted_here and suite.run.scenarios is None:
            scenarios = list(fitted.scenarios_)
        try:
            record.paths[FORECAST] = context.paths(key)
        except NotOffered as absence:
            record.unavailable[FORECAST] = str(absence)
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
    if context.history.shape[1] > WIDEST:  # The challengers may lack what a loss reads.
        width = len(working[context.subject].variables_)
        working = {key: fitted for key, fitted in working.items() if len(fitted.variables_) == width}
    paths, drawn = generators[context.subject].paths, {key: dict(generators[key].paths) for key in working}
    arguments = (working, context.library, suite.folder, context.n_paths, context.seed)
    try:
        design = run_design(
            suite.design, *arguments, scenarios=[name for name in paths if name != FORECAST], drawn=drawn
        )
    except PluginError as error:
        return None, [f"The scenario design failed. {error}"]
    # The fans and the path files follow an overlay.
    for name in paths.keys() & design.samples.keys():
        paths[name] = design.samples[name]
    return design, []


def _check(name: str, suite: Suite, context: Context, generator: GeneratorRecord) -> Result:
    """A generator that failed anywhere passes no test. Its data can still be judged."""
    validator = suite.validators[name]
    if generator.error is None or validator.section == "data":
        return cached_result(name, validator, context, generator.key)

    def failure() -> Outcome:
        if generator.crashed:
            raise PluginError(generator.error)
        return Outcome(
            status="inconclusive", summary=f"The generator cannot use this data. {generator.error}"
        )

    return result_of(name, validator, generator.key, failure)


def _plugins_used(suite: Suite) -> list[tuple[PluginKind, str]]:
    names: dict[PluginKind, list[str]] = {
        "generator": list(suite.plugins.values()),
        "validator": list(suite.validators),
        "reporter": list(suite.reporters),
    }
    return [(kind, name) for kind in names for name in names[kind]]
