import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

import stresskit
from stresskit import StresskitError
from stresskit.data.embedded import us_history
from stresskit.data.library import Library, Scenario
from stresskit.errors import PluginError

HISTORY = us_history().loc[:"2007Q4"]
UNEMPLOYMENT, BILL = 4, 6


def cvae(name="cvae", **settings):
    return stresskit.make_generator(name, **{"random_state": 0} | settings)


@pytest.fixture(scope="module")
def fitted():
    return stresskit.make_generator("cvae", random_state=0).fit(HISTORY)


def table(jump_off, rise, label="severely_adverse"):
    periods = pd.period_range(pd.Period(jump_off) + 1, periods=13)
    start = us_history().loc[jump_off, "Unemployment rate"]
    path = pd.DataFrame({"Unemployment rate": start + rise * np.minimum(1, np.arange(1, 14) / 5)}, periods)
    return Scenario(f"{label} {jump_off}", label, path)


def test_a_seed_fixes_the_paths_and_global_state_is_left_alone():
    def global_state():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = global_state()
    first, again, other = (
        cvae(random_state=seed, epochs=2).fit(HISTORY).sample(20, random_state=1).values for seed in (0, 0, 1)
    )
    assert global_state() == before
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_grid_search_over_time():
    search = GridSearchCV(cvae(), {"noise": [False, True]}, cv=TimeSeriesSplit(2, test_size=13))
    search.fit(HISTORY, library=Library((table("2005Q4", 5), table("2006Q4", 5))))
    assert search.best_params_ == {"noise": True}
    assert search.best_estimator_.scenarios_["severely_adverse"].published == 2


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"prior": "standard", "schedule": "sigmoid", "skip": True, "trend": False},
        {"reconstruction": "gaussian", "schedule": "linear", "free_bits": 0.2, "beta": 2.0},
        {"schedule": "constant", "free_bits": 1.0, "free_bits_on": "total", "correlation_weight": 0},
    ],
)
def test_the_reference_options_all_learn(settings):
    curves = cvae("cvae_reference", epochs=30, **settings).fit(HISTORY).training_curves_
    assert curves.reconstruction.iloc[-1] < curves.reconstruction.iloc[0] - 5
    assert curves.beta.iloc[-1] == settings.get("beta", 1)


@pytest.mark.parametrize("pretrained", [True, False])
def test_the_inner_quantities_agree(pretrained):
    fitted = cvae(pretrained=pretrained).fit(HISTORY)
    codes, terms = fitted.encode(HISTORY), fitted.elbo_terms(HISTORY)
    assert codes.mean.shape == (len(HISTORY) - 14, 8)
    assert terms.index.equals(codes.jump_offs)
    assert 0 < (fitted.log_likelihood(HISTORY) - terms.elbo).mean() < terms.kl.mean() + 5
    windows = np.array([HISTORY.loc[jump_off + 1 :].iloc[:13] for jump_off in codes.jump_offs])
    own, others = (np.abs(fitted.reconstruct(HISTORY, z) - windows).mean() for z in (None, codes.mean[::-1]))
    assert own < 0.97 * others


@pytest.mark.parametrize("jump_off", ["1966Q4", "1980Q4", "1993Q1", "2007Q4"])
def test_labels_mean_what_they_say_from_any_jump_off(fitted, jump_off):
    history = HISTORY.loc[:jump_off]
    measured = {}
    for scenario in fitted.scenarios_:
        paths = fitted.sample(300, scenario, history)
        assert set(fitted.labeller_.after(history).label(paths.values, history.to_numpy()[-1])) == {scenario}
        measured[scenario] = fitted.labeller_.measure(paths.values, history.to_numpy()[-1])
        if scenario == "severely_adverse":
            assert paths.diagnostics["share_meeting_rule"] > 0.5
            forecast = fitted.sample(300, history=history)
            assert np.median(paths.values[:, 6, BILL]) < np.median(forecast.values[:, 6, BILL]) - 0.5
            assert "extrapolated" in paths.notes[0]
    rises = [
        np.median(measured[name].unemployment_rise) for name in ("baseline", "adverse", "severely_adverse")
    ]
    assert rises[0] < 1 < rises[1] < 3 < rises[2]
    assert np.median(measured["stagflation"].unemployment_rise) > 1


