"""`stresskit sample`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import stresskit
from stresskit.cli.console import note, say, show
from stresskit.cli.options import ReadFlags, refuse_to_overwrite, stated
from stresskit.cli.shock_flags import ShockFlags, stated_shocks
from stresskit.errors import StresskitError
from stresskit.files import replacing_only_our_own

if TYPE_CHECKING:
    from stresskit.arrays import Floats
    from stresskit.exhibits import Table
    from stresskit.generators.paths import Paths


def sample(
    model: Path,
    /,
    *,
    out: Path | None = None,
    scenario: str | None = None,
    n: Annotated[int, Parameter(name=["-n", "--paths"])] = 1000,
    seed: int | None = None,
    history: list[Path] | None = None,
    given: list[Path] | None = None,
    given_scenario: str | None = None,
    condition: list[str] | None = None,
    layout: Literal["long", "fed"] = "long",
    evaluate: list[str] | None = None,
    moves_given: Annotated[bool, Parameter(group="Shocks")] = False,
    overwrite: bool = False,
    shocks: ShockFlags = None,
    reading: ReadFlags = None,
) -> None:
    """Draw paths from a model file, and stream them to a table.

    Parameters
    ----------
    model
        A file that `fit` or `run` wrote.
    out
        A .parquet, .csv or .xlsx file.
    scenario
        Such as severely_adverse. Without one, the forecast.
    n
        The number of paths.
    seed
        By default the model's own.
    history
        Jump off from this file's last row, without refitting. Repeat it to join files.
    given
        A table of future values to hold fixed. Its rows may be years, and its columns expressions. May be
        repeated.
    given_scenario
        Which scenario to take, where that file holds several.
    condition
        Such as "peak(Unemployment rate) between 9 and 11". May be repeated.
    layout
        `fed` names its columns and dates as the Federal Reserve's tables do.
    evaluate
        Print the quantiles of an expression, such as "growth(Real GDP) in 2026". May be repeated.
    moves_given
        Put the shocks on top of the given values and conditions, which otherwise hold after them.
    overwrite
        Replace the file of --out even if stresskit did not write it.
    """
    from stresskit.evaluation.attempts import answer_of, attempt
    from stresskit.generators.paths import FORECAST
    from stresskit.scenarios.export import check_export, write_paths
    from stresskit.workers import Workers

    if out is None and not evaluate:
        raise StresskitError(
            "Give --out a file for the paths, or --evaluate an expression to measure on them."
        )
    if given_scenario and not given:
        raise StresskitError("--given-scenario chooses within the file of --given. Add that.")
    if stated(reading) and not history:
        raise StresskitError("The reading options apply to the file of --history. Add that.")
    story, generator = stated_shocks(shocks, moves_given=moves_given), stresskit.load(model)
    if out is not None:
        refuse_to_overwrite(out, [model, *(given or ()), *(history or ()), *(story.files if story else ())])
        check_export(out, layout, n * generator.horizon_, list(generator.history_.columns))
    request: dict[str, Any] = {
        "scenario": None if scenario == FORECAST else scenario,
        "history": stresskit.read_history(history, **stated(reading)) if history else None,
        "given": [stresskit.read_scenario(file, given_scenario) for file in given or ()],
        "conditions": condition or (),
        "random_state": seed,
        "shocks": story,
    }
    first: list[Paths] = []
    measured: dict[str, list[Floats]] = {text: [] for text in evaluate or ()}

    def drawn() -> Iterator[Paths]:
        batches = answer_of(attempt("sampling", lambda: generator.sample_batches(n, **request)))
        while batch := answer_of(attempt("sampling", lambda: next(batches, None))):
            if not first:
                first.append(batch)
                batch.table(list(measured))  # It refuses an expression that is not one number for a path.
            for text, parts in measured.items():
                parts.append(batch.evaluate(text))
            yield batch

    with Workers(progress=True) as workers:
        batches = workers.track(drawn(), "Sampling", n, size=len)
        if out is None:
            deque(batches, maxlen=0)
        else:
            with replacing_only_our_own(out, overwrite):
                write_paths(batches, out, layout)
    _describe(first[0], n)
    if measured:
        show(_quantiles(measured, f"{n:,} {first[0].name} paths"))
    if out is not None:
        say(f"Wrote {n:,} {first[0].name} paths, {first[0].periods[0]} to {first[0].periods[-1]}, to {out}.")


def _describe(batch: Paths, n: int) -> None:
    for line in batch.notes:
        note(line)
    for name, value in batch.diagnostics.items():
        is_partial = name in ("effective_sample_size", "share_at_floor") and len(batch) < n
        scope = f" of the first {len(batch):,}" if is_partial else ""
        say(f"{name.replace('_', ' ').capitalize()}: {value:.4g}{scope}")


def _quantiles(measured: Mapping[str, list[Floats]], title: str) -> Table:
    import numpy as np

    from stresskit.exhibits import Table

    whole = {text: np.concatenate(parts) for text, parts in measured.items()}
    rows = [
        [text, *np.quantile(values, [0.05, 0.5, 0.95]).tolist(), float(values.mean())]
        for text, values in whole.items()
    ]
    return Table(title=title, columns=["Expression", "5%", "50%", "95%", "Mean"], rows=rows)
