import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import stresskit


def simulated(periods=200, per_year=4, seed=0):
    """An economy in which rates rise in booms, so that history alone gives the wrong signs."""
    rng = np.random.default_rng(seed)

    def slow(size, kept=0.9):
        rho = kept ** (4 / per_year)
        return lfilter([size * np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal(periods))

    def index(growth, gap):
        return 100 * np.exp((growth * np.arange(periods) / per_year + gap) / 100)

    cycle, inflation = slow(2), 2.5 + slow(1, 0.8)
    unemployment, long = 6 - 0.5 * cycle + slow(0.2), 7 + 0.2 * cycle + slow(0.6)
    table = {
        "Real GDP": index(2, cycle),
        "Unemployment rate": unemployment,
        "Inflation": inflation,
        "Policy rate": 6 + 0.5 * cycle + slow(0.6),
        "10-year yield": long,
        "BBB corporate yield": long + 2.5 - 0.1 * cycle + slow(0.2),
        "Equity index": index(6, 4 * cycle + slow(15)),
        "House price index": index(4, 2 * cycle + slow(6, 0.97)),
        "Oil price": index(3, 3 * cycle + slow(30)),
        "Exchange rate (per US dollar)": index(1, slow(10, 0.97)),
        "Card arrears": 1 + 0.6 * unemployment + slow(0.1),
    }
    frequency = {1: "Y", 4: "Q", 12: "M"}[per_year]
    return pd.DataFrame(table, pd.period_range(end="2019-12", periods=periods, freq=frequency, name="period"))


def fit(history, name="bvar", variables=None, **settings):
    """The series with no category stays in the core, unless `variables` says otherwise."""
    variables = {column: {"follows": []} for column in history if column == "Card arrears"} | (
        variables or {}
    )
    return stresskit.make_generator(name, variables=variables, random_state=0, **settings).fit(history)


def effect(generator, shocks, policy=None, n=64, **request):
    """Shocked less unshocked paths `(n, H)` by variable: in percent for what is modelled in logs."""
    before = generator.sample(n, **request).columns
    after = generator.sample(n, shocks=shocks, policy=policy, **request).columns
    return {
        v.name: 100 * (after[v.name] / before[v.name] - 1) if v.is_amount else after[v.name] - before[v.name]
        for v in generator.variables_
    }


@pytest.fixture(scope="session")
def history():
    return simulated()


@pytest.fixture(scope="session")
def generator(history):
    return fit(history)
