import pytest

import stresskit
from stresskit.data.embedded import us_history


@pytest.fixture(scope="session")
def history():
    return us_history().loc[:"2007Q4"]


@pytest.fixture(scope="session")
def model(history):
    return stresskit.make_generator("var", random_state=0).fit(history)