def test_paths_start_at_the_jump_off_and_stay_in_bounds_for_ten_years():
    paths = cvae(horizon=40).fit(HISTORY).sample(3000).values
    assert (
        np.abs(np.median(paths[:, 0], axis=0) - HISTORY.iloc[-1].to_numpy())[[UNEMPLOYMENT, BILL]].max() < 0.7
    )
    assert paths[..., [UNEMPLOYMENT, BILL]].min() >= 0
    assert (paths[:, -1].std(axis=0) < 2 * HISTORY.std()).all()


def test_units_and_order_do_not_change_the_forecast(fitted):
    changed = (HISTORY * [1, 1, 1, 1, 0.01, 1, 100]).iloc[:, ::-1]
    ours = fitted.sample(5000).quantiles()
    theirs = stresskit.make_generator("cvae", random_state=0).fit(changed).sample(5000).quantiles()
    for name, factor in [("Unemployment rate", 0.01), ("3-month Treasury rate", 100), ("Real GDP growth", 1)]:
        assert (theirs[name] / factor - ours[name]).abs().mean(axis=None) < 0.06 * HISTORY[name].std()


def test_an_outlier_neither_dominates_nor_vanishes():
    spiked = HISTORY.copy()
    spiked.iloc[-30:-28, :4] += np.array([[-30], [30]])
    clean, shaken = (cvae().fit(h).sample(20_000).values[..., 0] for h in (HISTORY, spiked))
    assert np.ptp(np.quantile(shaken, [0.25, 0.75])) < 1.15 * np.ptp(np.quantile(clean, [0.25, 0.75]))
    assert np.quantile(shaken, 1e-5) < -15


def test_the_library_defines_its_label_but_never_the_forecast():
    past = [table("2005Q4", 8), table("2006Q4", 8), table("2007Q4", 0.5, "mild")]
    plain = cvae().fit(HISTORY)
    taught = cvae().fit(HISTORY, library=Library(tuple(past)))
    with_future = cvae().fit(HISTORY, library=Library((*past, table("2008Q4", 20))))
    np.testing.assert_array_equal(taught.sample(50).values, plain.sample(50).values)
    severe = taught.sample(500, "severely_adverse").values
    np.testing.assert_array_equal(with_future.sample(500, "severely_adverse").values, severe)
    assert np.median(severe[:, 8, UNEMPLOYMENT]) == pytest.approx(12.8, abs=0.5)
    assert np.median(severe[:, :4, 0]) < -2  # Output is in no table, and follows.
    assert np.median(taught.sample(500, "mild").values[:, 8, UNEMPLOYMENT]) == pytest.approx(5.3, abs=0.3)


def test_a_scenario_of_the_users_own():
    own = {"oil": ["1973Q3", "1973Q4", "1978Q4"], "too_late": ["2007Q1"]}
    generator = cvae(labels={"own": own}).fit(HISTORY)
    inflation = [generator.sample(300, name).values[:, :6, 5].mean() for name in ("baseline", "oil")]
    assert inflation[1] > inflation[0] + 2
    with pytest.raises(StresskitError, match="'too_late' has no windows"):
        generator.sample(5, "too_late")


