"""An Excel workbook of the evidence: every table, and the numbers behind every figure."""

import io
import math
import re
import textwrap
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from rich.cells import cell_len

from stresskit.api.reporters import Reporter, atomic_write, model, worded
from stresskit.exhibits import Cell, Chart, Exhibit, HeatMap, Table
from stresskit_reports.theme import COLOURS, TONES

_WIDEST = 70
_LINE = 15
_TALLEST = 409
_HEADER_ROW = 3
_LONGEST_NAME = 31
_NOT_IN_A_NAME = re.compile(r"[][:*?/\\'\"\x00-\x1f\ufffe-\U0010ffff]")
_PREFIXES = {"Table": "T", "Figure": "Fig", "Evidence": "E"}  # F1 is a finding.
_DISPENSABLE = re.compile(r" \(.*?\)| the\b")
_LOOSE_END = re.compile(r"([ ,;(]+(a|an|and|at|by|each|for|from|in|of|on|to|with)?)+$")


class Workbook(Reporter):
    """An Excel workbook with one sheet for each table and figure."""

    def write(self, document: model.Document, folder: Path) -> list[Path]:
        numbered = [b for b in document.blocks if isinstance(b, model.NumberedTable | model.NumberedFigure)]
        exhibits = {block.label: block.exhibit for block in numbered}
        exhibits |= {f"Evidence {n}": exhibit for n, exhibit in enumerate(document.evidence, start=1)}
        sheets = {label: _tabular(exhibit) for label, exhibit in exhibits.items()}

        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            created = datetime.fromisoformat(document.created)
            book.set_properties({"title": document.title, "author": "stresskit", "created": created})
            writer = _Writer(book)
            writer.add("Summary", _summary(document))
            index = writer.add("Contents", _contents(document, sheets))
            for row, (label, table) in enumerate(sheets.items(), start=_HEADER_ROW + 1):
                name = _sheet_name(label, table.title)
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
        self.title = book.add_format({"bold": True, "font_size": 14, "font_color": COLOURS["navy"]})
        self.note = book.add_format({"font_color": COLOURS["muted"]})
        text = {"valign": "top", "align": "left", "indent": 1, "text_wrap": True}
        header = text | {"bold": True, "font_color": "white", "bg_color": COLOURS["navy"]}
        self.header = {side: book.add_format(header | {"align": side}) for side in ("left", "right")}
        number = {"valign": "top", "align": "right", "indent": 1}
        self.number = book.add_format(number)
        self.decimal = book.add_format(number | {"num_format": "#,##0.00#"})
        self.text = {"": book.add_format(text)}
        for status, tone in TONES.items():
            look = {"bold": True, "font_color": tone["ink"], "bg_color": tone["fill"]}
            self.text[status] = book.add_format(text | look)

    def add(self, name: str, table: Table) -> Any:
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.freeze_panes(_HEADER_ROW + 1, 0)
        sheet.write_string(0, 0, table.title, self.title)
        sheet.write_string(1, 0, table.note, self.note)
        wrapped = [self._add_column(sheet, index, *column) for index, column in enumerate(table.by_column())]
        # Not every spreadsheet program grows a row to fit its text. The tallest cell is set last.
        for lines, row in sorted(pair for column in wrapped for pair in column):
            sheet.set_row(row, min(_LINE * lines + 2, _TALLEST))
        return sheet

    def _add_column(self, sheet: Any, index: int, title: str, cells: list[Cell]) -> list[tuple[int, int]]:
        """Returns the lines and the row of each cell that wraps."""
        lengths = {}
        for row, cell in enumerate(cells, start=_HEADER_ROW + 1):
            if isinstance(cell, int | float) and math.isfinite(cell):
                fraction = cell % 1 and abs(cell) >= 0.01
                sheet.write_number(row, index, cell, self.decimal if fraction else self.number)
            elif not pd.isna(cell):
                entry = worded(str(cell), title, first=index == 0)
                sheet.write_string(row, index, entry.text, self.text[entry.tone])
                lengths[row] = cell_len(entry.text)
        sheet.write_string(_HEADER_ROW, index, title, self.header["left" if lengths else "right"])
        width = min(max(10, min(cell_len(title), 24), *lengths.values()), _WIDEST)
        sheet.set_column(index, index, width + 5)
        lengths[_HEADER_ROW] = cell_len(title)
        return [(math.ceil(length / width), row) for row, length in lengths.items() if length > width]


def _sheet_name(label: str, title: str) -> str:
    """Table 3 is "T3", followed by as much of its title as Excel allows."""
    kind, number = label.split()
    prefix = f"{_PREFIXES[kind]}{number} "
    words = " ".join(_NOT_IN_A_NAME.sub(" ", title.replace("'", "’")).split())
    if len(prefix + words) > _LONGEST_NAME:
        words = _DISPENSABLE.sub("", words)
    first, *rest = textwrap.wrap(words, _LONGEST_NAME - len(prefix), break_on_hyphens=False) or [kind]
    return prefix + (_LOOSE_END.sub("", first) if rest else first)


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
            return [[block.lead.rstrip("."), None, block.text]]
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
    rows: list[list[Cell]] = [
        [_sheet_name(label, table.title), label, table.title, sections.get(label)]
        for label, table in sheets.items()
    ]
    note = "Tables and figures are numbered as in the report. The evidence sheets are in this workbook only."
    return Table(title="Contents", note=note, columns=["Sheet", "Number", "Title", "Section"], rows=rows)


def _tabular(exhibit: Exhibit) -> Table:
    if isinstance(exhibit, Table):
        return exhibit
    columns, rows = _chart_cells(exhibit) if isinstance(exhibit, Chart) else _heat_map_cells(exhibit)
    return Table(title=exhibit.title, note=exhibit.note, columns=columns, rows=rows)


def _chart_cells(chart: Chart) -> tuple[list[str], list[list[Cell]]]:
    """A column for each series and each edge of a band, and a row for each place in each panel."""
    rows: list[tuple[str, Cell, dict[str, Cell]]] = []
    for panel in chart.panels:
        marks = [(series.name, series.x, series.y) for series in panel.series]
        for band in panel.bands:
            marks += [
                (f"{band.name}, lower", band.x, band.lower),
                (f"{band.name}, upper", band.x, band.upper),
            ]
        latest: dict[Cell, dict[str, Cell]] = {}
        for name, places, values in marks:
            for index, value in enumerate(values):
                x = places[index]
                if x not in latest or name in latest[x]:  # A scatter may have several points at one x.
                    latest[x] = {}
                    rows.append((panel.title, x, latest[x]))
                latest[x][name] = value
    names = list(dict.fromkeys(name for *_, values in rows for name in values))
    return ["Panel", "x", *names], [[title, x, *map(values.get, names)] for title, x, values in rows]


def _heat_map_cells(heat_map: HeatMap) -> tuple[list[str], list[list[Cell]]]:
    return ["Matrix", "Row", *heat_map.columns], [
        [name, label, *values]
        for name, matrix in heat_map.matrices.items()
        for label, values in zip(heat_map.rows, matrix, strict=True)
    ]
