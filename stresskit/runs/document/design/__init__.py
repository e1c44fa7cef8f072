"""The words and exhibits for a design's numbers: its sections of the report, and the committee workbook."""

from stresskit.runs.document.design import losses, scenarios, weights
from stresskit.runs.document.design.exhibits import Part
from stresskit.scenarios.result import DesignResult

__all__ = ["Part", "design_parts"]


def design_parts(result: DesignResult) -> list[Part]:
    design, parts = result.design, [scenarios.accounts(result), scenarios.representatives(result)]
    parts += [scenarios.own_scenario(result, name) for name in design.scenarios]
    if result.weighted:
        parts.append(weights.weighted(result, result.weighted))
    if result.reversion:
        parts.append(weights.long_run(result, result.reversion))
    if design.tables or design.checks:
        parts.append(scenarios.tables_and_checks(result))
    if design.loss and result.losses:
        parts += [
            losses.loss_model(design.loss, result.losses),
            losses.losses(result.losses, design.loss.level),
        ]
        if result.reverse:
            parts.append(losses.reverse(result, result.reverse, design.loss.units))
    return parts + [scenarios.overlay(result, name) for name in result.overlaid]
