"""A panel: one history for each of several economies."""

from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.data.reading import read_history
from stresskit.data.reading.grid import Sheet, from_parquet, from_text, text_of
from stresskit.data.reading.tables import files_in
from stresskit.data.reading.workbook import SourceWorkbook
from stresskit.errors import StresskitError

_ECONOMY_HEADERS = ("economy", "country")


def read_panel(path: Path) -> dict[str, pd.DataFrame]:
    """From a table with a column called `economy` or `country`, or a folder with a file for each economy."""
    if path.is_dir():
        if not (files := files_in(path)):
            raise StresskitError(f"{path} holds no table. A panel's folder has a file for each economy.")
        return {file.stem: read_history(file) for file in files}
    grid = _grid(path)
    places = np.argwhere(np.isin(np.char.lower(grid.cells[:20].astype(str)), _ECONOMY_HEADERS))
    if not len(places):
        raise StresskitError(
            f"{path} has no column called 'economy' or 'country'. A panel has a row for each economy and "
            "period, or is a folder with a file for each economy."
        )
    (header, column), panel = places[0], {}
    names, others = (
        np.array([text_of(cell) for cell in grid.cells[:, column]]),
        np.arange(grid.cells.shape[1]) != column,
    )
    for name in filter(None, dict.fromkeys(names[header + 1 :].tolist())):
        cells = grid.cells[names == name][:, others]
        try:
            panel[name] = read_history(
                pd.DataFrame(cells, columns=list(map(text_of, grid.cells[header, others])))
            )
        except StresskitError as error:
            raise StresskitError(f"In the rows of {path} for {name}: {error}") from None
    if not panel:
        raise StresskitError(f"{path} has no rows under its header.")
    return panel


def _grid(path: Path) -> Sheet:
    if not path.is_file():
        raise StresskitError(f"There is no file or folder {path}. Check the path.")
    if path.suffix.lower().startswith(".xls"):
        book = SourceWorkbook(path)
        return book.grid(book.visible[0])
    return from_parquet(path) if path.suffix.lower() == ".parquet" else from_text(path)
