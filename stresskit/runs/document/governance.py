"""The model record, the monitoring plan, the audit trail, the map to a framework and the sign-off."""

from collections.abc import Iterator

from stresskit.exhibits import Cell
from stresskit.generators.paths import FORECAST
from stresskit.prose import titled
from stresskit.runs.document.data import span
from stresskit.runs.document.outline import Outline
from stresskit.runs.framework import Framework
from stresskit.runs.record import RunRecord

_BLANK = "Not recorded"
_SIGNED = ("Validated by", "Approved by", "Decision and conditions", "Date", "Next review")


def model_record(outline: Outline, record: RunRecord) -> None:
    outline.chapter("Model record", "record")
    subject = record.subject
    entered = [(titled(f), getattr(record.model, f)) for f in ("name", "version", "owner", "purpose", "tier")]
    rows = [(label, value or _BLANK) for label, value in entered]
    rows.append(
        ("Generator", subject.key if subject.key == subject.plugin else f"{subject.key} ({subject.plugin})")
    )
    rows.append(("Jump-off", str(record.history.index[-1])))
    if FORECAST in subject.paths:
        rows.append(("Horizon", span(subject.paths[FORECAST].periods)))
    outline.facts(rows)
    if not all(value for _, value in entered):
        outline.text("The model's owner should complete the record, in the [model] table of the suite.")


def monitoring_plan(outline: Outline, record: RunRecord) -> None:
    outline.chapter("Monitoring plan", "monitoring")
    outline.text(
        "Each time a new period is published, compare the actuals with the forecast stored in this run, "
        "using the command “stresskit monitor”. A breach of any trigger below sends the model back for "
        "review. At any one check a correct model would breach one of them about "
        f"{record.monitoring.false_alarm:.1%} of the time."
    )
    outline.table("Monitoring triggers", ["Trigger", "Breached when"], record.monitoring.triggers().items())
    outline.text(
        "Validate again before each stress-testing cycle, and after any change to the data, the variables, "
        "the settings or the software. “stresskit compare” shows what has changed between two runs."
    )


def software_section(outline: Outline, record: RunRecord) -> None:
    made = record.provenance
    outline.section("Third-party components", "components")
    packages = ", ".join(f"{name} {version}" for name, version in made.packages.items())
    outline.text(f"Python {made.python} with {packages}." if packages else "", "Software.")
    sources: dict[tuple[str, str], list[str]] = {}
    for plugin in made.plugins:
        sources.setdefault((f"{plugin.kind.title()}s", f"{plugin.distribution} {plugin.version}"), []).append(
            plugin.name
        )
    rows = ([kind, ", ".join(names), package] for (kind, package), names in sources.items())
    outline.table("Plugins used", ["Kind", "Names", "Package"], rows)
    outline.table("Input files", ["File", "SHA-256 begins"], ([n, h[:16]] for n, h in made.inputs.items()))


def audit_trail(outline: Outline, record: RunRecord) -> None:
    made = record.provenance
    outline.section("Run manifest", "manifest")
    facts = {"Run at": made.created, "Seed": made.seed, "Settings, SHA-256": made.settings_hash or None}
    outline.facts((label, str(value)) for label, value in facts.items() if value is not None)
    outline.text(
        "The file manifest.json, beside this report, holds every setting and the hash of every plugin, "
        "model and output. “stresskit verify” finds any file that has changed since."
    )


def framework_map(outline: Outline, framework: Framework) -> None:
    outline.section("Map to the framework")
    outline.text(
        f"The map follows {framework.title}. It shows where evidence is to be found, and makes no claim "
        "that an "
        f"expectation is met. Check it against the current text. {framework.note}".strip()
    )
    places = outline.places | {"sign_off": outline.next_section}  # It follows at once.
    outline.table(
        "Where this report bears on the framework",
        ["Part", "Subject", "Sections", "Left to the firm"],
        _map_rows(framework, places),
    )


def _map_rows(framework: Framework, places: dict[str, str]) -> Iterator[list[Cell]]:
    for item in framework.expectations:
        sections = ", ".join(f"§{places[topic]}" for topic in item.evidence)
        yield [item.reference, item.asks, sections or None, item.left_to_firm or None]


def sign_off(outline: Outline) -> None:
    outline.section("Sign-off", "sign_off")
    outline.text(
        "This report was written by software. It is evidence for a validation, and approves nothing."
    )
    outline.facts((label, "") for label in _SIGNED)
