from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from stresskit import PluginError, StresskitError, make_generator
from stresskit.cache import Cache
from stresskit.data.library import Library, Scenario
from stresskit.evaluation.context import Context, Fit
from stresskit.evaluation.replay import replay
from stresskit.evaluation.schedule import Schedule
from stresskit.workers import Workers
from stresskit_baselines.univariate import AR

SMALL = Schedule(max_origins=12, max_refits=3, paths=40)
FITS = []


@dataclass(eq=False, repr=False, kw_only=True)
class Watched(AR):
    fault: str = ""

    def fit(self, X, y=None, *, library=None):
        FITS.append((X.index[-1], [scenario.name for scenario in library]))
        if self.fault == "crashes":
            raise ZeroDivisionError("no variance")
        if self.fault == "wants more" and len(X) < 120:
            raise StresskitError("It needs 120 periods.")
        return super().fit(X, y, library=library)


@pytest.fixture(autouse=True)
def forget_fits():
    FITS.clear()


def context_of(history, generator=None, **options):
    return Context(history, {"model": generator or Watched(horizon=4)}, schedule=SMALL, **options)


@pytest.mark.parametrize("name", ["bvar", "cvae"])
def test_changing_data_after_an_origin_changes_nothing_at_that_origin(us_history, name):
    history = us_history.assign(Index=100 * np.exp(us_history.iloc[:, 0].cumsum() / 400))
    before = context_of(history, make_generator(name, horizon=4)).backtest("model")
    cut = before.rows[5]
    changed = history.copy()
    changed.iloc[cut + 1 :] = 3 * changed.iloc[cut + 1 :].to_numpy()[::-1]
    after = context_of(changed, make_generator(name, horizon=4)).backtest("model")
    for forecast in ("lower", "median", "upper"):
        np.testing.assert_array_equal(getattr(before, forecast)[:6], getattr(after, forecast)[:6])
    # Where the outcomes too precede the change, so do the scores, which shows that their scales do not leak.
    for score in ("crps", "pit", "energy", "variogram"):
        np.testing.assert_array_equal(getattr(before, score)[:5], getattr(after, score)[:5])
    assert np.isfinite(before.energy[:5]).all()
    assert not np.allclose(before.median[6], after.median[6])


def test_a_refit_sees_only_the_scenarios_published_by_then(us_history):
    tables = [Scenario(year, "adverse", us_history.loc[f"{year}Q1" :].iloc[:4]) for year in ("1980", "1999")]
    context_of(us_history, library=Library(tuple(tables))).backtest("model")
    assert [names for _, names in FITS] == [["1980"], ["1980"], ["1980", "1999"]]


def test_backtests_and_replays_share_their_refits(us_history):
    context = context_of(us_history)
    assert context.backtest("model") is context.backtest("model")
    context.backtest("model", given=["Unemployment rate"], per_refit=1)
    replay(context, "model", 5, out_of_sample=True)
    assert len(FITS) == 3


def test_a_stored_backtest_is_not_redone_unless_its_data_changes(us_history, tmp_path):
    first = context_of(us_history, cache=Cache(tmp_path)).backtest("model")
    FITS.clear()
    again = context_of(us_history, cache=Cache(tmp_path)).backtest("model")
    np.testing.assert_array_equal(first.crps, again.crps)
    assert FITS == []
    us_history.iloc[first.rows[-1] + 1, 0] += 1
    revised = context_of(us_history, cache=Cache(tmp_path)).backtest("model")
    assert len(FITS) == 1
    assert revised.crps[-1, 0, 0] != first.crps[-1, 0, 0]


def test_the_order_of_the_work_does_not_change_the_numbers(us_history):
    class Backwards(Workers):
        def each(self, function, items, description):
            return [function(item) for item in list(items)[::-1]][::-1]

    forwards = context_of(us_history).backtest("model")
    backwards = context_of(us_history, workers=Backwards()).backtest("model")
    np.testing.assert_array_equal(forwards.crps, backwards.crps)
    assert not np.array_equal(forwards.crps, context_of(us_history, seed=1).backtest("model").crps)


def test_given_variables_are_held_and_not_scored_nor_are_their_copies(us_history):
    history = us_history.assign(Twin=2 * us_history["Real GDP growth"])
    backtest = context_of(history).backtest("model", given=["Real GDP growth"], per_refit=2)
    assert np.isnan(backtest.crps).all(axis=(0, 1)).tolist() == [True, *[False] * 6, True]
    assert len(backtest.rows) == 6
    assert backtest.given_error.max() == 0


def test_a_crash_is_remembered_and_named(us_history):
    context = context_of(us_history, Watched(fault="crashes"))
    for _ in range(2):
        with pytest.raises(PluginError, match="no variance"):
            context.paths("model")
    assert len(FITS) == 1
    assert "no variance" in str(context.backtest("model").crash)


def test_origins_that_a_generator_refuses_are_left_out_with_the_reason(us_history):
    backtest = context_of(us_history, Watched(horizon=4, fault="wants more")).backtest("model")
    assert backtest.scored.tolist() == [False] * 4 + [True] * 8
    assert set(backtest.problems.values()) == {"It needs 120 periods."}
    assert backtest.crash is None


def test_a_challenger_asked_for_by_name_shares_the_settings_that_define_the_task(us_history):
    overrides = {"Unemployment rate": {"transform": "difference"}}
    context = context_of(us_history, Watched(horizon=6, variables=overrides))
    assert (context.fitted("var").horizon_, context.fitted("var").variables) == (6, overrides)
    with pytest.raises(StresskitError, match="Did you mean 'bvar'"):
        context.fitted("bvarr")


def test_a_fit_can_take_another_sample(us_history):
    (fitted,) = context_of(us_history).fit_all([Fit("model", last=99, first=40)])
    pd.testing.assert_index_equal(fitted.history_.index, us_history.index[40:100])


@pytest.mark.parametrize("rows", [2, 17, 195, 805, 5000])
def test_the_schedule_is_bounded_and_never_forecasts_before_its_refit(rows):
    origins = Schedule().origins(rows)
    every = [row for group in origins.values() for row in group]
    assert 1 <= len(origins) <= 10
    assert len(every) <= 100
    assert len(set(np.diff(every))) <= 1
    assert all(last == group[0] for last, group in origins.items())
    assert rows / 2 - 1 <= every[0] <= every[-1] < rows - 1


def test_a_replay_keeps_the_gaps_of_history_and_names_the_windows_that_it_lost(us_history):
    us_history.iloc[150, 0] = np.nan
    played = replay(
        context_of(us_history, Watched(horizon=4, fault="wants more")), "model", 5, out_of_sample=True
    )
    np.testing.assert_array_equal(np.isnan(played.simulated[3]), np.isnan(played.actual))
    assert np.isnan(played.actual[9:]).sum() == 1
    assert played.note == "The model could not redraw 9 of 25 windows. It needs 120 periods."
