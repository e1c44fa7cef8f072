"""`stresskit responses`."""

from pathlib import Path

import stresskit
from stresskit.cli.console import say, show
from stresskit.cli.options import refuse_to_overwrite
from stresskit.cli.shock_flags import ShockFlags, stated_shocks
from stresskit.errors import StresskitError, unknown_name
from stresskit.files import atomic_write, replacing_only_our_own

_FILE_TYPES = (".csv", ".png", ".svg", ".pdf")


def responses(
    model: Path,
    /,
    *names: str,
    scenario: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    shocks: ShockFlags = None,
) -> None:
    """Show what shocks do to each variable, with bands and sources.

    Parameters
    ----------
    model
        A file that `fit` or `run` wrote.
    names
        Shocks, such as monetary or oil=50, or a narrative. Without a size, a shock is 1 point or 1%.
    scenario
        Whose median path is shocked, which matters near the floor.
    out
        A .csv file for every period's response, or a .png, .svg or .pdf file for the chart.
    overwrite
        Replace that file even if stresskit did not write it.
    """
    from stresskit.csv_files import write_csv
    from stresskit.evaluation.attempts import answer_of, attempt
    from stresskit.generators.paths import FORECAST

    if (story := stated_shocks(shocks, *names)) is None:
        raise StresskitError(f"Name a shock or a narrative, as in: stresskit responses {model} monetary")
    if out is not None:
        if out.suffix.lower() not in _FILE_TYPES:
            raise unknown_name(f"file type of {out}:", out.suffix, _FILE_TYPES)
        refuse_to_overwrite(out, [model, *story.files])
    generator, scenario = stresskit.load(model), None if scenario == FORECAST else scenario
    found = answer_of(attempt("sampling", lambda: stresskit.responses(generator, story, scenario=scenario)))
    show(found.table())
    if out is not None:
        with replacing_only_our_own(out, overwrite), atomic_write(out) as temporary:
            if out.suffix.lower() == ".csv":
                write_csv([found.to_frame()], temporary, "%.6g")
            else:
                found.plot().savefig(temporary, format=out.suffix[1:].lower(), dpi=200)
        say(f"Wrote {out}.")
