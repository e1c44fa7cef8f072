"""A column's name as plain English words, whatever its language, script and spelling."""

import re
import unicodedata
from functools import cache

from stresskit.data.presets import glossary

# Letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "\u0131": "i", "đ": "d", "æ": "ae", "%": " percent "})
# FRED's codes for a state's unemployment and house prices, such as TXUR and TXSTHPI.
_STATE_CODE = re.compile(r"^([A-Z]{2})(?:ST(?=HPI))?(UR|HPI)$")


def english_words(name: str) -> str:
    """Such as "real gdp yoy percent" for "realGDP_yoy (%)". Words that the glossary lacks are kept."""
    phrases, english = _glossary()
    name = _STATE_CODE.sub(r"\1 \2", name)
    return " ".join(phrases.sub(lambda found: f" {english[found.lastindex or 0]} ", _split(name)).split())


def _split(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name)
    unaccented = unicodedata.normalize(
        "NFC", "".join(c for c in letters if unicodedata.category(c)[0] != "M")
    )
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unaccented).casefold().translate(_PLAIN_LETTERS)
    return " ".join(re.findall(r"[a-z]+|\d+(?:\.\d+)?|[^\W\d_a-z]+", spaced))


@cache
def _glossary() -> tuple[re.Pattern[str], list[str]]:
    """One pattern with a group for each phrase, and the English for each group's number."""
    entries = sorted(glossary().items(), key=lambda entry: -len(entry[0]))
    spaced = [entry for entry in entries if not _runs_on(entry[0])]
    unspaced = [entry for entry in entries if _runs_on(entry[0])]

    def groups(entries: list[tuple[str, str]]) -> str:
        return "|".join(_split(phrase) + r"\w*" * phrase.endswith("*") + "()" for phrase, _ in entries)

    pattern = re.compile(rf"{groups(unspaced)}|\b(?:{groups(spaced)})\b")
    return pattern, ["", *(english for _, english in (*unspaced, *spaced))]


def _runs_on(phrase: str) -> bool:
    """Whether its script is written without spaces between words."""
    scripts = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI")
    return any(unicodedata.name(letter, "").startswith(scripts) for letter in phrase)
