"""Finds the sums, products and growth rates that hold throughout a history, to its rounding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stresskit.arrays import Floats, Integers
from stresskit.data.history import periods_per_year
from stresskit.data.variables import Variable
from stresskit.expressions.expression import Expression
from stresskit.expressions.syntax import quoted

MOST_SEARCHED = 400
_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS = 12, 24, 160
_MOST_TERMS = 40
_MOST_DIGITS = 7
_RIVALS = 3
# A steady series, such as the labour force, outgrows its rounding only over many periods.
_LAGS = (1, 12)


@dataclass(frozen=True)
class Relation:
    """Σ coefficient · x = constant or, for a product, Π x ^ coefficient = constant."""

    terms: dict[str, float]
    constant: float
    is_product: bool

    def weights(self, name: str) -> dict[str, float]:
        """The others' coefficients, once it is solved for `name`."""
        return {other: -value / self.terms[name] for other, value in self.terms.items() if other != name}

    def solved_for(self, name: str) -> str:
        weights = sorted(self.weights(name).items(), key=lambda pair: pair[1] < 0)
        if self.is_product:
            factor = self.constant ** self.terms[name]
            text = "".join(f" {'*' if power > 0 else '/'} {quoted(other)}" for other, power in weights)
            return f"{factor:.12g}{text}".removeprefix("1 * ")
        pieces = [(weight, f"{abs(weight):.12g} * {quoted(other)}") for other, weight in weights]
        if shift := self.constant / self.terms[name]:
            pieces.insert(len(pieces) * (weights[0][1] > 0), (shift, f"{abs(shift):.12g}"))
        text = "".join(f" {'-' if sign < 0 else '+'} {piece.removeprefix('1 * ')}" for sign, piece in pieces)
        return text.removeprefix(" + ").strip()


@dataclass(frozen=True)
class GrowthLink:
    """`rate` is a growth rate, or the change, of `level`."""

    rate: str
    level: str
    formula: str
    inverse: str | None
    is_growth: bool


def rounding(values: Floats) -> Floats:
    """The most by which each cell `(T, D)` may be off, from its column's decimals and significant digits."""
    sizes = np.abs(np.nan_to_num(values))
    magnitudes = 10 ** np.floor(np.log10(np.where(sizes > 0, sizes, 1e-30)))

    def coarsest(units: Sequence[Floats]) -> Floats:
        found = np.zeros_like(sizes)
        for unit in units:
            whole = (np.abs(sizes - unit * np.round(sizes / unit)) <= 1.2e-7 * sizes).all(axis=0)
            found = np.where(whole, unit, found)
        return found

    decimals = coarsest([np.array(10.0**power) for power in range(-8, 4)])
    digits = coarsest([magnitudes * 10.0**-place for place in range(_MOST_DIGITS - 1, 1, -1)])
    half: Floats = np.maximum(np.maximum(decimals, digits) / 2, 1.2e-7 * sizes)
    return half


def relations(table: pd.DataFrame) -> list[Relation]:
    """Sums and differences, then products and ratios, which are sums of logarithms."""
    values = table.to_numpy(float)
    error = rounding(values)
    with np.errstate(all="ignore"):
        logs = np.where(values != 0, np.log(np.abs(values)), np.nan)
        log_error = -np.log1p(-(error / np.abs(values)).clip(None, 0.99))
    found: dict[frozenset[int], Relation] = {}
    for is_product, series, errors in ((False, values, error), (True, logs, log_error)):
        for columns, slopes in (each for lag in _LAGS for each in _candidates(series, errors, lag)):
            if frozenset(columns) in found:
                continue
            checked = _checked(series[:, columns], errors[:, columns], slopes, is_product)
            if checked and not (is_product and (np.prod(np.sign(values[:, columns]), axis=1) < 0).any()):
                terms = dict(sorted(zip(columns, checked[0].tolist(), strict=True)))
                named = {str(table.columns[i]): value for i, value in terms.items()}
                found[frozenset(columns)] = Relation(named, checked[1], is_product)
    return list(found.values())


