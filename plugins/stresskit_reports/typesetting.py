"""Runs the Typst typesetter, which makes the PDF and the pictures for Word."""

import json
import shutil
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import typst

from stresskit.api.reporters import font_files
from stresskit_reports.theme import COLOURS, TONES


def typeset(
    template: str, data: dict[str, Any], format: Literal["pdf", "png"], **options: Any
) -> list[bytes]:
    """One PDF, or a PNG for each page. The data goes in as JSON, so no text is ever read as markup."""
    content = json.dumps({"colours": COLOURS, "tones": TONES} | data, ensure_ascii=False)
    source = files("stresskit_reports").joinpath("templates", template).read_bytes()
    # Typst takes whole folders of typefaces, and should fall back on none but these and its own.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for number, file in enumerate(font_files(content)):
            shutil.copyfile(file, Path(folder, f"{number}{file.suffix}"))
        fonts = typst.Fonts(include_system_fonts=False, font_paths=[folder])
        compiler = typst.Compiler(source, font_paths=fonts, sys_inputs={"data": content})
        output = compiler.compile(format=format, **options)
    return [output] if isinstance(output, bytes) else list(output or ())
