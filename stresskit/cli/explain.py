"""`stresskit explain`."""

from pathlib import Path

import stresskit
from stresskit.cli.console import show
from stresskit.cli.shock_flags import ShockFlags, stated_shocks


def explain(
    model: Path,
    /,
    *,
    scenario: str | None = None,
    variable: list[str] | None = None,
    given: list[Path] | None = None,
    condition: list[str] | None = None,
    shocks: ShockFlags = None,
) -> None:
    """Split a scenario's median path into the jump-off and what each ingredient adds.

    Parameters
    ----------
    model
        A file that `fit` or `run` wrote.
    scenario
        Such as severely_adverse. Without one, the forecast.
    variable
        Which to show. May be repeated. By default, the three main ones.
    given
        A table of future values to hold fixed. May be repeated.
    condition
        Such as "peak(Unemployment rate) between 9 and 11". May be repeated.
    """
    from stresskit.generators.paths import FORECAST
    from stresskit.scenarios.measures import key_variables

    generator = stresskit.load(model)
    found = stresskit.explain(
        generator,
        None if scenario == FORECAST else scenario,
        [stresskit.read_scenario(file) for file in given or ()],
        condition or (),
        shocks=stated_shocks(shocks),
    )
    show(found.table(variable or key_variables(generator.variables_)[:3]))
