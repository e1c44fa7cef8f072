"""A run's summary page, for a notebook."""

from collections.abc import Iterator

from stresskit.display import notebook_html
from stresskit.exhibits import Exhibit
from stresskit.runs.document import model
from stresskit.runs.document.build import build_document
from stresskit.runs.record import RunRecord


def summary_html(record: RunRecord) -> str:
    document = build_document(record)
    return notebook_html(document.title, *(part for block in document.summary for part in _parts(block)))


def _parts(block: model.Block) -> Iterator[str | Exhibit]:
    match block:
        case model.Callout():
            yield f"{block.label}. {block.text}"
        case model.Paragraph():
            yield f"{block.lead} {block.text}"
        case model.Bullets():
            yield from (block.lead, *(f"• {item}" for item in block.items))
        case model.NumberedTable():
            yield block.exhibit
