import json

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.scenarios.design import run_design
from tests.scenarios.support import GROWTH, LOSS_FILE, UNEMPLOYMENT, column

LOSS = {"function": "losses.py:loss", "units": "$m"}
OVERLAY = {
    "scenario": "adverse",
    "variable": UNEMPLOYMENT,
    "shifts": {"2009Q1": 1.0},
    "reason": "Builders",
    "owner": "Credit risk",
}


@pytest.fixture
def design(generator, tmp_path):
    (tmp_path / "losses.py").write_text(LOSS_FILE)
    (tmp_path / "given.csv").write_text(f"Date,{GROWTH}\n2008 Q1,-3\n2008 Q2,-4\n")

    def run(generators=generator, **tables):
        return run_design(tables, generators, folder=tmp_path, n=600, scenarios=["adverse"])

    return run


def table(result, title):
    found = next(exhibit for exhibit in result.exhibits if exhibit.title == title)
    return pd.DataFrame(found.rows, columns=found.columns)


def test_own_scenarios_are_expanded_and_their_files_recorded(design):
    own = {"given": "given.csv", "conditions": f"peak({UNEMPLOYMENT}) >= 8"}
    result = design(scenarios={"mine": own, "rare": {"one_in": 50, "by": "loss"}}, loss=LOSS)
    for paths in (result.scenarios["mine"], result.samples["mine"]):
        assert (column(paths, GROWTH)[:, :2] == [-3, -4]).all()
        assert (column(paths).max(axis=1) >= 8).all()
    assert {file.name for file in result.sources} == {"losses.py", "given.csv"}
    losses = table(result, "The loss by scenario").set_index("Scenario")
    assert 2 * losses["Mean"]["Forecast"] < losses["Mean"]["Rare"] < losses["Expected shortfall"]["Forecast"]


