"""Files as users have them, read into one history."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stresskit.data.history import as_history
from stresskit.data.reading.options import ReadOptions

__all__ = ["ReadOptions", "Reading", "read", "read_history"]

Source = str | Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Reading:
    """A history, how it was understood, and the files that it came from."""

    history: pd.DataFrame
    notes: tuple[str, ...]
    sources: tuple[Path, ...]


def read(source: Source | Sequence[Source], options: ReadOptions | None = None) -> Reading:
    if isinstance(source, pd.DataFrame):
        return Reading(as_history(source), (), ())
    files = [Path(source)] if isinstance(source, str | Path) else [Path(s) for s in source]
    frames = [pd.read_csv(file) for file in files]
    for frame in frames:
        frame.index = pd.PeriodIndex(frame.pop("Date").str.replace(" ", ""), freq="Q", name="period")
    joined = pd.concat([frame.select_dtypes("number") for frame in frames], axis=1)
    return Reading(as_history(joined), (), tuple(files))


def read_history(source: Source | Sequence[Source], **options: Any) -> pd.DataFrame:
    return read(source, ReadOptions.parse(options, "read_history")).history
