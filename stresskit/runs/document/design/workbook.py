"""The one workbook that a committee needs to approve a set of scenarios."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import cycle, product
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from stresskit.charts.style import GRID, INK, MUTED, NAVY, PALETTE, SCENARIO_COLOURS
from stresskit.exhibits import Cell, Table
from stresskit.generators.paths import FORECAST
from stresskit.prose import spoken, titled
from stresskit.runs.document.design.account import account
from stresskit.runs.document.design.exhibits import cell, table_of
from stresskit.scenarios.feed import dated
from stresskit.scenarios.measures import annual, course, key_variables, peak_to_trough
from stresskit.scenarios.result import DesignResult

_SIDE_BY_SIDE = "Side by side"
_MOST_SIDE_BY_SIDE = 120
_YEARS_OF_HISTORY, _YEARS_CHARTED, _FEWEST_CHARTED = 10, 6, 12
_COLUMN, _FIRST_COLUMN, _LINE = 14, 30, 15
_CHART = {"width": 560, "height": 300}


def write_workbook(result: DesignResult, file: Path) -> None:
    try:
        with xlsxwriter.Workbook(file) as book:
            # The same scenarios give the same bytes.
            book.set_properties({"title": f"Scenarios {result.run_id}", "created": datetime(2000, 1, 1)})
            _Committee(result, _Book(book)).write()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


class _Book:
    """Writes text only through `write_string`, so that none becomes a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.book, self.names = book, {"history"}  # Excel keeps that name for itself.
        text = {"valign": "top", "text_wrap": True}
        header = text | {"bold": True, "font_color": "white", "bg_color": NAVY}
        looks = {
            "title": {"bold": True, "font_size": 14, "font_color": NAVY},
            "heading": {"bold": True, "font_size": 12, "font_color": NAVY},
            "note": text | {"font_color": MUTED},
            "text": text | {"align": "left", "indent": 1},
            "prose": text,
            "header": header | {"align": "left", "indent": 1},
            "number header": header | {"align": "right"},
            "whole": {"valign": "top", "num_format": "0"},
            "large": {"valign": "top", "num_format": "#,##0"},
            "number": {"valign": "top", "num_format": "0.00"},
            "small": {"valign": "top", "num_format": "0.000"},
        }
        self.looks = {name: book.add_format(look) for name, look in looks.items()}

    def sheet(self, name: str, title: str, note: str = "", columns: int = 9) -> Any:
        stem = re.sub(r"[\[\]:*?/\\']", " ", name)[:31].strip() or "Scenario"
        names = (stem if n == 1 else f"{stem[:27]} {n}" for n in range(1, len(self.names) + 2))
        self.names.add((name := next(n for n in names if n.casefold() not in self.names)).casefold())
        sheet = self.book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        if columns <= 16:
            sheet.fit_to_pages(1, 0)
        sheet.set_column(0, 0, _FIRST_COLUMN)
        sheet.set_column(1, max(columns, 9), _COLUMN)
        sheet.write_string(0, 0, title, self.looks["title"])
        self.paragraph(sheet, 1, note, "note")
        return sheet

    def paragraph(self, sheet: Any, row: int, text: str, look: str = "prose") -> int:
        """Returns the next free row, as `table` does."""
        sheet.merge_range(row, 0, row, 8, "", self.looks[look])
        sheet.write_string(row, 0, text, self.looks[look])
        sheet.set_row(row, _height([text], [_FIRST_COLUMN + 8 * _COLUMN]))
        return row + 1

    def table(self, sheet: Any, row: int, table: Table) -> int:
        sheet.write_string(row, 0, table.title, self.looks["heading"])
        row = self.rows(sheet, row + 1, table.columns, table.rows)
        return 1 + (self.paragraph(sheet, row, table.note, "note") if table.note else row)

    def rows(
        self,
        sheet: Any,
        top: int,
        columns: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        first: Sequence[int] = (_FIRST_COLUMN,),
    ) -> int:
        widths = [*first, *[_COLUMN] * len(columns)]
        for place, (title, *below) in enumerate(zip(columns, *rows, strict=True)):
            self.column(sheet, top, place, str(title), below)
        for row, cells in enumerate([columns, *rows], top):
            if (height := _height(cells, widths)) > _LINE:
                sheet.set_row(row, height)
        return top + len(rows) + 1

    def column(self, sheet: Any, top: int, place: int, title: str, cells: Sequence[Cell]) -> None:
        is_number = not any(isinstance(each, str) for each in cells)
        sheet.write_string(top, place, title, self.looks["number header" if is_number else "header"])
        for row, value in enumerate(cells, top + 1):
            if isinstance(value, str):
                sheet.write_string(row, place, value, self.looks["text"])
            elif value is not None and math.isfinite(value):
                sheet.write_number(row, place, value, self.looks[_look(value)])


