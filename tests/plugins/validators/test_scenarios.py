import numpy as np
import pandas as pd
import pytest

from benchmarks.known_economy import VARIABLES, TrueProcess
from stresskit import StresskitError, make_generator
from stresskit.data.inference import infer_variables
from stresskit.data.labels import Labeller, LabelRule
from stresskit.evaluation.cases import ScenarioCase
from tests.plugins.validators.support import context_of, findings, validate, validator

START_AND_EXTREME = {
    "Real GDP growth": (2.0, -5.0),
    "Nominal GDP growth": (4.0, -3.5),
    "Nominal disposable income growth": (4.0, 0.0),
    "Unemployment rate": (4.1, 10.0),
    "CPI inflation rate": (2.0, 1.5),
    "3-month Treasury rate": (4.0, 0.1),
    "10-year Treasury yield": (4.0, 2.0),
    "BBB corporate yield": (5.0, 7.5),
    "Dow Jones Total Stock Market Index (Level)": (1000.0, 500.0),
    "House Price Index (Level)": (200.0, 140.0),
}


def severe_case(label="severely_adverse", rename=None, **extremes):
    """Each variable goes straight to its extreme in quarter 7, and stays there."""
    start, extreme = np.array(list(START_AND_EXTREME.values())).T
    names = list(START_AND_EXTREME)
    for word, value in extremes.items():
        extreme[next(i for i, name in enumerate(names) if word in name)] = value
    wobble = 1 + 0.06 * np.random.default_rng(0).standard_normal((40, len(names)))
    wobble[-1] = 1
    history = pd.DataFrame(start * wobble, pd.period_range(end="2030Q4", periods=40, freq="Q"), names)
    history = history.rename(columns=rename or {})
    path = start + np.outer(np.minimum(np.arange(1, 14) / 7, 1), extreme - start)
    return ScenarioCase(
        label, path[None], history, Labeller(LabelRule(), infer_variables(history).variables, 4)
    )


def guide_rows(case, **settings):
    outcome = validator("fed_guides", **settings).check_scenario(case)
    return outcome.status, {row[0]: row[1:] for row in outcome.exhibits[0].rows}


def test_a_coherent_severe_table_passes():
    assert validator("scenarios").check_scenario(severe_case()).status == "pass"


@pytest.mark.parametrize(
    ("change", "status", "complaint"),
    [
        ({"Dow": 1000}, "warn", "moves Dow Jones Total Stock Market Index (Level) less than"),
        ({"Dow": 1300}, "fail", "moves Dow Jones Total Stock Market Index (Level) clearly the wrong way"),
        ({"month": 6}, "warn", "moves 3-month Treasury rate the wrong way"),
        ({"BBB": 1.0}, "fail", "BBB corporate yield: it falls below 10-year Treasury yield"),
        ({"year": 5.0, "BBB": 10.5}, "warn", "yield curve takes a shape unlike any in history"),
        ({"Real GDP": -120}, "fail", "impossible values"),
        ({"Nominal GDP": 3.0}, "warn", "do not agree with inflation"),
        ({"Unemployment": 5.6, "Real GDP": 1.0, "Nominal GDP": 2.5}, "warn", "the rule makes it adverse"),
        ({"Unemployment": 4.2, "Real GDP": 1.0, "Nominal GDP": 2.5}, "fail", "the rule makes it baseline"),
        ({"label": "baseline"}, "fail", "the rule makes it severely adverse"),
    ],
)
def test_each_incoherence_is_named(change, status, complaint):
    outcome = validator("scenarios").check_scenario(severe_case(**change))
    assert outcome.status == status
    assert complaint in findings(outcome)


def test_rates_may_rise_against_high_inflation():
    outcome = validator("scenarios").check_scenario(severe_case(CPI=9, month=7))
    assert "Inflation averages" in findings(outcome)
    assert "wrong way" not in findings(outcome)


def test_a_slipped_decimal_point_fails():
    case = severe_case()
    case.values[0, 9, -1] /= 10
    outcome = validator("scenarios").check_scenario(case)
    assert outcome.status == "fail"
    assert "House Price Index" in findings(outcome)


def test_scenarios_out_of_order_fail():
    class Swapped(TrueProcess):
        def sample(self, n, scenario=None, **options):
            swap = {"adverse": "severely_adverse", "severely_adverse": "adverse"}
            return super().sample(n, swap.get(scenario, scenario), **options)

    result = validate("scenarios", context_of(Swapped(variables=VARIABLES)), min_fidelity=0)
    assert result.status == "fail"
    assert "severely adverse scenario is no worse than the adverse one" in result.summary


def test_an_overlaid_sample_is_the_one_that_is_judged():
    context = context_of(TrueProcess(variables=VARIABLES))
    context.replace_paths("model", "severely_adverse", context.paths("model", "baseline"))
    assert validate("scenarios", context).metrics["meets_rule_severely_adverse"] == 0


def test_an_extrapolated_scenario_limits_its_use_and_is_no_fault(us_history):
    result = validate("scenarios", context_of(make_generator("var"), us_history.loc[:"2007Q4"]))
    (finding,) = (finding for finding in result.findings if "extrapolated" in finding.text)
    assert (finding.restricts, finding.text.split(" paths")[0]) == (True, "The severely adverse")
    assert result.status == "pass"


def test_the_guides_are_read_from_the_jump_off():
    status, rows = guide_rows(severe_case())
    assert status == "pass"
    assert rows["Unemployment"] == ["10.0", "10.0", "within", 7, "6 to 8"]
    assert rows["BBB spread"][:3] == ["5.5", "5.0 to 6.0", "within"]
    assert rows["10-year Treasury yield"][:3] == ["2.0", "1.0 to 3.0", "within"]
    assert rows["Equities"][:3] == ["-50%", "-60% to -40%", "within"]
    # Income grows by 3% in all, which adds to the fall of 30% in prices.
    assert rows["House prices over income"][:2] == ["-32%", "-25% or lower"]


@pytest.mark.parametrize(("peak", "depth", "status"), [(8, "milder", "warn"), (14, "harsher", "pass")])
def test_a_departure_from_the_guides_never_fails(peak, depth, status):
    found, rows = guide_rows(severe_case(Unemployment=peak))
    assert (found, rows["Unemployment"][2]) == (status, depth)


def test_the_guides_apply_only_to_severe_us_scenarios():
    british = severe_case(
        rename={name: f"UK {name}".replace("Treasury", "gilt") for name in START_AND_EXTREME}
    )
    for case in (british, severe_case("adverse")):
        assert validator("fed_guides").check_scenario(case).status == "skipped"
    assert list(guide_rows(british, applies=True)[1]) == ["Unemployment"]


def test_the_guides_can_be_replaced(tmp_path):
    file = tmp_path / "house.toml"
    guide = 'name = "Ours"\nrole = "unemployment"\nextreme = "peak"\nchange = [7, 8]\nquarters = [4, 8]'
    file.write_text(f'economy = "us"\nsource = "House policy."\n[[guides]]\n{guide}')
    assert guide_rows(severe_case(), file=file) == (
        "warn",
        {"Ours": ["10.0", "11.1 to 12.1", "milder", 7, "4 to 8"]},
    )
    file.write_text(file.read_text().replace('"peak"', '"top"'))
    with pytest.raises(StresskitError, match=r"house\.toml.*extreme"):
        guide_rows(severe_case(), file=file)
