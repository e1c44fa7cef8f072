"""Which shocks hit, and how hard. All of it is plain data, as a suite or a narrative's file states it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from stresskit.errors import BadSetting, unknown_name
from stresskit.files import read_toml
from stresskit.settings import Settings

Policy = Literal["responds", "held"]

READY = {file.stem: file for file in sorted((Path(__file__).parent / "narratives").glob("*.toml"))}
FACTOR_OF = {
    "monetary": "policy_rate",
    "demand": "output",
    "cost_push": "prices",
    "oil": "oil",
    "credit_spread": "credit_spread",
    "term_premium": "long_rate",
    "equity": "equity",
    "house_prices": "house_prices",
    "exchange_rate": "currency",
    "currency": "currency",
}
"""Each shock's own variable. `exchange_rate` is as the table quotes it; a higher `currency` is stronger."""


class Shock(Settings):
    """One shock. A bare number or list stands for its `size`.

    Attributes
    ----------
    size : float or list of float
        The deviation of its own variable in the first period, or period by period: points for rates and
        inflation, percent for prices and output.
    added : bool
        Whether `size` is what it would do alone, so that the other shocks move its variable further.
    variable : str, optional
        The column to take as its own variable.
    elasticities : pandas.DataFrame, mapping or file name, optional
        Responses to a size of 1, with a row for each period and a column for each variable.
    series : pandas.Series, mapping or file name, optional
        Past values of the shock, by date, to estimate the responses from.
    column : str, optional
        Which column of the file of `series` holds them.
    """

    size: float | list[float] = 1.0
    added: bool = False
    variable: str | None = None
    elasticities: dict[str, list[float | None]] | str | None = None
    series: dict[str, float] | str | None = None
    column: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_size(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | cls) else {"size": value}

    @field_validator("size", mode="before")
    @classmethod
    def _numbers(cls, value: Any) -> Any:
        size = np.asarray(value if np.ndim(value) < 2 else None)
        if size.dtype.kind not in "iuf" or not size.size or not np.isfinite(size).all():
            raise ValueError("give a number, or a list with a number for each period")
        return size.tolist()

    @field_validator("elasticities", "series", mode="before")
    @classmethod
    def _plain(cls, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            periods = {"period": value.index.tolist()} if value.index.dtype.kind == "i" else {}
            return periods | value.astype(object).where(value.notna(), None).to_dict("list")
        if isinstance(value, pd.Series):
            return value.dropna().groupby(lambda date: str(date)).sum().to_dict()
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.elasticities is not None and self.series is not None:
            raise ValueError("give elasticities or a series, not both")
        if self.column is not None and not isinstance(self.series, str):
            raise ValueError("column chooses within the file of series")
        return self

    @property
    def files(self) -> dict[str, str]:
        return {
            key: file for key in ("elasticities", "series") if isinstance(file := getattr(self, key), str)
        }


class Narrative(Settings):
    """Shocks that hit together. `sample` takes one as its `shocks`.

    Attributes
    ----------
    shocks : dict of str to Shock
    policy : {"responds", "held"}
    one_in : float, optional
        Scale all the shocks until the rarest of them is as far out as one in so many forecast paths.
    moves_given : bool
        Whether given values and conditions describe the paths before the shocks, and not after.
    worldwide : bool
        Whether other economies' satellites are hit as the home economy is. By default only oil does that.
    periods_per_year : int, optional
        The frequency in which the lists are written, if it may differ from the model's.
    title, description : str
    """

    shocks: dict[str, Shock] = Field(min_length=1)
    policy: Policy = "responds"
    one_in: float | None = Field(default=None, gt=2, le=10_000)
    moves_given: bool = False
    worldwide: bool = False
    periods_per_year: Literal[1, 4, 12] | None = None
    title: str = ""
    description: str = ""

    @property
    def files(self) -> list[Path]:
        """The files of elasticities and of series that it reads."""
        return [Path(file) for shock in self.shocks.values() for file in shock.files.values()]


Shocks = Narrative | Mapping[str, Any] | str | os.PathLike[str]


def is_narrative(name: str) -> bool:
    return name in READY or name.lower().endswith(".toml")


def narrative(source: Shocks, /, *, folder: str | os.PathLike[str] = ".", **changes: Any) -> Narrative:
    """A ready narrative, one from a file, or one made of shocks.

    Parameters
    ----------
    source : str, path, mapping or Narrative
        `rate_shock`, `oil_spike`, `housing_crash`, `sovereign_stress` or `tariff_war`; a TOML file like
        theirs; or shocks by name.
    folder : path
        Where the names of files start from.
    **changes
        Any attribute of `Narrative`, such as `one_in=100`. `shocks` are added to the source's own, and None
        changes nothing.

    Returns
    -------
    Narrative
    """
    if isinstance(source, Narrative):
        stated = dict(source) | {"shocks": _located(source.shocks, Path(folder))}
    elif isinstance(source, Mapping):
        stated = {"shocks": _located(source, Path(folder))}
    elif isinstance(source, str | os.PathLike):
        file = READY.get(os.fspath(source), Path(folder, source))
        if not is_narrative(os.fspath(source)):
            if source in FACTOR_OF:
                raise BadSetting(f"Give the shock a size, as in {{{source!r}: 1.0}}.")
            raise unknown_name("narrative", source, READY)
        stated = dict(Narrative.parse(read_toml(file), str(file)))
        stated["shocks"] = _located(stated["shocks"], file.parent)
    else:
        raise BadSetting(f"Shocks are sizes by name, as in {{'monetary': 1.0}}; got {source!r}.")
    stated["shocks"] = stated["shocks"] | _located(changes.pop("shocks", None) or {}, Path(folder))
    found = Narrative.parse(stated | {k: v for k, v in changes.items() if v is not None}, "the shocks")
    for name, shock in found.shocks.items():
        if name not in FACTOR_OF and shock.elasticities is None and shock.series is None:
            raise unknown_name("shock", name, FACTOR_OF)
    return found


def _located(shocks: Mapping[str, Any], folder: Path) -> dict[str, Shock]:
    parsed = {
        name: Shock.parse(each if isinstance(each, Mapping | Shock) else {"size": each}, f"the shock {name}")
        for name, each in shocks.items()
    }
    return {
        name: shock.model_copy(update={key: str(folder / file) for key, file in shock.files.items()})
        for name, shock in parsed.items()
    }


def stated_narrative(shocks: Shocks | None, policy: Policy | None) -> Narrative | None:
    """From the arguments of `sample`. Without shocks, policy has nothing to respond to."""
    if policy not in (None, *get_args(Policy)):
        raise unknown_name("policy", policy, get_args(Policy))
    if shocks is None or (isinstance(shocks, Mapping) and not shocks):
        return None
    return narrative(shocks, policy=policy)
