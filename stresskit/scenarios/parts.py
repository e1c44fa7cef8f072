"""The report's sections on representative, designed, weighted and overlaid scenarios."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.data.library import Library
from stresskit.evaluation.results import Finding
from stresskit.exhibits import Exhibit
from stresskit.generators.base import Generator
from stresskit.generators.paths import FORECAST, Paths
from stresskit.prose import listed, spoken, titled
from stresskit.scenarios.cases import cells_table
from stresskit.scenarios.drawing import key_variables, odds, paths_chart, table_of
from stresskit.scenarios.losses import Loss
from stresskit.scenarios.result import Part
from stresskit.scenarios.settings import Overlay, ScenarioDesign, Source, WeightedDesign
from stresskit.scenarios.severity import extremes, severity
from stresskit.scenarios.weighting import WeightedSet

_PERCENTILES = "A percentile is the share of the forecast's paths with a lower peak, or a lower trough."
_WEIGHTING_TOLERANCE = 0.05


def representatives(
    generator: Generator,
    paths: Mapping[str, Paths],
    forecast: Paths,
    library: Library | None,
    own: Collection[str],
) -> Part:
    """The user's `own` scenarios have their peaks and troughs in parts of their own."""
    shown = key_variables(generator.variables_)
    exhibits: list[Exhibit] = [paths_chart("One path for each scenario", paths, shown)]
    if generator.labeller_.available:
        table = severity(generator, list(paths.values()), library, forecast).round(2)
        note = (
            "Each row is measured from its own jump-off: unemployment in points, output in percent, and "
            "inflation in percent a year up to the worst period. Depth is the larger move, as a multiple "
            f"of the severe threshold. The percentile is the share of {len(forecast):,} forecast paths that "
            "are less deep."
        )
        exhibits.append(
            table_of("Severity, beside history and the library", table.rename(index=titled), note)
        )
    if stresses := [name for name in paths if name not in (FORECAST, "baseline", *own)]:
        tables = {titled(name): extremes(paths[name], forecast).loc[shown] for name in stresses}
        table = pd.concat(tables, names=["scenario"]).drop(columns="jump-off")
        exhibits.append(table_of("Peaks and troughs", table, _PERCENTILES))
    text = (
        "Each scenario's sample is reduced to one path: a weighted average of whole paths, which keeps "
        "their given values, bounds and identities. The weights are as even as they can be while the path "
        "meets the scenario's conditions and, for a stress, is as deep as the sample's median. Such a path "
        "is smoother than any that the economy will take, and carries no probability."
    )
    return Part("Representative paths and their severity", [text], exhibits)


def own_scenario(settings: ScenarioDesign, sample: Paths, path: Paths, forecast: Paths) -> Part:
    text = [
        f"It starts from {'the forecast' if settings.scenario == FORECAST else spoken(settings.scenario)}."
    ]
    if settings.given is not None:
        fixed = [name for name, held in zip(sample.variables, _held(sample), strict=True) if held]
        source = Path(settings.given.file).name if isinstance(settings.given, Source) else "the suite"
        text.append(f"Values of {listed(fixed)} are given by {source}. Any other cell is drawn to fit them.")
    if settings.conditions:
        text.append(f"Every path meets {listed(settings.conditions, 20)}.")
    if settings.one_in is not None:
        by = "the loss" if settings.by == "loss" else settings.by or "depth"
        text.append(f"Ranked by {by}, about 1 in {settings.one_in:,g} of the forecast's paths are worse.")
    table = table_of(f"Peaks and troughs of {spoken(sample.name)}", extremes(path, forecast), _PERCENTILES)
    return Part(f"Designed scenario: {spoken(sample.name)}", [" ".join(text), *_support(sample)], [table])


def _held(sample: Paths) -> list[bool]:
    """For each variable, whether some period has the same value on every path."""
    held: list[bool] = (np.ptp(sample.values, axis=0) == 0).any(axis=0).tolist()
    return held


