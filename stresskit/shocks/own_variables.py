"""Which of a table's columns are the model's variables, which lie abroad, and how a currency is quoted."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from stresskit.data.inference.names import read_names
from stresskit.data.variables import Variable
from stresskit.files import read_toml
from stresskit.shocks.measures import Measure

_SAME_EVERYWHERE = (None, "commodity", "exchange_rate", "volatility")


@cache
def _patterns() -> dict[str, Any]:
    return read_toml(Path(__file__).with_suffix(".toml"))


class OwnVariables:
    """`of` maps each factor that the table holds to its column. `chosen` are the user's own choices."""

    def __init__(
        self,
        variables: Sequence[Variable],
        derived: Collection[str],
        satellites: Collection[str],
        periods_per_year: int,
        chosen: Mapping[str, str],
    ) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.derived, self.satellites, self.periods_per_year = derived, satellites, periods_per_year
        self._meanings = dict(zip(self.variables, read_names(tuple(self.variables))[0], strict=True))
        telling = [v for v in variables if v.role] + [v for v in variables if v.category == "short_rate"][:1]
        self.home = next(filter(None, (self._meanings[v.name].economy for v in telling)), None)
        self._unmarked = {v.category for v in variables if self._meanings[v.name].economy is None}
        found = {factor: self._best(**rule) for factor, rule in _patterns()["factors"].items()}
        found["credit_spread"] = found["credit_spread"] or self._best(**_patterns()["corporate_yield"])
        free = {factor: name for factor, name in found.items() if name and name not in chosen.values()}
        self.of = {factor: self.modelled(name) for factor, name in {**free, **chosen}.items()}
        self.factor_of = {name: factor for factor, name in self.of.items()}

    def measure(self, name: str) -> Measure:
        return Measure.of(self.variables[name], self.periods_per_year)

    def modelled(self, name: str) -> str:
        """For a derived level or growth rate, the other of the pair."""
        if name not in self.derived:
            return name
        growths = (v.name for v in self.variables.values() if v.growth_of == name)
        return self.variables[name].growth_of or next(growths, name)

    def is_abroad(self, name: str) -> bool:
        variable, meaning = self.variables[name], self._meanings[name]
        if variable.role or variable.category in _SAME_EVERYWHERE:
            return False
        if meaning.economy is None:
            return bool(re.search(_patterns()["abroad"], meaning.words))
        return meaning.economy != self.home and (self.home is not None or variable.category in self._unmarked)

    @cached_property
    def satellites_abroad(self) -> set[str]:
        """Other economies' satellites, and those that follow nothing else.

        Among many regions, one whose name sounds foreign is not: "British Columbia", or "DE" for Delaware.
        """
        by_category = defaultdict(list)
        for name in self.satellites if self.home else ():
            if not self.variables[name].follows:
                by_category[self.variables[name].category].append(name)
        found: set[str] = set()
        for names in by_category.values():
            if 2 * len(abroad := list(filter(self.is_abroad, names))) >= len(names):
                found.update(abroad)
        declared = {name: set(v.follows) for name, v in self.variables.items() if v.follows}
        while more := {name for name, drivers in declared.items() if drivers <= found} - found:
            found |= more
        return found

    def is_corporate(self, name: str) -> bool:
        return self._rank(name, _patterns()["corporate_yield"]["prefer"]) is not None

    def is_oil(self, name: str) -> bool:
        return self._rank(name, _patterns()["factors"]["oil"]["prefer"]) is not None

    def rises_with_currency(self, name: str) -> bool:
        """An index does, and so does the price of the home currency. The price of any other does not."""
        quotes = _patterns()["quotes"]
        searches = (re.search(pattern, self._meanings[name].words) for pattern in quotes["priced"])
        if (found := next(filter(None, searches), None)) is None:
            return True
        if self.home in quotes["economies"]:
            return found["priced"] in quotes["economies"][self.home]
        return found.groupdict().get("in") == "usd"

    def _is_qualified(self, name: str) -> bool:
        """As a region's or a sector's series is. A publisher's code, which has an economy, is not."""
        return self._meanings[name].economy is None and bool(self._meanings[name].qualifiers)

    def _rank(self, name: str, patterns: Sequence[str]) -> int | None:
        words = self._meanings[name].words
        return next((i for i, pattern in enumerate(patterns) if re.search(pattern, words)), None)

    def _best(self, category: str, prefer: Sequence[str] = (), only: bool = False) -> str | None:
        role = {"activity": "output", "prices": "inflation", "unemployment": "unemployment"}.get(category)
        ranked = []
        for name, variable in self.variables.items():
            has_role = role is not None and variable.role == role
            if has_role or (variable.category == category and not self.is_abroad(name)):
                rank = self._rank(name, prefer)
                if rank is not None or not only:
                    follows = name in self.satellites
                    is_local = follows and category not in _SAME_EVERYWHERE and self._is_qualified(name)
                    order = not has_role, is_local, rank is None, rank or 0, follows, name in self.derived
                    ranked.append((order, name))
        return min(ranked, key=lambda each: each[0])[1] if ranked else None


def category_of(factor: str) -> str:
    return str(_patterns()["factors"][factor]["category"])


def factor_of_category(category: str | None) -> str | None:
    return next((name for name, rule in _patterns()["factors"].items() if rule["category"] == category), None)
