"""`stresskit sample`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import stresskit
from stresskit.cli.console import note, say
from stresskit.cli.options import ReadFlags, refuse_to_overwrite, stated
from stresskit.errors import StresskitError

if TYPE_CHECKING:
    from stresskit.generators.paths import Paths


def sample(
    model: Path,
    /,
    *,
    out: Path,
    scenario: str | None = None,
    n: Annotated[int, Parameter(name=["-n", "--paths"])] = 1000,
    seed: int | None = None,
    history: list[Path] | None = None,
    given: Path | None = None,
    given_scenario: str | None = None,
    condition: list[str] | None = None,
    layout: Literal["long", "fed"] = "long",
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
        A table of future values to hold fixed.
    given_scenario
        Which scenario to take, where that file holds several.
    condition
        Such as "peak(Unemployment rate) between 9 and 11". May be repeated.
    layout
        `fed` names its columns and dates as the Federal Reserve's tables do.
    """
    from stresskit.evaluation.attempts import answer_of, attempt
    from stresskit.generators.paths import FORECAST
    from stresskit.scenarios.export import write_paths
    from stresskit.workers import Workers

    if given_scenario and not given:
        raise StresskitError("--given-scenario chooses within the file of --given. Add that.")
    if stated(reading) and not history:
        raise StresskitError("The reading options apply to the file of --history. Add that.")
    refuse_to_overwrite(out, [model, given, *(history or ())])
    generator = stresskit.load(model)
    request: dict[str, Any] = {
        "scenario": None if scenario == FORECAST else scenario,
        "history": stresskit.read_history(history, **stated(reading)) if history else None,
        "given": stresskit.read_scenario(given, given_scenario) if given else None,
        "conditions": condition or (),
        "random_state": seed,
    }
    first: list[Paths] = []

    def drawn() -> Iterator[Paths]:
        batches = answer_of(attempt("sampling", lambda: generator.sample_batches(n, **request)))
        while batch := answer_of(attempt("sampling", lambda: next(batches, None))):
            first[:] = first or [batch]
            yield batch

    with Workers(progress=True) as workers:
        write_paths(workers.track(drawn(), "Sampling", n, size=len), out, layout)
    _describe(first[0], n, out)


def _describe(batch: Paths, n: int, out: Path) -> None:
    for line in batch.notes:
        note(line)
    for name, value in batch.diagnostics.items():
        scope = f" of the first {len(batch):,}" if name == "effective_sample_size" and len(batch) < n else ""
        say(f"{name.replace('_', ' ').capitalize()}: {value:.4g}{scope}")
    say(f"Wrote {n:,} {batch.name} paths, {batch.periods[0]} to {batch.periods[-1]}, to {out}.")
