"""Tables and charts as plain data, which any reporter can render."""

from collections.abc import Sized
from itertools import zip_longest
from typing import Annotated, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field, model_validator

__all__ = ["Band", "Cell", "Chart", "Exhibit", "HeatMap", "Numbers", "Panel", "Series", "Table"]

Cell = str | int | float | None
Numbers = list[float | None]


class Data(BaseModel):
    """Base class for results and their parts, all of which go to JSON and back."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Shown(Data):
    """An exhibit, which shows itself in a notebook."""

    annex: bool = False
    """Whether a report prints it in the annex, as detail that the verdict does not rest on."""

    def _repr_html_(self) -> str:
        from stresskit.display import notebook_html

        return notebook_html(cast("Exhibit", self))


class Table(Shown):
    """Rows of cells under `columns`. A report rounds the numbers and sets a status in its colour."""

    kind: Literal["table"] = "table"
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    rows_on_page: int = Field(default=400, ge=1)
    """A report prints no more than these first rows, and says so. The workbook has them all."""

    def by_column(self) -> list[tuple[str, list[Cell]]]:
        """Each column's title and cells. Short rows are filled with None."""
        return [(str(title or ""), cells) for title, *cells in zip_longest(self.columns, *self.rows)]


class Series(Data):
    """A named line, set of points or set of bars. None in `y` leaves a gap."""

    name: str
    x: list[float] | list[str]
    y: Numbers
    style: Literal["line", "dashed", "points", "bars", "stacked", "observed", "outcomes"] = "line"
    """`observed` is history, as a black line; `outcomes` are what came later, as black dots.

    `stacked` bars of one panel pile up from zero, the negative ones downward.
    """

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        _check_lengths(self.name, self.x, self.y)
        return self


class Band(Data):
    """The shaded area from `lower` to `upper`."""

    name: str
    x: list[float] | list[str]
    lower: Numbers
    upper: Numbers

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        _check_lengths(self.name, self.x, self.lower, self.upper)
        return self


class Panel(Data):
    """One pair of axes. Text in `x` is a category or a period, placed in order of first appearance."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""
    series: list[Series] = []
    bands: list[Band] = []
    reference: float | None = None
    """A horizontal line, such as a threshold."""


class Chart(Shown):
    """Panels with one legend: a series keeps its colour in all of them."""

    kind: Literal["chart"] = "chart"
    title: str
    panels: list[Panel]
    note: str = ""


class HeatMap(Shown):
    """Matrices with the same rows and columns, on one colour scale."""

    kind: Literal["heat_map"] = "heat_map"
    title: str
    rows: list[str]
    columns: list[str]
    matrices: dict[str, list[Numbers]]
    limits: tuple[float, float] = (-1.0, 1.0)
    note: str = ""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for name, matrix in self.matrices.items():
            _check_lengths(name, self.rows, matrix)
            _check_lengths(name, self.columns, *matrix)
        return self


Exhibit = Annotated[Table | Chart | HeatMap, Field(discriminator="kind")]


def _check_lengths(name: str, places: Sized, *values: Sized) -> None:
    """Raised where the exhibit is made, the error is its author's and does not stop the report."""
    if wrong := [len(each) for each in values if len(each) != len(places)]:
        raise ValueError(f"{name!r} has {wrong[0]} values for {len(places)} places")
