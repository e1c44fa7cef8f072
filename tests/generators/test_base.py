import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import stresskit
from stresskit import StresskitError
from stresskit.errors import PluginError
from stresskit.generators.base import Generator

CHALLENGERS = ["var", "bvar", "ar", "random_walk", "historical"]


@pytest.mark.parametrize("name", CHALLENGERS)
def test_selected_scenarios_meet_their_rule(us_history, name):
    generator = stresskit.make_generator(name, random_state=0).fit(us_history.loc[:"2007Q4"])
    for scenario in generator.scenarios_:
        paths = generator.sample(50, scenario)
        assert set(generator.labeller_.label(paths.values, paths.history.to_numpy()[-1])) == {scenario}
        assert paths.diagnostics["share_meeting_rule"] < 0.9


@pytest.mark.parametrize("name", [*CHALLENGERS, "cvae"])
def test_constant_and_collinear_columns_stay_exact(economy, fit_economy, name):
    table = economy[0].assign(peg=7.8, total=2 * economy[0].growth - 3)
    frame = fit_economy(name, table).sample(50).to_frame()
    np.testing.assert_allclose(frame.peg, 7.8)
    np.testing.assert_allclose(frame.total, 2 * frame.growth - 3, atol=1e-4)


def test_batches_are_the_same_paths_on_any_number_of_threads(fit_economy, monkeypatch):
    generator = fit_economy()
    whole = generator.sample(20_000, "baseline").values
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    batches = [batch.values for batch in generator.sample_batches(20_000, "baseline")]
    assert len(batches) > 1
    np.testing.assert_array_equal(np.concatenate(batches), whole)
    assert len(np.unique(whole[:, :, 0], axis=0)) == 20_000


def test_another_history_moves_the_jump_off_without_a_refit(economy, fit_economy):
    earlier = economy[0].iloc[:100, ::-1]
    paths = fit_economy().sample(500, history=earlier)
    assert paths.periods[0] == earlier.index[-1] + 1
    assert np.median(paths.values[:, 0, 3]) == pytest.approx(earlier["index"].iloc[-1], rel=0.05)


def test_a_failed_fit_keeps_the_earlier_one(economy, fit_economy):
    generator = fit_economy()
    before = generator.sample(5).values
    with pytest.raises(StresskitError, match="complete periods"):
        generator.set_params(lags=12).fit(economy[0].iloc[:40])
    np.testing.assert_array_equal(generator.sample(5).values, before)


def test_labels_follow_their_rows_when_the_table_is_sorted(us_history):
    y = np.where(us_history.index.year == 1974, "oil", None)
    fits = [
        stresskit.make_generator("cvae", epochs=0, random_state=0).fit(table, labels)
        for table, labels in [(us_history, y), (us_history.iloc[::-1], y[::-1])]
    ]
    np.testing.assert_array_equal(*(fit.sample(5, "oil").values for fit in fits))


def test_the_score_prefers_the_true_continuation(economy, fit_economy):
    generator, later = fit_economy(table=economy[0].iloc[:-20]), economy[0].iloc[-20:]
    assert generator.score(later * 1.5) < generator.score(later) < 0
    with pytest.raises(StresskitError, match="nothing to score"):
        generator.score(economy[0].iloc[:20])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "number of paths"),
        ({"n": 2.5}, "number of paths"),
        ({"n": 90_000_000}, "sample_batches"),
        ({"scenario": "advrse"}, "Did you mean 'adverse'"),
        ({"scenario": "stagflation"}, "role 'inflation'"),
        ({"random_state": -1}, "seed"),
        ({"history": pd.DataFrame({"growth": 1.0}, pd.period_range("2000Q1", "2005Q1", freq="Q"))}, "'base'"),
        (
            {"history": pd.DataFrame({"growth": 1.0}, pd.period_range("2000-01", "2005-01", freq="M"))},
            "frequency",
        ),
    ],
)
def test_bad_requests_name_their_cause(fit_economy, arguments, message):
    with pytest.raises(StresskitError, match=message):
        fit_economy().sample(**arguments)


def test_bad_fits_name_their_cause(us_history):
    generator = stresskit.make_generator("var")
    with pytest.raises(NotFittedError):
        generator.sample()
    for arguments, message in [
        ({"X": us_history.iloc[:12]}, "too short"),
        ({"X": us_history, "y": ["a"]}, "one label for each row"),
        ({"X": us_history, "library": ["fed/2025"]}, "read_scenarios"),
        ({"X": us_history.to_numpy()}, "DataFrame with dates"),
    ]:
        with pytest.raises(StresskitError, match=message):
            generator.fit(**arguments)


@pytest.mark.parametrize(
    ("states", "message"), [(np.full((3, 13, 7), np.nan), "NaN"), (np.zeros((3, 7)), "shape")]
)
def test_a_generator_that_breaks_its_contract_is_a_plugin_error(us_history, states, message):
    class Broken(Generator):
        def _fit(self, training):
            pass

        def _simulate(self, n, start, scenario, rng):
            return states

    with pytest.raises(PluginError, match=message):
        Broken().fit(us_history).sample(3)


def test_paths_as_tables(fit_economy):
    paths = fit_economy().sample(101)
    frame = paths.to_frame()
    assert list(frame) == ["scenario", "path", "period", *paths.variables]
    assert frame.set_index(["path", "period"]).loc[(7, paths.periods[2]), "loan"] == paths.values[7, 2, 2]
    np.testing.assert_allclose(
        paths.quantiles()["fear", 0.25], np.quantile(paths.values[..., 4], 0.25, axis=0)
    )
    assert "101 of forecast" in paths._repr_html_()
