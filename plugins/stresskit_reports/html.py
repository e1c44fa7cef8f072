"""One HTML file that needs nothing else: its figures are inside it."""

import re
from pathlib import Path

from markupsafe import Markup

from stresskit.api.reporters import Document, NumberedFigure, Reporter, atomic_write
from stresskit_reports.theme import template


class Html(Reporter):
    """A self-contained web page."""

    def write(self, document: Document, folder: Path) -> list[Path]:
        body = template("body.html").render(document=document, inline=_inline)
        page = template("page.html").render(document=document, body=Markup(body))
        path = folder / "report.html"
        with atomic_write(path) as temporary:
            temporary.write_bytes(page.encode())
        return [path]


def _inline(figure: NumberedFigure) -> Markup:
    """The drawing, with ids that no other figure on the page has."""
    ids = re.compile(r'( id="|href="#|url\(#)')
    return Markup(re.sub(r"<[^>]*>", lambda tag: ids.sub(rf"\1f{figure.number}-", tag[0]), figure.svg))
