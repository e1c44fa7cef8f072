"""The histories that the benchmarks run on, and how each is scored.

Which columns are logged is written out here, so that neither the score nor the peers depend on what stresskit
infers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import stresskit
from stresskit.arrays import Floats
from stresskit.data.embedded import us_history

HORIZON = 13
PATHS = 1000


@dataclass(frozen=True)
class Dataset:
    name: str
    history: pd.DataFrame
    first_origin: str
    trending: Sequence[str] = ()
    """Scored as 100·log; the peers that need stationary series difference them."""
    positive: Sequence[str] = ()
    """Scored as 100·log."""
    additive: Sequence[str] = ()
    """Scored as they are, and differenced like the trending ones."""
    refit_every: int = 8
    paths: int = PATHS

    @property
    def logged(self) -> np.ndarray:
        return self.history.columns.isin([*self.trending, *self.positive])

    @property
    def differenced(self) -> np.ndarray:
        return self.history.columns.isin([*self.trending, *self.additive])

    def link(self, values: Floats) -> Floats:
        linked = np.array(values, dtype=float)
        linked[..., self.logged] = 100 * np.log(linked[..., self.logged])
        return linked

    def unlink(self, linked: Floats) -> Floats:
        return np.where(self.logged, np.exp(linked.clip(-7e4, 7e4) / 100), linked)


def fed(folder: Path, year: int = 2026) -> Dataset:
    history = stresskit.read_history(_fed_file(folder, year, "domestic"))
    levels = [name for name in history if "(Level)" in name]
    return Dataset("Fed domestic", history, "2004Q4", levels[:3], levels[3:], refit_every=4)


def development(folder: Path) -> list[Dataset]:
    """With the Fed's domestic history, the main data on which the defaults were chosen."""
    trending = [
        "GDPC1",
        "PCECC96",
        "GPDIC1",
        "INDPRO",
        "PAYEMS",
        "CPIAUCSL",
        "OILPRICEx",
        "S&P 500",
        "M2REAL",
    ]
    fred = _fred(folder)[[*trending, "UNRATE", "FEDFUNDS", "GS10", "BAA", "HOUST"]]
    abroad = stresskit.read_history(_fed_file(folder, 2026, "international")).loc["1980":]
    abroad = abroad[[name for name in abroad if name.startswith(("Japan", "U.K."))]]
    euro = _euro(folder)
    logs = {
        "a": np.log(euro.YER),
        "b": np.log(euro.YED).diff(),
        "c": np.log1p(euro.STN / 100) / 4,
        "d": np.log1p(euro.LTN / 100) / 4,
        "e": np.log(euro.EXR / euro.YED),
        "f": np.log(euro.COMPR),
    }
    return [
        Dataset("Embedded US", us_history(), "1984Q4"),
        Dataset("FRED-QD, 14 series", fred, "1989Q4", trending, ["HOUST"]),
        Dataset("Japan and UK", abroad, "1999Q4", [name for name in abroad if "exchange" in name]),
        Dataset("Euro area, unnamed logs", pd.DataFrame(logs).iloc[1:], "1994Q4", additive=list("aef")),
    ]


def held_out(folder: Path) -> list[Dataset]:
    """Data to whose forecast scores no default was tuned."""
    euro_trending = ["PCR", "GCR", "ITR", "XTR", "MTD", "WRN", "LNN", "EEN"]
    euro = _euro(folder)[[*euro_trending, "URX"]]
    bank = stresskit.read_history(folder / "layouts" / "boe-2025-bank-capital-stress-test-scenarios.xlsx")
    uk_trending = ["UK real GDP", "UK CPI", "UK residential property price index", "UK equity prices"]
    uk_spreads = ["Sterling IG corporate bond spread"]
    uk = bank[
        [*uk_trending, *uk_spreads, "UK unemployment rate", "Bank Rate", "Secured lending to UK individuals"]
    ]
    asia = bank.filter(regex="^(China|Hong Kong|India|Singapore)").dropna(axis=1)
    debt = stresskit.read_history(folder / "layouts" / "ecb_data_portal.csv").dropna(axis=1).iloc[:, :8]
    debt = debt.set_axis([f"country {i + 1}" for i in range(debt.shape[1])], axis=1)
    return [
        Dataset("Euro area, other series", euro, "1994Q4", euro_trending),
        Dataset("United Kingdom", uk, "2011Q4", uk_trending, uk_spreads),
        Dataset("Asia", asia, "2011Q4", [name for name in asia if "unemployment" not in name]),
        Dataset("Household debt, unnamed", debt, "2011Q4", additive=list(debt)),
        _wide(folder),
    ]


def _wide(folder: Path) -> Dataset:
    whole = _fred(folder).loc["1970":"2025Q2"].dropna(axis=1)
    growing = whole.loc[:, (whole > 0).all() & ((whole.diff(4) > 0).mean() > 0.65)]
    # FRED-QD holds many near-duplicates, such as a total beside its main part.
    repeated = np.triu(np.log(growing).diff().corr().abs() > 0.8, 1).any(axis=0)
    wide = growing.loc[:, ~repeated].iloc[:, :36].join(whole[["CIVPART", "AWHMAN", "GS1", "AAA"]])
    names = [f"series {i + 1}" for i in range(wide.shape[1])]
    return Dataset("FRED-QD, 40 unnamed", wide.set_axis(names, axis=1), "2004Q4", names[:-4], paths=200)


def _fred(folder: Path) -> pd.DataFrame:
    return stresskit.read_history(folder / "fred" / "2026-02-QD.csv")


def _euro(folder: Path) -> pd.DataFrame:
    return stresskit.read_history(folder / "layouts" / "awm19up18.csv")


def _fed_file(folder: Path, year: int, table: str) -> Path:
    files = (folder / "fed" / str(year)).iterdir()
    return next(file for file in files if "historic" in file.name.lower() and table in file.name.lower())
