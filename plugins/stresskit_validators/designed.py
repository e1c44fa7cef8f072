"""Checks of a scenario that was designed elsewhere, such as a vendor's or a supervisor's table."""

from collections.abc import Iterator

import numpy as np

from stresskit.api import spoken
from stresskit.api.validators import ScenarioCase, ratio
from stresskit_validators.direction import downturns
from stresskit_validators.wording import Concern, about


def judge_label(case: ScenarioCase) -> Iterator[Concern]:
    if case.label == case.by_rule or case.label not in case.labeller.scenarios:
        return
    found = case.measures()
    rise, fall, inflation = np.median([found.unemployment_rise, found.output_fall, found.inflation], axis=1)
    evidence = (
        f"From the jump-off, unemployment rises by {max(rise, 0):.1f} points at most, and output falls by "
        f"{max(fall, 0):.1f}%."
    )
    if "stagflation" in (case.label, case.by_rule):
        evidence += f" Inflation averages {inflation:.1f}% up to the worst period."
    # A scenario that starts in a rebound holds its downturn later.
    deepest = max(downturns(case).max(), np.median(found.adverse))
    gross = np.median(found.severe) >= 1 if case.label == "baseline" else deepest < 1
    text = f"The scenario is labelled {spoken(case.label)}, but the rule makes it {spoken(case.by_rule)}."
    yield Concern(
        "fail" if gross else "warn", text, evidence, "Confirm that it is as severe as its use needs."
    )


def fastest_moves(case: ScenarioCase) -> dict[str, float]:
    """Each variable's largest one-period move on the median path, as a multiple of history's largest."""
    tables = case.link(np.vstack([case.jump_off, case.median])), case.link(case.history.to_numpy(float))
    times = ratio(*(np.nan_to_num(np.abs(np.diff(table, axis=0))).max(axis=0, initial=0) for table in tables))
    return {name: float(t) for name, t in zip(case.names, times, strict=True) if t > 0}


def judge_speed(fastest: dict[str, float], max_move: float, material: list[str]) -> Iterator[Concern]:
    def beyond(limit: float) -> dict[str, str]:
        return {name: f"{t:.1f} times history's largest move" for name, t in fastest.items() if t > limit}

    if slips := beyond(max_move):
        action = "Check the values, their units and the history's vintage."
        yield from about(
            slips, material, "fail", "Some values break away from the ones before, for {}.", action
        )
    else:
        action = "Check that the loss models hold for such moves."
        yield from about(
            beyond(1), material, "pass", "Some moves are faster than any in history, for {}.", action
        )
