"""What a reporter plugin uses."""

from stresskit.charts import style, typefaces
from stresskit.charts.typefaces import CSS_FAMILIES, TEXT, printable
from stresskit.files import atomic_write
from stresskit.runs.document import model
from stresskit.runs.document.grids import Grid, worded
from stresskit.runs.document.model import Document, NumberedFigure
from stresskit.runs.document.reporter import Reporter

__all__ = [
    "CSS_FAMILIES",
    "TEXT",
    "Document",
    "Grid",
    "NumberedFigure",
    "Reporter",
    "atomic_write",
    "model",
    "printable",
    "style",
    "typefaces",
    "worded",
]
