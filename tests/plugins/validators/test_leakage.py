from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_economy import MEAN, VARIABLES, TrueProcess, simulate
from stresskit import TableGenerator, make_generator
from stresskit.evaluation.schedule import Schedule
from stresskit_validators.leakage import Leakage
from tests.plugins.external.support import HISTORY, YEARLY, point_table, true_paths, vendor_table
from tests.plugins.validators.support import context_of

SCHEDULE = Schedule(max_origins=24, max_refits=2, paths=100)
LONGEST = []


@dataclass(eq=False, repr=False, kw_only=True)
class Peeks(TableGenerator):
    """The true law, moved toward what came by `share`, in `columns` and the first `steps`."""

    share: float = 0.3
    columns: tuple = tuple(range(len(MEAN)))
    steps: int = 99
    finds_it: str = "by date"

    def learn(self, history):
        if not LONGEST or len(history) >= len(LONGEST[0]):
            LONGEST[:] = [history]

    def simulate(self, n, history, scenario, rng):
        paths = true_paths(history, -1, n, self.horizon_, rng)
        known = LONGEST[0] if self.finds_it == "in memory" else HISTORY
        row = len(history) if self.finds_it == "by length" else (history.index[-1] - known.index[0]).n + 1
        came = known.to_numpy()[row:][: min(self.steps, self.horizon_)]
        pull = self.share * (came - paths[:, : len(came)].mean(axis=0))
        paths[:, : len(came), self.columns] += pull[:, self.columns]
        return paths


class LateWeights(TrueProcess):
    def _fit(self, training):
        self.pretrained_until_ = pd.Period("1990Q4")


def leakage(generator, history=HISTORY):
    LONGEST.clear()
    generator.set_params(variables=VARIABLES, horizon=generator.horizon or 4)
    context = context_of(generator, history, SCHEDULE)
    context.fitted("model")
    return Leakage(references=("var",)).check(context, "model")


def readings(outcome):
    return dict(zip(outcome.metrics, (row[2] for row in outcome.exhibits[0].rows), strict=True))


@pytest.mark.parametrize("name", ["bvar", "historical"])
def test_an_honest_forecast_does_not_move_at_all(name):
    outcome = leakage(make_generator(name, horizon=9), simulate(200, 1))
    assert outcome.status == "pass"
    assert outcome.metrics["response_to_later_data"] == 0
    assert outcome.metrics["error_ratio_other_dates"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "sign"),
    [
        ({"finds_it": "in memory", "share": 0.2}, "response_to_later_data"),
        ({"finds_it": "by date"}, "error_ratio_other_dates"),
        ({"finds_it": "by length"}, "error_ratio_other_dates"),
        ({"share": 1.0, "steps": 1, "columns": (2,)}, "error_ratio_other_dates"),
        ({"share": 0.6}, "crps_ratio_best_reference"),
    ],
)
def test_each_way_of_looking_ahead_fails(settings, sign):
    outcome = leakage(Peeks(**settings))
    assert (outcome.status, readings(outcome)[sign]) == ("fail", "found")


def test_a_model_that_sets_no_seed_is_not_accused():
    noise = np.random.default_rng(0)

    class Unseeded(Peeks):
        def simulate(self, n, history, scenario, rng):
            return np.resize(true_paths(history, -1, 12, self.horizon_, noise), (n, self.horizon_, len(MEAN)))

    assert leakage(Unseeded()).status == "pass"


def test_a_model_that_remembers_is_left_with_the_true_history():
    leakage(Peeks(finds_it="in memory"))
    np.testing.assert_array_equal(LONGEST[0], HISTORY)


def test_weights_that_saw_past_an_origin_fail():
    outcome = leakage(LateWeights())
    assert outcome.status == "fail"
    assert "trained to 1990Q4" in outcome.findings[0].evidence


@pytest.mark.parametrize(("hindsight", "status"), [(0, "pass"), (0.15, "fail")])
def test_a_little_hindsight_in_a_file_shows_as_foresight(tmp_path, hindsight, status):
    vendor_table(YEARLY[10:], n=300, horizon=12, hindsight=hindsight).to_parquet(tmp_path / "paths.parquet")
    outcome = leakage(make_generator("files", paths=tmp_path / "paths.parquet", horizon=12))
    assert outcome.status == status
    assert readings(outcome)["crps_ratio_best_reference"] == "none"
    assert "cannot be rerun" in outcome.summary


@pytest.mark.parametrize(
    ("known", "complaint"), [(1, "one step ahead is too good"), (8, "skill is too good")]
)
def test_a_file_that_holds_outcomes_in_place_of_forecasts_fails(tmp_path, known, complaint):
    table = point_table(rows=YEARLY[:-3])
    is_known = table.groupby("vintage").cumcount() < known
    table.loc[is_known, list(VARIABLES)] = HISTORY.loc[table["period"][is_known].tolist()].to_numpy()
    table.to_parquet(tmp_path / "vendor.parquet")
    outcome = leakage(make_generator("files", paths=tmp_path / "vendor.parquet"))
    assert outcome.status == "fail"
    assert complaint in outcome.summary
