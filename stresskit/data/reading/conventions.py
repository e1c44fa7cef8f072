"""The words and layouts that publishers use, as listed in conventions.toml."""

import re
import tomllib
import unicodedata
from importlib.resources import files

from stresskit.settings import Settings


class Edition(Settings):
    """A published table that does not mark where its projections begin."""

    name: str
    note: str
    jump_off: str
    last: str
    columns: tuple[str, ...]
    renamed: dict[str, str] = {}


_DATA = tomllib.loads((files(__package__) / "conventions.toml").read_text(encoding="utf-8"))
MISSING: frozenset[str] = frozenset(_DATA["missing"])
SENTINELS: tuple[float, ...] = tuple(_DATA["sentinels"])
EDITIONS = tuple(Edition(**edition) for edition in _DATA["editions"])


def plain(text: object) -> str:
    """Lower-case words separated by single spaces."""
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", str(text)).casefold()).strip()


def says(cell: object, *meanings: str) -> bool:
    """Whether the whole cell is a usual word for one of `meanings`."""
    text = plain(
        re.sub(r"^([A-Z_]{4,}): ?\w.*", r"\1", str(cell))
    )  # SDMX writes OBS_VALUE:Observation value.
    return any(re.fullmatch(_DATA["cells"][meaning], text) for meaning in meanings)


def mentions(text: str, meaning: str) -> bool:
    """Whether a name or title contains a usual word for `meaning`."""
    return _contains(text, _DATA["words"][meaning])


def known_label(text: str, weak: bool = False) -> str | None:
    """The scenario label that `text` names. `weak` also counts words as loose as "stress"."""
    found = [label for label, pattern in _DATA["labels"].items() if _contains(text, pattern)]
    if weak:
        words = " ".join(distinctive_words(text))
        found += [label for label, pattern in _DATA["weak_labels"].items() if re.fullmatch(pattern, words)]
    return found[0] if found else None


def distinctive_words(text: str) -> list[str]:
    """The words of a name that tell one scenario from another."""
    return re.sub(rf"\b(?:{_DATA['words']['filler']})\b", " ", plain(text)).split()


def _contains(text: str, pattern: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d{4})(?=[A-Za-z])", " ", text)  # SeverelyAdverse2025
    return re.search(rf"\b(?:{pattern})\b", plain(spaced)) is not None