def _look(value: float) -> str:
    if isinstance(value, int):
        return "whole"
    return "large" if abs(value) >= 1000 else "small" if 1e-4 < abs(value) < 0.1 else "number"


def _height(cells: Iterable[Cell], widths: Sequence[int]) -> int:
    """Not every spreadsheet program grows a row to fit its text."""
    lines = [
        len(wrap(text, width))
        for text, width in zip(cells, widths, strict=False)
        if isinstance(text, str) and len(text) > width
    ]
    return min(_LINE * max([1, *lines]), 409)


class _Committee:
    def __init__(self, result: DesignResult, book: _Book) -> None:
        self.result, self.book = result, book
        weighted = list(result.weights_in_force.index)
        self.paths = {name: result.scenarios[name] for name in dict.fromkeys([*weighted, *result.scenarios])}
        others = [name for name in self.paths if name not in weighted]
        self.groups = [
            group for group in (weighted, others) if group and (group != [FORECAST] or not weighted)
        ]
        self.tables = {name: dated(path) for name, path in self.paths.items()}
        self.accounts = {name: account(result, name) for name in self.paths}
        forecast = result.forecast
        self.per_year, self.units = forecast.origin.periods_per_year, forecast.units
        self.history = forecast.history.iloc[-_YEARS_OF_HISTORY * self.per_year :]
        self.key = key_variables(result.generator.variables_)

    def write(self) -> None:
        self._summary()
        charts = self.book.sheet(
            "Charts", "The main variables", f"The numbers are in the sheet {_SIDE_BY_SIDE}."
        )
        self._side_by_side()
        self._charts(charts)
        self._annual()
        self._peak_to_trough()
        self._parts()
        for name in self.paths:
            self._scenario(name)

    def _summary(self) -> None:
        result, book, periods = self.result, self.book, next(iter(self.paths.values())).periods
        note = (
            f"Run {result.run_id}. The history ends in {periods[0] - 1}, and the scenarios in {periods[-1]}."
        )
        sheet = book.sheet("Summary", "Scenarios for approval", note)
        table = pd.DataFrame(index=pd.Index(self.paths, name="scenario"))
        if result.weighted:
            table["weight (%)"] = 100 * result.weights_in_force
            table["percentile"] = result.weighted.standing["percentile"]
        for variable in map(result.forecast.origin.variable, self.key):
            if variable.role == "unemployment":
                table["peak unemployment"] = [
                    course(result.within_horizon(n), variable.name).max() for n in self.paths
                ]
            elif variable.role == "output" or variable.category in ("equity", "property"):
                falls = [
                    peak_to_trough(result.within_horizon(n), [variable.name])["fall"].iloc[0]
                    for n in self.paths
                ]
                table[f"fall in {variable.role or variable.name} (%)"] = falls
        if result.losses:
            table[column := f"loss ({result.losses.loss.units})"] = result.losses.single
            if result.weighted:
                table.loc["probability-weighted", ["weight (%)", column]] = 100.0, result.weighted_loss
        note = "Falls are from peak to trough." + " A scenario with no weight carries no probability." * bool(
            result.weighted
        )
        row = book.table(sheet, 3, table_of("At a glance", table.rename(index=titled), note))
        for name, text in self.accounts.items():
            sheet.write_string(row, 0, titled(name), book.looks["heading"])
            row = book.paragraph(sheet, row + 1, text)
        if result.findings:
            sheet.write_string(row := row + 1, 0, "Findings", book.looks["heading"])
        for finding in result.findings:
            row = book.paragraph(sheet, row + 1, f"{finding.text} {finding.evidence} {finding.action}") - 1

    def _side_by_side(self) -> None:
        every = list(dict.fromkeys([*self.key, *(name for table in self.tables.values() for name in table)]))
        names, width = every[:_MOST_SIDE_BY_SIDE], len(self.paths) + 1
        note = "Each scenario starts from the last period of history, so that its line joins on."
        note += f" Each scenario's own sheet has all {len(every):,} variables." * (len(every) > len(names))
        sheet = self.book.sheet(_SIDE_BY_SIDE, "History and scenarios", note, len(names) * width)
        periods = self.history.index.append(next(iter(self.tables.values())).index)
        self.book.column(sheet, 3, 0, "Period", list(map(str, periods)))
        jump_off = self.history.iloc[-1:]
        joined = {titled(name): pd.concat([jump_off, table]) for name, table in self.tables.items()}
        blocks = [each.reindex(index=periods, columns=names) for each in (self.history, *joined.values())]
        for place, name in enumerate(names):
            sheet.write_string(2, 1 + place * width, self._label(str(name)), self.book.looks["heading"])
            for column, (title, block) in enumerate(
                zip(["History", *joined], blocks, strict=True), 1 + place * width
            ):
                self.book.column(sheet, 3, column, title, block[name].tolist())
        sheet.set_column(0, 0, _COLUMN)
        sheet.set_row(3, _height(joined, [_COLUMN] * len(joined)))
        sheet.freeze_panes(4, 1)

    def _charts(self, sheet: Any) -> None:
        horizon, near = len(next(iter(self.tables.values()))), _YEARS_CHARTED * self.per_year
        views = [(group, min(horizon, near)) for group in self.groups] + [(self.groups[0], horizon)] * (
            horizon > near
        )
        across = max(2, len(views))
        for place, (variable, view) in enumerate(product(self.key, views)):
            down, right = divmod(place, across)
            offsets = {"x_offset": right * (_CHART["width"] + 10), "y_offset": down * (_CHART["height"] + 20)}
            sheet.insert_chart(3, 0, self._chart(variable, *view), offsets)
        sheet.set_portrait()
        sheet.set_h_pagebreaks(list(range(3, 3 + 16 * len(self.key), 16 * 2 * across))[1:])

    def _chart(self, variable: str, names: list[str], horizon: int) -> Any:
        chart, start = (
            self.book.book.add_chart({"type": "line"}),
            1 + self.key.index(variable) * (len(self.paths) + 1),
        )
        past = min(len(self.history), max(_FEWEST_CHARTED, _YEARS_CHARTED * self.per_year // 2))
        first, last = 4 + len(self.history) - past, 3 + len(self.history) + horizon
        fixed = {name: SCENARIO_COLOURS[spoken(name)] for name in names if spoken(name) in SCENARIO_COLOURS}
        spare = cycle([colour for colour in PALETTE if colour not in fixed.values()])
        lines = {start + 1 + list(self.paths).index(name): fixed.get(name) or next(spare) for name in names}
        for column, colour in ({start: INK} | lines).items():
            chart.add_series(
                {
                    "name": [_SIDE_BY_SIDE, 3, column],
                    "categories": [_SIDE_BY_SIDE, first, 0, last, 0],
                    "values": [_SIDE_BY_SIDE, first, column, last, column],
                    "line": {"color": colour, "width": 1.75},
                }
            )
        shown = [
            self.history[variable].iloc[-past:],
            *(self.tables[name][variable].iloc[:horizon] for name in names),
        ]
        every = self.per_year * math.ceil((past + horizon) / self.per_year / 7)
        chart.set_title({"name": [_SIDE_BY_SIDE, 2, start], "name_font": {"size": 11, "color": NAVY}})
        chart.set_x_axis(
            {
                "interval_unit": every,
                "interval_tick": every,
                "label_position": "low",
                "num_font": {"rotation": -45},
            }
        )
        grid = {"visible": True, "line": {"color": GRID}}
        chart.set_y_axis(
            {"major_gridlines": grid, "num_format": "General", "line": {"none": True}} | _floor(shown)
        )
        chart.set_legend({"position": "bottom"})
        chart.set_size(_CHART)
        return chart

    def _annual(self) -> None:
        tables = {titled(name): annual(path, years_back=1).T for name, path in self.paths.items()}
        note = (
            "A growth rate shows the growth of the year's average level on the year before. The history ends "
            f"in {self.history.index[-1]}."
        )
        self._by_variable("Annual averages", tables, note)

    def _peak_to_trough(self) -> None:
        tables = {titled(name): peak_to_trough(self.result.within_horizon(name)) for name in self.paths}
        note = (
            f"The largest fall from an earlier peak and rise from an earlier low, from the jump-off to "
            f"{self.result.forecast.periods[-1]}, without seasons. A growth rate stands for its level."
        )
        self._by_variable("Peak to trough", tables, note)

    def _by_variable(self, title: str, tables: dict[str, pd.DataFrame], note: str) -> None:
        order = list(dict.fromkeys([*self.key, *self.result.forecast.variables]))
        stacked = pd.concat(tables, names=["scenario", "variable"]).swaplevel()
        table = table_of(
            title, stacked.reindex(pd.MultiIndex.from_product([order, tables], names=stacked.index.names))
        )
        sheet = self.book.sheet(title, title, note, len(table.columns))
        sheet.set_column(0, 0, 44)
        sheet.set_column(1, 1, 22)
        last = self.book.rows(sheet, 3, table.columns, table.rows, (44, 22))
        sheet.autofilter(3, 0, last - 1, 1)
        sheet.freeze_panes(4, 2)

    def _parts(self) -> None:
        parts = sorted(self.result.parts, key=lambda part: part.sheet != "Weights")
        for name in dict.fromkeys(part.sheet for part in parts if part.sheet):
            sheet, row = self.book.sheet(name, name), 2
            for part in (part for part in parts if part.sheet == name):
                sheet.write_string(row, 0, part.title, self.book.looks["heading"])
                row += 1
                for text in part.paragraphs:
                    row = self.book.paragraph(sheet, row, text)
                row += 1
                for table in (each for each in part.exhibits if isinstance(each, Table)):
                    row = self.book.table(sheet, row, table)

    def _scenario(self, name: str) -> None:
        table = self.tables[name]
        sheet = self.book.sheet(titled(name), titled(name), self.accounts[name], table.shape[1])
        rows = [
            [str(period), *map(cell, values)]
            for period, values in zip(table.index, table.to_numpy().tolist(), strict=True)
        ]
        self.book.rows(sheet, 3, ["Period", *table.columns], rows)
        sheet.freeze_panes(4, 1)

    def _label(self, variable: str) -> str:
        unit = self.units.get(variable, "level")
        return variable if unit == "level" else f"{variable}, {unit}"


def _floor(shown: list[pd.Series]) -> dict[str, float]:
    """Excel would start at zero, which flattens an index."""
    low, high = pd.concat(shown).agg(["min", "max"])
    if not 0 < (high - low) < low:
        return {}
    step = 10 ** np.floor(np.log10(high - low))
    return {"min": float(step * np.floor(low / step))}
