import json

import numpy as np
import pandas as pd
import pytest

import stresskit
from benchmarks.known_economy import VARIABLES
from stresskit import StresskitError, make_generator
from stresskit.evaluation.context import Context
from stresskit.evaluation.schedule import Schedule
from stresskit.generators.protocols import NotOffered
from tests.plugins.external.support import HISTORY, YEARLY, point_table, scenario_table, vendor_table

SMALL = vendor_table([200, 207, 239], n=12, horizon=4).round(3)
NAMES = list(VARIABLES)


def fitted(paths, history=HISTORY, **settings):
    return make_generator("files", paths=paths, variables=VARIABLES, random_state=0, **settings).fit(history)


def saved(table, tmp_path, name="vendor.csv"):
    table.to_csv(tmp_path / name, index=False)
    return tmp_path / name


def written(table, vintage):
    return table[table["vintage"] == vintage][NAMES].to_numpy().reshape(12, 4, len(NAMES))


def run(table, tmp_path, **tables):
    HISTORY.to_csv(tmp_path / "history.csv", index_label="period")
    suite = {
        "data": {"history": str(tmp_path / "history.csv")},
        "run": {"paths": 100, "workers": 1},
        "variables": VARIABLES,
        "generators": {"vendor": {"plugin": "files", "paths": str(saved(table, tmp_path))}, "var": {}},
        "backtest": {"max_refits": 1, "paths": 100},
        "reporters": {"markdown": {}},
    }
    return stresskit.run(suite | tables, tmp_path / "run")


def as_folder(table, path):
    path.mkdir()
    for vintage, rows in table.groupby("vintage"):
        rows.drop(columns="vintage").to_csv(path / f"paths {vintage}.csv", index=False)
    (HISTORY + 0.01).to_csv(path / "actuals.csv", index_label="period")


