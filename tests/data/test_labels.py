import numpy as np
import pytest

import stresskit
from stresskit.data.inference import infer_variables
from stresskit.data.labels import SCENARIOS, Labeller, LabelRule


def labeller_for(history, **rule):
    return Labeller(LabelRule.parse(rule, "labels"), infer_variables(history, None).variables, 4)


def label_during(history, period):
    episodes = labeller_for(history).episodes(history)
    return [e.label for e in episodes if str(e.start) < period <= str(e.worst)]


@pytest.mark.parametrize(
    ("period", "label"),
    [
        ("1974Q4", "stagflation"),
        ("1982Q1", "stagflation"),
        ("2001Q3", "adverse"),
        ("2008Q4", "severely_adverse"),
    ],
)
def test_us_episodes_get_their_known_labels(us_history, period, label):
    assert label_during(us_history, period) == [label]


def test_2020_and_europe_in_2008_are_severe(shared_data):
    fed = stresskit.read_history(shared_data / "fed/2026/2026_Final_Historic_Domestic.csv")
    euro = stresskit.read_history(shared_data / "layouts/awm19up18.csv")
    uk = stresskit.read_history(
        shared_data / "layouts/boe-2025-bank-capital-stress-test-scenarios.xlsx",
        sheet="Macroeconomic variables",
    )
    for history, period in [(fed, "2020Q2"), (euro, "2008Q4"), (uk, "2008Q4")]:
        assert label_during(history, period) == ["severely_adverse"]


def test_labels_do_not_depend_on_units(us_history):
    fractions = us_history.assign(**{"Unemployment rate": us_history["Unemployment rate"] / 100})
    assert (
        labeller_for(fractions)
        .windows(fractions, 13)
        .equals(labeller_for(us_history).windows(us_history, 13))
    )


def test_output_as_a_level_labels_like_its_growth(us_history):
    growth = us_history[["Real GDP growth"]]
    level = (100 * ((1 + growth / 100) ** 0.25).cumprod()).set_axis(["Real GDP"], axis=1)
    assert labeller_for(level).windows(level, 13).equals(labeller_for(growth).windows(growth, 13))


def test_only_whole_windows_have_labels(us_history):
    labels = labeller_for(us_history).windows(us_history, 13)
    assert labels.iloc[:-13].notna().all()
    assert labels.iloc[-13:].isna().all()


def test_a_path_without_shortfall_has_that_label(us_history):
    labeller, values = labeller_for(us_history), us_history.to_numpy()
    windows = np.array([values[t + 1 : t + 14] for t in range(len(values) - 13)])
    labels = labeller.label(windows, values[:-13])
    for scenario in SCENARIOS:
        met = labeller.shortfall(scenario, windows, values[:-13]) == 0
        assert set(labels[met]) == {scenario}
        assert scenario == "baseline" or met.sum() < (labels == scenario).sum()  # Late onsets are left out.


def test_thresholds_must_be_ordered():
    with pytest.raises(stresskit.StresskitError, match="severe threshold"):
        LabelRule.parse({"adverse_unemployment_rise": 4}, "labels")


def inflated(history, points):
    return history.assign(**{"CPI inflation rate": history["CPI inflation rate"] + points})


@pytest.mark.parametrize("points", [4, 8])
def test_labels_are_the_same_at_a_higher_usual_inflation(us_history, points):
    for period in ("1974Q4", "1982Q1", "1991Q1", "2001Q3", "2008Q4"):
        assert label_during(inflated(us_history, points), period) == label_during(us_history, period)


def test_a_severe_stress_does_not_cure_high_inflation(us_history):
    model = stresskit.make_generator("bvar", random_state=0).fit(inflated(us_history[:"2007"], 8))
    inflation = np.median(model.sample(200, "severely_adverse").columns["CPI inflation rate"])
    assert inflation == pytest.approx(model.labeller_.usual_inflation, abs=3)


@pytest.mark.parametrize(("early", "late", "usual"), [(50, 5, 7), (2, 45, 37), (2, 7, 2)])
def test_usual_inflation_follows_only_a_large_change_of_regime(us_history, early, late, usual):
    history = us_history.assign(**{"CPI inflation rate": np.where(us_history.index.year < 2005, early, late)})
    labeller = Labeller.of(LabelRule(), infer_variables(us_history).variables, history)
    assert labeller.usual_inflation == pytest.approx(usual)
    assert labeller.after(history[:"2000"]).usual_inflation == pytest.approx(early)


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({"labels": {"stagflation_inflation": 4}}, 4),
        ({"labels": LabelRule(stagflation_inflation=6)}, 6),
        ({"assumptions": {"labels.stagflation_margin": 5}}, 15.8),
        ({"assumptions": {"labels.stagflation_margin": 5}, "labels": {"stagflation_margin": 3}}, 13.8),
        ({"assumptions": {"labels.stagflation_inflation": 5}}, 12.8),
    ],
)
def test_the_rules_numbers_are_settings_and_assumptions(us_history, settings, threshold):
    model = stresskit.make_generator("ar", **settings).fit(inflated(us_history, 8))
    assert model.labeller_.stagflation_inflation == pytest.approx(threshold, abs=0.1)
    for key in ("stagflation_margin", "stagflation_inflation"):
        assert model.assumptions_[f"labels.{key}"] == getattr(model.labeller_.rule, key)


def test_it_names_the_variables_that_set_the_labels(us_history):
    assert "'Unemployment rate' (unemployment)" in labeller_for(us_history).sources()
    assert "No variable" in labeller_for(us_history[["CPI inflation rate"]]).sources()
