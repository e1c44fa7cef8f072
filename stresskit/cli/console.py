"""Printing in which a user's text is never taken for markup or a terminal command."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from stresskit.exhibits import Cell, Table

STATUS_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red", "error": "bold red"}
CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    Console().print(_text(message), soft_wrap=True)


def note(message: str) -> None:
    """Print to standard error."""
    Console(stderr=True).print(_text(message), soft_wrap=True)


def show(table: Table) -> None:
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(table.columns):
        numeric = any(isinstance(row[place], int | float) for row in table.rows)
        grid.add_column(_text(name), justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_cell, row))
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, 130)  # A file or a pipe has no edge at which to break words.
    console.print(_text(table.title, "bold"))
    console.print(grid)
    if table.note:
        console.print(_text(table.note, "dim"))
    console.print()


def _cell(value: Cell) -> Text:
    if isinstance(value, float):
        return Text(f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}")
    content = "" if value is None else str(value)
    return _text(content, STATUS_STYLES.get(content, ""))


def _text(content: str, style: str = "") -> Text:
    return Text(CONTROL_CHARACTERS.sub(" ", content), style)
