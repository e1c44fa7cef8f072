"""The docs' examples run, as do those of each release, and their links lead somewhere.

A page's Python blocks run from top to bottom in one namespace and an empty folder. A block with
`title="NAME.EXT"` is saved under that name instead, and one with `title="sketch"` is left alone.
A guide's shell commands run too.
"""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from stresskit.cli import main
from stresskit.runs.suite import Sections, parse_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = sorted((ROOT / "tests" / "released").glob("*/examples/*.txt"))
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize("page", [*PAGES, *RELEASED], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, title, code = block.groups()
        if title and title != "sketch":
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python" and not title:
            padding = "\n" * text.count("\n", 0, block.start(3))  # So that a traceback names the page's line.
            exec(compile(padding + code, page, "exec"), namespace)
        elif language == "sh" and page.parent.name == "guides":
            assert [main(shlex.split(line)[1:]) for line in code.splitlines()] == [0] * code.count("\n")
        elif language == "toml" and not title and set(tomllib.loads(code)) <= set(Sections.model_fields):
            parse_suite(tomllib.loads(code), tmp_path)


def test_the_api_reference_is_what_the_docstrings_give():
    reference = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["reference"]
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == reference()


@each_page
def test_links_lead_to_files(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?://|#)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
