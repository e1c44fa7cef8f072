"""The one writer of path files."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from stresskit.csv_files import write_csv
from stresskit.errors import StresskitError, unknown_name
from stresskit.files import atomic_write
from stresskit.generators.paths import PATH_COLUMNS, Paths

Layout = Literal["long", "fed"]

EXCEL_ROWS, EXCEL_COLUMNS = 1_048_575, 16_384
FED_COLUMNS = ("Scenario Name", "Date")
_CELLS_AT_ONCE = 2_000_000


def write_paths(
    paths: Paths | Iterable[Paths], file: str | os.PathLike[str], layout: Layout = "long"
) -> None:
    """Write paths to CSV, Parquet or Excel, as the file's name says, one batch at a time.

    The `long` layout has the columns `scenario`, `path` and `period`, then the variables. Path numbers run on
    within a scenario. The `fed` layout has `Scenario Name` and `Date`, as the Federal Reserve's tables do.
    """
    suffix = Path(file).suffix.lower()
    check_export(file, layout)
    tables = _tables([paths] if isinstance(paths, Paths) else paths, layout)
    first = next(tables, None)
    if first is None:
        raise StresskitError(f"There are no paths to write to {file}.")
    write = _write_plain_csv if (suffix, layout) == (".csv", "fed") else _WRITERS[suffix]
    with atomic_write(file) as temporary:
        write(chain([first], tables), first.schema, temporary)


def check_export(
    file: str | os.PathLike[str], layout: Layout = "long", rows: int = 0, variables: Sequence[str] = ()
) -> None:
    """Refuse what `write_paths` would, before any path is drawn. `rows` is paths times periods."""
    suffix = Path(file).suffix.lower()
    if suffix not in _WRITERS:
        raise unknown_name(f"file type of {file}:", suffix, _WRITERS)
    if layout not in ("long", "fed"):
        raise unknown_name("layout", layout, ("long", "fed"))
    check_names(variables, FED_COLUMNS if layout == "fed" else PATH_COLUMNS)
    if suffix == ".xlsx":
        _check_sheet(rows, len(variables) + len(PATH_COLUMNS))


def check_names(variables: Iterable[str], own_columns: Sequence[str]) -> None:
    if taken := [name for name in variables if name in own_columns]:
        raise StresskitError(f"A path file has its own column {taken[0]!r}. Rename that variable.")


def _check_sheet(rows: int, columns: int) -> None:
    if rows > EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise StresskitError(
            f"A sheet holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns, and this needs {rows:,} and "
            f"{columns:,}. Write fewer paths, or Parquet or CSV."
        )


def _tables(batches: Iterable[Paths], layout: Layout) -> Iterator[pa.Table]:
    written: Counter[str] = Counter()
    variables = None
    # A series that only some scenarios prescribe is blank in the others.
    passed = (
        [name for paths in batches for name in paths.prescribed] if isinstance(batches, Collection) else []
    )
    own_columns = FED_COLUMNS if layout == "fed" else PATH_COLUMNS
    for paths in batches:
        if variables is None:
            variables, passed = paths.variables, list(dict.fromkeys([*passed, *paths.prescribed]))
        if paths.variables != variables or set(paths.prescribed) - set(passed):
            raise StresskitError("These paths have different variables. Write them to separate files.")
        check_names([*variables, *passed], own_columns)
        fixed = paths.prescribed.reindex(index=paths.periods, columns=passed).to_numpy(float).T
        step = max(1, _CELLS_AT_ONCE // (len(paths.periods) * len(variables)))
        for start in range(0, len(paths), step):
            values = paths.values[start : start + step]
            numbers = written[paths.name] + np.arange(len(values))
            written[paths.name] += len(values)
            labels = (_fed_labels if layout == "fed" else _long_labels)(paths, numbers)
            columns = np.ascontiguousarray(values.reshape(-1, len(variables)).T, dtype=float)
            others = [pa.array(np.tile(series, len(values)), from_pandas=True) for series in fixed]
            yield pa.table([*labels, *columns, *others], names=[*own_columns, *variables, *passed])


def _long_labels(paths: Paths, numbers: np.ndarray) -> list[pa.Array]:
    horizon = len(paths.periods)
    periods = pa.array([str(period) for period in paths.periods])
    return [
        pa.repeat(paths.name, len(numbers) * horizon),
        pa.array(np.repeat(numbers, horizon)),
        periods.take(np.tile(np.arange(horizon), len(numbers))),
    ]


def _fed_labels(paths: Paths, numbers: np.ndarray) -> list[pa.Array]:
    """That layout has no path column, so one path among many has its number in its name."""
    name = paths.name.replace("_", " ").title() if paths.name.islower() else paths.name
    names = [name if len(paths) == 1 and number == 0 else f"{name} {number}" for number in numbers]
    dates = [str(period).replace("Q", " Q") for period in paths.periods]
    return [pa.array(np.repeat(names, len(dates))), pa.array(dates * len(names))]


def _write_csv(tables: Iterable[pa.Table], schema: pa.Schema, file: Path) -> None:
    write_csv(tables, file)


def _write_plain_csv(tables: Iterable[pa.Table], schema: pa.Schema, file: Path) -> None:
    """Arrow quotes all text, which a loss model that splits the Fed's lines at commas would not expect."""
    write_csv((table.to_pandas() for table in tables), file, "%.10g")


def _write_parquet(tables: Iterable[pa.Table], schema: pa.Schema, file: Path) -> None:
    # Random numbers do not compress, and trying costs most of the time.
    labels = [field.name for field in schema if field.type != pa.float64()]
    compression = {name: "snappy" if name in labels else "none" for name in schema.names}
    with pyarrow.parquet.ParquetWriter(
        file, schema, use_dictionary=labels, write_statistics=labels, compression=compression
    ) as writer:
        for table in tables:
            writer.write_table(table)


def _write_excel(tables: Iterable[pa.Table], schema: pa.Schema, file: Path) -> None:
    import xlsxwriter

    held, rows = [], 0
    for table in tables:
        held.append(table)
        _check_sheet(rows := rows + len(table), len(schema))
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    try:
        with xlsxwriter.Workbook(file, options) as book:
            book.set_properties({"created": datetime(2000, 1, 1)})  # The same paths give the same bytes.
            sheet = book.add_worksheet("paths")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(schema) - 1, 16)
            writers = [sheet.write_string if f.type == pa.string() else sheet.write_number for f in schema]
            bold = book.add_format({"bold": True, "text_wrap": True, "valign": "top"})
            for column, name in enumerate(schema.names):
                sheet.write_string(0, column, name, bold)
            records = chain.from_iterable(zip(*table.to_pydict().values(), strict=True) for table in held)
            for row, record in enumerate(records, 1):
                for column, value in enumerate(record):
                    if value is not None:
                        writers[column](row, column, value)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


_WRITERS: dict[str, Callable[[Iterable[pa.Table], pa.Schema, Path], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}
