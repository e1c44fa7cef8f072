from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter

import stresskit
from stresskit import StresskitError
from stresskit.scenarios.loss_check import replay_worst_episode
from stresskit.scenarios.loss_regression import LossRegression
from stresskit.scenarios.losses import Loss, load_function, risk_measures
from tests.scenarios.support import UNEMPLOYMENT, column


def arrears(unemployment, start=3.0):
    """A process within the regression's class."""
    logs = [np.log(start)]
    for move in np.diff(unemployment):
        logs.append(0.2 + 0.8 * logs[-1] + 0.15 * move)
    return np.exp(logs)


@pytest.fixture
def series(us_history):
    return pd.Series(arrears(us_history[UNEMPLOYMENT]), us_history.index)


@pytest.fixture
def paths(generator):
    return generator.sample(20)


def test_risk_measures_and_their_errors_match_the_normal_law(forecast):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(risk_measures(lambda p: rng.normal(size=len(p)), forecast, 0.99) for _ in range(200))
    at_risk = stats.norm.ppf(0.99)
    for name, truth in (
        ("mean", 0),
        ("value at risk", at_risk),
        ("expected shortfall", stats.norm.pdf(at_risk) / 0.01),
    ):
        assert runs[name].mean() == pytest.approx(truth, abs=0.01)
        assert runs[f"{name} error"].mean() == pytest.approx(runs[name].std(), rel=0.2)


def test_related_paths_widen_the_error_and_blank_the_tail(forecast):
    loss = Loss(column, "points")
    related = risk_measures(loss, replace(forecast, diagnostics={"effective_sample_size": 200}))
    assert related["mean error"] == pytest.approx(10 * risk_measures(loss, forecast)["mean error"])
    assert np.isnan(related["value at risk"])


def test_horizon_and_summary(paths):
    np.testing.assert_allclose(Loss(column, "x", 3)(paths), column(paths)[:, :3].sum(axis=1))
    np.testing.assert_allclose(Loss(column, "x", summary="peak")(paths), column(paths).max(axis=1))
    with pytest.raises(StresskitError, match="horizon is 9"):
        Loss(column, "x", 9)(paths)


def test_a_function_cannot_change_the_sample(paths):
    before = paths.values.copy()
    Loss(lambda seen: np.negative(column(seen), out=column(seen)), "x")(paths)
    np.testing.assert_array_equal(paths.values, before)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda p: 1.0, "shape"), (lambda p: column(p) * np.nan, "NaN"), (lambda p: p["x"], "TypeError")],
)
def test_a_faulty_function_is_named(paths, function, message):
    with pytest.raises(StresskitError, match=message):
        Loss(function, "x")(paths)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("a.py:los", "Did you mean 'loss'"),
        ("a.py", "file.py:name"),
        ("c.py:f", "not exist"),
        ("b.py:f", "Syntax"),
    ],
)
def test_a_wrong_reference_is_explained(tmp_path, reference, message):
    (tmp_path / "a.py").write_text("def loss(paths): ...")
    (tmp_path / "b.py").write_text("def")
    with pytest.raises(StresskitError, match=message):
        load_function(reference, tmp_path)


@pytest.mark.parametrize("end", ["2007Q4", "2005Q1"])
def test_the_regression_recovers_a_known_process_even_if_the_series_ends_early(generator, series, paths, end):
    predicted = LossRegression(series.loc[:end], generator)(paths)
    truth = [arrears([4.8, *path], series["2007Q4"])[1:] for path in column(paths)]
    np.testing.assert_allclose(predicted, truth, rtol=0.01)


