"""An A4 PDF, laid out by `templates/report.typ`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from stresskit.api.reporters import Reporter, atomic_write, model, printable
from stresskit_reports.typesetting import typeset


class Pdf(Reporter):
    """A typeset PDF, for signing and filing."""

    def write(self, document: model.Document, folder: Path) -> list[Path]:
        data = {
            "title": printable(document.title),
            "subtitle": printable(document.subtitle),
            "brief": document.brief,
            "summary": [_plain(block) for block in document.summary],
            "body": [_plain(block) for block in document.body],
        }
        created = int(datetime.fromisoformat(document.created).timestamp())
        (pdf,) = typeset("report.typ", data, "pdf", timestamp=created, pdf_tags=False)
        path = folder / "report.pdf"
        with atomic_write(path) as temporary:
            temporary.write_bytes(pdf)
        return [path]


def _plain(block: model.Block) -> dict[str, Any]:
    fields: dict[str, Any]
    if isinstance(block, model.NumberedTable | model.NumberedFigure):
        fields = {"label": block.label, "title": block.exhibit.title, "note": block.note}
    else:
        fields = asdict(block)
    if isinstance(block, model.Callout):
        fields["label"] = block.label
    if isinstance(block, model.NumberedTable):
        fields["grids"] = [asdict(grid) for grid in block.grids]
    drawing = {"svg": block.svg} if isinstance(block, model.NumberedFigure) else {}
    return {"kind": block.kind, **_printable(fields), **drawing}


def _printable(value: Any) -> Any:
    """Typst leaves out a character that no typeface has, without a word."""
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value
