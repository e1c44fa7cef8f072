"""What a design produces: text and exhibits for the report, and paths to hand on."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from stresskit.errors import StresskitError
from stresskit.evaluation.results import Finding
from stresskit.exhibits import Exhibit
from stresskit.files import atomic_write
from stresskit.generators.paths import Paths
from stresskit.scenarios.export import write_paths
from stresskit.scenarios.settings import Export


@dataclass(frozen=True)
class Part:
    """One section of the report."""

    title: str
    paragraphs: list[str]
    exhibits: list[Exhibit]
    overlay: bool = False
    findings: list[Finding] = field(default_factory=list)

    def _repr_html_(self) -> str:
        from stresskit.display import notebook_html

        return notebook_html(self.title, *self.paragraphs, *self.exhibits)


@dataclass(frozen=True, eq=False)
class DesignResult:
    parts: list[Part]
    scenarios: dict[str, Paths]
    """One path each: the representative, the weighted and the reverse-stress scenarios."""
    samples: dict[str, Paths]
    """The full samples of the scenarios that the design made or overlaid."""
    weights: pd.DataFrame | None = None
    sources: tuple[Path, ...] = ()
    """The files that were read."""
    export: tuple[Export, ...] = ()

    @property
    def exhibits(self) -> list[Exhibit]:
        return [exhibit for part in self.parts for exhibit in part.exhibits]

    @property
    def findings(self) -> list[Finding]:
        return [finding for part in self.parts for finding in part.findings]

    def write(self, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the scenarios in each format of `export`, with their weights and samples."""
        writers = {Path(folder, name): write for name, write in self._writers().items()}
        if not overwrite and (taken := [file for file in writers if file.exists()]):
            raise StresskitError(f"{taken[0]} exists. Choose another folder, or ask to overwrite it.")
        for file in filter(Path.exists, writers):
            if any(source.exists() and file.samefile(source) for source in self.sources):
                raise StresskitError(f"{file} is an input of the design. Choose another folder.")
        for file, write in writers.items():
            write(file)
        return list(writers)

    def _writers(self) -> dict[str, Callable[[Path], None]]:
        writers: dict[str, Callable[[Path], None]] = {
            f"scenarios.{suffix}": partial(write_paths, self.scenarios.values())
            for suffix in self.export
            if suffix != "fed"
        }
        if "fed" in self.export:
            for name, path in self.scenarios.items():
                stem = re.sub(r"[^\w .+-]|^\.", "_", name)[:60]
                while f"fed/{stem}.csv".casefold() in map(str.casefold, writers):
                    stem += "_"
                writers[f"fed/{stem}.csv"] = partial(write_paths, path, layout="fed")
        if self.weights is not None:
            writers["weights.csv"] = partial(_write_table, self.weights)
        if self.samples:
            writers["samples.parquet"] = partial(write_paths, self.samples.values())
        return writers

    def _repr_html_(self) -> str:
        return "".join(part._repr_html_() for part in self.parts)


def _write_table(table: pd.DataFrame, file: Path) -> None:
    with atomic_write(file) as temporary:
        table.to_csv(temporary)
