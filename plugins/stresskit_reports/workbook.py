"""An Excel workbook of the evidence: every table, and the numbers behind every figure, unrounded."""

import io
import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import xlsxwriter
from rich.cells import cell_len

from stresskit.exhibits import Cell, Chart, Exhibit, HeatMap, Table
from stresskit.files import atomic_write
from stresskit.runs.document import model
from stresskit.runs.document.grids import worded
from stresskit.runs.document.reporter import Reporter
from stresskit_reports.theme import COLOURS, TONES

_WIDEST = 70
_HEADER_ROW = 3


class Workbook(Reporter):
    """An Excel workbook with one sheet for each table and figure."""

    def write(self, document: model.Document, folder: Path) -> list[Path]:
        numbered = [b for b in document.blocks if isinstance(b, model.NumberedTable | model.NumberedFigure)]
        sheets = {block.label: _tabular(block.exhibit) for block in numbered}
        sheets |= {f"Evidence {n}": _tabular(exhibit) for n, exhibit in enumerate(document.evidence, start=1)}

        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            created = datetime.fromisoformat(document.created)
            book.set_properties({"title": document.title, "author": "stresskit", "created": created})
            writer = _Writer(book)
            writer.add("Summary", _summary(document))
            index = writer.add("Contents", _contents(document, sheets))
            for row, (name, table) in enumerate(sheets.items(), start=_HEADER_ROW + 1):
                index.write_url(row, 0, f"internal:'{name}'!A1", string=name)
                writer.add(name, table)
        path = folder / "report.xlsx"
        with atomic_write(path) as temporary:
            temporary.write_bytes(buffer.getvalue())
        return [path]


class _Writer:
    """Writes text only through `write_string`, so that none becomes a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.book = book
        top = {"valign": "top"}
        self.title = book.add_format({"bold": True, "font_size": 14, "font_color": COLOURS["navy"]})
        self.note = book.add_format({"font_color": COLOURS["muted"]})
        self.header = book.add_format(
            {"bold": True, "font_color": "white", "bg_color": COLOURS["navy"], "text_wrap": True, **top}
        )
        self.number = book.add_format(top)
        self.text = {"": book.add_format({"text_wrap": True, "indent": 1, "align": "left", **top})}
        for status, tone in TONES.items():
            look = {
                "bold": True,
                "font_color": tone["ink"],
                "bg_color": tone["fill"],
                "indent": 1,
                "align": "left",
            }
            self.text[status] = book.add_format(look | top)

    def add(self, name: str, table: Table) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.freeze_panes(_HEADER_ROW + 1, 0)
        sheet.write_string(0, 0, table.title, self.title)
        sheet.write_string(1, 0, table.note, self.note)
        for index, (title, cells) in enumerate(table.by_column()):
            self._add_column(sheet, index, title, cells)
        return sheet

    def _add_column(self, sheet: Any, index: int, title: str, cells: list[Cell]) -> None:
        sheet.write_string(_HEADER_ROW, index, title, self.header)
        width = max(min(cell_len(title), 24), 10)
        for row, cell in enumerate(cells, start=_HEADER_ROW + 1):
            if isinstance(cell, int | float) and math.isfinite(cell):
                sheet.write_number(row, index, cell, self.number)
            elif cell is not None and cell == cell:
                entry = worded(str(cell), title, first=index == 0)
                sheet.write_string(row, index, entry.text, self.text[entry.tone])
                width = max(width, cell_len(entry.text))
        sheet.set_column(index, index, min(width + 3, _WIDEST))


def _summary(document: model.Document) -> Table:
    rows = [row for block in document.summary for row in _summary_rows(block)]
    return Table(
        title=document.title, note=document.subtitle, columns=["Item", "Result", "Detail"], rows=rows
    )


def _summary_rows(block: model.Block) -> list[list[Cell]]:
    match block:
        case model.Callout():
            return [["Overall", block.status, block.text]]
        case model.Paragraph():
            return [[block.lead, None, block.text]]
        case model.Bullets():
            return [[block.lead, None, item] for item in block.items]
        case model.NumberedTable():
            return block.exhibit.rows
    return []


def _contents(document: model.Document, sheets: dict[str, Table]) -> Table:
    sections, current = {}, ""
    for block in document.blocks:
        if isinstance(block, model.Heading):
            current = f"{block.number} {block.text}"
        elif isinstance(block, model.NumberedTable | model.NumberedFigure):
            sections[block.label] = current
    rows: list[list[Cell]] = [[name, table.title, sections.get(name)] for name, table in sheets.items()]
    note = "Tables and figures are numbered as in the report. The evidence sheets are in this workbook only."
    return Table(title="Contents", note=note, columns=["Sheet", "Title", "Section"], rows=rows)


def _tabular(exhibit: Exhibit) -> Table:
    if isinstance(exhibit, Table):
        return exhibit
    if isinstance(exhibit, Chart):
        columns, rows = ["Panel", "Series", "x", "Value", "Lower", "Upper"], _chart_rows(exhibit)
    else:
        columns, rows = ["Matrix", "Row", *exhibit.columns], _heat_map_rows(exhibit)
    return Table(title=exhibit.title, note=exhibit.note, columns=columns, rows=list(rows))


def _chart_rows(chart: Chart) -> Iterator[list[Cell]]:
    for panel in chart.panels:
        for series in panel.series:
            for index, value in enumerate(series.y):
                yield [panel.title, series.name, series.x[index], value]
        for band in panel.bands:
            for index, edges in enumerate(zip(band.lower, band.upper, strict=True)):
                yield [panel.title, band.name, band.x[index], None, *edges]


def _heat_map_rows(heat_map: HeatMap) -> Iterator[list[Cell]]:
    for name, matrix in heat_map.matrices.items():
        for label, values in zip(heat_map.rows, matrix, strict=True):
            yield [name, label, *values]
