import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import stresskit
from stresskit.data import embedded


@pytest.fixture(scope="package")
def nation():
    """The embedded economy, with simulated house prices, a long rate and a corporate yield."""
    table = embedded.us_history().loc["1975":"2007Q4"]
    table = table[["Real GDP growth", "Unemployment rate", "CPI inflation rate", "3-month Treasury rate"]]
    noise = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(3, len(table))))
    long = 0.7 * table["3-month Treasury rate"] + 3 + 0.3 * noise[0]
    more = {
        "10-year Treasury yield": long,
        "BBB corporate yield": long + 2 * np.exp(0.15 * noise[1]),
        "House price index": 100 * np.exp((1 + noise[2]).cumsum() / 100),
    }
    return table.assign(**more)


@pytest.fixture(scope="package")
def wander(nation):
    def wander(size, seed=0, persistence=0.8):
        shocks = np.random.default_rng(100 + seed).normal(0, size, len(nation))
        return lfilter([1], [1, -persistence], shocks)

    return wander


@pytest.fixture(scope="package")
def regions(nation, wander):
    """Region i moves 0.6 + 0.1·i times as much as the nation."""
    columns = {}
    for i in range(8):
        slope = 0.6 + 0.1 * i
        columns[f"Region {i} unemployment rate"] = 1 + slope * nation["Unemployment rate"] + wander(0.1, i)
        prices = nation["House price index"] ** slope * np.exp(wander(0.005, 10 + i, 1))
        columns[f"Region {i} house price index"] = prices
    return pd.DataFrame(columns)


@pytest.fixture(scope="package")
def fit():
    def fit(table, name="var", **settings):
        return stresskit.make_generator(name, random_state=0, **settings).fit(table)

    return fit


@pytest.fixture(scope="package")
def regional(fit, nation, regions):
    return fit(nation.join(regions))
