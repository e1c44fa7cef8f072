"""One HTML file that needs nothing else: its figures and typefaces are inside it."""

import base64
import re
from collections import defaultdict
from html import unescape
from pathlib import Path

from markupsafe import Markup

from stresskit.api.reporters import Document, NumberedFigure, Reporter, atomic_write, typefaces
from stresskit_reports.fonts import cut_down
from stresskit_reports.theme import template


class Html(Reporter):
    """A self-contained web page."""

    def write(self, document: Document, folder: Path) -> list[Path]:
        body = template("body.html").render(document=document, inline=_inline)
        page = template("page.html").render(
            document=document,
            body=Markup(body),
            families=Markup(typefaces.CSS_FAMILIES),
            faces=_faces(set(unescape(body))),
        )
        path = folder / "report.html"
        with atomic_write(path) as temporary:
            temporary.write_bytes(page.encode())
        return [path]


def _inline(figure: NumberedFigure) -> Markup:
    """The drawing, with ids that no other figure on the page has."""
    ids = re.compile(r'( id="|href="#|url\(#)')
    return Markup(re.sub(r"<[^>]*>", lambda tag: ids.sub(rf"\1f{figure.number}-", tag[0]), figure.svg))


def _faces(characters: set[str]) -> list[tuple[str, int, str]]:
    """The family, weight and data of each typeface that the page needs, cut down to its characters."""
    needed: defaultdict[str, list[int]] = defaultdict(list)
    for character in sorted(characters):
        if family := typefaces.family_of(character):
            needed[family].append(ord(character))
    regular = [(family, 400, _woff(typefaces.FAMILIES[family], codes)) for family, codes in needed.items()]
    return [*regular, (typefaces.TEXT, typefaces.BOLD_WEIGHT, _woff(typefaces.BOLD, needed[typefaces.TEXT]))]


def _woff(path: Path, codes: list[int]) -> str:
    return base64.b64encode(cut_down(path, codes, web=True)).decode()
