"""Whether a value is history or a projection. A status is one of the constants, or a scenario's name."""

from stresskit.data.reading.conventions import distinctive_words, known_label, says

UNMARKED = ""
ACTUAL = "Actual"
PROJECTED = "Projection"


def is_status(text: str) -> bool:
    """Whether the text says no more than "Actual", "Forecast" or a usual scenario's name."""
    if says(text, "actual", "projected"):
        return True
    is_short = len(text.split()) <= 4 and not any(map(str.isdigit, text))
    return is_short and known_label(text, weak=len(distinctive_words(text)) == 1) is not None


def status_of(text: str) -> str:
    if says(text, "actual"):
        return ACTUAL
    return PROJECTED if says(text, "projected") and not known_label(text) else text


def combined(old: str, new: str) -> str:
    """A value marked "Adverse" and "Actual" is history; one marked "Adverse" and "Forecast" is adverse."""
    if ACTUAL in (old, new) and PROJECTED not in (old, new):
        return ACTUAL
    if new in (UNMARKED, ACTUAL) or (new == PROJECTED and old not in (UNMARKED, ACTUAL)):
        return old
    return new
