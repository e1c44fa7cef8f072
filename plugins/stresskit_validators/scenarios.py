"""Whether named scenarios are what their labels say."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stresskit import StresskitError
from stresskit.api import listed, spoken
from stresskit.api.validators import Context, Outcome, ScenarioCase, Support, Validator, threshold
from stresskit.exhibits import Cell, Exhibit, Table
from stresskit_validators import coherence
from stresskit_validators.designed import fastest_moves, judge_label, judge_speed
from stresskit_validators.wording import Concern, conclude, percent, rounded

BY_SEVERITY = ("baseline", "adverse", "severely_adverse")
SEVERE = BY_SEVERITY[-1]
SEVERITY_COLUMNS = {
    "unemployment": "Rise in unemployment, points",
    "output": "Fall in output, %",
    "inflation": "Inflation, %",
}


@dataclass(frozen=True)
class Fidelity:
    """Shares of one scenario's paths."""

    meets_rule: float
    starts_in_time: float
    before_selection: float


class Scenarios(Validator):
    title = "Scenario fidelity and coherence"
    purpose = (
        "Is each scenario what its name says, are they ordered by severity, and do they make economic sense?"
    )
    method = (
        "Every path is labelled by the rule that labels history, and must match the name under which it was "
        "drawn. Stress must start on time, and grow from baseline to adverse to severely adverse. In a "
        "severe scenario, output, asset prices and short rates should fall, and unemployment, spreads and "
        "volatility rise. Lending rates should stay above government yields, and nominal and real growth "
        "should agree with inflation. A table made elsewhere follows its author's idea of severity, so it "
        "fails on its label only if a stress holds no downturn, or a baseline a severe one."
    )
    section = "scenarios"
    uses = ("scenarios",)
    challengers_too = False

    min_fidelity: float = threshold(
        0.9,
        "A user who picks any path of a scenario should get what was asked for 9 times in 10.",
        ge=0,
        le=1,
    )
    max_inflation_gap: float = threshold(
        3.0, "In points. Over three years, price indices seldom differ by more than 2 points a year.", gt=0
    )
    max_move: float = threshold(
        5.0,
        "For a table made elsewhere, as a multiple of the largest one-period move in history. Supervisors' "
        "tables go up to about 3, so more than this is taken for a slip or for other units.",
        gt=0,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        support = context.fitted(generator).scenarios_
        if not support:
            summary = "The model has no named scenarios, since no variable measures unemployment or output."
            return Outcome(status="skipped", summary=summary)
        cases, concerns = {}, []
        for name in support:
            try:
                cases[name] = ScenarioCase.drawn(context, generator, name)
            except StresskitError as refusal:
                text = f"The model cannot produce the {spoken(name)} scenario."
                concerns.append(
                    Concern("fail", text, str(refusal), "Take this scenario from another source.")
                )
        fidelity = {
            name: _fidelity(
                case, context.paths(generator, name).diagnostics.get("share_meeting_rule", np.nan)
            )
            for name, case in cases.items()
            if name in case.labeller.scenarios
        }
        concerns += [*self._judge_fidelity(fidelity, support), *_judge_order(cases), *_judge_support(support)]
        for case in cases.values():
            concerns += coherence.judge_spreads(case, self.max_inflation_gap)
        exhibits: list[Exhibit] = [_fidelity_table(cases, fidelity)] if cases else []
        if SEVERE in cases and (moves := coherence.moves(cases[SEVERE])):
            concerns += coherence.judge_moves(moves)
            exhibits.append(coherence.moves_table(moves))
        metrics = {
            f"{measure}_{name}": share
            for name, shares in fidelity.items()
            for measure, share in vars(shares).items()
        }
        if not fidelity:
            text = "No scenario could be tested against a rule."
            concerns.append(Concern("inconclusive", text, context.labeller().describe(), "Review the paths."))
            return conclude("", concerns, metrics, exhibits)
        least = min(shares.meets_rule for shares in fidelity.values())
        share = "All" if least == 1 else f"At least {np.floor(100 * least):.0f}%"
        return conclude(f"{share} of each scenario's paths meet its rule.", concerns, metrics, exhibits)

    def check_scenario(self, case: ScenarioCase) -> Outcome:
        fastest = fastest_moves(case)
        concerns = [
            *judge_speed(fastest, self.max_move),
            *coherence.judge_spreads(case, self.max_inflation_gap),
        ]
        metrics = {"fastest_move": max(fastest.values(), default=np.nan)}
        if np.isnan(case.values[..., case.labeller.drivers]).all():
            text = "The severity cannot be measured."
            concerns.append(Concern("inconclusive", text, "It lacks unemployment and output.", "Add either."))
            return conclude("", concerns, metrics, [])
        label = str(case.labeller.label(case.values, case.jump_off)[0])
        mislabelled = list(judge_label(case, label))
        columns, figures = _severity(case)
        row: list[Cell] = [spoken(case.label) or "none", spoken(label), *figures]
        exhibits: list[Exhibit] = [
            Table(
                title="Severity",
                columns=["Its label", "By the rule", *columns],
                rows=[row],
                note=case.labeller.describe(),
            )
        ]
        if (case.label or label) == SEVERE and (moves := coherence.moves(case)):
            concerns += coherence.judge_moves(moves)
            exhibits.append(coherence.moves_table(moves))
        found = case.measures()
        metrics |= {"unemployment_rise": found.unemployment_rise[0], "output_fall": found.output_fall[0]}
        headline = "" if mislabelled else f"By the label rule, the scenario is {spoken(label)}."
        return conclude(headline, [*mislabelled, *concerns], metrics, exhibits)

    def _judge_fidelity(
        self, fidelity: dict[str, Fidelity], support: dict[str, Support]
    ) -> Iterator[Concern]:
        for name, shares in fidelity.items():
            action = "Do not hand on this scenario's paths without screening them."
            if shares.meets_rule < self.min_fidelity:
                by_rule = support[name].follows_rule
                other = "" if by_rule else " The user's examples, not the rule, define it."
                evidence = f"{shares.meets_rule:.0%} of them meet the rule.{other}"
                text = f"The {spoken(name)} paths are often not {spoken(name)}."
                yield Concern("fail" if by_rule else "warn", text, evidence, action)
            elif shares.starts_in_time < self.min_fidelity:
                evidence = f"It starts on time in {shares.starts_in_time:.0%} of the paths."
                yield Concern("warn", f"The {spoken(name)} stress often starts late.", evidence, action)
            elif shares.before_selection < 1 - self.min_fidelity:
                evidence = f"Before selection, {percent(shares.before_selection)} of its paths met the rule."
                text = f"The {spoken(name)} scenario comes from selecting paths more than from the model."
                yield Concern(
                    "pass", text, evidence, "Expect its paths to lie just beyond the rule's threshold."
                )


def _fidelity(case: ScenarioCase, before_selection: float) -> Fidelity:
    labels = case.labeller.label(case.values, case.jump_off)
    in_time = np.nan if case.label == "baseline" else np.mean(case.measures().onset >= 1)
    return Fidelity(float(np.mean(labels == case.label)), float(in_time), before_selection)


def _judge_order(cases: dict[str, ScenarioCase]) -> Iterator[Concern]:
    stress = {name: float(np.median(cases[name].measures().severe)) for name in BY_SEVERITY if name in cases}
    for milder, harsher in pairwise(stress):
        if stress[harsher] <= stress[milder]:
            yield Concern(
                "fail",
                f"The {spoken(harsher)} scenario is no worse than the {spoken(milder)} one.",
                f"Its median path goes {stress[harsher]:.0%} of the way to the severe threshold, against "
                f"{stress[milder]:.0%}.",
                "Do not use the scenarios as a ladder of severity.",
            )


def _judge_support(support: dict[str, Support]) -> Iterator[Concern]:
    if extrapolated := [spoken(name) for name, evidence in support.items() if evidence.extrapolated]:
        yield Concern(
            "warn",
            f"The {listed(extrapolated)} paths are extrapolated: the model had no example to learn from.",
            "Neither the history nor the library holds such an episode.",
            "Have an economist review the paths, or add published scenarios as a library.",
        )


def _severity(case: ScenarioCase) -> tuple[list[str], list[Cell]]:
    found = case.measures()
    figures = {
        "unemployment": found.unemployment_rise.clip(0),
        "output": found.output_fall.clip(0),
        "inflation": found.inflation,
    }
    roles = [role for role in SEVERITY_COLUMNS if role in case.labeller.roles]
    return [SEVERITY_COLUMNS[role] for role in roles], [
        rounded(np.median(figures[role]), 1) for role in roles
    ]


def _fidelity_table(cases: dict[str, ScenarioCase], fidelity: dict[str, Fidelity]) -> Table:
    unknown = Fidelity(np.nan, np.nan, np.nan)
    columns = _severity(next(iter(cases.values())))[0]
    return Table(
        title="How well each scenario matches its label",
        columns=["Scenario", "Meet the rule", "Start on time", "Both, before selection", *columns],
        rows=[
            [spoken(name), *map(percent, vars(fidelity.get(name, unknown)).values()), *_severity(case)[1]]
            for name, case in cases.items()
        ],
        note="Paths that miss the rule are drawn again, so the share before selection shows how much the "
        "model does unaided. Severity is the median over paths; inflation is the average up to the worst "
        "period.",
    )
