"""The folder in which a design's scenarios are handed on. It holds one whole hand-over at a time."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from pydantic import field_validator
from python_calamine import CalamineError

from stresskit.csv_files import write_csv
from stresskit.data.library import Scenario
from stresskit.errors import StresskitError
from stresskit.exhibits import Data
from stresskit.files import explaining_write_errors, file_hash, move_all
from stresskit.generators.paths import PATH_COLUMNS
from stresskit.runs.document.design.workbook import write_workbook
from stresskit.runs.manifest import StoredFile
from stresskit.runs.stored import StoredScenario, StoredTable
from stresskit.scenarios.export import FED_COLUMNS, write_paths
from stresskit.scenarios.feed import dated, feed, finer
from stresskit.scenarios.measures import first_periods
from stresskit.scenarios.result import DesignResult
from stresskit.scenarios.sensitivity import slopes

_WORK = ".stresskit-handover"
_OUR_NAMES = re.compile(
    r"scenarios\.(csv|xlsx|parquet)|(weights|feed)\.csv|samples\.parquet|committee\.xlsx|fed/[^/\\]+\.csv"
)


class StoredLoss(Data):
    units: str
    horizon: int
    model: str
    """A hash of the loss's settings, its function's file and its series."""
    by_scenario: dict[str, float]
    slopes: dict[str, dict[str, list[float]]]
    """By scenario and variable, the derivative at the jump-off and in each period."""


class Handover(StoredFile):
    """The list of a hand-over's files, and what `compare` needs to repeat its design without its inputs."""

    file_name: ClassVar[str] = "handover.json"

    run_id: str
    files: dict[str, str]
    """The SHA-256 of each."""
    settings: dict[str, Any]
    """The design without its loss and its tables of values, and with its narratives written out."""
    given: dict[str, list[StoredScenario]]
    """By scenario. That of `central` is the house view."""
    sampled: list[str]
    paths: dict[str, StoredTable]
    weights: dict[str, dict[str, float]]
    """By column and scenario, with the columns of `WeightedSet.standing`."""
    loss: StoredLoss | None

    @field_validator("files")
    @classmethod
    def _are_ours(cls, files: dict[str, str]) -> dict[str, str]:
        if not all(map(_OUR_NAMES.fullmatch, files)):
            raise ValueError("not a hand-over's file")
        return files


def write_handover(result: DesignResult, folder: Path, overwrite: bool) -> list[Path]:
    writers = _writers(result)
    names = [*writers, Handover.file_name]
    outgoing = files_to_replace(folder, names, overwrite)
    for file in outgoing:
        if any(source.exists() and file.samefile(source) for source in result.sources):
            raise StresskitError(f"{file} is an input of the design. Choose another folder.")
    draft, aside = folder / _WORK / "draft", folder / _WORK / "aside"
    with explaining_write_errors(folder):
        shutil.rmtree(draft.parent, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            for name, write in writers.items():
                write(draft / name)
            _record(result, {name: file_hash(draft / name) for name in writers}).write(draft)
            moves = [(file, aside / str(place)) for place, file in enumerate(outgoing)]
            move_all([*moves, *((draft / name, folder / name) for name in names)])
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)
        if any(file.parent.name == "fed" for file in outgoing) and not any((folder / "fed").iterdir()):
            (folder / "fed").rmdir()
    return [folder / name for name in names]


def files_to_replace(folder: Path, names: Sequence[str], overwrite: bool) -> list[Path]:
    """The earlier hand-over and whatever else has these names. Raises if they may not go."""
    taken = [folder / name for name in names if (folder / name).exists()]
    if taken and not overwrite:
        raise StresskitError(f"{taken[0]} exists. Choose another folder, or ask to overwrite it.")
    stale = {folder / name: digest for name, digest in _earlier(folder).items() if name not in names}
    stale = {file: digest for file, digest in stale.items() if file.is_file() and overwrite}
    for file in (*taken, *stale):
        if not file.is_file():
            raise StresskitError(f"Cannot write {file}: it is not a file. Choose another folder.")
        if stale.get(file) not in (None, file_hash(file)):
            raise StresskitError(
                f"{file} is of the earlier hand-over, but was changed after it was written. Move it away, or "
                "choose another folder."
            )
    return [*taken, *stale]


