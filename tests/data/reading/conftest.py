import re

import pytest

from stresskit.data.reading import read_history


@pytest.fixture
def read_text(tmp_path):
    """Read indented text as a file."""

    def read(text, name="data.csv", **options):
        (tmp_path / name).write_text(re.sub(r"\n +", "\n", text) + "\n", encoding="utf-8")
        return read_history(tmp_path / name, **options)

    return read
