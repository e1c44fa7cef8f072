"""Published or in-house scenario tables, read into a library."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from stresskit.data.library import Library, Scenario
from stresskit.data.library.tables import History, as_candidate, is_history, scenarios_in
from stresskit.data.reading import read_history
from stresskit.data.reading.conventions import known_label, mentions, plain
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.tables import RawTable, as_path, file_tables, files_in, frame_table
from stresskit.errors import StresskitError, unknown_name
from stresskit.prose import listed

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]
_MOST_FILES = 2_000


def read_scenarios(paths: Paths, **options: Any) -> Library:
    """Read the scenarios in files, or in folders and their subfolders.

    A history in a scenario's folder that ends at its jump-off becomes its `context`. `options` are those of
    `read_history`; `start` is the first projected period of a table that does not mark it.
    """
    scenarios = _read(paths, ReadOptions.parse(options, "read_scenarios"))
    if unlabelled := [scenario for scenario in scenarios if not scenario.label]:
        raise StresskitError(
            f"{unlabelled[0].sources[0]} does not say which scenario it is. Put a label such as "
            "severely_adverse in the file's name, or in a 'Scenario' column."
        )
    return Library(tuple(scenarios))


def read_scenario(
    paths: Paths, scenario: str | None = None, *, history: Any = None, **options: Any
) -> Scenario:
    """Read one scenario, to pass as `given`. It needs no label.

    `scenario` chooses by label or name where there are several. `history` is a DataFrame or file of the
    table's own vintage, for when none lies beside it.
    """
    found = _read(paths, ReadOptions.parse(options, "read_scenario"), actuals_count=True)
    if scenario is not None:
        named = [s for s in found if plain(scenario) in (plain(s.label), plain(s.name))]
        if not named:
            raise unknown_name("scenario", scenario, dict.fromkeys(s.label or s.name for s in found))
        found = named
    if len(found) > 1:
        labels = [s.label for s in found]
        choices = labels if len(set(labels)) == len(labels) else [s.name for s in found]
        raise StresskitError(
            f"{found[0].sources[0]} gives {len(found)} scenarios. "
            f"Choose one with `scenario`: {listed([repr(choice) for choice in choices], 20)}."
        )
    [chosen] = found
    # A name like given.csv is no label.
    if not known_label(chosen.label) and chosen.name.startswith(Path(chosen.sources[0]).stem):
        chosen = replace(chosen, label="")
    if history is None:
        return chosen
    return replace(chosen, context=read_history(history).loc[: chosen.jump_off], context_is_presumed=False)


def frame_scenario(frame: pd.DataFrame) -> Scenario:
    """The one scenario in a DataFrame that is laid out as its file would be."""
    found = scenarios_in([frame_table(frame, ReadOptions())], [], ReadOptions())
    if len(found) > 1:
        raise StresskitError(
            f"The table holds several scenarios: {listed([s.name for s in found])}. Keep one."
        )
    return found[0]


def _read(paths: Paths, options: ReadOptions, actuals_count: bool = False) -> list[Scenario]:
    several = isinstance(paths, Iterable) and not isinstance(paths, str | pd.DataFrame)
    roots = [as_path(path) for path in (paths if several else [paths])]  # type: ignore[union-attr]
    by_folder: dict[Path, list[RawTable]] = defaultdict(list)
    for file in _files(roots):
        by_folder[file.parent] += file_tables(file, options)
    scenarios = []
    for folder, tables in by_folder.items():
        designed = [table for table in tables if not is_history(table)]
        if not designed and actuals_count and not any(root.is_dir() for root in roots):
            designed = tables
        histories = _histories([table for table in tables if table not in designed], folder, tables)
        scenarios += scenarios_in(designed, histories, options)
    if roots and not scenarios:
        raise StresskitError(
            f"{listed([str(root) for root in roots])} holds no scenario table. Name a file or folder of "
            "projections; `stresskit fetch fed` downloads the Federal Reserve's."
        )
    return _with_distinct_names([_with_columns(scenario, options) for scenario in scenarios])


def _files(roots: list[Path]) -> list[Path]:
    files = [file for root in roots for file in (files_in(root, recursive=True) if root.is_dir() else [root])]
    if len(files) > _MOST_FILES:
        raise StresskitError(
            f"{roots[0]} holds over {_MOST_FILES:,} tables. Name the folder of the scenarios."
        )
    return list({file.resolve(): file for file in files}.values())


def _histories(known: list[RawTable], folder: Path, already_read: list[RawTable]) -> list[History]:
    """The folder's histories. One that nobody asked for and that cannot be read is simply no help."""
    histories = [as_candidate(table) for table in known]
    read = {table.file for table in already_read}
    for file in files_in(folder):
        if file not in read and mentions(file.stem, "history"):
            with suppress(StresskitError):
                histories += [as_candidate(t) for t in file_tables(file, ReadOptions()) if is_history(t)]
    return histories


def _with_columns(scenario: Scenario, options: ReadOptions) -> Scenario:
    if options.columns is None:
        return scenario
    present = [name for name in options.columns if name in scenario.path]
    if not present:
        raise unknown_name(f"column in {scenario.name}:", options.columns[0], scenario.path.columns)
    return replace(scenario, path=scenario.path[present])


def _with_distinct_names(scenarios: list[Scenario]) -> list[Scenario]:
    counts = Counter(scenario.name for scenario in scenarios)
    return [replace(s, name=f"{s.name} ({s.sources[0]})") if counts[s.name] > 1 else s for s in scenarios]
