"""Checks of one designed path, such as a vendor's or a supervisor's table."""

from collections.abc import Iterator

import numpy as np

from stresskit.api import listed, spoken
from stresskit.api.validators import ScenarioCase, ratio
from stresskit.statespace import Coordinates
from stresskit_validators.wording import Concern


def judge_label(case: ScenarioCase, by_rule: str) -> Iterator[Concern]:
    if case.label == by_rule or case.label not in case.labeller.scenarios:
        return
    found = case.measures()
    evidence = (
        f"From the jump-off, unemployment rises by {max(found.unemployment_rise[0], 0):.1f} points at most, "
        f"and output falls by {max(found.output_fall[0], 0):.1f}%."
    )
    if "stagflation" in (case.label, by_rule):
        evidence += f" Inflation averages {found.inflation[0]:.1f}% up to the worst period."
    # A scenario that starts in a rebound holds its downturn later, so every step is tried as the start.
    steps = np.vstack([case.jump_off, case.values[0]])
    downturn = max(
        case.labeller.measure(steps[None, i + 1 :], steps[i]).adverse[0] for i in range(len(steps) - 1)
    )
    gross = found.severe[0] >= 1 if case.label == "baseline" else downturn < 1
    text = f"The scenario is labelled {spoken(case.label)}, but the rule makes it {spoken(by_rule)}."
    yield Concern(
        "fail" if gross else "warn", text, evidence, "Confirm that it is as severe as its use needs."
    )


def fastest_moves(case: ScenarioCase) -> dict[str, float]:
    """Each variable's largest one-period move, the first included, as a multiple of history's largest."""
    link = Coordinates(case.variables).link
    tables = link(np.vstack([case.jump_off, case.values[0]])), link(case.history.to_numpy(float))
    times = ratio(*(np.nan_to_num(np.abs(np.diff(table, axis=0))).max(axis=0, initial=0) for table in tables))
    return {v.name: float(t) for v, t in zip(case.variables, times, strict=True) if t > 0}


def judge_speed(fastest: dict[str, float], max_move: float) -> Iterator[Concern]:
    def evidence(limit: float) -> str:
        return listed(
            f"{name} {times:.1f} times as large" for name, times in fastest.items() if times > limit
        )

    if slips := evidence(max_move):
        text = "Some values break away from the ones before."
        seen = f"Beside the largest move in history: {slips}."
        yield Concern("fail", text, seen, "Check the values, their units and the history's vintage.")
    elif fast := evidence(1):
        text = "Some variables move faster than they ever have."
        seen = f"Beside the largest move in history: {fast}."
        yield Concern("pass", text, seen, "Check that the loss models hold for such moves.")
