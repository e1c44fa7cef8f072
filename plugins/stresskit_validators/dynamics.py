"""Whether single paths behave like an economy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stresskit.api import Booleans, Floats, counted, listed
from stresskit.api.validators import (
    Context,
    Outcome,
    Replay,
    Status,
    Validator,
    correlate_columns,
    mean_of,
    quantiles_of,
    ranks,
    ratio,
    replay,
    threshold,
)
from stresskit.exhibits import Cell, Table
from stresskit_validators.wording import Concern, conclude, rounded, variable_table

HISTORIES = 60
MIN_ROWS = 40
CLIP = 3.0
"""In standard deviations, so that no crisis decides a mean."""
EXTREME = 0.1
"""The share of a series' periods, half at each end, that count as extreme."""


@dataclass(frozen=True)
class Feature:
    title: str
    complaint: str
    is_size: bool = False
    """Sizes are compared as ratios, the rest as differences."""
    fails_above: float = 1.0
    """The share of the variables that may be off before a warning becomes a failure."""


FEATURES = {
    "centre": Feature("Centre", "The typical value is unlike history's for {}.", fails_above=0.5),
    "spread": Feature("Spread", "Volatility is unlike history's for {}.", is_size=True, fails_above=0.5),
    "tails": Feature("Tails", "Extreme moves are unlike history's for {}.", is_size=True),
    "persistence": Feature("Persistence", "Persistence is unlike history's for {}.", fails_above=0.5),
    "clustering": Feature(
        "Volatility clustering", "Turbulence does not come in spells as in history, for {}."
    ),
    "tail_dependence": Feature("Joint extremes", "Extremes do not coincide as in history, for {}."),
    "first_step": Feature(
        "First step", "The paths jump at their start, for {}.", is_size=True, fails_above=0
    ),
}


@dataclass(frozen=True, eq=False)
class Gap:
    """One feature of each variable, in history and in the model's median replay."""

    actual: Floats
    simulated: Floats
    off: Booleans


