"""Notes for the user. Each is a sentence, and its type says what it is about."""


class Note(str):
    """Code that treats some notes differently goes by their type, never by their words."""


class RoleNote(Note):
    """Which column was given a role, or why none was."""


class SeasonNote(Note):
    """Which columns have seasons."""


class UnitNote(Note):
    """The units that a column was taken to be in, where they are in doubt or were converted."""


class ImpossibleNote(Note):
    """Paths hold values that their variable cannot take."""


class ExplosiveNote(Note):
    """Paths run away, far beyond anything in the history."""


class GivenNote(Note):
    """What was done to a given table, such as a rebasing."""


class ExtrapolationNote(Note):
    """The paths lie beyond what the history can support."""


def restored(kind: str, text: str) -> str:
    """A note from the name of its type, as a file stores it."""
    return next((each(text) for each in Note.__subclasses__() if each.__name__ == kind), text)
