"""What makes the path of each scenario of a run."""

from contextlib import suppress

from stresskit.errors import PluginError, StresskitError
from stresskit.evaluation.attempts import seed_for_paths
from stresskit.evaluation.context import Context
from stresskit.generators.attribution import OVERLAYS, SELECTION, Attribution, Explainer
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
    return found | (_designed(explainer, design, set(found)) if design else {})


def _designed(explainer: Explainer, design: DesignResult, named: set[str]) -> dict[str, Attribution]:
    """A named scenario stays the median that the report shows, unless an overlay has moved it."""
    found, by_case = {}, {}
    for name, recipe in design.recipes.items():
        if name in named and name not in design.overlaid:
            continue
        with suppress(StresskitError, PluginError):
            if (case := recipe.case).name not in by_case:
                sample = case.sample(explainer.generator, explainer.n)
                by_case[case.name] = explainer.explain(sample, case.arguments["random_state"])
            chosen = by_case[case.name].reaching(recipe.before, SELECTION)
            found[name] = chosen.reaching(recipe.after, OVERLAYS) if name in design.overlaid else chosen
    return found
