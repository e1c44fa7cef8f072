"""The report's sections on each scenario: its account, its severity, how it was made, and any overlay."""

from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.evaluation.results import Finding
from stresskit.exhibits import Exhibit
from stresskit.generators.paths import FORECAST, Paths
from stresskit.generators.responses import responses
from stresskit.prose import counted, listed, spoken, titled
from stresskit.runs.document.design.account import account
from stresskit.runs.document.design.exhibits import Part, odds, paths_chart, table_of
from stresskit.scenarios.measures import key_variables
from stresskit.scenarios.result import DesignResult
from stresskit.scenarios.settings import Source
from stresskit.scenarios.severity import extremes, severity

_PERCENTILES = "A percentile is the share of the forecast's paths with a lower peak, or a lower trough."
_MOST_ROWS = 30


def accounts(result: DesignResult) -> Part:
    text = [
        f"The hand-over has the identifier {result.run_id}. It holds "
        f"{counted(len(result.scenarios), 'scenario')}, and each account below is written from its path."
    ]
    text += [f"{titled(name)}. {account(result, name)}" for name in result.scenarios]
    return Part("The scenarios that are handed on", text, [])


def representatives(result: DesignResult) -> Part:
    """The user's own scenarios have their peaks and troughs in parts of their own."""
    generator, forecast, shown = result.generator, result.forecast, key_variables(result.generator.variables_)
    paths = {name: recipe.after for name, recipe in result.recipes.items()}
    sampled = {name: paths[name] for name in result.all_samples}
    exhibits: list[Exhibit] = [paths_chart("One path for each scenario", sampled, shown)] * (len(sampled) > 1)
    if generator.labeller_.available:
        table = severity(generator, list(paths.values()), result.library, forecast).round(2)
        note = (
            "Each row is measured from its own jump-off: unemployment in points, output in percent, and "
            "inflation in percent a year up to the worst period. Depth is the larger move, as a multiple "
            f"of the severe threshold. The percentile is the share of {len(forecast):,} forecast paths that "
            "are less deep."
        )
        exhibits.append(
            table_of("Severity, beside history and the library", table.rename(index=titled), note)
        )
    if stresses := [name for name in sampled if name not in (FORECAST, "baseline", *result.design.scenarios)]:
        tables = {titled(name): extremes(paths[name], forecast, shown) for name in stresses}
        table = pd.concat(tables, names=["scenario"]).drop(columns="jump-off")
        exhibits.append(table_of("Peaks and troughs", table, _PERCENTILES, annex=True))
    text = (
        "Each scenario's sample is reduced to one path: a weighted average of whole paths, which keeps "
        "their given values, bounds and identities. The weights are as even as they can be while the path "
        "meets the scenario's conditions and, for a stress, is as deep as the sample's median. Such a path "
        "is smoother than any that the economy will take, and carries no probability."
    )
    return Part("Representative paths and their severity", [text], exhibits, sheet="Severity")


def own_scenario(result: DesignResult, name: str) -> Part:
    settings, recipe, sample = result.design.scenarios[name], result.recipes[name], result.all_samples[name]
    generator, story = result.generator, recipe.case.shocks
    text = [
        f"It starts from {'the forecast' if settings.scenario == FORECAST else spoken(settings.scenario)}."
    ]
    if settings.given:
        columns = [
            str(column) for table in recipe.case.given for column in table.path.dropna(axis=1, how="all")
        ]
        sources = [
            Path(each.file).name if isinstance(each, Source) else "the design" for each in settings.given
        ]
        text.append(
            f"Values of {listed(columns)} are given by {listed(sources)}. The rest is drawn to fit them."
        )
    if settings.conditions:
        text.append(f"Every path meets {listed(settings.conditions, 20)}.")
    if settings.one_in is not None and story is None:
        by = "the loss" if settings.by == "loss" else settings.by or "depth"
        text.append(f"Ranked by {by}, about 1 in {settings.one_in:,g} of the forecast's paths are worse.")
    variables = generator.variables_
    shown = None if len(variables) <= _MOST_ROWS else key_variables(variables)
    table = extremes(recipe.after, result.forecast, shown)
    exhibits: list[Exhibit] = [
        table_of(f"Peaks and troughs of {spoken(name)}", table, _PERCENTILES, annex=True)
    ]
    if story:
        found = responses(generator, story, scenario=recipe.case.arguments["scenario"])
        title = f"Responses to the shocks of {spoken(name)}"
        exhibits.append(found.chart(key_variables(variables)).model_copy(update={"title": title}))
        exhibits.append(
            found.table().model_copy(update={"title": title, "annex": True, "rows_on_page": _MOST_ROWS})
        )
    paragraphs = [
        *([story.description] if story and story.description else []),
        " ".join(text),
        *_support(sample),
    ]
    return Part(f"Designed scenario: {spoken(name)}", paragraphs, exhibits, sheet="How they were made")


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


def tables_and_checks(result: DesignResult) -> Part:
    exhibits: list[Exhibit] = [
        table_of(title, table.rename_axis("measure")) for title, table in result.tables.items()
    ]
    text, checks = ["Each figure is measured on the scenario's one path, as it is handed on."], result.checks
    findings = [
        Finding(
            severity="medium",
            text=f"The {spoken(str(name))} scenario fails {counted(len(failed), 'check')} of its design.",
            evidence=" ".join(f"{row.condition}, but it is {row.value:.4g}." for row in failed.itertuples()),
            action="Make these conditions of the scenario, or record why they need not hold.",
        )
        for name, failed in checks[~checks["met"].astype(bool)].groupby("scenario", sort=False)
    ]
    if len(checks):
        text.append(f"The paths pass {checks['met'].sum()} of {counted(len(checks), 'check')}.")
        shown = checks.assign(status=np.where(checks["met"], "pass", "fail")).drop(columns="met")
        exhibits.append(table_of("Checks of the scenarios", shown.set_index("scenario").rename(index=titled)))
    return Part("Tables and checks", [" ".join(text)], exhibits, findings=findings, sheet="Tables and checks")


def overlay(result: DesignResult, name: str) -> Part:
    found, overlays = (
        result.overlaid[name],
        [each for each in result.design.overlays if each.scenario == name],
    )
    text = [f"{each.variable} is adjusted by {each.owner}. Reason: {each.reason}" for each in overlays]
    text.append(
        "Everything else moves as it does with these figures in the forecast, apart from what was given. The "
        "losses, the fans and the exported paths are those after the adjustment. The validators test the "
        "model's own paths, before it."
    )
    if found.losses and result.losses:
        text.append(
            f"The mean loss goes from {found.losses[0]:.4g} to {found.losses[1]:.4g} "
            f"({result.losses.loss.units})."
        )
    findings = []
    if found.broken:
        evidence = f"Its path no longer meets {listed(found.broken)}."
        text.append(evidence)
        findings.append(
            Finding(
                severity="medium",
                text=f"An overlay takes {spoken(name)} outside its own definition.",
                evidence=evidence,
                action="Reduce the overlay, or hand the path on under another name.",
            )
        )
    named = [each.variable for each in overlays if each.variable in found.before.variables]
    shown = key_variables(result.generator.variables_, named)
    exhibits: list[Exhibit] = [
        table_of(f"Cells adjusted in {spoken(name)}", found.table.set_index("variable")),
        paths_chart(
            f"{titled(name)}, before and after", {"before": found.before, "after": found.after}, shown
        ),
    ]
    return Part(
        f"Overlay on {spoken(name)}", text, exhibits, overlay=True, findings=findings, sheet="Overlays"
    )
