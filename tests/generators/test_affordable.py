import numpy as np
import pytest

from benchmarks.known_economy import VARIABLES, simulate
from benchmarks.subtle_flaws import Honest
from stresskit import StresskitError
from stresskit.api.validators import distinct_sample
from tests.plugins.validators.support import context_of, findings, validate

HISTORY = simulate(200, seed=0)


def slumping(share):
    """A model that stays where it is, but for a deep slump in so many of its paths."""

    class Slumping(Honest):
        def simulate(self, n, history, scenario, rng):
            values = np.tile(history.to_numpy()[-1] * [0, 1, 0, 1, 1], (n, self.horizon_, 1))
            values[rng.random(n) < share, :, 1] += 5
            return values

    return Slumping(variables=VARIABLES, random_state=0)


def test_a_scenario_that_is_slow_to_find_has_fewer_paths():
    assert len(distinct_sample(slumping(0.01).fit(HISTORY), 200, "severely_adverse")) == 200
    rare = distinct_sample(slumping(0.0005).fit(HISTORY), 200, "severely_adverse")
    assert 20 <= len(rare) < 100
    assert f"so {len(rare)} were drawn" in rare.notes[-1]


def test_a_model_fails_for_lacking_a_scenario_only_if_its_history_has_one():
    context = context_of(slumping(0.01), HISTORY)
    with pytest.raises(StresskitError, match="Under 1 in 50,000 of the model's paths are stagflation"):
        context.paths("model", "stagflation")
    said = findings(validate("scenarios", context))
    assert "cannot produce the adverse scenario" in said
    assert "stagflation" not in said
