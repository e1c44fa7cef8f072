"""What a reporter plugin uses."""

from stresskit.charts import style
from stresskit.charts.typefaces import font_files, printable
from stresskit.files import atomic_write
from stresskit.runs.document import model
from stresskit.runs.document.grids import Grid, worded
from stresskit.runs.document.model import Document, NumberedFigure
from stresskit.runs.document.reporter import Reporter

__all__ = [
    "Document",
    "Grid",
    "NumberedFigure",
    "Reporter",
    "atomic_write",
    "font_files",
    "model",
    "printable",
    "style",
    "worded",
]