def _earlier(folder: Path) -> dict[str, str | None]:
    """The files of the hand-over in a folder, with their hashes if it has a list."""
    if (folder / Handover.file_name).is_file():
        return dict(Handover.read(folder).files)
    # Release 0.1.0 kept no list. Its files are known by their names and their first columns.
    table = folder / "scenarios.csv"
    if not table.is_file() or not table.read_bytes().startswith(b'"scenario","path","period"'):
        return {}
    scenarios = pd.read_csv(table, usecols=["scenario"], dtype=str)["scenario"].unique()
    names = [
        "weights.csv",
        "scenarios.xlsx",
        "scenarios.parquet",
        "samples.parquet",
        *_fed_files(list(scenarios)),
    ]
    return dict.fromkeys([table.name, *(name for name in names if _has_our_header(folder / name))])


def _has_our_header(file: Path) -> bool:
    read: dict[str, Callable[[Path], pd.DataFrame]] = {
        ".csv": pd.read_csv,
        ".xlsx": lambda book: pd.read_excel(book, engine="calamine"),
        ".parquet": pd.read_parquet,
    }
    with suppress(OSError, ValueError, CalamineError):
        return tuple(read[file.suffix](file).columns[:2]) in (
            PATH_COLUMNS[:2],
            FED_COLUMNS,
            ("scenario", "model"),
        )
    return False


def _writers(result: DesignResult) -> dict[str, Callable[[Path], None]]:
    export, scenarios = result.design.export, result.scenarios
    writers: dict[str, Callable[[Path], None]] = {
        f"scenarios.{suffix}": partial(write_paths, scenarios.values())
        for suffix in export
        if suffix not in ("fed", "committee")
    }
    if "fed" in export:
        writers |= {
            file: partial(write_paths, path, layout="fed")
            for file, path in zip(_fed_files(list(scenarios)), scenarios.values(), strict=True)
        }
    if "committee" in export:
        writers["committee.xlsx"] = partial(write_workbook, result)
    tables = {
        n: finer(path, result.design.feed, result.generator.identities_) for n, path in scenarios.items()
    }
    writers["feed.csv"] = partial(write_csv, [feed(tables, result.weights_in_force, result.run_id)])
    if result.weights is not None:
        writers["weights.csv"] = partial(write_csv, [result.weights.reset_index()])
    if result.samples:
        writers["samples.parquet"] = partial(write_paths, result.samples.values())
    return writers


def _fed_files(scenarios: Sequence[str]) -> list[str]:
    files: list[str] = []
    for name in scenarios:
        stem = re.sub(r"[^\w .+-]|^\.", "_", name)[:60]
        while f"fed/{stem}.csv".casefold() in map(str.casefold, files):
            stem += "_"
        files.append(f"fed/{stem}.csv")
    return files


def _record(result: DesignResult, files: dict[str, str]) -> Handover:
    design, weighted = result.design, result.weighted
    settings = design.model_dump(
        mode="json",
        include={"scenarios", "overlays", "weighted", "long_run"},
        exclude={"scenarios": {"__all__": {"given"}}, "weighted": {"house_baseline"}},
        exclude_defaults=True,
    )
    for name, own in settings.get("scenarios", {}).items():
        if story := result.recipes[name].case.shocks:
            own |= {"shocks": {}, "narrative": story.model_dump(mode="json", exclude_defaults=True)}
    return Handover(
        run_id=result.run_id,
        files=files,
        settings=settings,
        given={name: list(map(_stored, r.case.given)) for name, r in result.recipes.items() if r.case.given},
        sampled=[name for name in result.all_samples if name not in design.scenarios],
        paths={name: StoredTable.of(dated(path)) for name, path in result.scenarios.items()},
        weights={str(kind): _by_name(each) for kind, each in weighted.figures.items()} if weighted else {},
        loss=_loss(result),
    )


def _by_name(figures: pd.Series) -> dict[str, float]:
    return {str(name): figure for name, figure in figures.items()}


def _stored(scenario: Scenario) -> StoredScenario:
    """A few periods of its own history are enough to rebase it."""
    context = None if scenario.context is None else StoredTable.of(scenario.context.iloc[-12:])
    return StoredScenario(
        name=scenario.name, label=scenario.label, path=StoredTable.of(scenario.path), context=context
    )


def _loss(result: DesignResult) -> StoredLoss | None:
    if result.losses is None:
        return None
    loss = result.losses.loss
    horizon = loss.horizon or result.generator.horizon_
    found = {}
    for name, path in result.scenarios.items():
        if (each := slopes(loss.expected, first_periods(path, horizon))) is None:
            return None
        found[name] = {variable: slope.tolist() for variable, slope in each.items()}
    return StoredLoss(
        units=loss.units,
        horizon=horizon,
        model=result.losses.model,
        by_scenario=_by_name(result.losses.single),
        slopes=found,
    )
