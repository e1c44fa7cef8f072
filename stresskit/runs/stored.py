"""What a run folder holds besides its reports: `results.json`, `data.json`, the models and the paths."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from stresskit.data.library import Library, Scenario
from stresskit.data.variables import Variable
from stresskit.evaluation.results import Result
from stresskit.evaluation.verdicts import Verdicts
from stresskit.exhibits import Data, Exhibit, Numbers
from stresskit.runs.manifest import StoredFile


class StoredTable(Data):
    """A table of consecutive periods, to the last digit."""

    frequency: str
    periods: list[str]
    columns: dict[str, Numbers]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        periods = pd.PeriodIndex(table.index)
        columns = {str(name): [None if np.isnan(v) else v for v in table[name]] for name in table}
        return cls(frequency=periods.freqstr, periods=[str(period) for period in periods], columns=columns)

    def to_frame(self) -> pd.DataFrame:
        index = pd.PeriodIndex(self.periods, freq=self.frequency, name="period")
        return pd.DataFrame(self.columns, index=index, dtype=float)


class StoredScenario(Data):
    name: str
    label: str
    path: StoredTable
    context: StoredTable | None


class StoredData(StoredFile):
    """The data as the run understood it, so that the run can be repeated after its files have moved on."""

    file_name: ClassVar[str] = "data.json"

    history: StoredTable
    held_out: StoredTable | None
    variables: list[Variable]
    library: list[StoredScenario]

    @classmethod
    def of(
        cls, history: pd.DataFrame, held_out: pd.DataFrame | None, variables: list[Variable], library: Library
    ) -> Self:
        scenarios = [
            StoredScenario(
                name=s.name, label=s.label, path=StoredTable.of(s.path), context=_stored(s.context)
            )
            for s in library
        ]
        return cls(
            history=StoredTable.of(history),
            held_out=_stored(held_out),
            variables=variables,
            library=scenarios,
        )

    def to_library(self) -> Library:
        return Library(
            tuple(Scenario(s.name, s.label, s.path.to_frame(), frame_of(s.context)) for s in self.library)
        )


class StoredResults(StoredFile):
    file_name: ClassVar[str] = "results.json"

    verdicts: list[Verdicts]
    """One for each generator, the one under validation first."""
    results: list[Result]
    design: list[Exhibit] = []


def model_file(folder: Path, key: str) -> Path:
    return folder / "models" / f"{key}.safetensors"


def paths_file(folder: Path, key: str) -> Path:
    return folder / "paths" / f"{key}.parquet"


def read_paths(folder: Path, key: str) -> dict[str, pd.DataFrame]:
    """A generator's stored paths by scenario, each indexed by path and period. Empty if it drew none."""
    if not paths_file(folder, key).exists():
        return {}
    table = pd.read_parquet(paths_file(folder, key)).astype({"period": str})
    return {
        str(scenario): rows.drop(columns="scenario").set_index(["path", "period"])
        for scenario, rows in table.groupby("scenario", sort=False, observed=True)
    }


def frame_of(table: StoredTable | None) -> pd.DataFrame | None:
    return None if table is None else table.to_frame()


def _stored(table: pd.DataFrame | None) -> StoredTable | None:
    return None if table is None else StoredTable.of(table)
