"""Charts and tables of a latent code and its training."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from stresskit.api import spoken
from stresskit.api.validators import LatentCodes
from stresskit.exhibits import Chart, Exhibit, Panel, Series, Table
from stresskit_validators import latent
from stresskit_validators.wording import numbers, rounded

MAX_POINTS = 150


def latent_exhibits(codes: LatentCodes, curves: pd.DataFrame) -> list[Exhibit]:
    return [_code_chart(codes), _priors(codes), *_training_chart(curves)]


def _code_chart(codes: LatentCodes) -> Chart:
    kl = np.sort(latent.kl_by_dimension(codes))[::-1]
    bars = Series(name="KL divergence", x=[str(i + 1) for i in range(len(kl))], y=numbers(kl), style="bars")
    centred = codes.mean - codes.mean.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
    places, labels = centred @ axes[[0, -1]].T, np.array(codes.labels, dtype=str)
    points = []
    for label in dict.fromkeys(labels):
        x, y = places[labels == label][:: -(-len(labels) // MAX_POINTS)].T
        points.append(Series(name=_label(label), x=x.round(3).tolist(), y=numbers(y), style="points"))
    return Chart(
        title="What the latent code holds",
        panels=[
            Panel(title="KL divergence by dimension", x_label="Largest first", y_label="Nats", series=[bars]),
            Panel(
                title="The windows' codes",
                x_label="First principal component",
                y_label="Second",
                series=points,
            ),
        ],
        note=f"The first {latent.dimensions_in_use(kl)} of the {len(kl)} dimensions hold "
        f"{latent.MOST:.0%} of the divergence, and any others are all but unused.",
        annex=True,
    )


def _priors(codes: LatentCodes) -> Table:
    labels = np.array(codes.labels, dtype=str)
    names, counts = np.unique(labels, return_counts=True)
    usual = names[counts.argmax()]
    centre = {name: codes.prior_mean[labels == name].mean(axis=0) for name in names}
    width = {name: np.exp(codes.prior_log_var[labels == name].mean(axis=0) / 2) for name in names}
    return Table(
        title="Where the model places each scenario's codes",
        columns=["Label", "Distance", "Width"],
        rows=[
            [
                _label(name),
                rounded(np.linalg.norm((centre[name] - centre[usual]) / width[usual])),
                rounded(np.mean(width[name] / width[usual])),
            ]
            for name in names
        ],
        note=f"The prior of each label that the history has, measured from that of {_label(usual)} in its "
        "standard deviations. A stress is expected to lie further out and to be wider.",
        annex=True,
    )


def _label(name: str) -> str:
    return "unlabelled" if name in ("", "None") else spoken(str(name))


def _training_chart(curves: pd.DataFrame) -> Iterator[Chart]:
    shown = curves.reset_index(drop=True).iloc[:: max(len(curves) // MAX_POINTS, 1)]
    epochs = [float(epoch + 1) for epoch in shown.index]
    titles = {"reconstruction": "Reconstruction term", "kl": "KL divergence", "beta": "Weight on the KL term"}
    panels = [
        Panel(
            title=title,
            x_label="Epoch",
            y_label="Weight" if name == "beta" else "Nats",
            series=[Series(name="Training", x=epochs, y=numbers(shown[name]))],
        )
        for name, title in titles.items()
        if name in shown and len(shown) > 1
    ]
    if panels:
        yield Chart(title="Training curves", panels=panels, annex=True)
