"""Repeats a stored run from its own copy of the data, and compares the numbers."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from stresskit.cache import Cache
from stresskit.errors import StresskitError
from stresskit.prose import listed
from stresskit.registry import DISTRIBUTION
from stresskit.runs.audit.comparison import software_changes
from stresskit.runs.audit.differences import TOLERANCE, differences
from stresskit.runs.audit.integrity import Verification
from stresskit.runs.execution import execute
from stresskit.runs.inputs import Inputs
from stresskit.runs.manifest import Manifest
from stresskit.runs.publish import stored_results
from stresskit.runs.record import RunRecord
from stresskit.runs.stored import StoredData, StoredResults, frame_of, read_paths
from stresskit.runs.suite import parse_suite
from stresskit.workers import Workers


def reproduce(folder: Path, manifest: Manifest, progress: bool, trust: bool) -> Verification:
    if manifest.suite is None:
        raise StresskitError(
            f"{folder} holds a checked scenario, not a suite's run. Verify it without --rerun."
        )
    made_by, running = manifest.packages.get(DISTRIBUTION), version(DISTRIBUTION)
    if made_by not in (None, running):
        return Verification(
            [
                f"The run was made by stresskit {made_by}, whose numbers this release, {running}, does not "
                f"reproduce, so it was not repeated. Rerun it with release {made_by}: "
                f"`pip install {DISTRIBUTION}=={made_by}`."
            ]
        )
    # The report is not written again, so neither reporters nor a framework's file need be at hand.
    suite = parse_suite({**manifest.suite, "reporters": {}, "model": {}}, folder / manifest.inputs_folder)
    if suite.code and not trust:
        raise StresskitError(
            f"Repeating this run would execute {listed([f'`{code}`' for code in suite.code], 20)} in "
            f"{suite.folder.resolve()}. If you trust that code, add --trust (in Python, trust=True)."
        )
    data = StoredData.read(folder)
    inputs = Inputs(data.history.to_frame(), frame_of(data.held_out), data.to_library())
    with Workers(suite.run.workers, progress=progress) as workers:
        record = execute(suite, inputs, workers, Cache())
    problems = [*_result_changes(StoredResults.read(folder), record), *_path_changes(folder, record)]
    notes = [
        f"The rerun has another {what}: {after} in place of {before}."
        for what, before, after in software_changes(manifest, record.provenance)
    ]
    if not problems:
        samples = sum(len(generator.paths) for generator in record.generators.values())
        notes.append(
            f"The rerun reproduced all {len(record.results)} results and {samples} samples of paths."
        )
    return Verification(problems, notes)


def _result_changes(stored: StoredResults, record: RunRecord) -> Iterator[str]:
    def numbers(results: StoredResults) -> dict[str, Any]:
        # Through JSON, where a NaN is stored as null.
        read_back = StoredResults.model_validate_json(results.model_dump_json())
        kept = {"status", "metrics", "exhibits"}
        found = {f"{r.validator} of {r.generator}": r.model_dump(include=kept) for r in read_back.results}
        return found | {"design": {exhibit.title: exhibit.model_dump() for exhibit in read_back.design}}

    for place, before, after in differences(numbers(stored), numbers(stored_results(record))):
        simple = not any(isinstance(value, list | dict) for value in (before, after))
        yield f"The rerun differs in {place}" + (f": {after} in place of {before}." if simple else ".")


def _path_changes(folder: Path, record: RunRecord) -> Iterator[str]:
    for key, generator in record.generators.items():
        stored = read_paths(folder, key)
        for scenario in {**stored, **generator.paths}:
            if scenario in stored and scenario in generator.paths:
                before, values = (
                    stored[scenario][generator.paths[scenario].variables].to_numpy(),
                    generator.paths[scenario].values,
                )
                after = values.reshape(-1, values.shape[-1])
                room = TOLERANCE * np.abs(np.nan_to_num(before)).max(0)
                if before.shape == after.shape and np.isclose(after, before, 0, room, equal_nan=True).all():
                    continue
            yield f"The rerun differs in the {scenario} paths of {key}."