def _shared_changes(series: Floats, lag: int) -> tuple[Integers, Floats]:
    """The columns that move and share enough recent periods, and their changes in those."""
    changes = (series[lag:] - series[:-lag])[-_MOST_ROWS:]
    seen = ~np.isnan(changes)
    order = np.argsort(-seen.sum(axis=0), kind="stable")
    shared = np.logical_and.accumulate(seen[:, order], axis=1)
    enough = max(_FEWEST_ROWS, min(_ENOUGH_ROWS, 0.75 * shared[:, 0].sum()))
    count = int((shared.sum(axis=0) >= enough).sum())
    columns = np.sort(order[:count])
    changes = changes[shared[:, count - 1]][:, columns]
    moving = np.ptp(changes, axis=0) > 0 if count else np.zeros(0, bool)
    return columns[moving], changes[:, moving]


def _candidates(series: Floats, errors: Floats, lag: int) -> Iterator[tuple[list[int], Floats]]:
    """Columns, with slopes, whose changes cancel about as well as rounding allows.

    Every column is explained by forward selection among the others, all columns at once.
    """
    columns, changes = _shared_changes(series, lag)
    rows, width = changes.shape
    if width < 2:
        return
    spread = changes.std(axis=0)
    standard = (changes - changes.mean(axis=0)) / spread
    noise = np.nanmedian(errors[-_MOST_ROWS:, columns] + 0 * series[-_MOST_ROWS:, columns], axis=0) ** 2
    noise = 2 / 3 * noise / spread**2 + 1e-13
    gram, each = standard.T @ standard / rows, np.arange(width)
    terms = min(width - 1, rows // 3, _MOST_TERMS)
    shared, left, allowed = gram.copy(), np.ones((width, width)), noise.copy()
    factors, chosen = np.zeros((width, terms, width)), np.zeros((width, terms), int)
    needed, seconds = np.zeros(width, int), chosen[:, :0]
    for step in range(terms):
        gains = np.where(left > 1e-12, shared**2 / left.clip(1e-12), -1)
        gains[each, each] = -2
        best = chosen[:, step] = gains.argmax(axis=1)
        if step == 1:
            seconds = np.argsort(-gains, axis=1)[:, : min(_RIVALS, width - 2)]
        factor = gram[best] - (factors[each, :step, best][:, None] @ factors[:, :step])[:, 0]
        factor = factors[:, step] = (
            factor * ((gains[each, best] > 0) / left[each, best].clip(1e-12) ** 0.5)[:, None]
        )
        shared -= factor * factor[each, each, None]
        left -= factor**2
        allowed += noise[best]
        needed[(needed == 0) & (left[each, each] <= 4 * allowed * (rows - step - 1) / rows)] = step + 1
    for target in np.flatnonzero(needed):
        # Rounding hides which of some near twins, such as employment and the labour force, is in a ratio.
        for second in seconds[target] if needed[target] <= 2 else ():
            others = np.array([chosen[target, 0], second])
            slopes = np.linalg.lstsq(
                changes[:, others] - changes[:, others].mean(axis=0), changes[:, target]
            )[0]
            if slopes.all():
                yield columns[[target, *others]].tolist(), np.append(1, -slopes)
        others = np.unique(chosen[target, : needed[target] + 2])
        for _ in range(2):  # Selection also picks up columns that only seemed to help.
            slopes = np.linalg.lstsq(standard[:, others], standard[:, target])[0]
            miss = (standard[:, target] - standard[:, others] @ slopes).std() + 1e-7
            precision = np.linalg.pinv(gram[np.ix_(others, others)], hermitian=True).diagonal()
            matters = np.abs(slopes) > 5 * miss * np.sqrt(precision / rows)
            others, slopes = others[matters], slopes[matters]
        if len(others):
            yield columns[[target, *others]].tolist(), np.append(1, -slopes * spread[target] / spread[others])


def _checked(series: Floats, errors: Floats, slopes: Floats, is_product: bool) -> tuple[Floats, float] | None:
    """The coefficients and the constant with which the columns cancel in every period, if any."""
    whole = ~np.isnan(series).any(axis=1)
    series, errors = series[whole], errors[whole]
    tried = [np.sign(slopes) * (1 if is_product else 10 ** np.round(np.log10(np.abs(slopes))))]
    # Figures that were not rounded can show any weights, not only a change of units.
    if not is_product and (errors.max(axis=0) < 1e-4 * series.std(axis=0)).all():
        centred = series - series.mean(axis=0)
        tried.append(np.append(1, -np.linalg.lstsq(centred[:, 1:], centred[:, 0])[0]))
    for coefficients in tried:
        total, slack = series @ coefficients, 1.001 * errors @ np.abs(coefficients)
        low, high = (total - slack).max(), (total + slack).min()
        if low <= high and (np.abs(coefficients) * series.std(axis=0) > 2 * np.median(slack)).all():
            low, high = np.exp([low, high]) if is_product else (low, high)
            return coefficients, _roundest(low, high)
    return None


def _roundest(low: float, high: float) -> float:
    tried = [0.0, *(float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))]
    return next((number for number in tried if low <= number <= high), low)


