"""Which way each variable goes in a downturn, in tables, in a generator's scenarios and in its expansions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import stresskit
from benchmarks.known_economy import VARIABLES, simulate
from benchmarks.subtle_flaws import Flipped, Honest
from stresskit.data.inference import infer_variables
from stresskit.data.labels import Labeller, LabelRule
from stresskit.evaluation.cases import ScenarioCase
from stresskit.expressions.derivation import understand
from stresskit_validators.comovement import Comovement
from tests.plugins.validators.support import QUICK, context_of, findings, validate, validator


def case_of(history, path, label="severely_adverse", **options):
    variables = infer_variables(history).variables
    labeller = Labeller.of(LabelRule(), variables, history)
    return ScenarioCase(label, np.array(path, float)[None], history, labeller, **options)


@pytest.fixture(scope="module")
def table():
    """A cycle, two property indices that follow it, and two series whose names tell nothing."""
    history = simulate(213, seed=3).iloc[:, :2].set_axis(["Real GDP growth", "Unemployment rate"], axis=1)
    noise = np.random.default_rng(0).standard_normal((4, len(history)))
    cycle = history["Real GDP growth"] - 2
    for name, own in zip(("House prices", "Commercial real estate prices"), noise, strict=False):
        history[name] = 100 * np.exp(np.cumsum(0.008 + 0.003 * cycle + 0.01 * own))
    history["X1"] = 3 + history["Unemployment rate"] + 0.2 * noise[2]
    history["X2"] = 10 + noise[3]
    history = history.iloc[:200]
    depth = np.minimum(np.arange(1, 14) / 7, 1)[:, None]
    start = history.iloc[-1].to_numpy()
    path = start + depth * np.array([0, 4, -0.25 * start[2], -0.3 * start[3], 4, 0])
    path[:, 0] = [-6, -5, -4, -3, -2, -1, 0, 2, 2, 3, 3, 3, 3]
    return history, pd.DataFrame(path, columns=history.columns)


def mirrored(history, path, name):
    return path.assign(**{name: 2 * history[name].iloc[-1] - path[name]})


def check(case, **settings):
    return validator("scenarios", **settings).check_scenario(case)


def test_a_table_that_goes_the_right_way_passes(table):
    assert check(case_of(*table)).status == "pass"


@pytest.mark.parametrize("label", ["severely_adverse", "adverse", ""])
@pytest.mark.parametrize("name", ["Unemployment rate", "House prices", "Commercial real estate prices", "X1"])
def test_any_one_variable_going_the_wrong_way_fails(table, name, label):
    history, path = table
    outcome = check(case_of(history, mirrored(history, path, name), label))
    (grave,) = (finding for finding in outcome.findings if finding.severity == "high")
    assert f"moves {name} clearly the wrong way" in grave.text


def test_a_boom_labelled_severe_fails(table):
    history, path = table
    assert check(case_of(history, path.assign(**{"Real GDP growth": 13.0}))).status == "fail"


@pytest.mark.parametrize("shift", [-3, 3])
def test_a_variable_with_no_link_to_downturns_may_go_either_way(table, shift):
    history, path = table
    assert check(case_of(history, path.assign(X2=10.0 + shift))).status == "pass"


def test_severity_follows_materiality_and_the_user_has_the_last_word(table):
    history, path = table
    case = case_of(history, mirrored(history, path, "House prices"))
    outcome = check(replace(case, material=["Unemployment rate"]))
    (finding,) = (finding for finding in outcome.findings if "wrong way" in finding.text)
    assert (outcome.status, finding.severity, finding.restricts) == ("pass", "low", True)
    assert check(case, directions={"House prices": "either"}).status == "pass"
    assert check(case_of(history, path), directions={"House prices": "rise"}).status == "fail"
    assert "Did you mean 'House prices'" in findings(check(case, directions={"House price": "either"}))


def test_a_growth_rate_is_as_material_as_the_level_that_the_table_lacks(table):
    history, path = table
    level = 100 * np.cumprod((1 + history["Real GDP growth"] / 100) ** 0.25)
    understood = understand(history.assign(**{"Real GDP": level}))
    assert understood.identities.derived == {"Real GDP growth"}
    path = path.assign(**{"Real GDP growth": 13.0, "Real GDP": np.nan})
    outcome = check(case_of(understood.history, path, identities=understood.identities))
    assert "moves Real GDP growth clearly the wrong way" in outcome.summary


def test_a_downturn_that_follows_a_rebound_is_measured_from_its_own_start(table):
    history, path = table
    history = history.copy()
    history.iloc[-1, [1, 4]] += 5
    path = pd.concat([history.iloc[[-2]].assign(**{"Real GDP growth": 25.0}), path.iloc[:-1]])
    assert "wrong way" not in findings(check(case_of(history, path)))


def test_the_test_of_a_link_holds_its_size_among_persistent_series():
    history = simulate(200, seed=1).iloc[:, :2].set_axis(["Real GDP growth", "Unemployment rate"], axis=1)
    walks = 100 + np.random.default_rng(0).standard_normal((200, 300)).cumsum(axis=0)
    history = history.join(pd.DataFrame(walks, history.index).add_prefix("X"))
    z = Comovement.of(case_of(history, history.iloc[-13:])).z[2:]
    assert 0.04 < np.mean(np.abs(z) > 1.645) < 0.16


def test_a_designed_scenario_is_judged_like_the_model_s_own():
    context = context_of(Honest(variables=VARIABLES), simulate(200, seed=0))
    severe = context.paths("model", "severely_adverse")
    context.designed["ours"] = replace(severe, values=severe.values * [1, 1, 1, 1, -2], scenario="ours")
    result = validate("scenarios", context)
    assert result.status == "fail"
    assert "The ours scenario moves Investment growth clearly the wrong way" in result.summary


def test_an_expansion_that_booms_in_a_slump_fails():
    class Contrary(Flipped):
        def expand(self, n, history, given, scenario, rng):
            paths = self.simulate(n, history, None, rng)
            paths[..., 4] -= 2 * (given.iloc[:, 0].fillna(2).to_numpy() - 2)
            return np.where(given.isna(), paths, given)

    context = context_of(Contrary(variables=VARIABLES, flipped=""), simulate(200, seed=0), QUICK)
    result = validate("expansion", context, challengers=["var"], origins=2)
    assert "The expanded scenario moves Investment growth clearly the wrong way" in findings(result)


def test_no_table_of_the_federal_reserve_fails(shared_data):
    """The latest history serves for all. Its price indices are of another vintage, so are rebased here."""
    history = stresskit.read_history(next(shared_data.glob("fed/2026/*Historic_Domestic.csv")))
    variables, checked = infer_variables(history).variables, 0
    for file in shared_data.glob("fed/*/*.csv"):
        if "historic" not in file.name.lower() and "International" not in file.name:
            scenario = stresskit.read_scenario(file)
            table, past = scenario.named_as(history.columns).path, history.loc[: scenario.jump_off]
            table = table.reindex(columns=history.columns)
            for name in table.filter(like="Price Index"):
                table[name] *= past[name].iloc[-1] / table[name].iloc[0]
            labeller = Labeller.of(LabelRule(), variables, past)
            outcome = check(ScenarioCase(scenario.label, table.to_numpy(float)[None], past, labeller))
            assert outcome.status != "fail", (file.name, findings(outcome))
            checked += 1
    assert checked > 30


@pytest.mark.parametrize("word", ["House", "Commercial", "GDP", "Dow", "Volatility", "3-month"])
def test_a_published_table_with_one_series_mirrored_fails(shared_data, tmp_path, word):
    history = stresskit.read_history(next(shared_data.glob("fed/2025/*Historic_Domestic.csv")))
    table = pd.read_csv(next(shared_data.glob("fed/2025/*Severely_Adverse_Domestic.csv")))
    for name in table.filter(like=word):
        start = history[name].iloc[-1]
        table[name] = start**2 / table[name] if "Level" in name else 2 * start - table[name]
    table.to_csv(tmp_path / "mirrored.csv", index=False)
    checked = stresskit.check(tmp_path / "mirrored.csv", history, label="severely_adverse")
    assert checked.verdict.status == "fail"
