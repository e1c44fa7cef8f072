from benchmarks.known_economy import simulate
from stresskit import registry
from stresskit.api.validators import NotOffered, Outcome
from stresskit.evaluation.context import Context
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.validator import Validator, result_of

SCHEDULE = Schedule(max_origins=50, max_refits=2, paths=100)
QUICK = Schedule(max_origins=16, max_refits=2, paths=40)


def context_of(generator, history=None, schedule=SCHEDULE, **options):
    """By default on a simulated history that is long enough for every test to decide."""
    history = simulate(640, seed=0) if history is None else history
    return Context(history, {"model": generator}, n_paths=200, schedule=schedule, **options)


def validator(name, **settings):
    return registry.plugin_class("validator", name, Validator)(**settings)


def validate(name, context, **settings):
    """Unlike a run, this lets a crash through."""
    chosen = validator(name, **settings)
    try:
        outcome = chosen.check(context, context.subject)
    except NotOffered as reason:
        outcome = Outcome(status="skipped", summary=str(reason))
    return result_of(name, chosen, context.subject, lambda: outcome)


def findings(result):
    return " ".join(f"{finding.text} {finding.evidence}" for finding in result.findings)
