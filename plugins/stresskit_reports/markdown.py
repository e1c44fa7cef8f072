"""GitHub-flavoured Markdown, with its figures beside it as SVG files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

from stresskit.api.reporters import Grid, Reporter, atomic_write, model

_MARKUP = re.compile(
    r"""[\\`*\[\]|\#$~@]
    | (?<![^\W_])_ | _(?![^\W_])    # An underscore inside a word is not emphasis.
    | :(?=//) | (?<=www)\.          # Bare links
    | ^[-+=]""",
    re.VERBOSE,
)


class Markdown(Reporter):
    """Markdown, for reading and comparing in version control."""

    def write(self, document: model.Document, folder: Path) -> list[Path]:
        parts = [
            f"# {_text(document.title)}",
            _text(document.subtitle),
            *map(_block, document.summary),
            "## Contents",
            "\n".join(map(_contents_line, document.contents)),
            *map(_block, document.body),
        ]
        texts = {folder / _file(figure): figure.svg for figure in document.figures}
        texts[folder / "report.md"] = "\n\n".join(parts)
        for path, text in texts.items():
            with atomic_write(path) as temporary:
                temporary.write_bytes(f"{text}\n".encode())
        return list(reversed(texts))


def _block(block: model.Block) -> str:
    match block:
        case model.Heading():
            return (
                f'<a id="{block.anchor}"></a>\n\n{"#" * (block.level + 1)} {block.number} {_text(block.text)}'
            )
        case model.Paragraph():
            return f"{_bold(block.lead)} {_text(block.text)}".strip()
        case model.Bullets():
            return _stack(_bold(block.lead), "\n".join(f"- {_text(item)}" for item in block.items))
        case model.Facts():
            rows = (_row([_bold(label), _text(value)]) for label, value in block.rows)
            return "\n".join([_row([_text(block.lead), ""]), "|:--|:--|", *rows])
        case model.Callout():
            return f"> **{block.label}.** {_text(block.text)}"
        case model.NumberedTable():
            return _captioned(block, *map(_grid, block.grids))
        case model.NumberedFigure():
            return _captioned(block, f"![{block.label}]({_file(block)})")
    assert_never(block)


def _contents_line(heading: model.Heading) -> str:
    return f"{'  ' * (heading.level - 1)}- [{heading.number} {_text(heading.text)}](#{heading.anchor})"


def _captioned(block: model.NumberedTable | model.NumberedFigure, *content: str) -> str:
    return _stack(_bold(f"{block.label}. {block.exhibit.title}"), *content, _text(block.note))


def _grid(grid: Grid) -> str:
    titles = _row(_text(column.title) for column in grid.columns)
    rule = _row("--:" if column.align == "number" else ":--" for column in grid.columns)
    rows = (_row((_bold if entry.tone else _text)(entry.text) for entry in row) for row in grid.rows)
    return "\n".join([titles, rule, *rows])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _stack(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _file(figure: model.NumberedFigure) -> str:
    return f"figures/figure-{figure.number:02}.svg"


def _bold(text: str) -> str:
    return f"**{_text(text)}**" if text.strip() else ""


def _text(text: str) -> str:
    """One line that a Markdown reader shows as it stands."""
    text = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    text = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
