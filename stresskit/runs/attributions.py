"""What makes the path of each scenario of a run."""

from contextlib import suppress

from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation.attempts import seed_for_paths
from stresskit.evaluation.context import Context
from stresskit.generators.attribution import Attribution, Explainer
from stresskit.generators.outside import OutsideGenerator
from stresskit.generators.paths import FORECAST
from stresskit.runs.record import GeneratorRecord
from stresskit.scenarios.design import DesignResult


def attributions(
    context: Context, subject: GeneratorRecord, design: DesignResult | None
) -> dict[str, Attribution]:
    """None is made for an outside model, whose ingredients are unknown, or where a part cannot be drawn."""
    if subject.fitted is None or subject.error or isinstance(subject.fitted, OutsideGenerator):
        return {}
    explainer, found = Explainer(subject.fitted, min(context.n_paths, 2000)), {}
    for name in subject.paths:
        scenario = None if name == FORECAST else name
        with suppress(StresskitError, PluginError):
            found[name] = explainer.explain(
                context.paths(subject.key, scenario), seed_for_paths(context.seed, scenario)
            )
    return found
