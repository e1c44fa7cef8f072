"""Whether named scenarios are what their labels say."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stresskit import Paths, StresskitError
from stresskit.api import counted, listed, spoken
from stresskit.api.validators import Context, NotOffered, Outcome, ScenarioCase, Support, threshold
from stresskit.exhibits import Cell, Exhibit, Table
from stresskit_validators.coherence import JudgesCoherence
from stresskit_validators.comovement import Comovement
from stresskit_validators.designed import fastest_moves, judge_label, judge_speed
from stresskit_validators.direction import (
    SEVERE,
    JudgesDirection,
    Move,
    count_wrong,
    judge_moves,
    moves_table,
    unstressed,
)
from stresskit_validators.wording import Concern, conclude, percent, rounded

BY_SEVERITY = ("baseline", "adverse", SEVERE)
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


class Scenarios(JudgesDirection, JudgesCoherence):
    title = "Scenario fidelity and coherence"
    purpose = (
        "Is each scenario what its name says, are they ordered by severity, and do they make economic sense?"
    )
    method = (
        "Every path is labelled by the rule that labels history, and must match the name under which it was "
        "drawn. Stress must start on time, and grow from baseline to adverse to severely adverse. In every "
        "downturn, designed ones included, each variable must move the way that economic convention expects, "
        "or else the way that it has moved with downturns in this history (null: no correlation). Neither "
        "source depends on the model. Paths must be possible and stable, and keep the history's identities, "
        "order of borrowing costs, range of yield curves and seasons. A table made elsewhere follows its "
        "author's idea of severity, so it fails on its label only if a stress holds no downturn, or a "
        "baseline a severe one."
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
    max_move: float = threshold(
        5.0,
        "For a table made elsewhere, as a multiple of the largest one-period move in history. Supervisors' "
        "tables go up to about 3, so more than this is taken for a slip or for other units.",
        gt=0,
    )

    def check(self, context: Context, generator: str) -> Outcome:
        support = context.fitted(generator).scenarios_
        cases, concerns, absent = {}, [], "The model has no named scenarios."
        designed = [name for name in context.designed if name != "forecast" and generator == context.subject]
        for name in dict.fromkeys([*support, *designed]):
            try:
                cases[name] = ScenarioCase.drawn(context, generator, name)
            except NotOffered as reason:
                absent = str(reason)
            except StresskitError as refusal:
                text = f"The model cannot produce the {spoken(name)} scenario."
                concerns.append(
                    Concern("fail", text, str(refusal), "Take this scenario from another source.")
                )
        if not cases and not concerns:
            labels = context.labeller()
            return Outcome(status="skipped", summary=absent if labels.available else labels.sources())
        support = {name: each for name, each in support.items() if name in cases}
        ruled = {name: case for name, case in cases.items() if name in case.labeller.scenarios}
        if context.offering(generator).fitted_here:
            fidelity = {
                name: _fidelity(case, context.designed.get(name) or context.paths(generator, name))
                for name, case in ruled.items()
            }
            concerns += self._judge_fidelity(fidelity, support)
        else:
            fidelity = {name: _fidelity(case, None) for name, case in ruled.items()}
            concerns += [concern for case in ruled.values() for concern in judge_label(case)]
        concerns += [*_judge_order(ruled), *_judge_support(support), *self.judge_settings(cases.values())]
        concerns += self.judge_coherence({spoken(name): case for name, case in cases.items()})
        moves = self._moves(cases, unstressed(context, generator))
        concerns += judge_moves({spoken(name): each for name, each in moves.items()}, context.material)
        exhibits: list[Exhibit] = [_fidelity_table(cases, fidelity)] if cases else []
        exhibits += [moves_table(name, each, annex=name != SEVERE) for name, each in moves.items()]
        metrics = {
            f"{measure}_{name}": share
            for name, shares in fidelity.items()
            for measure, share in vars(shares).items()
        }
        metrics["wrong_way"] = count_wrong(moves.values())
        if fidelity and not context.offering(generator).fitted_here:
            agree = sum(name == case.by_rule for name, case in ruled.items())
            headline = f"The label rule agrees with {agree} of the model's {counted(len(ruled), 'label')}."
        elif fidelity:
            least = min(shares.meets_rule for shares in fidelity.values())
            share = "All" if least == 1 else f"At least {np.floor(100 * least):.0f}%"
            headline = f"{share} of each scenario's paths meet its rule."
        else:
            headline, text = "", "No scenario could be tested against a rule."
            concerns.append(Concern("inconclusive", text, context.labeller().describe(), "Review the paths."))
        return conclude(headline, concerns, metrics, exhibits, context.material)

    def check_scenario(self, case: ScenarioCase) -> Outcome:
        name, material = spoken(case.label) or "given", case.material_names
        fastest = fastest_moves(case.adjusted)
        moves = self.moves(case, Comovement.of(case.adjusted))
        concerns = [
            *judge_moves({name: moves}, material),
            *judge_speed(fastest, self.max_move, material),
            *self.judge_coherence({name: case}),
            *self.judge_settings([case]),
        ]
        metrics = {"fastest_move": max(fastest.values(), default=np.nan), "wrong_way": count_wrong([moves])}
        exhibits: list[Exhibit] = [moves_table(name, moves)] if moves else []
        if np.isnan(case.values[..., case.labeller.drivers]).all():
            text = "The severity cannot be measured."
            concerns.append(Concern("inconclusive", text, "It lacks unemployment and output.", "Add either."))
            return conclude("", concerns, metrics, exhibits, material)
        mislabelled = list(judge_label(case))
        columns, figures = _severity(case)
        severity = Table(
            title="Severity",
            columns=["Its label", "By the rule", *columns],
            rows=[[spoken(case.label) or "none", spoken(case.by_rule), *figures]],
            note=case.labeller.describe(),
        )
        found = case.measures()
        metrics |= {
            "unemployment_rise": float(np.median(found.unemployment_rise)),
            "output_fall": float(np.median(found.output_fall)),
        }
        headline = "" if mislabelled else f"By the label rule, the scenario is {spoken(case.by_rule)}."
        return conclude(headline, [*mislabelled, *concerns], metrics, [severity, *exhibits], material)

    def _moves(self, cases: dict[str, ScenarioCase], reference: ScenarioCase | None) -> dict[str, list[Move]]:
        """Of the scenarios that are downturns."""
        pasts = {tuple(case.names): case for case in cases.values()}
        past = {names: Comovement.of(case.adjusted) for names, case in pasts.items()}
        found = {name: self.moves(case, past[tuple(case.names)], reference) for name, case in cases.items()}
        return {name: moves for name, moves in found.items() if moves}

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
        selected = {
            spoken(name): f"{percent(shares.before_selection)} for {spoken(name)}"
            for name, shares in fidelity.items()
            if shares.before_selection < 1 - self.min_fidelity <= shares.meets_rule
        }
        if selected:
            yield Concern(
                "pass",
                f"The {listed(selected)} paths come from selection more than from the model.",
                f"The share that met the rule before selection was {listed(selected.values())}.",
                "Expect the paths to lie just beyond the rule's threshold.",
            )


def _fidelity(case: ScenarioCase, paths: Paths | None) -> Fidelity:
    in_time = np.nan if case.label == "baseline" else np.mean(case.measures().onset >= 1)
    before_selection = paths.diagnostics.get("share_meeting_rule", np.nan) if paths else np.nan
    return Fidelity(case.labels.count(case.label) / len(case.labels), float(in_time), before_selection)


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
    if extrapolated := {spoken(name): each for name, each in support.items() if each.extrapolated}:
        evidence = "Neither the history nor the library holds such an episode."
        if elsewhere := sum(each.elsewhere for each in extrapolated.values()):
            evidence += f" The model learned from {counted(elsewhere, 'episode')} in its pre-training."
        yield Concern(
            "pass",
            f"The {listed(extrapolated)} paths are extrapolated: this history has no example of them.",
            evidence,
            "Have an economist review the paths, or add published scenarios as a library.",
            restricts=True,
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
