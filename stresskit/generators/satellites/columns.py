"""What a table's columns are to each other: which are alike, and which speak for the whole economy."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from stresskit.data.history import periods_per_year
from stresskit.data.presets import presets
from stresskit.data.variables import Variable
from stresskit.generators.satellites.ladders import home_economy, meanings_of
from stresskit.generators.satellites.signals import Shape, in_points, shape_of

Slot = tuple[str, str]
"""A category and its branch, such as commercial property. A wide table's core has one column in each."""

BORDERLESS = ("exchange_rate", "commodity")
"""These belong to no one economy, and two of one category need not move the same way."""
FEWEST_IN_A_FAMILY = 5
_SHORT_YEARS = 12
_BRANCHES = {
    "activity": {"income": "(disposable|household|personal) income|dpi"},
    "credit": {"private": "private", "household": "household debt"},
    "property": {"commercial": r"commercial|\bcre|office|multifamily"},
    "lending_rate": {"mortgage": "mortgage", "prime": "prime", "corporate": r"corp|\b(bbb|baa|aaa)\b"},
    "commodity": {"oil": "oil|brent|wti"},
}
_FILLER = frozenset({
    "index", "level", "rate", "growth", "percent", "sa", "nsa", "national", "total", "all", "the", "of",
    "u", "s", "k", "us", "uk", "united", "state", "kingdom", "euro", "area",
})  # fmt: skip
_LOSSES = re.compile(
    r"\b(delinquen\w+|defaults?|arrears|npls?|non ?performing|charge ?offs?|write ?offs?|loss|losses|"
    r"impairments?|provisions?|pd|lgd|insolvenc\w+|bankruptc\w+|foreclosures?|past due|dr\w+acbs|"
    r"npes?|ncos?|ecl|dpd|stage [23]|cost of risk|bad (debts?|loans)|forbearance|(re)?possessions)\b"
)
_RECOVERIES = re.compile(r"\b(recovery|recoveries|cure)\b")
_DIRECTIONS: dict[str | None, int] = {
    **dict.fromkeys(("activity", "property", "equity", "credit"), 1),
    **dict.fromkeys(("unemployment", "credit_spread", "volatility"), -1),
}


