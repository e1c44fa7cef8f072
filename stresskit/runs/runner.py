"""`stresskit.run`: from a suite to a run folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stresskit.cache import Cache
from stresskit.runs.execution import execute
from stresskit.runs.finished import Run
from stresskit.runs.folder import open_run_folder
from stresskit.runs.inputs import read_inputs
from stresskit.runs.publish import publish
from stresskit.runs.suite import RunSettings, read_suite
from stresskit.workers import Workers


def run(
    suite: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    generator: str | Sequence[str] = (),
    workers: int | None = None,
    progress: bool = False,
) -> Run:
    """Fit, sample and validate a suite's generators, and write the run folder.

    `suite` is a TOML file, a dict of its tables, or None for the embedded US data. `out` defaults to
    `reports/` and the suite's name. `generator` replaces the generator under validation; further names join
    its challengers. `workers` overrides the suite's number of processes.
    """
    plan = read_suite(suite, [generator] if isinstance(generator, str) else generator)
    count = RunSettings.parse({"workers": workers}, "the options").workers or plan.run.workers
    inputs = read_inputs(plan.data, plan.folder, next(iter(plan.generators.values())).variables)
    place = Path("reports", plan.file.stem if plan.file else "default") if out is None else Path(out)
    with open_run_folder(place) as folder, Workers(count, plan.run.dask, progress) as pool:
        cache = folder.cache() if plan.run.cache else Cache()
        record = execute(plan, inputs, pool, cache)
        manifest = publish(record, plan.reporters, folder, plan.folder, plan.written, pool)
        (cache if plan.run.cache else folder.cache()).prune()
    return Run(place, record, manifest, reused=cache.hits)
