"""Whether single paths behave like an economy."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stresskit.api import Booleans, Floats, counted
from stresskit.api.validators import (
    Context,
    NotOffered,
    Outcome,
    Replay,
    ScenarioCase,
    Status,
    correlate_columns,
    mean_of,
    quantiles_of,
    ranks,
    ratio,
    replay,
    threshold,
)
from stresskit.exhibits import Cell, Table
from stresskit_validators.coherence import JudgesCoherence
from stresskit_validators.wording import Concern, about, conclude, rounded, variable_table

HISTORIES = 60
MIN_ROWS = 40
CLIP = 3.0
"""In standard deviations, so that no crisis decides a mean."""
EXTREME = 0.1
"""The share of a series' periods, half at each end, that count as extreme."""


@dataclass(frozen=True)
class Feature:
    title: str
    too_low: str
    too_high: str
    is_size: bool = False
    """Sizes are compared as ratios, the rest as differences."""
    fails_above: float = 1.0
    """The share of the material variables that may be off before a warning becomes a failure."""


FEATURES = {
    "persistence": Feature(
        "Persistence",
        "The paths have lost history's persistence, for {}.",
        "The paths have more persistence than history, for {}.",
        fails_above=0.5,
    ),
    "first_step": Feature(
        "First step", "", "The paths jump at their start, for {}.", is_size=True, fails_above=0
    ),
    "centre": Feature(
        "Centre",
        "The typical value is below history's for {}.",
        "The typical value is above history's for {}.",
        fails_above=0.5,
    ),
    "spread": Feature(
        "Spread",
        "Volatility is lower than history's for {}.",
        "Volatility is higher than history's for {}.",
        is_size=True,
        fails_above=0.5,
    ),
    "tails": Feature(
        "Tails",
        "Extreme moves are smaller than history's for {}.",
        "Extreme moves are larger than history's for {}.",
        is_size=True,
    ),
    "clustering": Feature(
        "Volatility clustering",
        "Turbulence does not come in spells as in history, for {}.",
        "Turbulence comes in spells more than in history, for {}.",
    ),
    "tail_dependence": Feature(
        "Joint extremes",
        "Extremes coincide less than in history, for {}.",
        "Extremes coincide more than in history, for {}.",
    ),
}


@dataclass(frozen=True, eq=False)
class Gap:
    """One feature of each variable, in history and in the model's median replay."""

    actual: Floats
    simulated: Floats
    off: Booleans


class DynamicsValidator(JudgesCoherence):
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
        "redrawn histories (null: the real history is one more of them). A jump at the start fails, as does "
        "the wrong centre, spread or persistence in most material variables. Other gaps warn. The forecast "
        "must also be possible and stable, and keep the history's identities, yield curves and seasons."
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
        incoherent: list[Concern] = []
        with suppress(NotOffered):
            incoherent += self.judge_coherence({"forecast": ScenarioCase.drawn(context, generator, None)})
        try:
            played = replay(context, generator, HISTORIES)
        except NotOffered:
            if not incoherent:
                raise
            return conclude("", incoherent, {}, [], context.material)
        measured = (~np.isnan(played.actual)).sum(axis=(0, 1)) >= MIN_ROWS
        measured &= ~np.isnan(context.scales().spread)
        if not measured.any():
            text = "Too little history was redrawn to measure the dynamics."
            evidence = played.note or f"It takes {MIN_ROWS} periods."
            short = Concern("inconclusive", text, evidence, "Supply a longer history, or more vintages.")
            return conclude("", [*incoherent, short], {}, [], context.material)
        names = np.array(played.variables)[measured].tolist()
        gaps = self._gaps(played.only(names))
        off = sum(int(gap.off.sum()) for gap in gaps.values())
        total = sum(int((~np.isnan(gap.actual)).sum()) for gap in gaps.values())
        scope = f"{total} features of {counted(len(names), 'variable')}"
        headline = f"The paths match history on {total - off} of {scope}."
        metrics = {f"{key}_variables_off": gap.off.sum() for key, gap in gaps.items()}
        concerns = [*incoherent, *_judge(names, gaps, context.material)]
        return conclude(headline, concerns, metrics, [_table(names, gaps, played.note)], context.material)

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
        chance = stdtrit(len(played.simulated) - 1, 1 - (1 - self.confidence) / (2 * len(played.variables)))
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


def _judge(names: list[str], gaps: dict[str, Gap], material: list[str]) -> Iterator[Concern]:
    is_material = np.isin(names, material)
    persistence = gaps["persistence"]
    # Paths without memory zigzag, which is not a second fault of their volatility.
    forgetful = persistence.off & (persistence.simulated < persistence.actual)
    for key, feature in FEATURES.items():
        gap = gaps[key]
        higher = gap.simulated > gap.actual
        off = gap.off & ~(
            forgetful & (higher | (key != "spread")) & (key not in ("persistence", "first_step", "centre"))
        )
        status: Status = (
            "fail" if off[is_material].sum() > feature.fails_above * is_material.sum() else "warn"
        )
        for text, side in ((feature.too_low, off & ~higher), (feature.too_high, off & higher)):
            seen = {
                names[i]: f"{_shown(feature, gap)[i]:.1f} times history's"
                if feature.is_size
                else f"{gap.simulated[i]:.2f} against history's {gap.actual[i]:.2f}"
                for i in np.flatnonzero(side)
            }
            action = "Review any loss that depends on the shape of these variables' paths."
            yield from about(seen, material, status, text, action)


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
        annex=not any(gap.off.any() for gap in gaps.values()),
    )
