"""A document as a flat list of blocks. Every string in it is plain text, never markup."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from stresskit.evaluation.results import Status
from stresskit.exhibits import Chart, Exhibit, HeatMap, Table
from stresskit.runs.document.grids import STATUS_LABELS, Grid, grids


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    level: int
    """1 or 2."""
    number: str
    text: str

    @property
    def anchor(self) -> str:
        return f"section-{self.number.replace('.', '-')}"


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    lead: str = ""
    """A few words set in bold before the text."""


@dataclass(frozen=True)
class Bullets:
    kind: ClassVar = "bullets"
    items: list[str]
    lead: str = ""


@dataclass(frozen=True)
class Facts:
    """Labelled values. A blank value is a line to be filled in by hand."""

    kind: ClassVar = "facts"
    rows: list[tuple[str, str]]
    lead: str = ""


@dataclass(frozen=True)
class Callout:
    """A verdict, set apart from the text."""

    kind: ClassVar = "callout"
    status: Status
    text: str

    @property
    def label(self) -> str:
        return STATUS_LABELS[self.status]


@dataclass(frozen=True)
class NumberedTable:
    kind: ClassVar = "table"
    number: int
    exhibit: Table

    @property
    def label(self) -> str:
        return f"Table {self.number}"

    @property
    def note(self) -> str:
        rows, shown = len(self.exhibit.rows), self.exhibit.rows_on_page
        cut = f"The first {shown} of {rows:,} rows are shown. The workbook has them all."
        return f"{self.exhibit.note} {cut}".strip() if rows > shown else self.exhibit.note

    @cached_property
    def grids(self) -> list[Grid]:
        """The cells as text, in parts narrow enough for a page."""
        return grids(self.exhibit.model_copy(update={"rows": self.exhibit.rows[: self.exhibit.rows_on_page]}))


@dataclass(frozen=True)
class NumberedFigure:
    kind: ClassVar = "figure"
    number: int
    exhibit: Chart | HeatMap

    @property
    def label(self) -> str:
        return f"Figure {self.number}"

    @property
    def note(self) -> str:
        return self.exhibit.note

    @cached_property
    def svg(self) -> str:
        """Drawn on first use and then shared by all formats."""
        from stresskit.charts import to_svg  # Importing the base class of reporters should stay light.

        return to_svg(self.exhibit)


Block = Heading | Paragraph | Bullets | Facts | Callout | NumberedTable | NumberedFigure


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    created: str
    """The run's time in UTC, as ISO 8601."""
    summary: list[Block]
    """The first page, which comes before the contents."""
    body: list[Block]
    evidence: list[Exhibit]
    """What is too long for the page, for a format that holds everything: all metrics and quantiles."""

    @property
    def blocks(self) -> list[Block]:
        return [*self.summary, *self.body]

    @property
    def brief(self) -> bool:
        """Whether the contents are too few to need a page of their own."""
        return len(self.contents) <= 15

    @property
    def contents(self) -> list[Heading]:
        return [block for block in self.blocks if isinstance(block, Heading)]

    @property
    def tables(self) -> list[NumberedTable]:
        return [block for block in self.blocks if isinstance(block, NumberedTable)]

    @property
    def figures(self) -> list[NumberedFigure]:
        return [block for block in self.blocks if isinstance(block, NumberedFigure)]
