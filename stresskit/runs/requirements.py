"""The user's own conditions on a checked scenario."""

import re

import numpy as np
import pandas as pd

from stresskit.errors import StresskitError
from stresskit.evaluation.cases import ScenarioCase
from stresskit.evaluation.context import Context
from stresskit.evaluation.results import Finding, Outcome
from stresskit.evaluation.validator import Validator
from stresskit.exhibits import Cell, Table
from stresskit.expressions.conditions import Condition
from stresskit.expressions.expression import Expression
from stresskit.expressions.origin import Origin
from stresskit.generators.paths import Making, Paths
from stresskit.prose import counted

_COMPARES = re.compile(r"[<>=≤≥]|\bbetween\b|\bat (least|most)\b")


class Requirements(Validator):
    title = "Stated conditions"
    purpose = "Does the scenario meet the conditions that were set for it?"
    method = (
        "Each condition is evaluated on every path. The scenario fails if under half of its paths meet one, "
        "and draws a warning if some do not."
    )
    section = "scenarios"
    uses = ("scenarios",)

    conditions: tuple[str, ...]

    def check(self, context: Context, generator: str) -> Outcome:
        raise NotImplementedError(
            "It checks files only: a generator is given its conditions when it samples."
        )

    def check_scenario(self, case: ScenarioCase) -> Outcome:
        origin = Origin.after(case.history, case.variables)
        periods = pd.period_range(origin.first, periods=case.values.shape[1], name="period")
        paths = Paths(
            case.values, periods, list(origin.names), None, case.history, making=Making(origin, np.asarray)
        )
        rows: list[list[Cell]] = []
        shares = {}
        for text in self.conditions:
            is_condition = _COMPARES.search(re.sub("`[^`]*`", "", text))
            condition = Condition.parse_text(text) if is_condition else Condition(Expression(text))
            for name in condition.quantity.variables(origin.names):
                if np.isnan(paths.columns[name]).all():
                    raise StresskitError(f"The condition {text!r} needs {name!r}, which the scenario lacks.")
            values = np.nanquantile(condition.measure(paths), [0, 0.5, 1]).tolist()
            if is_condition:
                shares[text] = float((condition.shortfall(paths) == 0).mean())
            rows.append([text, *values, f"{shares[text]:.0%}" if is_condition else None])
        missed = {text: share for text, share in shares.items() if share < 1}
        findings = [
            Finding(
                severity="high" if share < 0.5 else "medium",
                text=f"The scenario does not meet {text}.",
                evidence=f"It holds in {round(share * len(paths))} of {counted(len(paths), 'path')}.",
                action="Send the scenario back, or record why the condition does not apply.",
            )
            for text, share in missed.items()
        ]
        columns = ["Condition", "Lowest", "Median", "Highest", "Paths that meet it"]
        return Outcome(
            status="fail" if min(missed.values(), default=1) < 0.5 else "warn" if missed else "pass",
            summary=f"Every path meets {len(shares) - len(missed)} of {counted(len(shares), 'condition')}.",
            metrics=dict(shares),
            exhibits=[Table(title="The stated conditions", columns=columns, rows=rows)],
            findings=findings,
        )