@pytest.mark.parametrize("shift", [0, -3])
def test_the_regression_draws_noise_of_the_true_size_about_its_expected_loss(generator, us_history, shift):
    rng = np.random.default_rng(0)
    noise = lfilter([1], [1, -0.8], rng.normal(0, 0.05, len(us_history)))
    series = pd.Series(arrears(us_history[UNEMPLOYMENT]) * np.exp(noise) + shift, us_history.index)
    regression, one = LossRegression(series, generator), generator.sample(1)
    same = replace(one, values=one.values.repeat(2000, axis=0))
    drawn, expected = regression(same), regression.expected(one)
    np.testing.assert_allclose(drawn.mean(axis=0), expected[0])
    np.testing.assert_allclose(regression(one), expected)
    np.testing.assert_array_equal(Loss(regression, "%").expected(same), Loss(regression, "%")(one)[0])
    true = 0.05 * np.sqrt((0.64 ** np.arange(len(one.periods))).cumsum())
    ratio = drawn.std(axis=0) / (expected[0] - shift) / true
    assert ((ratio > 0.9) & (ratio < 1.8)).all()


def test_a_shorter_series_leaves_more_doubt(generator, us_history, paths):
    noise = np.random.default_rng(0).normal(0, 0.05, len(us_history))
    series = pd.Series(
        arrears(us_history[UNEMPLOYMENT]) * np.exp(lfilter([1], [1, -0.8], noise)), us_history.index
    )
    worst = replace(paths, values=paths.values[[column(paths)[:, -1].argmax()] * 1000])
    long, short = (
        np.log(LossRegression(series[start:], generator)(worst))[:, -1].std() for start in ("1960", "1999")
    )
    assert short > 1.1 * long


def test_the_band_holds_real_card_delinquencies(shared_data):
    history = stresskit.read_history(next((shared_data / "fed" / "2025").glob("*1A*")))
    history = history[["Real GDP growth", UNEMPLOYMENT, "House Price Index (Level)"]]
    series, held = stresskit.read_history(shared_data / "fred" / "DRCCLACBS.csv").iloc[:, 0], []
    for year in range(2010, 2023):
        generator = stresskit.make_generator("ar", random_state=0).fit(history.loc[: f"{year}Q4"])
        paths = generator.sample(1000)
        low, high = np.quantile(LossRegression(series, generator)(paths)[:, :4].mean(axis=1), [0.05, 0.95])
        held.append(low <= series[paths.periods[:4]].mean() <= high)
    assert sum(held) >= 11


def test_losses_after_the_jump_off_do_not_reach_the_fit(generator, series, paths):
    changed = series.mask(series.index > "2007Q4", 99)
    np.testing.assert_array_equal(
        LossRegression(series, generator)(paths), LossRegression(changed, generator)(paths)
    )


def test_falling_unemployment_never_raises_the_loss(generator, series):
    assert LossRegression(1 / series, generator, [UNEMPLOYMENT]).effects()[UNEMPLOYMENT] >= 0


def test_the_replay_tells_a_good_model_from_a_numb_one(generator, series):
    good = replay_worst_episode(Loss(LossRegression(series, generator), "%"), series, generator)
    assert good.reproduced
    assert good.actual.max() == series[:"2007Q4"].max()
    assert not replay_worst_episode(Loss(lambda p: 2.7 + 0.01 * column(p), "%"), series, generator).reproduced


def test_a_short_series_is_refused(generator, series):
    with pytest.raises(StresskitError, match="usable periods"):
        LossRegression(series["2004Q1":], generator)


@pytest.mark.parametrize(("name", "replayed", "severe"), [("DRCCLACBS", 6.8, 6.5), ("DRALACBS", 6.5, 7.2)])
def test_real_delinquency_rates(shared_data, name, replayed, severe):
    folder = shared_data / "fed" / "2025"
    generator = stresskit.make_generator("var").fit(stresskit.read_history(next(folder.glob("*1A*"))))
    series = stresskit.read_history(shared_data / "fred" / f"{name}.csv")[name]
    loss = Loss(LossRegression(series, generator), "%", summary="peak")
    replay = replay_worst_episode(loss, series, generator)
    assert replay.reproduced
    assert replay.modelled.max() == pytest.approx(replayed, abs=0.05)
    table = generator.sample(1, given=stresskit.read_scenario(next(folder.glob("*3A*"))))
    assert loss(table)[0] == pytest.approx(severe, abs=0.05)
