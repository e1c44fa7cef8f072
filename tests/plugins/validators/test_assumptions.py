from dataclasses import dataclass

import pytest

from stresskit import TableGenerator, make_generator
from stresskit.data.embedded import us_history
from stresskit.evaluation.context import Context
from stresskit_validators.assumptions import AssumptionsValidator

HISTORY = us_history().loc[:"2007Q4", ["Unemployment rate", "CPI inflation rate"]]
NUMBERS = """
[pinned.level]
value = 6.0
reason = "Where everything settles."
[pinned.noise]
value = 0.5
reason = "How far it strays."
[pinned.idle]
value = 1.0
reason = "Nothing reads it."
"""


@dataclass(eq=False, repr=False, kw_only=True)
class Pinned(TableGenerator):
    """Broken on purpose: a hand-set number decides its forecast."""

    def selects(self, scenario):
        return False

    def learn(self, history):
        self.level_ = self.assumptions_["pinned.level"]

    def simulate(self, n, history, scenario, rng):
        return rng.normal(self.level_, self.assumptions_["pinned.noise"], (n, self.horizon_, 2))


@pytest.fixture
def check(tmp_path, monkeypatch):
    (tmp_path / "assumptions.toml").write_text(NUMBERS)
    monkeypatch.setattr(Pinned, "assumption_files", (tmp_path / "assumptions.toml",))
    return lambda generator: AssumptionsValidator().check(
        Context(HISTORY, {"g": generator}, n_paths=200), "g"
    )


def rows_of(outcome):
    return {row[0]: row for row in outcome.exhibits[-1].rows}


def test_a_forecast_that_one_number_decides_fails(check):
    outcome = check(Pinned(labels={"severe_unemployment_rise": 2.0}))
    assert outcome.status == "fail"
    assert "pinned.level" in outcome.findings[0].text
    rows = rows_of(outcome)
    assert rows["pinned.level"][2] == pytest.approx(0.2 * 6 / 0.5, rel=0.1)
    assert rows["pinned.noise"][2] == pytest.approx(0.2 * 1.645, rel=0.2)
    assert rows["pinned.idle"][2] == "not used"
    assert rows["labels.severe_unemployment_rise"][1] == "2 (default 3)"


def test_a_smaller_hold_only_restricts_use(check):
    outcome = check(Pinned(assumptions={"pinned.noise": 1.4}))
    assert (outcome.status, outcome.counts_as) == ("warn", "pass")


def test_an_estimated_model_passes_though_the_rule_moves_its_scenarios(check):
    outcome = check(make_generator("ar"))
    assert outcome.status == "pass"
    assert rows_of(outcome)["labels.severe_unemployment_rise"][2] > 0.2