def test_everything_follows_an_overlay(design, tmp_path):
    before, after = design(loss=LOSS), design(loss=LOSS, overlays=[OVERLAY])
    was, now = (each.scenarios["adverse"] for each in (before, after))
    assert column(now)[0, 4] == column(was)[0, 4] + 1
    assert column(now)[0, 2] > column(was)[0, 2] + 0.1
    assert column(now, GROWTH)[0, :5].mean() < column(was, GROWTH)[0, :5].mean() - 0.3
    means = [table(each, "The loss by scenario")["Mean"] for each in (before, after)]
    assert (means[1] > means[0]).tolist() == [False, True]
    [part] = [part for part in after.parts if part.overlay]
    assert all(word in part.paragraphs[0] for word in ("Builders", "Credit risk"))
    after.write(tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/fed/adverse.csv")[UNEMPLOYMENT][4] == pytest.approx(column(now)[0, 4])


def test_an_overlay_keeps_what_was_given(design):
    overlay = OVERLAY | {"scenario": "mine", "variable": GROWTH, "shifts": {"2008Q2": -1}}
    result = design(scenarios={"mine": {"given": "given.csv"}}, overlays=[overlay])
    assert column(result.scenarios["mine"], GROWTH)[0, :2].tolist() == [-3, -5]


def test_an_overlay_on_the_forecast_reaches_weights_and_reverse_stress(design):
    overlay = OVERLAY | {"scenario": "forecast", "shifts": {}, "values": {"2008Q2": 6.0}}
    result = design(overlays=[overlay], weighted={}, loss=LOSS, reverse={"threshold": 90, "count": 1})
    assert [column(result.scenarios[name])[0, 1] for name in ("upside", "downside", "reverse_1")] == [6] * 3


def test_annual_figures_and_deviations_are_given_from_files(design, tmp_path, forecast):
    (tmp_path / "eba.csv").write_text(f"Year,{GROWTH},{UNEMPLOYMENT}\n2008,-1.5,6\n2009,-2.5,8.5\n")
    (tmp_path / "ngfs.csv").write_text(f"Year,deviation({UNEMPLOYMENT})\n2007,0\n2009,1.5\n")
    mixed = ["eba.csv", {"3-month Treasury rate": {"2008Q1": 2.0, 2009: 1.0}}]
    result = design(scenarios={"eba": {"given": mixed}, "ngfs": {"given": "ngfs.csv"}})
    years = result.scenarios["eba"].by_year([GROWTH, UNEMPLOYMENT, "3-month Treasury rate"])
    assert years.loc[2009].tolist() == pytest.approx([-2.5, 8.5, 1.0])
    usual = np.median(column(forecast), axis=0)[4:].mean()
    assert column(result.scenarios["ngfs"])[0, 4:].mean() == pytest.approx(usual + 1.5, abs=0.03)


def test_tables_and_checks_measure_what_is_handed_on(design):
    checks = {"adverse": [f"rise({UNEMPLOYMENT}) >= 0.5", f"peak({UNEMPLOYMENT}) >= 12"]}
    result = design(overlays=[OVERLAY], checks=checks, tables={"Mine": f"mean({UNEMPLOYMENT}) in 2009"})
    path = column(result.scenarios["adverse"])[0]
    assert table(result, "Mine")["Adverse"][0] == pytest.approx(path[4:].mean())
    assert result.checks["met"].tolist() == [True, False]
    assert any(f"but it is {path.max():.4g}" in finding.evidence for finding in result.findings)


def test_a_shocked_case_less_the_forecast_is_the_effect(design, generator):
    cases = {"hike": {"shocks": {"monetary": 1.0}}, "held": {"narrative": "housing_crash", "policy": "held"}}
    result = design(scenarios=cases)
    effect = result.scenarios["hike"].values - result.scenarios["forecast"].values
    responses = stresskit.responses(generator, "monetary").median[UNEMPLOYMENT]
    assert responses.max() > 0.1
    np.testing.assert_allclose(
        effect[0, :, generator.history_.columns.get_loc(UNEMPLOYMENT)], responses, atol=0.03
    )
    assert result.recipes["held"].case.arguments["shocks"].policy == "held"
    assert "Responses to the shocks of hike" in [exhibit.title for exhibit in result.exhibits]


def test_a_rarer_narrative_is_deeper(design):
    cases = {str(odds): {"narrative": "rate_shock", "one_in": odds} for odds in (10, 200)}
    result = design(scenarios=cases)
    peaks = [column(result.scenarios[name]).max() for name in ("forecast", *cases)]
    assert peaks == sorted(set(peaks))


def test_identities_hold_in_every_scenario_after_overlays_and_reversion(generator):
    variables = {"Real rate": {"formula": "`3-month Treasury rate` - `CPI inflation rate`"}}
    model = stresskit.make_generator("var", horizon=8, variables=variables).fit(generator.history_)
    overlay = OVERLAY | {"variable": "Real rate", "shifts": {"2008Q3": -1}}
    tables = {"weighted": {}, "overlays": [overlay], "long_run": {"years": 10}}
    result = run_design(tables, model, n=300, scenarios=["adverse"])
    for path in result.scenarios.values():
        gap = path.evaluate("`3-month Treasury rate` - `CPI inflation rate` - `Real rate`")
        np.testing.assert_allclose(gap, np.zeros((1, 40)), atol=1e-9)
    [was], [now] = result.overlaid["adverse"].table[["before", "after"]].T.to_numpy()
    assert now == pytest.approx(was - 1)


def test_a_challenger_that_cannot_draw_a_scenario_is_named(design, generator):
    challenger = stresskit.make_generator("historical", horizon=8).fit(generator.history_)
    result = design(
        {"var": generator, "old": challenger}, scenarios={"mine": {"given": "given.csv"}}, loss=LOSS
    )
    rows = table(result, "The loss by scenario and generator")
    assert rows.groupby("Generator")["Scenario"].count().to_dict() == {"old": 2, "var": 3}
    assert any("old has no figures for mine" in text for part in result.parts for text in part.paragraphs)


def test_a_loss_that_misses_its_worst_episode_is_a_finding(design, generator, tmp_path):
    np.exp(generator.history_[UNEMPLOYMENT] / 5).rename_axis("Date").to_csv(tmp_path / "series.csv")
    assert [finding.severity for finding in design(loss=LOSS | {"series": "series.csv"}).findings] == ["high"]
    assert design(loss={"series": "series.csv", "units": "%"}).findings == []


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"weighted": {"cuont": 3}}, "Did you mean 'count'"),
        ({"reverse": {"threshold": 1}}, "need a loss"),
        ({"loss": {"units": "%"}}, "give a function"),
        ({"scenarios": {"../up": {}}}, "cannot name a file"),
        ({"scenarios": {"central": {}}}, "is kept for"),
        ({"scenarios": {"stagflation": {}}}, "Rename it"),
        ({"scenarios": {"mine": {"scenario": "advers"}}}, "'mine'.*Did you mean 'adverse'"),
        ({"scenarios": {"mine": {"given": {UNEMPLOYMENT: {"2030Q1": 5}}}}}, "outside the horizon"),
        ({"overlays": [OVERLAY | {"owner": " "}]}, "owner"),
        ({"overlays": [OVERLAY | {"scenario": "advers"}]}, "Did you mean 'adverse'"),
        ({"overlays": [OVERLAY | {"variable": "Unemployment"}]}, "Did you mean 'Unemployment rate'"),
        ({"overlays": [OVERLAY | {"shifts": {"2007Q4": 1}}]}, "outside the horizon"),
        ({"overlays": [OVERLAY | {"values": {"2008Q2": -1}}]}, "beyond its bounds"),
        ({"overlays": [OVERLAY | {"variable": f"mean({GROWTH}) in 2009"}]}, "names a period"),
        ({"scenarios": {"mine": {"policy": "held"}}}, "go with `shocks`"),
        ({"scenarios": {"mine": {"shocks": {"monetry": 1}}}}, "'mine'.*Did you mean 'monetary'"),
        ({"checks": {"advers": f"peak({GROWTH}) >= 1"}}, "Did you mean 'adverse'"),
        ({"tables": {"Mine": GROWTH}}, "several periods"),
        ({"long_run": {"years": 1}}, "less than the model's horizon"),
        ({"overlays": [OVERLAY, OVERLAY]}, "Two overlays"),
    ],
)
def test_mistakes_are_explained(design, tables, message):
    with pytest.raises(StresskitError, match=message):
        design(**tables)


def test_a_run_reports_the_design_and_its_path_files_follow_the_overlay(tmp_path):
    suite = {
        "run": {"horizon": 8, "paths": 200, "scenarios": ["adverse"], "workers": 1, "cache": False},
        "generators": {"var": {}},
        "validators": {},
        "reporters": {},
        "design": {"overlays": [OVERLAY | {"shifts": {}, "values": {"2009Q1": 7.0}}], "weighted": {}},
    }
    stresskit.run(suite, out=tmp_path)
    paths = pd.read_parquet(next(tmp_path.glob("paths/var*")))
    assert set(paths.query("scenario == 'adverse' and period == '2009Q1'")[UNEMPLOYMENT]) == {7.0}
    assert pd.read_csv(tmp_path / "design/weights.csv")["model"].sum() == pytest.approx(1)
    titles = [exhibit["title"] for exhibit in json.loads((tmp_path / "results.json").read_text())["design"]]
    assert "Adverse, before and after" in titles