class DynamicsValidator(Validator):
    title = "Dynamics"
    purpose = (
        "Do single paths behave like the economy: as volatile, as persistent, and with no jump at the start?"
    )
    method = (
        "The model redraws the history window by window, many times over. Seven features of each stationary "
        "series are measured in the real history and in every redrawn one: its centre, spread and tails; "
        "its persistence (autocorrelation); whether large moves follow large moves (volatility clustering); "
        "whether its extremes coincide with the other series' (tail dependence); and the size of the first "
        "step from the jump-off. A gap counts if it is both material and beyond the variation among the "
        "redrawn histories. A jump at the start fails, as does the wrong centre, spread or persistence in "
        "most variables. Other gaps warn."
    )
    uses = ("forecast", "scenarios")
    challengers_too = False

    max_shift: float = threshold(
        0.5, "In standard deviations. A centre this far off puts 70% of periods on one side of it.", gt=0
    )
    max_size_ratio: float = threshold(
        1.5, "Moves 1.5 times history's, or two thirds of them, would be plain to the eye in a chart.", gt=1
    )
    max_first_step_ratio: float = threshold(
        2.5,
        "A first step is seen only once in each window, so it is allowed more room than other sizes.",
        gt=1,
    )
    max_correlation_gap: float = threshold(
        0.25,
        "For persistence and clustering. From 0.5, such a gap doubles or halves a shock's half-life.",
        gt=0,
    )
    max_joint_extremes_gap: float = threshold(
        0.1, "Unrelated series share 10% of their extremes, so this gap is as large again as chance.", gt=0
    )
    confidence: float = threshold(
        0.99,
        "For each feature, over all variables together. It is strict because there are seven.",
        gt=0,
        lt=1,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        played = replay(context, generator, HISTORIES)
        measured = (~np.isnan(played.actual)).sum(axis=(0, 1)) >= MIN_ROWS
        measured &= ~np.isnan(context.yardstick().spread)
        if not measured.any():
            summary = f"Too little history was redrawn to measure the dynamics. {played.note}"
            return Outcome(status="inconclusive", summary=summary.strip())
        names = np.array(played.variables)[measured].tolist()
        gaps = self._gaps(Replay(names, played.actual[..., measured], played.simulated[..., measured]))
        off = sum(int(gap.off.sum()) for gap in gaps.values())
        total = sum(int((~np.isnan(gap.actual)).sum()) for gap in gaps.values())
        scope = f"{total} features of {counted(len(names), 'variable')}"
        headline = f"The paths match history on {total - off} of {scope}."
        metrics = {f"{key}_variables_off": gap.off.sum() for key, gap in gaps.items()}
        return conclude(headline, _judge(names, gaps), metrics, [_table(names, gaps, played.note)])

    def _gaps(self, played: Replay) -> dict[str, Gap]:
        low, centre, high = quantiles_of(_joined(played.actual), [0.16, 0.5, 0.84])
        unit = np.where(
            high > low, (high - low) / 2, mean_of(np.abs(_joined(played.actual) - centre), axis=0)
        )
        actual, simulated = (
            _features(ratio(side - centre, unit)) for side in (played.actual, played.simulated)
        )
        # The few real first steps may all be calm ones, so a jump must exceed a usual step too.
        actual["first_step"] = np.fmax(
            actual["first_step"], mean_of(np.abs(ratio(played.actual - centre, unit)), (0, 1))
        )
        limits = {
            "centre": self.max_shift,
            "spread": np.log(self.max_size_ratio),
            "tails": np.log(self.max_size_ratio),
            "persistence": self.max_correlation_gap,
            "clustering": self.max_correlation_gap,
            "tail_dependence": self.max_joint_extremes_gap,
            "first_step": np.log(self.max_first_step_ratio),
        }
        chance = stdtrit(HISTORIES - 1, 1 - (1 - self.confidence) / (2 * len(played.variables)))
        gaps = {}
        for key, feature in FEATURES.items():
            # A series that never moves has a size of 0, and is as far off as any.
            real, drawn = (np.log(v + 1e-6) if feature.is_size else v for v in (actual[key], simulated[key]))
            middle = quantiles_of(drawn, [0.5])[0]
            gap = middle - real if key == "first_step" else np.abs(middle - real)
            off = (gap > limits[key]) & (gap > chance * np.sqrt(mean_of((drawn - middle) ** 2, axis=0)))
            gaps[key] = Gap(actual[key], quantiles_of(simulated[key], [0.5])[0], off)
        return gaps


def _joined(windows: Floats) -> Floats:
    return windows.reshape(*windows.shape[:-3], -1, windows.shape[-1])


def _features(windows: Floats) -> dict[str, Floats]:
    """From (..., windows, steps, variables) to (..., variables) for each feature."""
    series = _joined(windows)
    lowest, low, high, highest = quantiles_of(series, [0.025, 0.1, 0.9, 0.975])
    order = ranks(series)
    size = np.abs(order - 0.5)
    extreme = np.where(np.isnan(size), np.nan, size > 0.5 - EXTREME / 2)
    known = ~np.isnan(extreme)
    others = ratio(
        np.nansum(extreme, axis=-1, keepdims=True) - extreme, known.sum(axis=-1, keepdims=True) - 1
    )

    def lagged(values: Floats) -> Floats:
        steps = values.reshape(windows.shape)
        return correlate_columns(_joined(steps[..., 1:, :]), _joined(steps[..., :-1, :]))

    return {
        "centre": mean_of(series.clip(-CLIP, CLIP), axis=-2),
        "spread": high - low,
        "tails": highest - lowest,
        "persistence": lagged(order),
        "clustering": lagged(size),
        "tail_dependence": mean_of(np.where(extreme == 1, others, np.nan), axis=-2),
        "first_step": mean_of(np.abs(windows[..., 0, :]), axis=-2),
    }


def _shown(feature: Feature, gap: Gap) -> Floats:
    return ratio(gap.simulated, gap.actual) if feature.is_size else gap.simulated - gap.actual


def _judge(names: list[str], gaps: dict[str, Gap]) -> Iterator[Concern]:
    for key, feature in FEATURES.items():
        gap = gaps[key]
        if off := np.flatnonzero(gap.off).tolist():
            status: Status = "fail" if len(off) > feature.fails_above * len(names) else "warn"
            if feature.is_size:
                seen = [f"{names[i]} {_shown(feature, gap)[i]:.1f} times history's" for i in off]
            else:
                seen = [
                    f"{names[i]} {gap.simulated[i]:.2f} against history's {gap.actual[i]:.2f}" for i in off
                ]
            yield Concern(
                status,
                feature.complaint.format(listed((names[i] for i in off), limit=4)),
                f"{feature.title}: {listed(seen, limit=4)}.",
                "Review any loss that depends on the shape of these variables' paths.",
            )


def _table(names: list[str], gaps: dict[str, Gap], note: str) -> Table:
    def cell(key: str, row: int) -> Cell:
        value = rounded(_shown(FEATURES[key], gaps[key])[row])
        form = "×{:.2f}" if FEATURES[key].is_size else "{:+.2f}"
        return None if value is None else form.format(value) + " *" * bool(gaps[key].off[row])

    return variable_table(
        "The paths' features beside history's",
        [feature.title for feature in FEATURES.values()],
        [[name, *(cell(key, row) for key in FEATURES)] for row, name in enumerate(names)],
        np.sum([gap.off for gap in gaps.values()], axis=0),
        "× is the model's figure divided by history's; + or − is the model's less history's, in standard "
        f"deviations for the centre. * marks a gap that is material and beyond chance. {note}".strip(),
    )
