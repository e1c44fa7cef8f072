"""What a user can say about a file when the reader cannot tell."""

from typing import Literal

from stresskit.settings import Settings

Frequency = Literal["annual", "quarterly", "monthly"]
Aggregate = Literal["mean", "last", "max", "sum"]


class ReadOptions(Settings):
    """The options of `read_history`, and the same keys of a suite's `[data]` table."""

    sheet: str | tuple[str, ...] | None = None
    """The workbook's sheet, or sheets to join, where several hold a time series."""
    columns: tuple[str, ...] | None = None
    """The series to keep, in this order."""
    frequency: Frequency | None = None
    """By default the coarsest among the series; quarterly for daily and weekly data."""
    aggregate: Aggregate | dict[str, Aggregate] = "mean"
    """How finer data becomes one value a period: for all series, or by name with the rest averaged."""
    start: str | int | None = None
    """The first period to keep."""
    end: str | int | None = None
    """The last period to keep."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February, where the dates themselves do not tell."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers themselves do not tell."""
    encoding: str | None = None
    """A text file's encoding, such as cp1250, where names come out garbled."""
    missing: tuple[str, ...] = ()
    """Cells that mean "no value", besides the usual ones."""
