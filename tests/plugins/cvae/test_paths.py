"""Paths that an economist accepts, from the pre-trained model."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import stresskit
from stresskit.data.embedded import us_history

HISTORY = us_history().loc[:"2007Q4"]
GDP, JOBLESS, INFLATION, BILL = (
    "Real GDP growth",
    "Unemployment rate",
    "CPI inflation rate",
    "3-month Treasury rate",
)


def fit(history=HISTORY, **settings):
    return stresskit.make_generator("cvae", **{"random_state": 0} | settings).fit(history)


def of(paths, name):
    return paths.values[..., paths.variables.index(name)]


@pytest.fixture(scope="module")
def thirty_years():
    return fit(horizon=120)


@pytest.mark.parametrize("scenario", [None, "severely_adverse"])
def test_the_first_years_do_not_depend_on_the_horizon(thirty_years, scenario):
    short, long = (model.sample(4000, scenario).values[:, :13] for model in (fit(), thirty_years))
    gaps = np.quantile(short, [0.1, 0.5, 0.9], axis=0) - np.quantile(long, [0.1, 0.5, 0.9], axis=0)
    assert np.abs(gaps / short.std(axis=0)).max() < 0.2


def test_a_long_horizon_needs_no_longer_history():
    assert fit(HISTORY.tail(24), horizon=120).sample(20, "adverse").values.shape == (20, 120, 7)


def test_thirty_years_stay_sensible(thirty_years):
    paths = thirty_years.sample(1000, "baseline")
    lowest = of(paths, JOBLESS).min(axis=1)
    assert lowest.min() > 1.5
    inflation, bill = (of(paths, name)[:, 80:].mean(axis=1) for name in (INFLATION, BILL))
    assert 1 < np.median(inflation) < 5
    assert np.abs(np.quantile(bill - inflation, [0.05, 0.95])).max() < 7
    assert paths.values[..., :4].min() > -100


def test_unemployment_does_not_climb_through_strong_growth():
    paths = fit().sample(4000)
    growth, change = of(paths, GDP).mean(axis=1), of(paths, JOBLESS)[:, -1] - HISTORY[JOBLESS].iloc[-1]
    assert np.median(change[growth > 3.5]) < 0
    assert np.median(change[growth < 1]) > 1.5


@pytest.mark.parametrize("persistence", [0.7, 1.0])
def test_a_ratio_stays_stable_only_if_it_has_been(persistence):
    rng = np.random.default_rng(1)
    trend, gap = (
        np.cumsum(rng.normal(0.006, 0.008, 200)),
        lfilter([1], [1, -persistence], rng.normal(0, 0.01, 200)),
    )
    levels = {"Real GDP": 1000 * np.exp(trend), "Real consumption": 900 * np.exp(trend + gap)}
    model = fit(pd.DataFrame(levels, pd.period_range(end="2019Q4", periods=200, freq="Q")), horizon=40)
    last = model.sample(2000).values[:, -1]
    spread = np.log(last[:, 1] / last[:, 0]).std()
    assert spread > 0.04 if persistence == 1 else 0.009 < spread < 0.02
    assert any("ratio of Real consumption" in each for each in model.describe().assumptions) == (
        persistence < 1
    )


def test_a_lockdown_widens_the_bands_and_is_not_extrapolated():
    model = fit()
    free = model.sample(2000)
    given = pd.DataFrame({GDP: [-5, -30, 35, 4, 5], JOBLESS: [4.9, 13, 9, 7, 6]}, free.periods[:5])
    told = model.sample(1000, given=given)
    for name in (INFLATION, BILL):
        assert (
            abs(np.median(of(told, name)[:, 1]) - np.median(of(free, name)[:, 1]))
            < 3 * of(free, name)[:, 1].std()
        )
        assert of(told, name)[:, 1].std() > of(free, name)[:, 1].std()


def test_a_series_of_no_known_kind_follows_a_slump_as_it_has_before_whatever_the_seed():
    noise = np.random.default_rng(0).normal(0, 0.2, len(HISTORY)).cumsum()
    history = HISTORY.assign(
        X=1e5 * np.exp((0.4 * np.arange(len(HISTORY)) - 1.5 * HISTORY[JOBLESS] + noise) / 100)
    )
    given = (
        fit()
        .sample(500, "severely_adverse")
        .to_frame()
        .drop(columns=["scenario", "path"])
        .groupby("period")
        .median()
    )
    expected = 0.4 * 7 - 1.5 * (given[JOBLESS].iloc[6] - HISTORY[JOBLESS].iloc[-1])
    for seed in range(2):
        level = np.median(of(fit(history, random_state=seed).sample(300, given=given), "X")[:, 6])
        assert 100 * np.log(level / history.X.iloc[-1]) == pytest.approx(expected, abs=1.5)


def test_a_severe_stress_does_not_cure_high_inflation():
    history = HISTORY.assign(**{INFLATION: HISTORY[INFLATION] + 8, BILL: HISTORY[BILL] + 8})
    assert 7 < np.median(of(fit(history).sample(500, "severely_adverse"), INFLATION)[:, 4:]) < 11.5


def test_a_boom_in_credit_and_house_prices_makes_a_deep_recession_likelier():
    def risk(boom):
        rng, years = np.random.default_rng(0), np.arange(len(HISTORY)) / 4
        level = 7 * years + boom * (years - years[-20]).clip(0)
        walks = rng.normal(0, 0.8, (2, len(years))).cumsum(axis=1)
        extra = dict(
            zip(
                ["House price index", "Private credit index"],
                100 * np.exp((level + walks) / 100),
                strict=True,
            )
        )
        model = fit(HISTORY.assign(**extra))
        paths = model.sample(4000)
        return (model.labeller_.measure(paths.values, paths.jump_off).severe >= 1).mean()

    assert risk(boom=9) > 1.3 * risk(boom=-3)


@pytest.mark.parametrize("frequency", ["Y", "M"])
def test_annual_and_monthly_histories_use_the_weights(frequency, tmp_path):
    history = HISTORY[[JOBLESS, BILL, INFLATION]].resample(frequency).mean().interpolate().iloc[:-2]
    history += np.random.default_rng(0).normal(0, 0.05, history.shape)
    model = fit(history)
    assert model.pretrained_until_.freq == history.index.freq
    assert model.pretrained_until_ <= history.index[-1]
    paths = model.sample(300, "severely_adverse")
    assert 3 < np.median(of(paths, JOBLESS).max(axis=1)) - history[JOBLESS].iloc[-1] < 7
    assert model.reconstruct(history).shape[1:] == paths.values.shape[1:]
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        stresskit.load(tmp_path / "model").sample(300, "severely_adverse").values, paths.values
    )


def test_a_history_that_disagrees_with_the_panel_is_reported():
    def limitations(sign):
        equities = 100 * np.exp((2 * np.arange(len(HISTORY)) + sign * 25 * HISTORY[JOBLESS]) / 100)
        equities *= np.exp(np.random.default_rng(0).normal(0, 0.02, len(HISTORY)).cumsum())
        return " ".join(fit(HISTORY.assign(**{"Equity index": equities})).describe().limitations)

    assert "on Equity index in a recession" in limitations(+1)
    assert "on Equity index in a recession" not in limitations(-1)
