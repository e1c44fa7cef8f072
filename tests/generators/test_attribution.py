import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit.charts import to_svg
from stresskit.cli import main
from stresskit.data.embedded import us_history
from stresskit.data.library import Library, Scenario

U = "Unemployment rate"
HISTORY = us_history().loc[:"2007Q4"]


@pytest.fixture(scope="module")
def model():
    return stresskit.make_generator("var", random_state=0).fit(HISTORY)


def test_the_parts_add_up_to_the_median_of_the_scenario(model):
    request = {"scenario": "adverse", "given": {"CPI inflation rate": {2009: 1.0}}}
    found = stresskit.explain(model, **request, n=500)
    assert list(found.parts) == ["Jump-off", "Estimated dynamics", "Given", "Selection"]
    median = np.median(model.sample(500, **request, random_state=0).values, axis=0)
    np.testing.assert_allclose(found.to_frame()["Path"].unstack(0)[model.history_.columns], median)
    for *parts, total in (row[2:] for row in found.table([U]).rows):
        assert sum(parts) == pytest.approx(total)


def test_a_linear_model_s_stress_is_all_selection(model):
    frame = stresskit.explain(model, "adverse").to_frame().xs(U)
    forecast = stresskit.explain(model).to_frame().xs(U)
    np.testing.assert_allclose(frame["Jump-off"] + frame["Estimated dynamics"], forecast["Path"])
    assert (frame["Jump-off"] == HISTORY[U].iloc[-1]).all()
    assert frame["Selection"].iloc[-1] > 0.2


def test_the_chart_s_bars_add_up_to_its_line(model):
    chart = stresskit.explain(model, "adverse", n=200).chart([U])
    *bars, line = chart.panels[0].series
    np.testing.assert_allclose(np.sum([bar.y for bar in bars], axis=0), line.y, atol=1e-12)
    assert "Selection" in to_svg(chart)


def test_a_library_is_credited_with_what_it_adds():
    periods = pd.period_range("2008Q1", periods=13, freq="Q")
    table = pd.DataFrame({U: np.linspace(6, 16, 13)}, periods)
    library = Library((Scenario("deep", "severely_adverse", table, None),))
    model = stresskit.make_generator("cvae", random_state=0).fit(HISTORY, library=library)
    assert stresskit.explain(model, "severely_adverse", n=300).to_frame().xs(U)["Library"].iloc[-1] > 1
    assert "Library" not in stresskit.explain(model, n=300).parts


def test_a_shock_is_credited_with_its_own_effect(model):
    frame = stresskit.explain(model, shocks={"monetary": 1.0}, n=300).to_frame()
    assert frame.loc[("3-month Treasury rate", "2008Q1"), "Shocks"] == pytest.approx(1, abs=0.01)


def test_a_run_explains_its_designed_paths_to_the_last_overlay(tmp_path):
    overlay = {"scenario": "jobless", "variable": U, "shifts": {"2009Q1": 0.5}, "reason": "-", "owner": "-"}
    design = {"scenarios": {"jobless": {"conditions": [f"mean({U}) in 2009 == 7"]}}, "overlays": [overlay]}
    suite = {"run": {"paths": 300, "scenarios": []}, "generators": {"ar": {}}, "design": design}
    record = stresskit.run(suite | {"validators": {}, "reporters": {}}, tmp_path).record
    frame = record.attributions["jobless"].to_frame().xs(U)
    np.testing.assert_allclose(frame["Path"], record.design.scenarios["jobless"].columns[U][0])
    assert frame.loc["2009Q1", "Overlays"] == pytest.approx(0.5)
    assert frame.loc["2009", "Given"].mean() > 1


def test_the_command_prints_the_parts(model, tmp_path, capsys):
    model.save(tmp_path / "model.safetensors")
    assert (
        main(["explain", str(tmp_path / "model.safetensors"), "--scenario", "adverse", "--variable", U]) == 0
    )
    assert "Selection" in capsys.readouterr().out
