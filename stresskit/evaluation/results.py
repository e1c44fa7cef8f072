"""What a validator returns."""

from typing import Literal

from stresskit.exhibits import Data, Exhibit

Status = Literal["pass", "warn", "fail", "inconclusive", "skipped", "error"]
Use = Literal["forecast", "scenarios", "expansion"]
Section = Literal["data", "soundness", "outcomes", "diagnostics", "scenarios", "stability"]
_EXCUSED: dict[Status, Status] = {"warn": "pass", "inconclusive": "skipped"}


class Threshold(Data):
    name: str
    value: float
    reason: str


class Finding(Data):
    """What is wrong (`text`), how that is known (`evidence`), how much it matters and what to do."""

    severity: Literal["high", "medium", "low"]
    text: str
    evidence: str
    action: str
    restricts: bool = False
    """Whether it limits a use without counting against the model, as a gap in the data does."""


class Outcome(Data):
    """One validator's verdict on one generator, with its evidence."""

    status: Status
    summary: str
    """The result in one or two plain sentences."""
    metrics: dict[str, float | None] = {}
    exhibits: list[Exhibit] = []
    findings: list[Finding] = []

    @property
    def counts_as(self) -> Status:
        """The status that goes into a verdict. A doubt that only restricts a use is no fault."""
        grave = [finding for finding in self.findings if finding.severity != "low"]
        excused = grave and all(finding.restricts for finding in grave)
        return _EXCUSED.get(self.status, self.status) if excused else self.status

    def _repr_html_(self) -> str:
        from stresskit.display import notebook_html

        texts = (finding.text for finding in self.findings if finding.text not in self.summary)
        return notebook_html(f"{self.status}: {self.summary}", *texts, *self.exhibits)


class Result(Outcome):
    """An outcome with everything that a reader needs to understand it."""

    validator: str
    generator: str
    title: str
    purpose: str = ""
    method: str = ""
    section: Section = "diagnostics"
    uses: list[Use] = []
    """The uses of the model that this result bears on."""
    compares: bool = False
    """Whether the summary sets the model beside challengers."""
    thresholds: list[Threshold] = []
