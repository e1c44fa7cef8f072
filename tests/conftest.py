from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import stresskit
from stresskit.data import embedded

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests leave nothing in the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data files, which are not distributed, are not in ../shared/data")
    return folder


@pytest.fixture
def us_history():
    return embedded.us_history()


@pytest.fixture(scope="session")
def economy():
    """Each kind of variable, simulated, with overrides that do not leave them to inference."""
    rng = np.random.default_rng(3)
    shocks = rng.multivariate_normal(np.zeros(5), 0.5 * np.eye(5) + 0.5, 240)
    states = np.zeros_like(shocks)
    for t in range(1, len(states)):
        states[t] = np.array([0.4, 0.9, 0.7, 0.3, 0.6]) * states[t - 1] + shocks[t]
    table = pd.DataFrame(
        {
            "growth": 2 + states[:, 0],
            "base": 8 + 0.3 * states[:, 1],
            "loan": 11 + 0.3 * states[:, 1] + 0.2 * states[:, 2],
            "index": 100 * np.exp(np.cumsum(1 + 2 * states[:, 3]) / 100),
            "fear": 20 * np.exp(0.2 * states[:, 4]),
        },
        index=pd.period_range("1960Q1", periods=240, freq="Q", name="period"),
    )
    overrides = {
        "growth": {"kind": "growth_rate", "role": "output"},
        "base": {"kind": "interest_rate", "lower": 0},
        "loan": {"kind": "interest_rate", "base": "base", "min_spread": 0.1},
        "index": {"kind": "trending_level", "transform": "log_difference"},
        "fear": {"kind": "positive_level", "transform": "log"},
    }
    return table, overrides


@pytest.fixture(scope="session")
def fit_economy(economy):
    def fit(name="var", table=economy[0], **settings):
        return stresskit.make_generator(name, variables=economy[1], random_state=0, **settings).fit(table)

    return fit
