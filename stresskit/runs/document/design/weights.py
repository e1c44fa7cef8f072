"""The report's sections on the weighted scenarios and on the long run."""

import pandas as pd

from stresskit.evaluation.results import Finding
from stresskit.exhibits import Exhibit
from stresskit.generators.long_run import trends
from stresskit.prose import counted, titled
from stresskit.runs.document.design.exhibits import Part, paths_chart, table_of
from stresskit.scenarios.measures import key_variables
from stresskit.scenarios.result import DesignResult
from stresskit.scenarios.reversion import Reversion
from stresskit.scenarios.weighting import WeightedSet

_TOLERANCE = 0.05
_MOST_ROWS = 40


def weighted(result: DesignResult, found: WeightedSet) -> Part:
    settings, accuracy, losses = result.design.weighted, found.accuracy.iloc[0], result.losses
    assert settings is not None
    mean, reduced, error = accuracy["sample mean"], accuracy["model weights"], accuracy["Monte Carlo error"]
    tuned_to = "loss" if losses else f"of a convex test loss, {found.accuracy.index[0]}"
    moved = " and were moved to the house view" if settings.house_baseline else ""
    text = [
        f"The forecast's paths are ranked by {found.ranked_by}, and cut into {len(found.scenarios)} bands. "
        "A scenario's weight is its band's share of the forecast. Its path is the band's average, moved "
        + ("to the chosen percentile." if settings.percentiles else f"to the band's mean {tuned_to}.")
        + found.has_story
        * (
            " A downside starts at once and recovers, and is a recession if most paths of its rank hold "
            "one. An upside stays within the history's records."
        ),
        f"On paths that took no part in this{moved}, the mean {'loss' if losses else 'test loss'} is "
        f"{mean:.4g}. The set gives {reduced:.4g}, and the central scenario alone "
        f"{accuracy['central alone']:.4g}.",
    ]
    note = "A percentile is the share of the forecast's paths that are better."
    if settings.house_baseline:
        text.append(
            "The central scenario is the house view, with the cells that it lacks filled in by the model. "
            "All paths were moved by its distance from the model's own centre, so the risks lie around it. "
            f"It is worse than {found.standing['unmoved percentile']['central']:.0f}% of the unmoved paths."
        )
        note += " The unmoved figures are by the model's own forecast, which does not know the house view."
    table = found.weights.add_suffix(" weight").join(found.standing)
    shares = [column for column in table.columns if column.endswith("weight")]
    table = table.assign(**{name: (100 * table[name]).round(1) for name in shares})
    table = table.rename(columns={name: f"{name} (%)" for name in shares})
    if losses:
        table[f"loss ({losses.loss.units})"] = losses.single
        text.append(
            f"With the {found.weights.columns[-1]}'s weights, the weighted loss of the paths as handed on "
            f"is {result.weighted_loss:.4g} ({losses.loss.units})."
        )
    paths = {name: result.recipes[name].after for name in found.scenarios}
    exhibits: list[Exhibit] = [
        table_of("Scenario weights", table.rename(index=titled), note),
        paths_chart("The weighted scenarios", paths, key_variables(result.generator.variables_)),
        table_of(
            "How well the set reproduces the mean of a convex loss",
            found.accuracy.rename(index=titled),
            "The paths are tuned to the first loss at most. Stress is the ranking, in standard deviations.",
            annex=True,
        ),
    ]
    findings = []
    # Paths at chosen percentiles are not meant to reproduce a loss that the user does not have.
    if (losses or not settings.percentiles) and abs(reduced - mean) > max(_TOLERANCE * abs(mean), 3 * error):
        findings.append(
            Finding(
                severity="medium",
                text="The weighted scenarios do not reproduce the forecast's mean loss.",
                evidence=f"They give {reduced:.4g} against {mean:.4g} (standard error {error:.2g}).",
                action="Use more scenarios, choose weights and not percentiles, or rank by the loss.",
            )
        )
    return Part(
        "Probability-weighted scenarios", [*text, *found.notes], exhibits, findings=findings, sheet="Weights"
    )


def long_run(result: DesignResult, reversion: Reversion) -> Part:
    generator, first = result.generator, next(iter(result.scenarios.values()))
    years, units = generator.assumptions_["long_run.history_years"], first.units
    text = (
        f"The model's paths stand for {counted(reversion.start, 'period')}, or for as long as a scenario is "
        f"given, shocked or overlaid. Over the next {reversion.length:g} they revert in a straight line to "
        f"the values below, and stay there until {first.periods[-1]}. Rates revert in their level. A level "
        "that trends reverts in its growth, so a scenario makes up what it has lost of it at most."
    )
    values, derived = reversion.values(), generator.structure_.identities.derived
    rows = {
        v.name: (
            values[v.name],
            ("% a year" if v.logged or v.is_logarithm else "change a year") if trends(v) else units[v.name],
            "history" if v.long_run is None else "stated",
        )
        for v in generator.variables_
        if v.name not in derived
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["long-run value", "unit", "source"])
    note = (
        f"A value from history is the mean of the last {years:g} years, moved by as much as a stated value "
        "of the same family, or of inflation, differs from its own."
    )
    values_table = table_of("Long-run values", table.rename_axis("variable"), note)
    shown = result.weighted.scenarios if result.weighted else result.scenarios
    exhibits: list[Exhibit] = [
        values_table.model_copy(update={"rows_on_page": _MOST_ROWS}),
        paths_chart(
            f"The scenarios to {first.periods[-1]}",
            {name: result.scenarios[name] for name in shown},
            key_variables(generator.variables_),
        ),
    ]
    return Part("Reversion and the long run", [text], exhibits, sheet="Long run")
