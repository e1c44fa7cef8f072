"""Yield curves and ladders of credit ratings, as the names of a table's columns show them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stresskit.data.inference.names import Meaning, read_names
from stresskit.data.variables import Variable

_POLICY = re.compile(r"\b((policy|bank|base|cash|refi|refinancing|repo) rate|fed(eral)? ?funds|dff)\b")
_OVERNIGHT = re.compile(r"\b(overnight|sonia|sofr|eonia|estr|saron)\b")
_USUAL_MATURITY: dict[str | None, float] = {"short_rate": 0.25, "long_rate": 10.0}
_INSTRUMENT = re.compile(r"\b(swap|ois|\w+bor|sonia|sofr|eonia|estr|saron|cp|commercial paper|deposit|cd)")
_INDEXED = re.compile(r"\b(real|tips|linked|indexed|breakeven|dfii)\b")
_GRADES = {
    "aaa": 1, "aa": 2, "a rated": 3, "single a": 3, "ig": 3.5, "investment grade": 3.5, "bbb": 4, "baa": 4,
    "bb": 5, "ba": 5, "hy": 5.5, "high yield": 5.5, "b rated": 6, "single b": 6, "ccc": 7, "caa": 7,
    "a": 3, "b": 6,
}  # fmt: skip
_GRADE = {word: re.compile(rf"\b{word}\b") for word in _GRADES}
_CREDIT = re.compile(r"\b(corp\w*|rated|bonds?|yields?|spreads?|oas)\b")


@dataclass(frozen=True)
class Tenor:
    """A point on a yield curve. The policy rate has the maturity 0."""

    name: str
    years: float
    instrument: str
    """Empty for the government's debt and the policy rate."""


def yield_curves(variables: Sequence[Variable]) -> list[dict[str, float]]:
    """The yield curves among a table's columns, by their names.

    Parameters
    ----------
    variables : sequence of Variable

    Returns
    -------
    list of dict of str to float
        For each economy and instrument with two maturities or more: each column's maturity in years, the
        shortest first. The policy rate, at 0, is on each of its economy's curves.
    """
    curves = [
        {tenor.name: tenor.years for tenor in tenors if tenor.instrument == instrument or not tenor.years}
        for tenors in tenors_by_economy(variables)
        for instrument in dict.fromkeys(tenor.instrument for tenor in tenors if tenor.years)
    ]
    return [dict(sorted(c.items(), key=lambda point: point[1])) for c in curves if len(set(c.values())) > 1]


def rating_ladders(variables: Sequence[Variable]) -> list[list[str]]:
    """The yields or spreads among a table's columns that differ by credit rating, by their names.

    Parameters
    ----------
    variables : sequence of Variable

    Returns
    -------
    list of list of str
        The best rating first. Two agencies' names for one rating, such as BBB and Baa, are in no set order.
    """
    return [sorted(grades, key=grades.__getitem__) for grades in grades_by_market(variables)]


def tenors_by_economy(variables: Sequence[Variable]) -> list[list[Tenor]]:
    """The riskless rates of each economy. Those indexed to prices are a group of their own."""
    meanings = meanings_of(variables)
    found: dict[str | None, list[Tenor]] = defaultdict(list)
    for variable in variables:
        meaning = meanings[variable.name]
        if (years := _maturity(variable, meaning)) is not None:
            instrument = " ".join(sorted(set(_INSTRUMENT.findall(meaning.words))))
            found[meaning.economy].append(Tenor(variable.name, years, instrument))
    if None in found and len(found) > 1:
        largest = max(filter(None, found), key=lambda economy: len(found[economy]))
        taken = {(tenor.years, tenor.instrument) for tenor in found[largest]}
        clash = any((tenor.years, tenor.instrument) in taken for tenor in found[None])
        if home := home_economy(variables) or (None if clash else largest):
            found[home] += found.pop(None)
    groups: dict[object, list[Tenor]] = defaultdict(list)
    for economy, tenors in found.items():
        for tenor in tenors:
            groups[economy, *_INDEXED.findall(meanings[tenor.name].words)[:1]].append(tenor)
    return list(groups.values())


def grades_by_market(variables: Sequence[Variable]) -> list[dict[str, float]]:
    """Each column's grade, from 1 for AAA, for each economy's yields and for its spreads."""
    meanings, home = meanings_of(variables), home_economy(variables)
    markets: dict[object, dict[str, float]] = defaultdict(dict)
    for variable in variables:
        if (grade := _grade(variable, meanings[variable.name])) is not None:
            is_spread = variable.category == "credit_spread" or "spread" in meanings[variable.name].words
            markets[meanings[variable.name].economy or home, is_spread][variable.name] = grade
    return [grades for grades in markets.values() if len(grades) > 1]


def meanings_of(variables: Sequence[Variable]) -> dict[str, Meaning]:
    names = tuple(variable.name for variable in variables)
    return dict(zip(names, read_names(names)[0], strict=True))


def home_economy(variables: Sequence[Variable]) -> str | None:
    """That of the variables with a role, where their names tell."""
    meanings = meanings_of(variables)
    named = Counter(filter(None, (meanings[v.name].economy for v in variables if v.role)))
    return max(named, key=named.__getitem__, default=None)


def _maturity(variable: Variable, meaning: Meaning) -> float | None:
    is_rate = variable.kind == "interest_rate" or meaning.concept.key == "real_rate"
    is_rate &= variable.transform == "none"
    if not is_rate or variable.category not in (None, *_USUAL_MATURITY) or _grade(variable, meaning):
        return None
    if meaning.maturity is not None:
        return meaning.maturity
    if _POLICY.search(meaning.words):
        return 0.0
    return 1 / 365 if _OVERNIGHT.search(meaning.words) else _USUAL_MATURITY.get(variable.category)


def _grade(variable: Variable, meaning: Meaning) -> float | None:
    is_credit = variable.category in ("lending_rate", "credit_spread") or _CREDIT.search(meaning.words)
    if not is_credit or variable.differenced or variable.kind == "growth_rate":
        return None
    word = next((word for word, pattern in _GRADE.items() if pattern.search(meaning.words)), None)
    # A lone letter also names a bank or a portfolio.
    if word is None or (
        len(word) == 1 and not re.search(rf"\b{word} (corp|bond|yield|spread|oas)", meaning.words)
    ):
        return None
    return _GRADES[word]
