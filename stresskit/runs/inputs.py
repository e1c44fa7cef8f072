"""The data that a suite names, cut at the jump-off."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from stresskit.data.embedded import DEFAULT_JUMP_OFF, us_history
from stresskit.data.history import as_period
from stresskit.data.inference import Overrides
from stresskit.data.library import Library
from stresskit.data.library.files import read_scenarios
from stresskit.data.reading import read
from stresskit.errors import StresskitError
from stresskit.expressions.derivation import with_formulas
from stresskit.runs.suite import DataSettings, located

EMBEDDED_SOURCE = "US quarterly data, 1959 to 2009, from statsmodels' public-domain macrodata"


@dataclass(frozen=True, eq=False)
class Inputs:
    history: pd.DataFrame
    held_out: pd.DataFrame | None
    library: Library
    source: str = ""
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def read_inputs(data: DataSettings, folder: Path, variables: Overrides | None = None) -> Inputs:
    """Nothing after the jump-off is left in the history or the library."""
    if data.history is None:
        reading, source = read(us_history(), data.read_options), EMBEDDED_SOURCE
        as_of = data.as_of or (None if data.end else DEFAULT_JUMP_OFF)
    else:
        reading = read(located(data.history, folder), data.read_options)
        source, as_of = ", ".join(Path(name).name for name in data.history), data.as_of
    history, held_out = _split(with_formulas(reading.history, variables), as_of)
    published = read_scenarios(located(data.library, folder)) if data.library else Library()
    library = published.known_at(history.index[-1])
    notes = list(reading.notes)
    if later := [scenario.name for scenario in published if scenario not in library.scenarios]:
        notes.append(f"Left out of the library for starting after the jump-off: {', '.join(later)}.")
    files = [*reading.sources, *(Path(file) for scenario in library for file in scenario.sources)]
    return Inputs(history, held_out, library, source, notes, files)


def _split(table: pd.DataFrame, as_of: str | int | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if as_of is None:
        return table, None
    jump_off = as_period(str(as_of), pd.PeriodIndex(table.index).freqstr)
    if jump_off not in table.index:
        raise StresskitError(
            f"The jump-off {jump_off} is outside the history. "
            f"Choose a period from {table.index[0]} to {table.index[-1]}."
        )
    if table.loc[jump_off:jump_off].isna().to_numpy().all():
        raise StresskitError(
            f"The history has no value in {jump_off}. Choose another period as the jump-off."
        )
    later = table.loc[jump_off + 1 :]
    return table.loc[:jump_off], None if later.empty else later
