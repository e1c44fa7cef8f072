"""The Fed's severe scenario, from its label or four variables: `python -m benchmarks.scenario DATA`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pandas as pd

import stresskit
from benchmarks.datasets import HORIZON, PATHS, Dataset, fed
from benchmarks.forecast import geometric_mean
from benchmarks.peers import BankOfEngland, PlainVAR
from stresskit.arrays import Floats
from stresskit.data.library import Library, Scenario
from stresskit.statespace.scoring import fair_crps

YEARS = (2019, 2022, 2024, 2025)
SEVERE = "severely_adverse"
DRIVERS = ["Real GDP growth", "Unemployment rate", "3-month Treasury rate", "10-year Treasury yield"]
WITHHELD = [
    "House Price Index (Level)",
    "Mortgage rate",
    "Real disposable income growth",
    "Nominal disposable income growth",
]


@dataclass(frozen=True)
class Case:
    data: Dataset
    library: Library | None
    target: pd.DataFrame

    def errors(self, paths: Floats) -> pd.Series:
        """Mean CRPS for each variable. A single path is scored by its absolute error."""
        paths, actual = self.data.link(paths), self.data.link(self.target.to_numpy())
        crps = fair_crps(paths, actual) if len(paths) > 1 else np.abs(paths[0] - actual)
        return pd.Series(crps.mean(axis=0), self.target.columns)


def published_cases(folder: Path) -> list[Case]:
    cases = []
    for year in YEARS:
        data = fed(folder, year)
        earlier = sorted(path for path in (folder / "fed").iterdir() if int(path.name[:4]) < year)
        table = _severe_table(stresskit.read_scenarios(folder / "fed" / str(year))).path
        cases.append(Case(data, stresskit.read_scenarios(earlier), table[data.history.columns]))
    return cases


def crisis_case(folder: Path) -> Case:
    data = fed(folder)
    return Case(replace(data, history=data.history.loc[:"2007Q4"]), None, data.history.loc["2008Q1":"2011Q1"])


def peer_errors(cases: list[Case], crisis: Case) -> dict[str, pd.Series]:
    return {
        "label": _mean([case.errors(_worst_percent(case)) for case in cases]),
        "last year": _mean([case.errors(_last_years_shocks(case)) for case in cases]),
        "expansion": _mean([case.errors(_bank_expansion(case)) for case in cases]),
        "2008": crisis.errors(_bank_expansion(crisis)),
    }


def product_errors(
    cases: list[Case], crisis: Case, name: str, seed: int, **settings: Any
) -> dict[str, pd.Series]:
    def fitted(case: Case, library: Library | None) -> Any:
        generator = stresskit.make_generator(name, horizon=HORIZON, random_state=seed, **settings)
        return generator.fit(case.data.history, library=library)

    def expanded(generator: Any, case: Case, scenario: str | None = SEVERE) -> pd.Series:
        return case.errors(generator.sample(PATHS, scenario, given=case.target[DRIVERS]).values)

    generators = [(fitted(case, case.library), case) for case in cases]
    errors = {"label": _mean([case.errors(g.sample(PATHS, SEVERE).values) for g, case in generators])}
    try:
        errors["expansion"] = _mean([expanded(generator, case) for generator, case in generators])
    except stresskit.StresskitError:  # A model without noise cannot hold values fixed.
        return errors
    errors["withheld"] = _mean(
        [expanded(fitted(case, _without(case.library, WITHHELD)), case) for case in cases]
    )
    before_crisis = fitted(crisis, None)
    errors["2008"] = expanded(before_crisis, crisis, None)
    errors["2008, labelled"] = expanded(before_crisis, crisis)
    return errors


def ratios(errors: dict[str, pd.Series], peers: dict[str, pd.Series]) -> dict[str, float]:
    free = peers["label"].index.difference(DRIVERS)
    tasks = {
        "label": ("label", peers["label"].index),
        "expansion": ("expansion", free),
        "withheld": ("expansion", pd.Index(WITHHELD)),
        "2008": ("2008", free),
        "2008, labelled": ("2008", free),
    }
    return {
        task: geometric_mean((errors[task] / peers[peer])[variables].to_numpy())
        for task, (peer, variables) in tasks.items()
        if task in errors
    }


def _mean(errors: list[pd.Series]) -> pd.Series:
    return pd.concat(errors, axis=1).mean(axis=1)


def _severe_table(library: Library) -> Scenario:
    return max((s for s in library if s.label == SEVERE), key=lambda scenario: scenario.jump_off)


def _without(library: Library | None, columns: list[str]) -> Library:
    return Library(
        tuple(replace(s, path=s.path.drop(columns=columns, errors="ignore")) for s in library or ())
    )


def _worst_percent(case: Case) -> Floats:
    history = case.data.history
    paths = PlainVAR(case.data).fit(history).sample(history, 200_000, 0)
    peaks = paths[..., list(history.columns).index("Unemployment rate")].max(axis=1)
    return paths[np.argsort(peaks)[-2000:]]


def _last_years_shocks(case: Case) -> Floats:
    assert case.library is not None
    history, previous = case.data.history, _severe_table(case.library)
    then = (history if previous.context is None else previous.context)[history.columns]
    shift = case.data.link(history.iloc[-1].to_numpy()) - case.data.link(
        then.loc[previous.jump_off].to_numpy()
    )
    shift[history.columns.str.contains("growth|inflation|Volatility")] = 0
    path = case.data.unlink(case.data.link(previous.path[history.columns].to_numpy()) + shift)
    return np.where(history.columns.str.contains("Treasury"), path.clip(0.1), path)[None]


def _bank_expansion(case: Case) -> Floats:
    history = case.data.history
    peer = BankOfEngland(case.data).fit(history).draw_coefficients(history, PATHS, 0)
    return peer.forecast(PATHS, case.target[DRIVERS])


def main(folder: Path, seeds: int = 1) -> None:
    cases, crisis = published_cases(folder), crisis_case(folder)
    peers = peer_errors(cases, crisis)
    rows = {"last year's shocks": ratios({"label": peers["last year"]}, peers)}
    rows["stresskit bvar"] = ratios(product_errors(cases, crisis, "bvar", 0), peers)
    rows |= {f"cvae, seed {s}": ratios(product_errors(cases, crisis, "cvae", s), peers) for s in range(seeds)}
    print("The peers' mean CRPS:", pd.DataFrame(peers).round(2), sep="\n")
    print("Relative to the VAR's worst percent (label) or the Bank of England's bvar (the rest):")
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    cyclopts.run(main)
