"""Signs on real tables."""

import pytest

from benchmarks.shocks import tables, wrong_signs


@pytest.mark.parametrize("name", ["Fed", "Bank of England", "JPN"])
def test_signs_are_right(shared_data, name):
    assert wrong_signs(tables(shared_data)[name]()) == []