def _support(sample: Paths) -> list[str]:
    facts, found = [], sample.diagnostics
    if "plausibility" in found:
        facts.append(
            f"Of the model's own paths, {found['plausibility']:.1%} are as unusual as the given values."
        )
    if found.get("probability", 1) < 1:
        facts.append(f"Of the paths before selection, {odds(found['probability'])} meet the conditions.")
    if found.get("effective_sample_size", 0) >= len(sample) / 10:  # Below that, a note says so.
        facts.append(
            f"The {len(sample):,} paths are worth {found['effective_sample_size']:,.0f} independent ones."
        )
    return list(filter(None, [" ".join(facts), *dict.fromkeys(sample.notes)]))


def weighted(generator: Generator, found: WeightedSet, settings: WeightedDesign, loss: Loss | None) -> Part:
    name, accuracy = found.accuracy.index[0], found.accuracy.iloc[0]
    mean, reduced, error = accuracy["sample mean"], accuracy["model weights"], accuracy["Monte Carlo error"]
    tuned_to = "loss" if loss else f"of a convex test loss, {name}"
    text = [
        f"The forecast's paths are ranked by {found.ranked_by}, and cut into {len(found.scenarios)} bands. "
        "A scenario's weight is its band's share of the forecast. Its path is an average of the band's, "
        f"tuned to the band's mean {tuned_to}.",
        f"On paths that took no part in this, the mean loss is {mean:.4g}. The weighted set gives "
        f"{reduced:.4g}, and the central scenario alone {accuracy['central alone']:.4g}.",
    ]
    if settings.house_baseline is not None:
        text.append(
            "The central scenario is the house baseline, with the cells that it lacks filled in by the "
            "model. All paths were moved by its distance from the model's own centre, so the model "
            "supplies only the spread."
        )
    table = found.weights.mul(100).rename(columns=lambda column: f"{column} weight (%)")
    if loss:
        table[f"loss ({loss.units})"] = [loss(path)[0] for path in found.scenarios.values()]
    exhibits: list[Exhibit] = [
        table_of("Scenario weights", table.rename(index=titled)),
        paths_chart("The weighted scenarios", found.scenarios, key_variables(generator.variables_)),
        table_of(
            "How well the set reproduces the mean of a convex loss",
            found.accuracy.rename(index=titled),
            "The paths are tuned to the first loss only. Stress is the ranking, in standard deviations.",
        ),
    ]
    findings = []
    if abs(reduced - mean) > max(_WEIGHTING_TOLERANCE * abs(mean), 3 * error):
        findings.append(
            Finding(
                severity="medium",
                text="The weighted scenarios do not reproduce the forecast's mean loss.",
                evidence=f"They give {reduced:.4g} against {mean:.4g} (standard error {error:.2g}).",
                action="Use more scenarios, or rank the paths by the loss.",
            )
        )
    return Part("Probability-weighted scenarios", [*text, *found.notes], exhibits, findings=findings)


def overlay(
    generator: Generator,
    overlays: Sequence[Overlay],
    paths: tuple[Paths, Paths],
    samples: tuple[Paths, Paths],
    loss: Loss | None,
) -> Part:
    """`paths` and `samples` are those before the overlays and after them."""
    before, after = (pd.DataFrame(path.values[0], path.periods, path.variables) for path in paths)
    name = spoken(paths[0].name)
    text = [f"{each.variable} is adjusted by {each.owner}. Reason: {each.reason}" for each in overlays]
    text.append(
        "The adjusted cells are held fixed and the rest of the scenario is drawn again to fit them. The "
        "losses, the checks of this scenario and the exported paths are those after the adjustment."
    )
    if loss:
        was, now = (loss(sample).mean() for sample in samples)
        text.append(f"The mean loss goes from {was:.4g} to {now:.4g} ({loss.units}).")
    cells = pd.DataFrame(
        {
            "variable": each.variable,
            "period": period,
            "before": before[each.variable][period],
            "after": after[each.variable][period],
            "owner": each.owner,
        }
        for each in overlays
        for period in cells_table({each.variable: each.values | each.shifts}, paths[0].history).index
    )
    shown = key_variables(generator.variables_, [each.variable for each in overlays])
    exhibits: list[Exhibit] = [
        table_of(f"Cells adjusted in {name}", cells.set_index("variable")),
        paths_chart(f"{titled(name)}, before and after", {"before": paths[0], "after": paths[1]}, shown),
    ]
    return Part(f"Overlay on {name}", [*text, *_support(samples[1])], exhibits, overlay=True)
