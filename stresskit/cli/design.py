"""`stresskit design`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import stresskit
from stresskit.cli.console import say, show
from stresskit.cli.options import stated
from stresskit.cli.shock_flags import stated_shocks
from stresskit.errors import StresskitError

Numbers = Annotated[list[float] | None, Parameter(consume_multiple=True)]


def design(
    model: Path,
    suite: Path | None = None,
    /,
    *,
    out: Path | None = None,
    overwrite: bool = False,
    name: str = "designed",
    scenario: str | None = None,
    given: list[Path] | None = None,
    given_scenario: str | None = None,
    condition: list[str] | None = None,
    one_in: float | None = None,
    by: str | None = None,
    shock: list[str] | None = None,
    narrative: str | None = None,
    policy: Literal["responds", "held"] | None = None,
    check: list[str] | None = None,
    table: list[str] | None = None,
    weighted: int | None = None,
    percentiles: Numbers = None,
    weights: Numbers = None,
    house_baseline: Path | None = None,
    committee: Numbers = None,
    years: float | None = None,
    feed: Literal["quarterly", "monthly"] | None = None,
    loss: str | None = None,
    loss_series: Path | None = None,
    units: str | None = None,
    threshold: float | None = None,
    library: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    n: Annotated[int | None, Parameter(name=["-n", "--paths"])] = None,
    seed: int | None = None,
) -> None:
    """Turn a model's paths into scenarios to hand on: one path each, with weights, losses and reverse stress.

    Parameters
    ----------
    model
        A file that `fit` or `run` wrote.
    suite
        A suite whose design table to carry out, overlays included. The options below add to it.
    out
        A folder for the paths, the feed and the committee workbook. Without it they are only described.
    overwrite
        Replace the earlier hand-over in that folder, and any file of the same name.
    name
        The name of the scenario that the options from --scenario to --check describe.
    scenario
        What it starts from, such as severely_adverse. By default the forecast.
    given
        A table of future values to hold fixed. Its rows may be years, and its columns expressions. May be
        repeated.
    given_scenario
        Which scenario to take, where that file holds several.
    condition
        Such as "peak(Unemployment rate) between 9 and 11". May be repeated.
    one_in
        A severity: 100 asks for paths as bad as 1 in 100 of the forecast's, or scales shocks to that.
    by
        What --one-in and --weighted rank by: "loss", or a statistic such as "peak(Unemployment rate)".
    shock
        Such as monetary=1, or oil=25,50,75 for a path. May be repeated.
    narrative
        rate_shock, oil_spike, housing_crash, sovereign_stress, tariff_war, or a TOML file like theirs.
    policy
        Whether the policy rate answers the shocks.
    check
        A condition to test the scenario's path against. May be repeated.
    table
        An expression to show for every scenario, such as "growth(Real GDP) in 2026". May be repeated.
    weighted
        Reduce the forecast to this many scenarios with probabilities.
    percentiles
        Or to scenarios at these percentiles, from the best to the worst, such as 10 50 90.
    weights
        Or to scenarios with these weights, such as 30 40 30.
    house_baseline
        A table to centre them on.
    committee
        Weights to show beside the model's, from the best scenario to the worst.
    years
        Carry the scenarios on to so many years, by reversion to long-run values.
    feed
        The frequency of feed.csv. By default the model's.
    loss
        Your loss function, as file.py:name.
    loss_series
        A file with a loss's history, to regress on the macro variables or to check your function against.
    units
        The loss's units.
    threshold
        Find how likely this loss is, and the paths that bring it.
    library
        Published scenarios, to show beside these.
    n
        Paths for each scenario; by default 2,000.
    seed
        By default 0.
    """
    from stresskit.exhibits import Table
    from stresskit.files import read_toml
    from stresskit.generators.paths import FORECAST
    from stresskit.runs.handover import Handover, files_to_replace
    from stresskit.runs.suite import DataSettings, RunSettings, Sections, located
    from stresskit.scenarios.design import run_design

    sections = Sections.parse(read_toml(suite) if suite else {}, str(suite))
    folder, tables = suite.parent if suite else Path(), dict(sections.design or {})
    run = RunSettings.parse(sections.run | stated(paths=n, seed=seed), "[run]")
    if given_scenario and not given:
        raise StresskitError("--given-scenario chooses within the file of --given. Add that.")
    is_weighted = weighted or percentiles or weights
    if by and not (one_in or is_weighted):
        raise StresskitError("--by goes with --one-in or --weighted. Add one of them.")
    own = stated(
        scenario=scenario,
        given=given and [stated(file=_absolute(file), scenario=given_scenario) for file in given],
        conditions=condition,
        one_in=one_in,
        by=one_in and by,
        narrative=stated_shocks(None, *(shock or ()), *filter(None, [narrative])),
        policy=policy,
    )
    if check and not own:
        raise StresskitError("--check tests the scenario that the options make. Add --scenario or another.")
    _add(tables, "scenarios", {name: own} if own else {})
    _add(tables, "checks", {name: check} if check else {})
    _add(tables, "tables", {"Measures of each scenario": table} if table else {})
    bands = stated(count=weighted, percentiles=percentiles, weights=weights, by=is_weighted and by)
    _add(tables, "weighted", bands | stated(house_baseline=_absolute(house_baseline), committee=committee))
    _add(tables, "long_run", stated(years=years))
    tables |= stated(feed=feed)
    _add(tables, "loss", stated(function=_absolute(loss), series=_absolute(loss_series), units=units))
    _add(tables, "reverse", stated(threshold=threshold))

    if out and not overwrite:  # Before the wait for the paths.
        files_to_replace(out, [Handover.file_name], overwrite)
    generator = stresskit.load(model)
    places = library or located(DataSettings.parse(sections.data, "[data]").library, folder)
    published = stresskit.read_scenarios(places).known_at(generator.history_.index[-1]) if places else None
    names = run.scenarios and [each for each in run.scenarios if each != FORECAST]
    result = run_design(tables, generator, published, folder, run.paths, run.seed, names)
    files = result.write(out, overwrite) if out else []
    for part in result.parts:
        say("\n".join([f"== {part.title}", *part.paragraphs, ""]))
        for exhibit in part.exhibits:
            if isinstance(exhibit, Table):
                show(exhibit)
    for finding in result.findings:
        say(f"Finding ({finding.severity}): {finding.text} {finding.action}")
    if files:
        say(f"Wrote {len(result.scenarios)} scenarios to {len(files)} files in {out}.")


def _absolute(path: Path | str | None) -> str | None:
    """An option's file is relative to the working folder, not to the suite."""
    return None if path is None else str(Path(path).absolute())


def _add(tables: dict[str, Any], key: str, options: dict[str, Any]) -> None:
    if options and isinstance(written := tables.get(key, {}), dict):
        tables[key] = written | options
