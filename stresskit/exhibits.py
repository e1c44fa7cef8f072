"""Tables and charts as plain data, which any reporter can render."""

from itertools import zip_longest
from typing import Annotated, Literal, cast

from pydantic import BaseModel, ConfigDict, Field

Cell = str | int | float | None
Numbers = list[float | None]


class Data(BaseModel):
    """Base class for results and their parts, all of which go to JSON and back."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Shown(Data):
    """An exhibit, which shows itself in a notebook."""

    def _repr_html_(self) -> str:
        from stresskit.display import notebook_html

        return notebook_html(cast("Exhibit", self))


class Table(Shown):
    kind: Literal["table"] = "table"
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""

    def by_column(self) -> list[tuple[str, list[Cell]]]:
        """Each column's title and cells. Short rows are filled with None."""
        return [(str(title or ""), cells) for title, *cells in zip_longest(self.columns, *self.rows)]


class Series(Data):
    name: str
    x: list[float] | list[str]
    y: Numbers
    style: Literal["line", "dashed", "points", "bars", "observed", "outcomes"] = "line"
    """`observed` is history, as a black line; `outcomes` are what came later, as black dots."""


class Band(Data):
    name: str
    x: list[float] | list[str]
    lower: Numbers
    upper: Numbers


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


Exhibit = Annotated[Table | Chart | HeatMap, Field(discriminator="kind")]