def as_sheets(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Date", "2010-01-05"], ["Author", "Economics"]]).to_excel(book, sheet_name="Cover")
        table.set_index(["vintage", "path", "period"]).to_excel(book, sheet_name="Paths", startrow=2)


def ends(column):
    return pd.PeriodIndex(column, freq="Q").end_time.normalize()


WAYS = {
    "plain.csv": lambda t, p: t.to_csv(p),
    "german.csv": lambda t, p: t.to_csv(p, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "shuffled.csv": lambda t, p: t.sort_values(["period", "path"]).iloc[:, ::-1].to_csv(p, index=False),
    "capitals.csv": lambda t, p: t.rename(columns=str.upper).rename(columns={"PATH": "Sim ID"}).to_csv(p),
    "stacked.csv": lambda t, p: t.melt(["vintage", "path", "period"]).to_csv(p, index=False),
    "steps.csv": lambda t, p: t.assign(period=np.resize([1, 2, 3, 4], len(t))).to_csv(p, index=False),
    "dates.parquet": lambda t, p: t.assign(vintage=ends(t["vintage"]), period=ends(t["period"])).to_parquet(
        p
    ),
    "periods.parquet": lambda t, p: (
        t.assign(period=pd.PeriodIndex(t["period"], freq="Q")).set_index(["path", "period"]).to_parquet(p)
    ),
    "merged.xlsx": as_sheets,
    "folder": as_folder,
}


@pytest.mark.parametrize("name", WAYS)
def test_the_paths_come_back_as_they_were_written(tmp_path, name):
    WAYS[name](SMALL, tmp_path / name)
    model = fitted(tmp_path / name)
    assert [str(vintage) for vintage in model.offering_.vintages] == ["2000Q1", "2001Q4", "2009Q4"]
    np.testing.assert_array_equal(model.sample(12).values, written(SMALL, "2009Q4"))
    np.testing.assert_array_equal(
        model.sample(12, history=HISTORY[:"2000Q1"]).values, written(SMALL, "2000Q1")
    )


def test_a_vintage_that_is_a_year_jumps_off_from_its_end(tmp_path):
    table = SMALL[SMALL["vintage"] != "2000Q1"]
    model = fitted(saved(table.assign(vintage=table["vintage"].str[:4]), tmp_path))
    assert [str(vintage) for vintage in model.offering_.vintages] == ["2001Q4", "2009Q4"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.iloc[:-1], "path 11 of the forecast lacks 'Output growth' in 2010Q4"),
        (lambda t: t.drop(columns="path"), "gives 'Output growth' twice for 2000Q2"),
        (lambda t: t[t["period"] != "2002Q1"], "vintage 2001Q4 has no row for 2002Q1"),
        (
            lambda t: t.astype(object).assign(Inflation=["1", "high", *t["Inflation"][2:]]),
            "row 3: 'Inflation' holds 'high'",
        ),
        (lambda t: t.assign(Inflation=np.inf), "row 2: 'Inflation' holds 'inf'"),
        (lambda t: t.replace("2000Q3", "autumn"), "row 3: the period 'autumn' is not clearly a date"),
        (
            lambda t: t.assign(period=t["period"].str[:4]),
            "has periods like 2000, and the history like 2009Q4",
        ),
        (lambda t: t.drop(columns="period"), "holds no table of paths"),
        (
            lambda t: t.rename(columns=dict(zip(NAMES, "abcde", strict=True))),
            "none of the history's variables",
        ),
        (lambda t: t.assign(weight=t["path"]), "the weights add up to 66"),
        (lambda t: t.iloc[:0], "holds no paths"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, spoil, message):
    with pytest.raises(StresskitError, match=message):
        fitted(saved(spoil(SMALL), tmp_path))


def test_nothing_after_an_origin_serves_it(tmp_path):
    actuals = (
        HISTORY["2001Q3":"2002Q4"]
        .rename_axis("period")
        .reset_index()
        .assign(vintage="2001Q4", scenario="Actual")
    )
    model = fitted(saved(pd.concat([SMALL, actuals]), tmp_path), HISTORY[:"2005Q4"])
    assert [str(vintage) for vintage in model.offering_.vintages] == ["2000Q1", "2001Q4"]
    assert model.scenarios_ == {}
    np.testing.assert_array_equal(
        model.sample(12, history=HISTORY[:"2001Q4"]).values, written(SMALL, "2001Q4")
    )
    with pytest.raises(NotOffered, match=r"no vintage from 2005Q4\. The latest before it is 2001Q4"):
        model.sample(12)


def test_an_index_on_an_old_base_is_rebased_by_the_vintages_own_actuals(tmp_path):
    history = HISTORY.assign(Prices=100 * np.exp(np.random.default_rng(0).normal(0.01, 0.01, 240).cumsum()))
    level = history["Prices"].iloc[-1]
    table = pd.DataFrame(
        {"vintage": "2009Q4", "period": ["2009Q4", "2010Q1", "2010Q2"], "Prices": [50, 51, 52]}
    )
    paths = fitted(saved(table, tmp_path), history).sample(1)
    assert paths.variables == ["Prices"]
    np.testing.assert_allclose(paths.values.ravel(), [1.02 * level, 1.04 * level])


def test_rates_that_a_spreadsheet_holds_as_fractions_become_percent(tmp_path, us_history):
    came = us_history.loc["2006Q1":"2007Q4", ["Unemployment rate", "3-month Treasury rate"]]
    table = (came / 100).rename_axis("period").reset_index().assign(vintage="2005Q4")
    model = make_generator("files", paths=saved(table, tmp_path)).fit(us_history[:"2005Q4"])
    np.testing.assert_allclose(model.sample(1).values[0], came)


def test_weighted_scenarios_make_the_forecast_in_proportion(tmp_path):
    table = scenario_table(rows=[239])
    model = fitted(saved(table.assign(weight=100 * table["weight"]), tmp_path))
    assert (model.offering_.form, set(model.scenarios_)) == (
        "scenarios",
        {"baseline", "severely_adverse", "upside"},
    )
    first = table[table["period"] == "2010Q1"]
    assert model.sample(100).values[:, 0, 1].mean() == pytest.approx(first["Unemployment"] @ first["weight"])
    unweighted = fitted(saved(table.drop(columns="weight"), tmp_path))
    assert unweighted.offering_.form == "point"
    np.testing.assert_array_equal(unweighted.sample(1).values, model.sample(1, "baseline").values)


def test_challengers_forecast_from_the_same_origins_and_as_far(tmp_path):
    generators = {
        "vendor": make_generator("files", paths=saved(SMALL, tmp_path)),
        "var": make_generator("var"),
    }
    context = Context(HISTORY, generators, schedule=Schedule(paths=20))
    own, other = context.backtest("vendor"), context.backtest("var")
    assert own.rows.tolist() == other.rows.tolist() == [200, 207]
    assert own.crps.shape == other.crps.shape == (2, 4, 5)
    assert own.sizes.tolist() == [12, 12]
    reverse = Context(HISTORY, dict(reversed(generators.items())), schedule=Schedule(max_origins=3, paths=20))
    assert reverse.backtest("vendor").origins[reverse.backtest("vendor").scored].equals(own.origins)
    assert not reverse.backtest("vendor").problems


def test_honest_simulations_pass_what_applies_and_a_changed_file_is_noticed(tmp_path):
    table = vendor_table()
    first = run(table, tmp_path)
    statuses = first.to_frame()["vendor"]
    assert (statuses["memorisation"], statuses["calibration"], statuses["stability"]) == (
        "pass",
        "pass",
        "skipped",
    )
    assert not first.errors
    assert len(first.paths()) == 60
    assert stresskit.verify(first.folder, rerun=True).passed
    narrow = table.assign(Inflation=table["Inflation"] + 9)
    second = run(narrow, tmp_path, validators={"backtest": {}})
    assert second.verdicts.overall.status == "fail"
    (name,) = (name for name in first.manifest.inputs if name.endswith("vendor.csv"))
    assert first.manifest.inputs[name] != second.manifest.inputs[name]


@pytest.mark.parametrize("make", [point_table, scenario_table])
def test_a_central_forecast_is_compared_as_one_and_the_rest_says_why_not(tmp_path, make):
    finished = run(make(rows=YEARLY[:-1]).drop(columns="Inflation"), tmp_path)
    results = {result.validator: result for result in finished.results if result.generator == "vendor"}
    assert not finished.errors
    assert results["backtest"].metrics["crps_ratio_var"] == pytest.approx(1, abs=0.05)
    for name in ("calibration", "correlation", "memorisation"):
        assert results[name].status == "skipped"
        assert "does not apply" in results[name].summary
    assert "no vintage from 2009Q4" in finished.record.subject.unavailable["forecast"]
    assert (
        json.loads((finished.folder / "results.json").read_text())["verdicts"][0]["overall"]["status"]
        != "fail"
    )


def test_the_latest_vintages_scenarios_are_judged_though_the_history_has_moved_on(tmp_path):
    table = scenario_table(rows=[200, 220]).drop(columns="Policy rate")
    table.loc[table["scenario"] == "Severely adverse", "Output growth"] = 13
    variables = VARIABLES | {"Real rate": {"formula": "`Policy rate` - Inflation"}}
    finished = run(table, tmp_path, variables=variables, validators={"scenarios": {}})
    assert not finished.errors
    assert finished.results[0].status == "fail"


def test_a_vintage_without_outcomes_is_not_blamed_on_the_history(tmp_path):
    checks = {"correlation": {}, "dynamics": {}}
    results = run(vendor_table([239]), tmp_path, validators=checks, reporters={}).results
    assert [result.status for result in results if result.generator == "vendor"] == ["skipped"] * 2


def test_a_point_forecast_is_not_passed_for_probabilities(tmp_path):
    result = run(point_table(), tmp_path, validators={"backtest": {}}, reporters={}).results[0]
    assert any(f.restricts and "Only the central forecast" in f.text for f in result.findings)


def test_paths_whose_variables_were_shuffled_apart_fail_correlation(tmp_path):
    table, rng = vendor_table(), np.random.default_rng(0)
    for name in NAMES:
        table[name] = table[name].to_numpy().reshape(-1, 60, 8)[:, rng.permutation(60)].ravel()
    assert run(table, tmp_path, validators={"correlation": {}}, reporters={}).results[0].status == "fail"
