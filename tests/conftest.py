from pathlib import Path

import pytest
from hypothesis import settings

from stresskit.data import embedded

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data files, which are not distributed, are not in ../shared/data")
    return folder


@pytest.fixture
def us_history():
    return embedded.us_history()
