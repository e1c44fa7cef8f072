"""Collects a document's blocks, and numbers its headings, tables and figures."""

import itertools
import math
from collections.abc import Iterable
from string import ascii_uppercase

from stresskit.evaluation.results import Status
from stresskit.exhibits import Cell, Chart, Exhibit, Table
from stresskit.runs.document import model

PANELS_ON_A_PAGE = 20


class Outline:
    def __init__(self) -> None:
        self.blocks: list[model.Block] = []
        self.places: dict[str, str] = {}
        """The number of each heading that was given a topic."""
        self.numbers: dict[str, str] = {}
        """The number of the first section with each title."""
        self._chapter = ""
        self._chapters, self._annexes = map(str, itertools.count(1)), iter(ascii_uppercase)
        self._section = self._tables = self._figures = 0

    def chapter(self, title: str, topic: str) -> None:
        self._chapter, self._section = next(self._chapters), 0
        self._heading(model.Heading(1, self._chapter, title), topic)

    def annex(self, title: str, topic: str) -> None:
        self._chapter, self._section = next(self._annexes), 0
        self._heading(model.Heading(1, self._chapter, f"Annex: {title[0].lower()}{title[1:]}"), topic)

    def section(self, title: str, topic: str = "") -> None:
        self.numbers.setdefault(title, self.next_section)
        self._heading(model.Heading(2, self.next_section, title), topic)
        self._section += 1

    @property
    def next_section(self) -> str:
        return f"{self._chapter}.{self._section + 1}"

    def text(self, text: str, lead: str = "") -> None:
        """A blank line starts a new paragraph."""
        for index, paragraph in enumerate(filter(None, text.split("\n\n"))):
            self.blocks.append(model.Paragraph(paragraph, "" if index else lead))

    def bullets(self, items: Iterable[str], lead: str = "") -> None:
        if distinct := list(dict.fromkeys(items)):
            self.blocks.append(model.Bullets(distinct, lead))

    def facts(self, rows: Iterable[tuple[str, str]], lead: str = "") -> None:
        if filled := list(rows):
            self.blocks.append(model.Facts(filled, lead))

    def callout(self, status: Status, text: str) -> None:
        self.blocks.append(model.Callout(status, text))

    def table(
        self, title: str, columns: Iterable[str], rows: Iterable[Iterable[Cell]], note: str = ""
    ) -> None:
        """Nothing is added for a table without rows."""
        if cells := [list(row) for row in rows]:
            self.exhibit(Table(title=title, columns=list(columns), rows=cells, note=note))

    def exhibit(self, exhibit: Exhibit) -> None:
        if isinstance(exhibit, Table):
            self._tables += 1
            self.blocks.append(model.NumberedTable(self._tables, exhibit))
            return
        for page in _pages(exhibit) if isinstance(exhibit, Chart) else [exhibit]:
            self._figures += 1
            self.blocks.append(model.NumberedFigure(self._figures, page))

    def _heading(self, heading: model.Heading, topic: str) -> None:
        self.blocks.append(heading)
        if topic:
            self.places[topic] = heading.number


def _pages(chart: Chart) -> list[Chart]:
    count = math.ceil(len(chart.panels) / PANELS_ON_A_PAGE)
    if count <= 1:
        return [chart]
    size = 4 * math.ceil(len(chart.panels) / count / 4)
    return [
        Chart(
            title=f"{chart.title} ({page + 1} of {count})",
            panels=chart.panels[page * size : (page + 1) * size],
            note=chart.note,
        )
        for page in range(count)
    ]
