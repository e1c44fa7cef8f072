"""The US history that stresskit runs on when it is given none."""

from importlib.metadata import distribution

import pandas as pd

DEFAULT_JUMP_OFF = "2007Q4"

_LEVELS = {
    "realgdp": "Real GDP growth",
    "realcons": "Real consumption growth",
    "realinv": "Real investment growth",
    "realdpi": "Real disposable income growth",
}
_RATES = {"unemp": "Unemployment rate", "infl": "CPI inflation rate", "tbilrate": "3-month Treasury rate"}


def us_history() -> pd.DataFrame:
    """statsmodels' public-domain `macrodata`, 1959Q2 to 2009Q3, in percent. Growth is annualised."""
    # Read in place, because importing statsmodels takes longer than most commands.
    file = distribution("statsmodels").locate_file("statsmodels/datasets/macrodata/macrodata.csv")
    table = pd.read_csv(str(file))
    table.index = pd.period_range(
        f"{table.year[0]}Q{table.quarter[0]}", periods=len(table), freq="Q", name="period"
    )
    levels = table[list(_LEVELS)]
    growth = 100 * ((levels / levels.shift()) ** 4 - 1)
    return growth.join(table[list(_RATES)]).rename(columns=_LEVELS | _RATES).iloc[1:]