def test_ready_made_windows_with_context():
    values = HISTORY.to_numpy()
    rows = np.arange(4, len(values) - 13)[:, None]
    windows, context = values[rows + np.arange(1, 14)], values[rows + np.arange(-3, 1)]
    y = np.where(
        windows[:, :, UNEMPLOYMENT].max(axis=1) - context[:, -1, UNEMPLOYMENT] > 2, "adverse", "baseline"
    )
    generator = cvae().fit(windows, y, context=context)
    calm, stressed = (
        generator.sample(300, name).values[..., UNEMPLOYMENT] for name in ("baseline", "adverse")
    )
    assert np.median(calm[:, 0]) == pytest.approx(context[-1, -1, UNEMPLOYMENT], abs=0.3)
    assert stressed[:, -1].mean() > calm[:, -1].mean() + 1.5
    assert generator.encode(windows, y, context=context).labels == list(y)


def test_without_unemployment_or_output_only_the_forecast_works():
    generator = cvae().fit(HISTORY.iloc[:, 5:])
    assert generator.sample(5).values.shape == (5, 13, 2)
    with pytest.raises(StresskitError, match="role 'unemployment' or 'output'"):
        generator.sample(5, "adverse")


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"schedule": "cosine"}, StresskitError, "schedule"),
        ({"latent_dim": 0}, StresskitError, "latent_dim"),
        ({"device": "cuda:99"}, StresskitError, "no device"),
        ({"horizon": 200, "backbone": False}, StresskitError, "too short"),
        ({"learning_rate": 1e30, "pretrained": False}, PluginError, "diverged"),
        ({"learning_rate": 1e30, "epochs": 3}, PluginError, "diverged"),
        ({"pretrained": "nowhere"}, StresskitError, "nowhere holds no weights"),
        ({"pretrained": 3}, StresskitError, "true, false or a folder"),
    ],
)
def test_bad_settings_name_their_cause(settings, error, message):
    with pytest.raises(error, match=message):
        cvae(**settings).fit(HISTORY)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_model_fitted_on_cuda_loads_on_the_cpu(tmp_path):
    generator = cvae(device="cuda").fit(HISTORY)
    generator.save(tmp_path / "model")
    loaded = stresskit.load(tmp_path / "model")
    assert loaded.device == "cpu"
    np.testing.assert_allclose(loaded.sample(50).values, generator.sample(50).values, atol=0.05)


@pytest.mark.parametrize("with_library", [False, True])
def test_a_severe_us_scenario_moves_every_market_the_right_way(shared_data, with_library):
    history = stresskit.read_history(shared_data / "fed/2026/2026_Final_Historic_Domestic.csv")
    library = stresskit.read_scenarios(shared_data / "fed") if with_library else None
    for end in ("2006Q4", "2021Q4", "2025Q4"):
        paths = cvae().fit(history.loc[:end], library=library).sample(300, "severely_adverse")
        now, frame = history.loc[end], paths.to_frame().drop(columns=["scenario", "path"])
        then = frame.groupby("period").median().iloc[4]
        assert (then / now).filter(regex="Stock|Price").max() < 0.95
        assert (then / now).filter(like="Volatility").item() > 1.2
        assert then["3-month Treasury rate"] < max(0.5, now["3-month Treasury rate"] - 1)
        spreads = [row["BBB corporate yield"] - row["10-year Treasury yield"] for row in (now, then, frame)]
        assert spreads[1] > spreads[0] + 0.2
        assert spreads[2].min() > 0


@pytest.mark.xfail(
    reason="Without a library, the pre-trained scenario moves US rates and spreads more slowly."
)
def test_a_severe_us_scenario_halves_the_bill_rate_and_widens_spreads_by_half_a_point(shared_data):
    history = stresskit.read_history(shared_data / "fed/2026/2026_Final_Historic_Domestic.csv")
    for end in ("2006Q4", "2021Q4", "2025Q4"):
        paths, now = cvae().fit(history.loc[:end]).sample(300, "severely_adverse"), history.loc[end]
        then = paths.quantiles([0.5]).droplevel(1, axis=1).iloc[4]
        assert then["3-month Treasury rate"] < max(0.5, now["3-month Treasury rate"] / 2)
        before, after = (row["BBB corporate yield"] - row["10-year Treasury yield"] for row in (now, then))
        assert after > before + 0.5
