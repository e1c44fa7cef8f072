"""The supervisory frameworks that a report maps to, which are data files that a user can replace."""

from pathlib import Path
from typing import Literal

from stresskit.errors import unknown_name
from stresskit.files import read_toml
from stresskit.settings import Settings

_FRAMEWORKS = Path(__file__).with_name("frameworks")

Topic = Literal[
    "record",
    "scope",
    "data",
    "soundness",
    "outcomes",
    "diagnostics",
    "scenarios",
    "stability",
    "limitations",
    "findings",
    "monitoring",
    "components",
    "manifest",
    "sign_off",
]
"""The parts of the report that a framework's map can point to."""


class Expectation(Settings):
    reference: str
    asks: str
    evidence: list[Topic] = []
    left_to_firm: str = ""


class Framework(Settings):
    """A supervisory text, and where the report holds evidence for each of its parts."""

    title: str
    note: str = ""
    expectations: list[Expectation]


def load_framework(name: str, folder: Path = Path()) -> Framework:
    """A built-in framework by name, or the user's own from a TOML file relative to `folder`."""
    if name.endswith(".toml"):
        path = folder / name
    else:
        built_in = {file.stem: file for file in sorted(_FRAMEWORKS.glob("*.toml"))}
        by_letters = {_letters(stem): file for stem, file in built_in.items()}
        if _letters(name) not in by_letters:
            raise unknown_name("framework", name, built_in)
        path = by_letters[_letters(name)]
    return Framework.parse(read_toml(path), str(path))


def _letters(name: str) -> str:
    """So that `SS1/23`, as the supervisor writes it, finds `ss1-23`."""
    return "".join(filter(str.isalnum, name.casefold()))
