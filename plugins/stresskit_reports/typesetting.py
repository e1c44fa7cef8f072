"""Runs the Typst typesetter, which makes the PDF and the pictures for Word."""

import json
from importlib.resources import files
from typing import Any, Literal

import typst

from stresskit.api.reporters import typefaces
from stresskit_reports.theme import COLOURS, TONES


def typeset(
    template: str, data: dict[str, Any], format: Literal["pdf", "png"], **options: Any
) -> list[bytes]:
    """One PDF, or a PNG for each page. The data goes in as JSON, so no text is ever read as markup."""
    theme = {"colours": COLOURS, "tones": TONES, "families": list(typefaces.FAMILIES)}
    folders = [path.parent for path in typefaces.FAMILIES.values()]
    compiler = typst.Compiler(
        files("stresskit_reports").joinpath("templates", template).read_bytes(),
        font_paths=typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=folders),
        sys_inputs={"data": json.dumps(theme | data)},
    )
    output = compiler.compile(format=format, **options)
    return [output] if isinstance(output, bytes) else list(output or ())
