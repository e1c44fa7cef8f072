"""Text and exhibits as HTML for a notebook, which brings its own style sheet."""

import base64
from collections.abc import Iterable
from html import escape

from stresskit.charts import to_svg
from stresskit.exhibits import Cell, Exhibit, Table


def notebook_html(*parts: str | Exhibit) -> str:
    """Each string is a paragraph of plain text."""
    return "".join(_paragraph(part) if isinstance(part, str) else _exhibit(part) for part in parts)


def _exhibit(exhibit: Exhibit) -> str:
    if isinstance(exhibit, Table):
        rows = "".join(_row("td", row) for row in exhibit.rows)
        body = f"<table><thead>{_row('th', exhibit.columns)}</thead><tbody>{rows}</tbody></table>"
    else:
        drawing = base64.b64encode(to_svg(exhibit).encode()).decode()
        body = f'<img alt="{escape(exhibit.title)}" src="data:image/svg+xml;base64,{drawing}">'
    return f"<p><b>{escape(exhibit.title)}</b></p>{body}{_paragraph(exhibit.note)}"


def _row(tag: str, cells: Iterable[Cell]) -> str:
    texts = (
        "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""
