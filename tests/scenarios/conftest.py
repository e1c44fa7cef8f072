import pytest

import stresskit
from stresskit.data.embedded import us_history


@pytest.fixture(scope="package")
def generator():
    return stresskit.make_generator("var", horizon=8, random_state=0).fit(us_history().loc[:"2007Q4"])


@pytest.fixture(scope="package")
def forecast(generator):
    return generator.sample(20_000, random_state=1)