class Columns:
    """A table with what its names mean. Nothing here grows faster than the number of columns."""

    def __init__(self, table: pd.DataFrame, variables: Sequence[Variable]) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.values = dict(zip(self.variables, table.to_numpy(float).T, strict=True))
        self.periods_per_year = periods_per_year(table.index)
        self.meanings, self.home = meanings_of(variables), home_economy(variables)
        self.positions = {name: i for i, name in enumerate(self.variables)}
        self.roles: dict[str | None, str] = {v.role: v.name for v in variables if v.role}

    def is_pinned(self, name: str) -> bool:
        """Whether the user's settings, or its role, keep it in the core."""
        variable = self.variables[name]
        if variable.follows is not None:
            return not variable.follows
        return variable.role is not None or variable.long_run is not None

    def is_short(self, name: str) -> bool:
        count = np.count_nonzero(~np.isnan(self.values[name]))
        return bool(count < min(_SHORT_YEARS * self.periods_per_year, self._longest / 2))

    def is_untried(self, name: str) -> bool:
        """Whether its name tells its way in a slump, which a model would not learn from its few years."""
        return self.is_short(name) and bool(self.direction(name)) and name not in self._published

    def is_foreign(self, name: str) -> bool:
        has_borders = self.home is not None and self.variables[name].category not in BORDERLESS
        return has_borders and self.meanings[name].economy not in (None, self.home)

    def is_loss(self, name: str) -> bool:
        words = self.meanings[name].words
        return bool(_LOSSES.search(words)) and not _RECOVERIES.search(words)

    def is_one_of_many(self, name: str) -> bool:
        """Whether it is one of a family, and nothing marks it as the economy's own."""
        members = self.members[self.families[name]]
        if len(members) < FEWEST_IN_A_FAMILY or name in self._published or self.variables[name].role:
            return False
        at_home = self.home is not None and self.meanings[name].economy == self.home
        return not at_home and not self.words(name) <= self._shared_words[self.families[name]]

    def direction(self, name: str) -> int:
        """1 if it rises in a boom, -1 if it rises in a slump, and 0 if its name does not tell."""
        if _RECOVERIES.search(self.meanings[name].words):
            return 1
        return -1 if self.is_loss(name) else _DIRECTIONS.get(self.variables[name].category, 0)

    def slot(self, name: str) -> Slot | None:
        if (category := self.variables[name].category) is None:
            return None
        branches, words = _BRANCHES.get(category, {}).items(), self.meanings[name].words
        return category, next((branch for branch, pattern in branches if re.search(pattern, words)), "")

    def words(self, name: str) -> frozenset[str]:
        """Those that tell it from others of its kind."""
        singular = (
            word.removesuffix("s") if len(word) > 3 else word for word in self.meanings[name].words.split()
        )
        return frozenset(singular) - _FILLER

    def rank(self, name: str) -> tuple[bool, bool, bool, bool, bool, int]:
        """Least for the column with the best claim to speak for the economy."""
        return (
            not self.is_pinned(name),
            name not in self._published,
            self.is_short(name),
            self.is_foreign(name),
            name not in self._bases,
            self.positions[name],
        )

    def likeness(self, name: str, other: str) -> float:
        """The correlation of two columns' yearly changes, or 0 if they share too few."""
        pair = np.array(
            [in_points(self.values[n], self.variables[n], self.periods_per_year) for n in (name, other)]
        )
        changes = pair[:, self.periods_per_year :] - pair[:, : -self.periods_per_year]
        changes = changes[:, ~np.isnan(changes).any(axis=0)]
        if changes.shape[1] < max(4, 2 * self.periods_per_year) or not changes.std(axis=1).all():
            return 0.0
        return float(np.corrcoef(changes)[0, 1])

    @cached_property
    def families(self) -> dict[str, str]:
        """A name for each column's family: those of one concept and shape that share their commonest word."""
        kinds = {
            name: (self.meanings[name].concept.key, self.is_loss(name), (self.slot(name) or ("", ""))[1])
            for name in self.variables
        }
        words = {name: sorted(filter(str.isalpha, self.words(name))) or [""] for name in self.variables}
        counts = Counter((kinds[name], word) for name in self.variables for word in words[name])
        stems = {name: max(words[name], key=lambda word: counts[kinds[name], word]) for name in words}
        first: dict[object, str] = {}
        return {name: first.setdefault((kinds[name], stems[name]), name) for name in self.variables}

    @cached_property
    def members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for name, family in self.families.items():
            members[family].append(name)
        return members

    def shape(self, name: str) -> Shape:
        return shape_of(self.variables[name])

    @cached_property
    def _shared_words(self) -> dict[str, set[str]]:
        counts = {
            key: Counter(w for n in names for w in self.words(n)) for key, names in self.members.items()
        }
        return {
            key: {word for word, count in words.items() if 2 * count > len(self.members[key])}
            for key, words in counts.items()
        }

    @cached_property
    def _published(self) -> set[str]:
        """The columns of the publisher whose table the roles come from."""
        roles = {name.casefold() for name in self.roles.values()}
        listed = {
            name.casefold()
            for preset in presets()
            if roles.intersection(name.casefold() for names in preset.roles.values() for name in names)
            for names in preset.columns.values()
            for name in names
        }
        return {name for name in self.variables if name.casefold() in listed}

    @cached_property
    def _bases(self) -> set[str | None]:
        return {variable.base for variable in self.variables.values()}

    @cached_property
    def _longest(self) -> int:
        return max(int(np.count_nonzero(~np.isnan(column))) for column in self.values.values())
