"""How a comparison with challengers is judged and told."""

from collections.abc import Iterator, Mapping

import numpy as np

from stresskit.api import counted, listed
from stresskit.api.validators import Context, Interval, Status, Validator, threshold
from stresskit.exhibits import Cell, Table
from stresskit_validators.comparison import Contest, lost_origins
from stresskit_validators.wording import Concern, one_sided_confidence, rounded, span, variable_table

RATIO_NOTE = "The model's error divided by the challenger's: below 1, the model is the more accurate."
CENTRAL_NOTE = (
    "Where a model gives a point or a few weighted paths, the absolute errors of the central forecasts are "
    "compared: the point, the weighted mean, or a sample's median."
)
PREFER = "Prefer the challenger for this use, or record why the model's other uses justify it."
_CONCERNS: dict[str, tuple[Status, str, str]] = {
    "much worse": ("fail", "The model clearly loses to {}, by a material margin.", PREFER),
    "worse": ("warn", "The model loses to {}.", PREFER),
    "undecided": (
        "inconclusive",
        "The history is too short to rule out a material shortfall against {}.",
        "Keep the challenger running beside the model, and compare again as data comes in.",
    ),
}


class Contested(Validator):
    section = "outcomes"
    compares = True

    challengers: tuple[str, ...]
    tolerance: float = threshold(
        0.10,
        "An error 10% above a challenger's is taken as material. The model fails if it is clearly worse "
        "and by more than this, and passes only if so large a shortfall can be ruled out: over the whole "
        "horizon, or in the first year while it is level over the whole.",
        gt=0,
    )
    tie: float = threshold(
        0.02, "Errors within 2% count as level, since another random seed can move a ratio by 1%.", ge=0
    )
    confidence: float = one_sided_confidence()

    def check_settings(self, context: Context) -> None:
        for name in self.challengers:
            context.unfitted(name)

    def reading(self, ratio: Interval, first_year: Interval | None = None) -> str:
        behind = ratio.estimate > 1 + self.tie
        if behind and ratio.low > 1:
            return "much worse" if ratio.estimate > 1 + self.tolerance else "worse"
        if not ratio.high < 1 + self.tolerance:
            # The first year can settle what the whole horizon only suggests.
            is_level = first_year and first_year.high < 1 + self.tolerance and ratio.high > 0 and not behind
            return "at least level in the first year" if is_level else "undecided"
        if behind:
            return "behind, within chance"
        return "better" if ratio.high < 1 else "at least level"

    def judge(self, field: Contest, ratios: Mapping[str, Interval]) -> Iterator[Concern]:
        if not ratios and not field.absent:
            text = "Accuracy is known only by comparison."
            yield Concern("inconclusive", text, "No challenger was named.", "Name at least one challenger.")
        readings = {name: self.reading(ratio, field.first_year(name)) for name, ratio in ratios.items()}
        for reading, (status, text, action) in _CONCERNS.items():
            if alike := {name: ratio for name, ratio in ratios.items() if readings[name] == reading}:
                yield Concern(status, text.format(listed(alike)), evidence(alike), action)
        for name, reason in field.absent.items():
            action = "Give the challenger more history or fewer variables, or name another."
            if ratios:
                yield Concern(
                    "pass",
                    f"The challenger {name} gave no forecasts, and is set aside.",
                    reason,
                    action,
                    restricts=True,
                )
            else:
                yield Concern("inconclusive", f"No comparison with {name} was possible.", reason, action)
        yield from lost_origins(field.own)

    def table(self, title: str, field: Contest, ratios: Mapping[str, Interval], note: str) -> Table:
        columns = ["Challenger", "CRPS ratio", f"{self.confidence:.0%} interval", "Origins", "The model is"]
        rows: list[list[Cell]] = [
            [
                name,
                rounded(ratio.estimate),
                span(ratio),
                field.shared_origins(name),
                self.reading(ratio, field.first_year(name)),
            ]
            for name, ratio in ratios.items()
        ]
        rows += [[name, None, None, 0, "not compared"] for name in field.absent]
        notes = [RATIO_NOTE, note]
        if not all(backtest.is_sample for backtest in (field.own, *field.others.values())):
            notes.append(CENTRAL_NOTE)
        if (~field.material & ~np.isnan(field.own.crps).all(axis=(0, 1))).any():
            notes.append(f"The ratios cover the {counted(int(field.material.sum()), 'material variable')}.")
        return Table(title=title, columns=columns, rows=rows, note=" ".join(notes))


def evidence(ratios: Mapping[str, Interval]) -> str:
    return " ".join(
        f"Its error is {r.estimate:.2f} times {name}'s ({span(r)})." for name, r in ratios.items()
    )


def standing(field: Contest, ratios: Mapping[str, Interval]) -> str:
    """Names every challenger, the losses first, and says which gaps are more than chance."""
    origins = field.own.origins[field.own.scored]
    scope = f"Over {counted(len(origins), 'origin')} from {origins[0]} to {origins[-1]}, the model"
    if not ratios:
        return f"{scope} had no challenger to be compared with."
    behind = [f"{name} ({_gap(r.estimate - 1)})" for name, r in ratios.items() if r.estimate >= 1]
    ahead = [f"{name} ({_gap(1 - r.estimate)})" for name, r in ratios.items() if r.estimate < 1]
    parts = [
        f"{verb} accurate than {listed(names, limit=8)}"
        for verb, names in (("was less", behind), ("was more", ahead))
        if names
    ]
    unsure = [name for name, ratio in ratios.items() if not ratio.excludes(1)]
    chance = f" Against {listed(unsure, limit=8)}, the gap could be chance." if unsure else ""
    aside = f" Set aside for giving no forecasts: {listed(field.absent, limit=8)}." if field.absent else ""
    return f"{scope} {', and '.join(parts)}.{chance}{aside}"


def _gap(share: float) -> str:
    return f"by {share:.0%}" if share >= 0.005 else "by under 1%"


def by_variable(title: str, field: Contest) -> Table:
    ratios = np.array([field.ratios_along(name, 2) for name in field.others]).T
    scored = ~np.isnan(ratios).all(axis=1)
    names, ratios = np.array(field.own.variables)[scored], ratios[scored]
    rows: list[list[Cell]] = [
        [str(name), *map(rounded, row)] for name, row in zip(names, ratios, strict=True)
    ]
    return variable_table(title, list(field.others), rows, np.nanmax(ratios, axis=1), RATIO_NOTE)
