"""`stresskit.run`: from a suite to a run folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stresskit.cache import Cache
from stresskit.runs.execution import execute
from stresskit.runs.finished import Run
from stresskit.runs.folder import open_run_folder
from stresskit.runs.inputs import Inputs, read_inputs
from stresskit.runs.publish import publish
from stresskit.runs.suite import RunSettings, Suite, read_suite
from stresskit.workers import Workers

_FEW_VALIDATORS = 4
_FEW_VALUES = 3_000


def run(
    suite: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    generator: str | Sequence[str] = (),
    workers: int | None = None,
    progress: bool = False,
) -> Run:
    """Fit, sample and validate a suite's generators, and write the run folder.

    Parameters
    ----------
    suite : path or mapping, optional
        A TOML file or its tables. By default, the embedded US data.
    out : path, optional
        The run folder. By default `reports/` and the suite's name.
    generator : str or sequence of str
        Replaces the generator under validation. Further names join its challengers.
    workers : int, optional
        Overrides the suite's number of processes.
    progress : bool

    Returns
    -------
    Run
        With `results`, `verdicts`, `paths()` and the `manifest`.
    """
    plan = read_suite(suite, [generator] if isinstance(generator, str) else generator)
    count = RunSettings.parse({"workers": workers}, "the options").workers or plan.run.workers
    inputs = read_inputs(plan.data, plan.folder, next(iter(plan.generators.values())).variables)
    if count is None and not plan.run.dask and _is_small(plan, inputs):
        count = 1
    place = Path("reports", plan.file.stem if plan.file else "default") if out is None else Path(out)
    modules = [type(each).__module__ for each in plan.generators.values()]
    with open_run_folder(place) as folder, Workers(count, plan.run.dask, progress, modules) as pool:
        cache = folder.cache() if plan.run.cache else Cache()
        record = execute(plan, inputs, pool, cache)
        manifest = publish(record, plan.reporters, folder, plan.folder, plan.written, pool, cache)
        (cache if plan.run.cache else folder.cache()).prune()
    return Run(place, record, manifest, reused=cache.hits)


def _is_small(suite: Suite, inputs: Inputs) -> bool:
    """Whether the run would be over before new processes had repaid their seconds of imports."""
    is_light = len(suite.validators) <= _FEW_VALIDATORS and inputs.history.size <= _FEW_VALUES
    return not suite.validators or (is_light and not suite.code)
