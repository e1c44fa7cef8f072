"""Responses, and the user's own evidence on them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import stresskit
from stresskit import StresskitError
from tests.shocks.conftest import effect, fit
from tests.shocks.test_effects import EQUITY, GDP, RATE, U

ARREARS = "Card arrears"


@pytest.fixture(scope="module")
def monetary(generator):
    return stresskit.responses(generator, "monetary")


def test_they_are_what_sample_applies(generator, monetary):
    for name, moved in effect(generator, {"monetary": 1}).items():
        assert_allclose(monetary.median[name], np.median(moved, axis=0), atol=1e-9)


def test_they_have_bands_and_sources(monetary):
    assert monetary.lower.loc[6, GDP] < 1.3 * monetary.median.loc[6, GDP] < monetary.upper.loc[6, GDP] < 0
    assert monetary.upper.loc[1, RATE] - monetary.lower.loc[1, RATE] == pytest.approx(0, abs=1e-9)
    assert monetary.source[[GDP, U, ARREARS]].tolist() == ["prior", "data", "data"]
    assert len(monetary.to_frame()) == monetary.median.size
    assert len(monetary.plot([GDP, U]).axes) == 2


def test_they_can_be_handed_back_as_elasticities(generator, monetary):
    found = effect(generator, {"monetary": {"size": [1, 2], "elasticities": monetary.median}})
    for name, moved in effect(generator, {"monetary": [1, 2]}).items():
        assert_allclose(found[name], moved, atol=1e-6)


def test_a_table_replaces_what_it_states_and_the_rest_follows(generator):
    table = pd.DataFrame({GDP: [-1.0, -2.0], ARREARS: [0.4, np.nan]}, [4, 8])
    found = effect(generator, {"monetary": {"size": 2, "elasticities": table}})
    assert_allclose(found[GDP][0, [3, 7]], [100 * (0.99**2 - 1), 100 * (0.98**2 - 1)])
    assert_allclose(found[ARREARS][0, :4], [0.2, 0.4, 0.6, 0.8])
    assert found[RATE][0, 0] == pytest.approx(2)
    assert found[U][0, 7] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    "text",
    [
        "Flood,,\nReal GDP,Card arrears,Remark\n%,-,\n-0.5,0.1,peak\n-1,,\nSource: a study,,\n",
        "Quarter,Real GDP,Card arrears\n1,-0.5,0.1\n2,-1,\n",
        "\ufeffReal GDP;Card arrears\r\n-0,5;0,1\r\n-1;\r\n",
    ],
)
def test_a_shock_of_ones_own_from_a_file(generator, tmp_path, text):
    (tmp_path / "flood.csv").write_text(text, encoding="utf-8")
    found = effect(generator, {"flood": {"size": [0, 1], "elasticities": tmp_path / "flood.csv"}})
    assert_allclose(found[GDP][0, :3], [0, -0.5, -1], atol=1e-9)
    assert found[ARREARS][0, 1] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Real GDB\n-1\n", "Did you mean 'Real GDP'"),
        ("Real GDP\n-1\nlow\n-1\n", "row 3, column A"),
        ("Real GDP;Policy rate\n-1,234;1\n", "plain number"),
        ("Period,Real GDP\n2,-1\n1,-1\n", "count periods"),
        ("Policy rate\n0\n1\n", "own variable"),
        ("Real GDP\n", "a row of numbers"),
    ],
)
def test_a_bad_table_is_named(generator, tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(StresskitError, match=message):
        generator.sample(8, shocks={"monetary": {"elasticities": tmp_path / "table.csv"}})


def test_a_strong_series_overrules_the_prior_in_any_units(history):
    shocks = np.random.default_rng(1).standard_normal(len(history))
    true = lfilter([0, -1.5], [1, -0.8], np.eye(13)[0])
    economy = history.assign(
        **{
            RATE: history[RATE] + 3 + lfilter([1], [1, -0.7], shocks),
            GDP: history[GDP] * np.exp(lfilter([0, -1.5], [1, -0.8], shocks) / 100),
        }
    )
    generator, series = fit(economy), pd.Series(shocks, history.index)
    found = stresskit.responses(generator, "monetary", series=series)
    assert_allclose(found.median[GDP], true, atol=0.45)
    assert np.mean((found.lower[GDP] <= true) & (true <= found.upper[GDP])) > 0.6
    assert found.source[GDP] == "data"
    in_basis_points = effect(generator, {"monetary": {"series": 100 * series}})
    assert_allclose(in_basis_points[GDP][0], found.median[GDP], atol=1e-6)


def test_noise_leaves_the_prior_and_later_dates_are_not_read(generator, monetary):
    months = pd.period_range("1980-01", "2025-12", freq="M")
    noise = pd.Series(np.random.default_rng(2).normal(0, 0.05, len(months)), months)
    found, cut = (effect(generator, {"monetary": {"series": each}}) for each in (noise, noise[:"2019-12"]))
    assert_allclose(found[GDP][0], monetary.median[GDP], atol=0.15)
    assert_allclose(found[EQUITY], cut[EQUITY])
    with pytest.raises(StresskitError, match="shares 8 periods"):
        generator.sample(8, shocks={"monetary": {"series": noise["2018-01":]}})
