import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import stresskit
from stresskit.data import embedded
from stresskit.data.inference import infer_variables
from stresskit.data.seasons import has_seasons, seasonal_pattern
from stresskit.notes import GivenNote

U, GDP = "Unemployment rate", "Real GDP"
US = embedded.us_history()["1978":"2007"]
ADJUSTED = US[[U]].assign(**{GDP: 100 * ((1 + US["Real GDP growth"] / 100) ** 0.25).cumprod()})
POINTS, FACTORS = np.array([1.2, 0.3, -1.0, -0.5]), np.array([0.94, 1.0, 1.02, 1.043])


def with_seasons(table):
    quarter = table.index.quarter - 1
    return table.assign(**{U: table[U] + POINTS[quarter], GDP: table[GDP] * FACTORS[quarter]})


def fit(table, **settings):
    return stresskit.make_generator("bvar", random_state=0, **settings).fit(table)


@pytest.fixture(scope="module")
def plain():
    return fit(ADJUSTED)


@pytest.fixture(scope="module")
def model():
    return fit(with_seasons(ADJUSTED))


@pytest.mark.parametrize("per_year", [4, 12])
@pytest.mark.parametrize("years", [5, 40])
def test_series_without_seasons_are_almost_never_flagged(per_year, years):
    shocks = np.random.default_rng(0).standard_t(5, (years * per_year, 300))
    series = np.hstack([lfilter([1], a, shocks, axis=0) for a in ([1], [1, -0.9], [1, -1.6, 0.6])])
    assert has_seasons(series, per_year).sum() <= 3
    assert (
        has_seasons(series + 3 * (np.arange(len(series)) % per_year == 1)[:, None] * 3, per_year).mean()
        > 0.95
    )


def test_a_monthly_pattern_is_followed_as_it_moves_and_through_gaps_and_a_crash():
    rng, month = np.random.default_rng(1), np.arange(360)
    truth = (1 + month / 120) * np.sin(month * np.pi / 6)
    series = rng.normal(0, 0.1, 360).cumsum() + truth - 20 * (month >= 340)
    series[100:110] = np.nan
    assert (
        np.abs(seasonal_pattern(series, 12) - truth)[-12:].max()
        < 0.5
        < np.abs(truth[-12:] - truth[:12]).max()
    )


def test_paths_are_those_of_the_adjusted_data_with_the_seasons_put_back(model, plain):
    assert [v.seasonal for v in (*model.variables_, *plain.variables_)] == [True, True, False, False]
    paths, expected = model.sample(500), plain.sample(500)
    median = pd.DataFrame(np.median(expected.values, axis=0), expected.periods, expected.variables)
    np.testing.assert_allclose(np.median(paths.values, axis=0), with_seasons(median), rtol=0.005, atol=0.25)
    np.testing.assert_allclose(np.median(paths.adjusted.values, axis=0), median, rtol=0.005, atol=0.25)


def test_labels_see_through_them(model, plain):
    def episodes(generator):
        return [(e.label, e.worst.year) for e in generator.labeller_.episodes(generator.history_)]

    assert episodes(model) == episodes(plain)
    baseline = model.sample(200, "baseline").adjusted
    assert set(model.labeller_.label(baseline.values, baseline.jump_off)) == {"baseline"}
    blind = fit(with_seasons(ADJUSTED), variables={U: {"seasonal": False}, GDP: {"seasonal": False}})
    assert len(episodes(blind)) > 2 * len(episodes(plain))


@pytest.mark.parametrize("seasonal", [True, False])
def test_given_values_come_back_and_move_the_rest_as_adjusted_ones_would(model, plain, seasonal):
    smooth = pd.DataFrame({U: np.linspace(5.3, 8.8, 8)}, pd.period_range("2008Q1", periods=8, freq="Q"))
    given = smooth + seasonal * np.tile(POINTS, 2)[:, None]
    paths = model.sample(300, given=given)
    np.testing.assert_array_equal(paths.values[0, :8, 0], given[U])
    output = np.median(plain.sample(300, given=smooth).values[:, :8, 1], axis=0)
    np.testing.assert_allclose(np.median(paths.adjusted.values[:, :8, 1], axis=0), output, rtol=0.005)
    assert any(isinstance(note, GivenNote) for note in paths.notes) != seasonal


def test_a_condition_is_on_the_values_with_their_seasons(model):
    paths = model.sample(50, conditions=[f"mean({U}) in 2009Q1:2009Q2 == 8"])
    np.testing.assert_allclose(paths.values[:, 4:6, 0].mean(axis=1), 8)


def test_seasons_alone_do_not_make_a_stress(model):
    paths = model.sample(200, conditions=[f"drawdown({GDP}) >= 2", f"rise({U}) between 1 and 9"])
    assert model.sample(200).evaluate(f"drawdown({GDP})").min() > 2
    assert paths.adjusted.evaluate(f"drawdown({GDP})").min() >= 2
    assert any("seasons count towards rise" in note for note in paths.notes)


def test_a_later_ragged_history_jumps_off_in_the_right_season_from_a_saved_model(tmp_path):
    table = with_seasons(ADJUSTED)
    fit(table[:"2003Q2"]).save(tmp_path / "model.safetensors")
    table = table[:"2006Q1"].copy()
    actual, table.loc["2006Q1", U] = table.loc["2006Q1", U], np.nan
    paths = stresskit.load(tmp_path / "model.safetensors").sample(300, history=table)
    assert paths.jump_off[0] == pytest.approx(actual, abs=0.35)
    assert np.median(paths.values[:, 1, 0]) == pytest.approx(actual - 2.2, abs=0.5)


def test_seasonal_growth_rates_compound_to_the_same_level():
    growth = 100 * with_seasons(ADJUSTED)[[GDP]].pct_change().dropna().add_suffix(" growth qoq")
    paths = fit(growth).sample(5)
    raw, adjusted = (np.log1p(t.to_numpy()[3:] / 100).sum() for t in (growth, paths.adjusted.history))
    assert adjusted == pytest.approx(raw, rel=0.01)


def test_a_years_data_cannot_be_seasonal():
    annual = ADJUSTED.groupby(ADJUSTED.index.asfreq("Y")).mean()
    with pytest.raises(stresskit.StresskitError, match="quarters or months"):
        infer_variables(annual, {U: {"seasonal": True}})


def test_published_series_are_flagged_only_if_unadjusted(shared_data):
    def flagged(table):
        return {v.name for v in infer_variables(table).variables if v.seasonal}

    unadjusted = stresskit.read_history(shared_data / "world/unadjusted.csv")
    assert flagged(unadjusted) == set(unadjusted)
    assert not flagged(stresskit.read_history(shared_data / "fed/2026"))
    panel = pd.read_csv(shared_data / "world/panel.csv")
    panel["period"] = pd.PeriodIndex(panel["period"], freq="Q")
    # Iceland's adjusted output still falls in most first quarters.
    for name, least, most in [("Real GDP index", 0, 1), (U, 0, 0), ("Consumer price index", 30, 49)]:
        wide = panel.pivot(index="period", columns="economy", values=name).dropna(axis=1, how="all")
        assert least <= len(flagged(wide)) <= most