def growth_links(table: pd.DataFrame, variables: Sequence[Variable]) -> list[GrowthLink]:
    """Each column that is another's growth, on the period or on the year, or its change."""
    values, per_year = table.to_numpy(float), periods_per_year(table.index)
    error, found = rounding(values), {}
    for i, level in enumerate(variables):
        for text, inverse, periods, power in _forms(level, per_year):
            series = Expression(text).over(table.iloc[:, [i]], [level])
            with np.errstate(all="ignore"):
                off = error[:, i] / (np.abs(values[:, i]) if power else 1)
            slack = (off + np.roll(off, periods)) * (power * (100 + np.abs(series)) if power else 1)
            if level.kind == "growth_rate":
                slack = np.full(len(off), error[:, i].max() * per_year / level.point)
            for j, scale in _multiples(series, slack, values, error, per_year):
                if j != i and variables[j].name not in found:
                    rate = quoted(variables[j].name) + (f" / {scale:g}" if scale != 1 else "")
                    found[variables[j].name] = GrowthLink(
                        variables[j].name,
                        level.name,
                        f"{scale:g} * {text}".removeprefix("1 * "),
                        inverse and inverse.replace("\0", rate),
                        bool(power),
                    )
    return list(found.values())


def _forms(level: Variable, per_year: int) -> Iterator[tuple[str, str | None, int, int]]:
    """Formulas for a rate; their inverses, with NUL for the rate; how far back they look; their power."""
    name = quoted(level.name)
    if level.kind == "growth_rate":
        if per_year > 1:
            yield f"yoy({name})", None, per_year, 1
        return
    for periods in dict.fromkeys((1, per_year)):
        before = f"lag({name}, {periods})"
        if level.logged:
            function = "growth" if periods == 1 else "yoy"
            yield f"{function}({name})", f"{before} * (1 + \0 / 100)", periods, 1
            yield f"100 * log({name} / {before})", f"{before} * exp(\0 / 100)", periods, 1
        yield f"({name} - {before})", f"{before} + \0", periods, 0
    if level.logged and per_year > 1:
        yield f"annualised({name})", f"lag({name}) * (1 + \0 / 100) ** (1 / {per_year})", 1, per_year


def _multiples(
    series: Floats, slack: Floats, values: Floats, error: Floats, per_year: int
) -> Iterator[tuple[int, float]]:
    """The columns that equal `series` in other units, or at an annual rate, with that factor."""
    rows = np.flatnonzero(~np.isnan(series))
    if len(rows) < _FEWEST_ROWS or series[rows].std() <= 2 * np.median(slack[rows]):
        return
    series, slack, values, error = series[rows], slack[rows], values[rows], error[rows]
    seen, filled = ~np.isnan(values), np.nan_to_num(values)
    cross, own = series @ filled, series**2 @ seen
    alike = (
        (cross**2 > 0.8 * own * (filled**2).sum(axis=0)) & (cross > 0) & (seen.sum(axis=0) >= _FEWEST_ROWS)
    )
    columns = np.flatnonzero(alike)
    for factor in dict.fromkeys((1, per_year)):
        scales = factor * 10 ** np.round(np.log10(cross[columns] / own[columns] / factor))
        allowed = 1.001 * (np.outer(slack, scales) + error[:, columns])
        misses = np.abs(values[:, columns] - np.outer(series, scales)) > allowed
        for k in np.flatnonzero(~misses.any(axis=0)):
            if np.nanstd(values[:, (j := columns[k])]) > 2 * np.median(allowed[seen[:, j], k]):
                yield int(j), float(scales[k])
