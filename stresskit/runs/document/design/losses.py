"""The report's sections on the loss and on reverse stress."""

from pathlib import Path

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.evaluation.results import Finding
from stresskit.exhibits import Chart, Exhibit, Panel, Series
from stresskit.prose import counted, listed, spoken, titled
from stresskit.runs.document.design.exhibits import Part, line, odds, paths_chart, table_of
from stresskit.scenarios.loss_check import TOLERANCE
from stresskit.scenarios.loss_regression import LossRegression
from stresskit.scenarios.measures import key_variables
from stresskit.scenarios.result import DesignResult, LossFigures
from stresskit.scenarios.reverse import ReverseStress
from stresskit.scenarios.settings import LossDesign

_LEVELS = np.linspace(0.01, 0.99, 50)
_MOST_DRIVERS = 8


def loss_model(settings: LossDesign, figures: LossFigures) -> Part:
    loss, replay = figures.loss, figures.replay
    span = f"the {counted(loss.horizon or 0, 'period')} after the jump-off"
    text = [f"The loss is in {loss.units}, over {span}."]
    exhibits: list[Exhibit] = []
    if isinstance(loss.function, LossRegression):
        text = [f"{text[0]} It is the {loss.summary} of the series over them.", _method(loss.function)]
        effects = loss.function.effects().rename("sum of coefficients").rename_axis("driver").to_frame()
        note = (
            "A growth rate enters as it is, and any other driver as its change, in percent if it is logged."
        )
        exhibits.append(table_of("The loss regression", effects, note))
    else:
        named = settings.function
        source = Path(named).name if isinstance(named, str) else getattr(named, "__name__", "a function")
        text[0] += f" It comes from {source}. Of losses by period, the {loss.summary} is taken."
    if replay is None:
        unchecked = "No loss series was given, so the function was not checked against its worst episode."
        return Part("The loss model", [*text, unchecked], exhibits)
    evidence = (
        f"From {replay.actual.iloc[0]:.4g} in {replay.actual.index[0]}, on the economy that followed, the "
        f"model peaks at {replay.modelled.max():.4g} in {replay.modelled.idxmax()}. The series peaked at "
        f"{replay.actual.max():.4g} in {replay.actual.idxmax()}. The model gives {replay.share_of_rise:.0%} "
        f"of that rise, where {1 - TOLERANCE:.0%} to {1 + TOLERANCE:.0%} is accepted."
    )
    verdict = (
        f"The loss model {'reproduces' if replay.reproduced else 'does not reproduce'} its worst episode."
    )
    text.append(
        f"{verdict} {evidence} This is no test out of sample, if the model was fitted to that episode."
    )
    lines = [line("Actual", replay.actual, observed=True), line("Modelled", replay.modelled)]
    exhibits.append(
        Chart(title="The worst episode, replayed", panels=[Panel(y_label=loss.units, series=lines)])
    )
    action = "Change the drivers or the loss function before relying on the stressed losses."
    finding = Finding(severity="high", text=verdict, evidence=evidence, action=action)
    return Part("The loss model", text, exhibits, findings=[] if replay.reproduced else [finding])


def _method(regression: LossRegression) -> str:
    known = regression.series.dropna().index
    text = (
        f"{'The logarithm of ' if regression.logarithmic else ''}{regression.series.name}, known from "
        f"{known[0]} to {known[-1]}, is regressed on its own last value (coefficient "
        f"{regression.persistence:.2f}) and on the latest {regression.lags} moves of "
        f"{listed(regression.names, 20)}. The fit minimises the errors of whole simulated paths, and lets "
        "no boom raise the loss. Each sampled path also draws its own coefficients and a run of past "
        "residuals, so the distribution holds the regression's own error. A single path has its mean loss."
    )
    if len(aside := regression.set_aside):
        text += (
            f" It leaves out {counted(len(aside), 'period')} in or after an extreme move, from {aside[0]}."
        )
    return text


def losses(figures: LossFigures, level: float) -> Part:
    loss, table = figures.loss, figures.measures.rename(index=titled, level="scenario")
    subject = table.index[0][1]
    own = pd.DataFrame(table.xs(subject, level="generator"))
    own["representative path"] = figures.single.rename(index=titled)
    curves = [_curve(titled(name), values) for name, values in figures.distributions.items()]
    note = (
        f"In {loss.units}. Value at risk and expected shortfall are at {100 * level:g}%, and blank where "
        "the sample is too small for that; more paths cure it. Each s.e. is a Monte Carlo standard error."
    )
    panel = Panel(x_label=f"Loss ({loss.units})", y_label="Share of paths below (%)", series=curves)
    exhibits: list[Exhibit] = [
        table_of("The loss by scenario", own, note),
        Chart(title="The distribution of the loss", panels=[panel]),
    ]
    text = [
        f"Under the forecast the mean loss is {own['mean'].iloc[0]:.4g}. Only the forecast's figures are "
        "probabilities of loss: those of any other scenario hold if that scenario comes about."
    ]
    if len(table) > len(own):
        exhibits.append(table_of("The loss by scenario and generator", table, note, annex=True))
        text += _cost_of_swapping(table["mean"], subject)
    text += [
        f"{key} has no figures for {spoken(name)}. {why}" for (name, key), why in figures.refusals.items()
    ]
    return Part("Losses", text, exhibits, sheet="Losses")


def _curve(name: str, losses: Floats) -> Series:
    return Series(name=name, x=np.quantile(losses, _LEVELS).tolist(), y=(100 * _LEVELS).tolist())


def _cost_of_swapping(means: pd.Series, subject: str) -> list[str]:
    own = means.xs(subject, level="generator")
    scenario, key = means.index[int(means.sub(own, level="scenario").abs().argmax())]
    if key == subject:
        return []
    return [
        f"Swapping the generator matters most for {scenario.lower()}, where {key} gives a mean loss of "
        f"{means[scenario, key]:.4g} against {own[scenario]:.4g} from {subject}."
    ]


def reverse(result: DesignResult, found: ReverseStress, units: str) -> Part:
    if not found.found:
        return Part("Reverse stress", found.notes, [])
    drivers = found.drivers[found.drivers.abs().max(axis=1) > 0].head(_MOST_DRIVERS)
    text = [
        f"Under the forecast, the loss reaches {found.threshold:g} ({units}) with a probability of "
        f"{odds(found.probability)} ({found.probability:.3g}, with a Monte Carlo error of "
        f"{found.error:.1g}). The paths that breach fall into "
        f"{counted(len(found.scenarios), 'distinct group')}, and each is shown by an average that only just "
        "breaches."
    ]
    if len(drivers):
        text.append(f"The loss is driven most by {listed(drivers.index[:3])}.")
    ways = found.ways.assign(share=100 * found.ways["share"]).rename(
        columns={"share": "share of breaches (%)"}
    )
    exhibits: list[Exhibit] = [
        table_of("Ways to breach the threshold", ways.rename(index=titled)),
        paths_chart(
            "Paths that breach",
            found.scenarios,
            key_variables(result.generator.variables_, list(drivers.index)),
        ),
        table_of(
            "What drives each breach",
            drivers,
            "The loss that goes if this variable alone follows the forecast's median. The rows need not "
            "add up.",
        ),
    ]
    return Part("Reverse stress", [*text, *found.notes], exhibits, sheet="Reverse stress")
