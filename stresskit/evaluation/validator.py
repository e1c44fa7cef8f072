"""The base class of validators, and the one way to run them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from stresskit.evaluation.results import Finding, Outcome, Result, Section, Threshold, Use
from stresskit.generators.protocols import NotOffered
from stresskit.settings import Settings

if TYPE_CHECKING:
    from stresskit.evaluation.context import Context


def threshold(default: float, reason: str, **limits: Any) -> Any:
    """Declare a setting that decides a verdict. Reports print its value beside `reason`."""
    return Field(default=default, description=reason, json_schema_extra={"threshold": True}, **limits)


class Validator(Settings):
    """One test of a generator. Its fields are its settings in a suite."""

    title: ClassVar[str] = ""
    purpose: ClassVar[str] = ""
    """The question that the test answers, in plain words."""
    method: ClassVar[str] = ""
    section: ClassVar[Section] = "diagnostics"
    uses: ClassVar[tuple[Use, ...]] = ()
    """The uses of a model whose verdicts this test bears on. It always bears on the overall one."""
    compares: ClassVar[bool] = False
    """Whether the summary sets the model beside challengers. Reports then print it on their first page."""
    challengers_too: ClassVar[bool] = True
    """Whether a run tests every generator, or only the one under validation."""

    @abstractmethod
    def check(self, context: "Context", generator: str) -> Outcome:
        """Test the generator that has this key in the run."""

    def check_settings(self, context: "Context") -> None:
        """Raise a `StresskitError` for a setting that does not fit the run, to stop it before any test."""

    def thresholds(self) -> list[Threshold]:
        """The settings declared with `threshold`."""
        listed = []
        for name, field in type(self).model_fields.items():
            if field.json_schema_extra == {"threshold": True}:
                value, reason = getattr(self, name), field.description or ""
                if value != field.default:
                    reason = f"Changed from the default of {field.default:g}, whose reason is: {reason}"
                listed.append(Threshold(name=name, value=value, reason=reason))
        return listed


def planned_checks(validators: Mapping[str, Validator], context: "Context") -> list[tuple[str, str]]:
    """The (validator name, generator key) pairs that a run goes through."""
    for validator in validators.values():
        validator.check_settings(context)
    return [
        (name, key)
        for name, validator in validators.items()
        for key in (context.keys if validator.challengers_too else [context.subject])
    ]


def run_validator(name: str, validator: Validator, context: "Context", key: str) -> Result:
    """Run one validator on one generator. A crash becomes `error`, and what it lacks `skipped`."""
    return result_of(name, validator, key, lambda: validator.check(context, key))


def result_of(name: str, validator: Validator, key: str, check: Callable[[], Outcome]) -> Result:
    """Call `check`, and put the validator's account of itself around the outcome."""
    try:
        outcome = check()
        if not isinstance(outcome, Outcome):
            raise TypeError(f"it returned {type(outcome).__name__} in place of an Outcome")
    except NotOffered as reason:
        outcome = Outcome(status="skipped", summary=str(reason))
    except Exception as error:
        outcome = _crashed(validator.title or name, error)
    return Result(
        **{field: getattr(outcome, field) for field in Outcome.model_fields},
        validator=name,
        generator=key,
        title=validator.title or name,
        purpose=validator.purpose,
        method=validator.method,
        section=validator.section,
        uses=list(validator.uses),
        compares=validator.compares,
        thresholds=validator.thresholds(),
    )


def _crashed(title: str, error: Exception) -> Outcome:
    cause = f"{type(error).__name__}: {error}"
    finding = Finding(
        severity="high",
        text=f"The test “{title}” could not be completed, so it gives no assurance.",
        evidence=cause,
        action="Remove the cause and run the validation again.",
    )
    return Outcome(status="error", summary=f"The test could not be completed. {cause}", findings=[finding])
