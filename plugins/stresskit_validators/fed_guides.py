"""The distance of a US severely adverse scenario from the Federal Reserve's guides."""

from collections.abc import Iterator
from pathlib import Path

from stresskit import StresskitError
from stresskit.api import counted, listed
from stresskit.api.validators import Context, Outcome, ScenarioCase, Validator, read_names, threshold
from stresskit.exhibits import Cell, Table
from stresskit_validators.guides import Guide, GuideReading, Guides
from stresskit_validators.wording import Concern, conclude

SEVERE = "severely_adverse"
ONLY_SEVERE = Outcome(status="skipped", summary="The guides apply only to a severely adverse scenario.")


class FedGuides(Validator):
    title = "The Federal Reserve's guides"
    purpose = "How does the severely adverse scenario compare with the guides that the Fed sets for its own?"
    method = (
        "The peak or trough of the median path, and the quarter in which it comes, are set beside the guide "
        "for each variable that the scenario has. The guides bind only the Fed's own design, and only for "
        "the United States. So a milder scenario draws a warning, a harsher one or other timing is only "
        "noted, and none fails."
    )
    section = "scenarios"
    uses = ("scenarios",)
    challengers_too = False

    file: Path | None = None
    """Guides to use in place of the built-in ones."""
    applies: bool | None = None
    """By default the guides apply if the columns' names show the history to be of their economy."""
    slack: float = threshold(
        0.05, "Some guides name a single figure, so a scenario within 5% of the guide's move meets it.", ge=0
    )

    def check_settings(self, context: Context) -> None:
        self._book()

    def check(self, context: Context, generator: str) -> Outcome:
        if SEVERE not in context.fitted(generator).scenarios_:
            return ONLY_SEVERE
        try:
            case = ScenarioCase.drawn(context, generator, SEVERE)
        except StresskitError as refusal:
            return Outcome(status="skipped", summary=f"There is no severely adverse scenario. {refusal}")
        return self.check_scenario(case)

    def check_scenario(self, case: ScenarioCase) -> Outcome:
        if (case.label or case.by_rule) != SEVERE:
            return ONLY_SEVERE
        book, case = self._book(), case.adjusted
        if not (_economy(case) == book.economy if self.applies is None else self.applies):
            summary = f"The guides are for the {book.economy.upper()}, and the history is not marked as such."
            return Outcome(status="skipped", summary=summary)
        readings = [(guide, reading) for guide in book.guides if (reading := guide.read(case))]
        if not readings:
            return Outcome(
                status="skipped", summary="The scenario has none of the variables that have a guide."
            )
        depths = [self._depth(*pair) for pair in readings]
        table = Table(
            title="The severely adverse scenario beside the guides",
            columns=["Peak or trough of", "Scenario", "Guide", "Depth", "In quarter", "Guide's quarter"],
            rows=[_row(*pair, depth) for pair, depth in zip(readings, depths, strict=True)],
            note=" ".join([book.source, *(guide.note for guide, _ in readings if guide.note)]),
        )
        milder = [pair for pair, depth in zip(readings, depths, strict=True) if depth == "milder"]
        mistimed = [
            guide.name for guide, r in readings if not guide.quarters[0] <= r.quarter <= guide.quarters[1]
        ]
        metrics = {"guides": len(readings), "on_time": len(readings) - len(mistimed)}
        metrics |= {depth: depths.count(depth) for depth in ("milder", "within", "harsher")}
        headline = f"The scenario was set beside {counted(len(readings), 'guide')}"
        headline += "." if milder else ", and is no milder."
        if mistimed:
            headline += f" Its timing differs for {listed(mistimed)}."
        return conclude(headline, _judge(milder), metrics, [table])

    def _book(self) -> Guides:
        return Guides.read(self.file or Path(__file__).with_suffix(".toml"))

    def _depth(self, guide: Guide, reading: GuideReading) -> str:
        low = reading.low - self.slack * abs(reading.low - reading.start)
        high = reading.high + self.slack * abs(reading.high - reading.start)
        if low <= reading.reached <= high:
            return "within"
        return "harsher" if (reading.reached > high) == (guide.extreme == "peak") else "milder"


def _judge(milder: list[tuple[Guide, GuideReading]]) -> Iterator[Concern]:
    if milder:
        yield Concern(
            "warn",
            f"The scenario is milder than the guides for {listed(guide.name for guide, _ in milder)}.",
            " ".join(f"{g.name}: {_figure(g, r.reached)}, against {_range(g, r)}." for g, r in milder),
            "Where a supervisor's severity is needed, set these variables to the guides.",
        )


def _economy(case: ScenarioCase) -> str | None:
    """That of the variables which define the labels, or else the only one that any name shows."""
    meanings, _ = read_names(tuple(variable.name for variable in case.variables))
    of_roles = {meanings[i].economy for i in case.labeller.roles.values()} - {None}
    economies = of_roles or {meaning.economy for meaning in meanings} - {None}
    return economies.pop() if len(economies) == 1 else None


def _figure(guide: Guide, value: float) -> str:
    return f"{value:+.0f}%" if guide.percent else f"{value:.1f}"


def _range(guide: Guide, reading: GuideReading) -> str:
    if guide.percent and reading.low <= -100:
        return f"{_figure(guide, reading.high)} or lower"
    return " to ".join(dict.fromkeys(_figure(guide, end) for end in (reading.low, reading.high)))


def _row(guide: Guide, reading: GuideReading, depth: str) -> list[Cell]:
    quarters = " to ".join(dict.fromkeys(map(str, guide.quarters)))
    return [
        guide.name,
        _figure(guide, reading.reached),
        _range(guide, reading),
        depth,
        reading.quarter,
        quarters,
    ]
