"""The report's sections on the loss and on reverse stress."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stresskit.arrays import Floats
from stresskit.evaluation.attempts import Failure
from stresskit.evaluation.results import Finding
from stresskit.exhibits import Chart, Exhibit, Panel, Series
from stresskit.generators.base import Generator
from stresskit.generators.paths import Paths
from stresskit.prose import counted, listed, spoken, titled
from stresskit.scenarios.drawing import key_variables, line, odds, paths_chart, table_of
from stresskit.scenarios.loss_check import TOLERANCE, LossReplay
from stresskit.scenarios.loss_regression import LossRegression
from stresskit.scenarios.losses import Loss, risk_measures
from stresskit.scenarios.result import Part
from stresskit.scenarios.reverse import ReverseStress
from stresskit.scenarios.settings import LossDesign

_LEVELS = np.linspace(0.01, 0.99, 50)
_MOST_DRIVERS = 8


def loss_model(settings: LossDesign, loss: Loss, replay: LossReplay | None, horizon: int) -> Part:
    span = f"the {counted(loss.horizon or horizon, 'period')} after the jump-off"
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
        text[0] += f" It comes from {settings.function}. Of losses by period, the {loss.summary} is taken."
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
        "no boom raise the loss. The regression's own noise is not added, so the losses vary only with the "
        "economy."
    )
    if len(aside := regression.set_aside):
        text += (
            f" It leaves out {counted(len(aside), 'period')} in or after an extreme move, from {aside[0]}."
        )
    return text


def losses(
    loss: Loss, level: float, samples: Mapping[str, Mapping[str, Paths | Failure]], paths: Mapping[str, Paths]
) -> Part:
    """`samples` are by scenario and generator, the subject first."""
    measures, curves, refusals = {}, [], {}
    for scenario, by_generator in samples.items():
        for place, (key, sample) in enumerate(by_generator.items()):
            if not isinstance(sample, Paths):
                refusals[f"{key} has no figures for {spoken(scenario)}."] = str(sample)
                continue
            measures[titled(scenario), key] = risk_measures(loss, sample, level)
            if place == 0:
                curves.append(_curve(titled(scenario), loss(sample)))
    table = pd.DataFrame(measures).T.rename_axis(["scenario", "generator"])
    subject = table.index[0][1]
    own = pd.DataFrame(table.xs(subject, level="generator"))
    own["representative path"] = [loss(path)[0] for path in paths.values()]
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
        exhibits.append(table_of("The loss by scenario and generator", table, note))
        text += _cost_of_swapping(table["mean"], subject)
    return Part("Losses", [*text, *(f"{what} {why}" for what, why in refusals.items())], exhibits)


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


def reverse(generator: Generator, found: ReverseStress, loss: Loss) -> Part:
    if not found.found:
        return Part("Reverse stress", found.notes, [])
    drivers = found.drivers[found.drivers.abs().max(axis=1) > 0].head(_MOST_DRIVERS)
    text = [
        f"Under the forecast, the loss reaches {found.threshold:g} ({loss.units}) with a probability of "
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
            "Paths that breach", found.scenarios, key_variables(generator.variables_, list(drivers.index))
        ),
        table_of(
            "What drives each breach",
            drivers,
            "The loss that goes if this variable alone follows the forecast's median. The rows need not "
            "add up.",
        ),
    ]
    return Part("Reverse stress", [*text, *found.notes], exhibits)
