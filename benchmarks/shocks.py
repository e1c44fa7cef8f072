"""Responses beside FRB/US's, and their signs on real tables: `python -m benchmarks.shocks DATA`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import stresskit

FRBUS = {
    "real_gdp": "Real GDP growth",
    "unemployment": "Unemployment rate",
    "inflation_yoy": "CPI inflation rate",
    "equity_wealth": "Dow Jones Total Stock Market Index (Level)",
}
OWN = {
    "monetary": "policy_rate",
    "demand": "real_gdp",
    "oil": "oil",
    "credit_spread": "bbb_spread",
    "term_premium": "yield_10y",
    "equity": "equity_wealth",
    "house_prices": "house_prices",
    "exchange_rate": "exchange_rate",
}
HELD_QUARTERS = 12
ADVERSE = {"monetary": 1, "demand": -1, "cost_push": 1, "oil": 50, "credit_spread": 1, "term_premium": 1}
ADVERSE |= {"equity": -20, "house_prices": -10, "currency": 10}
WORSE_IF_HELD = ("demand", "credit_spread", "term_premium", "equity", "house_prices")


def tables(folder: Path) -> dict[str, Callable[[], pd.DataFrame]]:
    files = {
        "Fed": "fed/2026/2026_Final_Historic_Domestic.csv",
        "Bank of England": "layouts/boe-2025-bank-capital-stress-test-scenarios.xlsx",
        "Euro area": "layouts/awm19up18.csv",
    }
    found = {name: partial(stresskit.read_history, folder / file) for name, file in files.items()}
    for code, rows in pd.read_csv(folder / "world/panel.csv", index_col=1).groupby("economy"):
        table = rows.drop(columns="economy").set_axis(pd.PeriodIndex(rows.index, freq="Q"))
        table = table.loc["1980Q1":"2022Q4"].dropna(axis=1, thresh=40)
        if {"Real GDP index", "Unemployment rate"} <= set(table):
            found[str(code)] = partial(table.dropna, subset="Real GDP index")
    return found


def wrong_signs(history: pd.DataFrame) -> list[str]:
    """From shocked less unshocked paths, in the second year."""
    generator = stresskit.make_generator("ar", random_state=0).fit(history)
    before = generator.sample(32).columns
    roles = {variable.role: variable for variable in generator.variables_}
    output, unemployment = roles["output"], roles["unemployment"].name
    assets = [v.name for v in generator.variables_ if v.category in ("equity", "property")]

    def effect(shock: str, policy: str = "responds") -> dict[str, float]:
        after = generator.sample(32, shocks={shock: ADVERSE[shock]}, policy=policy).columns
        found = {name: float(np.mean((after[name] - before[name])[:, 4:8])) for name in before}
        if output.kind == "growth_rate":
            level = np.cumsum(after[output.name] - before[output.name], axis=1) / 4
        else:
            level = 100 * np.log(after[output.name] / before[output.name])
        return found | {output.name: float(level[:, 4:8].mean())}

    wrong = []
    for shock in ADVERSE:
        found = effect(shock)
        if not found[output.name] < 0 < found[unemployment]:
            wrong.append(f"{shock}: output or unemployment")
        if shock == "monetary":
            wrong += [f"monetary: {name}" for name in assets if not found[name] < 0]
            wrong += ["monetary: size"] * (not -2 < found[output.name] < -0.2)
        if shock in WORSE_IF_HELD and not effect(shock, "held")[output.name] <= found[output.name] + 1e-9:
            wrong.append(f"{shock}: held")
    return wrong


def beside_frbus(folder: Path) -> pd.DataFrame:
    """The largest response in three years, with each shock's own variable on FRB/US's path."""
    generator = stresskit.make_generator("bvar", random_state=0).fit(tables(folder)["Fed"]())
    rows = {}
    for (shock, policy), theirs in pd.read_csv(folder / "shocks/frbus_responses.csv").groupby(
        ["shock", "policy"], sort=False
    ):
        theirs = theirs.iloc[:HELD_QUARTERS]
        if shock == "cost_push":
            size = 4 * theirs["inflation_yoy"].iloc[:4].diff().fillna(theirs["inflation_yoy"])
        else:  # Where FRB/US has one impulse, so has this. House prices and oil build up.
            size = theirs[OWN[shock]].iloc[: HELD_QUARTERS if shock in ("house_prices", "oil") else 1]
        ours = stresskit.responses(generator, shock, size.tolist(), policy=policy)
        median = ours.median.iloc[:HELD_QUARTERS].copy()
        median["CPI inflation rate"] = median["CPI inflation rate"].rolling(4, min_periods=1).sum() / 4
        row = {}
        for column, name in FRBUS.items():
            row[column, "ours"], row[column, "FRB/US"] = (
                max(each, key=abs) for each in (median[name], theirs[column])
            )
        gdp = FRBUS["real_gdp"]
        period = median[gdp].abs().idxmax()
        row["GDP's band", "5%"], row["GDP's band", "95%"] = (
            ours.lower.loc[period, gdp],
            ours.upper.loc[period, gdp],
        )
        row["GDP's quarter", "ours"], row["GDP's quarter", "FRB/US"] = (
            period,
            theirs["real_gdp"].abs().argmax() + 1,
        )
        rows[shock, policy] = row
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    print(beside_frbus(data).round(2).to_string())
    results = {name: wrong_signs(read()) for name, read in tables(data).items()}
    print(
        f"\nEvery sign is right on {sum(not wrong for wrong in results.values())} of {len(results)} tables."
    )
    for name, wrong in results.items():
        for each in wrong:
            print(f"{name}: {each}")
