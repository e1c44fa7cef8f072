"""Writes a record into a run folder: results, data, models, paths, reports and last the manifest."""

import errno
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stresskit.cache import Cache
from stresskit.evaluation.attempts import Arrays
from stresskit.evaluation.verdicts import verdicts
from stresskit.files import explaining_write_errors, move
from stresskit.generators.base import Generator
from stresskit.generators.protocols import CanSave
from stresskit.runs.document.build import build_document
from stresskit.runs.document.model import NumberedFigure
from stresskit.runs.document.reporter import Reporter
from stresskit.runs.folder import RunFolder, files_under
from stresskit.runs.manifest import Manifest
from stresskit.runs.provenance import path_from
from stresskit.runs.record import RunRecord
from stresskit.runs.stored import StoredData, StoredResults, model_file, paths_file
from stresskit.scenarios.export import write_paths
from stresskit.workers import Workers

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def publish(
    record: RunRecord,
    reporters: Mapping[str, Reporter],
    folder: RunFolder,
    inputs_folder: Path,
    suite: dict[str, Any] | None = None,
    workers: Workers | None = None,
    cache: Cache | None = None,
) -> Manifest:
    """Write and commit. A plugin that crashes while writing is named in the manifest's `errors`."""
    errors = list(record.errors)
    with explaining_write_errors(folder.path):
        _write_evidence(record, folder.draft)
        writers = _plugins_writers(record, reporters, workers or Workers(), cache or Cache())
        for owner, write in (workers or Workers()).track(writers.items(), "Writing", len(writers)):
            try:
                _write_apart(write, folder)
            except Exception as error:
                if refusal := _lack_of_room(error):
                    raise refusal from None
                errors.append(f"The {owner} could not write its files: {type(error).__name__}: {error}")
    way_to_inputs = path_from(folder.path, inputs_folder) if record.provenance.inputs else ""
    manifest = Manifest(**dict(record.provenance), suite=suite, inputs_folder=way_to_inputs, errors=errors)
    return folder.commit(manifest)


def stored_results(record: RunRecord) -> StoredResults:
    keys = dict.fromkeys([*record.generators, *(result.generator for result in record.results)])
    return StoredResults(
        verdicts=[verdicts(record.results, key) for key in keys],
        results=record.results,
        design=list(record.design.exhibits) if record.design else [],
    )


def _write_evidence(record: RunRecord, draft: Path) -> None:
    stored_results(record).write(draft)
    StoredData.of(record.history, record.held_out, list(record.variables), record.library).write(draft)
    for key, generator in record.generators.items():
        if generator.paths:
            write_paths(generator.paths.values(), paths_file(draft, key))
    if record.design:
        record.design.write(draft / "design")


def _plugins_writers(
    record: RunRecord, reporters: Mapping[str, Reporter], workers: Workers, cache: Cache
) -> dict[str, Callable[[Path], object]]:
    def save(fitted: Generator, key: str, folder: Path) -> None:
        model_file(folder, key).parent.mkdir()
        fitted.save(model_file(folder, key))

    writers: dict[str, Callable[[Path], object]] = {
        f"generator {key!r}": partial(save, generator.fitted, key)
        for key, generator in record.generators.items()
        if isinstance(generator.fitted, CanSave)
    }
    if reporters:
        document = build_document(record)
        _draw_figures(document.figures, workers, cache)
        writers |= {f"reporter {name!r}": partial(r.write, document) for name, r in reporters.items()}
    return writers


def _draw_figures(figures: Sequence[NumberedFigure], workers: Workers, cache: Cache) -> None:
    """Ahead of the reporters, in parallel and through the cache. One that fails is theirs to report."""
    keys = {figure.number: cache.key("figure", figure.exhibit.model_dump_json()) for figure in figures}
    stored = {number: cache.read_arrays(key) for number, key in keys.items()}
    missing = [figure for figure in figures if stored[figure.number] is None]
    # A worker takes as long to import matplotlib as to draw a dozen figures.
    pool = workers if len(missing) > 24 else Workers()
    for figure, drawn in zip(missing, pool.each(_drawn, missing, "Drawing"), strict=True):
        if drawn is not None:
            cache.write_arrays(keys[figure.number], drawn)
            stored[figure.number] = drawn
    for figure in figures:
        if (found := stored[figure.number]) is not None:
            vars(figure)["svg"] = found["svg"].tobytes().decode()


def _drawn(figure: NumberedFigure) -> Arrays | None:
    with suppress(Exception):
        return {"svg": np.frombuffer(figure.svg.encode(), np.uint8)}
    return None


def _write_apart(write: Callable[[Path], object], folder: RunFolder) -> None:
    """In a folder of its own, a plugin can neither overwrite another's file nor leave half of one."""
    folder.scratch.mkdir()
    try:
        write(folder.scratch)
        names = files_under(folder.scratch)
        if taken := {*names} & {*files_under(folder.draft), Manifest.file_name}:
            raise FileExistsError(f"the run already has {', '.join(sorted(taken))}")
        for name in names:
            (folder.draft / name).parent.mkdir(parents=True, exist_ok=True)
            move(folder.scratch / name, folder.draft / name)
    finally:
        shutil.rmtree(folder.scratch)


def _lack_of_room(error: BaseException | None) -> OSError | None:
    """The full disk behind an error, which libraries wrap in errors of their own."""
    if error is None or (isinstance(error, OSError) and error.errno in NO_ROOM):
        return error
    return _lack_of_room(error.__cause__ or error.__context__)
