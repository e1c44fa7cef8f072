"""A Word document with named styles, so that a validator can edit it. `templates/word` has its layout."""

import io
import re
import zipfile
from datetime import datetime
from pathlib import Path

import docx
from docx.document import Document as WordFile
from docx.oxml import parse_xml
from docx.oxml.xmlchemy import BaseOxmlElement
from PIL import Image

from stresskit.api.reporters import Document, NumberedFigure, Reporter, atomic_write, printable
from stresskit_reports.theme import template
from stresskit_reports.typesetting import typeset

_PIXELS_PER_INCH = 180
_UNWANTED_PARTS = ("/fontTable", "/stylesWithEffects", "/thumbnail")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Word(Reporter):
    """A Word document, for adding a validator's own judgement."""

    def write(self, document: Document, folder: Path) -> list[Path]:
        file = _blank_file()
        pictures = {
            figure.number: file.part.get_or_add_image(_picture(png))
            for figure, png in zip(document.figures, _rasterise(document.figures), strict=True)
        }
        _fill(file.styles.element, "styles.xml", typeface="Calibri")
        _fill(file.settings.element, "settings.xml")
        _fill(file.element.body, "body.xml", document=document, pictures=pictures)
        footer = file.sections[0].footer
        footer.is_linked_to_previous = False
        _fill(footer.part.element, "footer.xml", document=document)

        properties = file.core_properties
        properties.title, properties.author, properties.comments = (
            _legal(document.title)[:255],
            "stresskit",
            "",
        )
        properties.created = properties.modified = datetime.fromisoformat(document.created)
        archive = io.BytesIO()
        file.save(archive)
        path = folder / "report.docx"
        with atomic_write(path) as temporary:
            _copy_undated(archive, temporary)
        return [path]


def _blank_file() -> WordFile:
    """Without the parts of python-docx's template that are replaced here or would be stale."""
    file = docx.Document()
    for links in (file.part.rels, file.part.package.rels):
        for key in [key for key, link in links.items() if link.reltype.endswith(_UNWANTED_PARTS)]:
            del links[key]
    return file


def _fill(element: BaseOxmlElement, name: str, **values: object) -> None:
    """Replace a part's content. Going through python-docx's objects would take seconds for large tables."""
    element[:] = list(parse_xml(_legal(template(f"word/{name}").render(values))))


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda match: printable(match[0]), text)


def _rasterise(figures: list[NumberedFigure]) -> list[bytes]:
    drawings = [figure.svg for figure in figures]
    return typeset("pictures.typ", {"drawings": drawings}, "png", ppi=_PIXELS_PER_INCH) if drawings else []


def _picture(png: bytes) -> io.BytesIO:
    """With a palette, which takes a quarter of the space."""
    buffer = io.BytesIO()
    with Image.open(io.BytesIO(png)) as image:
        reduced = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
        reduced.save(buffer, "png", dpi=(_PIXELS_PER_INCH, _PIXELS_PER_INCH))
    return buffer


def _copy_undated(archive: io.BytesIO, path: Path) -> None:
    """So that the same document gives the same bytes."""
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
