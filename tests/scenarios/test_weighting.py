import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.scenarios.ranking import AverageStress
from stresskit.scenarios.weighting import weighted_scenarios
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column, convex_loss


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_set_reproduces_a_convex_loss_on_fresh_paths(generator, forecast, count):
    found = weighted_scenarios(generator, forecast, count, convex_loss)
    losses = pd.Series({name: convex_loss(path)[0] for name, path in found.scenarios.items()})
    truth = convex_loss(generator.sample(50_000, random_state=9)).mean()
    assert len(losses) == count
    assert losses.is_monotonic_increasing
    assert found.weights["model"].sum() == pytest.approx(1)
    assert losses @ found.weights["model"] == pytest.approx(truth, rel=0.03)
    assert losses["central"] < 0.9 * truth
    assert found.accuracy.loc["the stated loss", "model weights"] == pytest.approx(
        losses @ found.weights["model"]
    )


def test_a_house_baseline_is_the_centre_and_the_others_move_with_it(generator, forecast):
    house = pd.DataFrame({UNEMPLOYMENT: 8.0}, index=forecast.periods)
    found = weighted_scenarios(generator, forecast, house_baseline=house)
    upside, central, downside = (column(path)[0] for path in found.scenarios.values())
    assert (central == 8).all()
    assert 6 < upside.mean() < 8 < downside.mean() < 10
    assert column(found.scenarios["central"], GROWTH)[0, 0] < 0


def test_a_committees_weights_stand_beside_the_models(generator, forecast):
    found = weighted_scenarios(generator, forecast, loss=convex_loss, committee=[0, 100, 0])
    assert found.weights["committee"].tolist() == [0, 1, 0]
    np.testing.assert_allclose(found.accuracy["committee weights"], found.accuracy["central alone"])


@pytest.mark.parametrize("committee", [[0.5, 0.5], [0.5, 0.4, 0.3], [-0.1, 0.6, 0.5]])
def test_a_committees_weights_are_checked(generator, forecast, committee):
    with pytest.raises(StresskitError, match="upside, central, downside"):
        weighted_scenarios(generator, forecast, committee=committee)


def test_labelled_samples_carry_no_probability(generator):
    with pytest.raises(StresskitError, match="come from the forecast"):
        weighted_scenarios(generator, generator.sample(300, "adverse"))


@pytest.fixture(scope="module")
def model(generator):
    return stresskit.make_generator("bvar", random_state=0).fit(generator.history_)


@pytest.fixture(scope="module")
def paths(model):
    return model.sample(12_000)


def rank(model, path):
    """Among fresh paths."""
    score = AverageStress(model.labeller_)
    return 100 * (score(model.sample(20_000, random_state=7)) < score(path)).mean()


def test_paths_stand_at_the_chosen_percentiles(model, paths):
    found = weighted_scenarios(model, paths, percentiles=[10, 50, 90])
    assert [rank(model, path) for path in found.scenarios.values()] == pytest.approx([10, 50, 90], abs=1.5)
    assert found.weights["model"].tolist() == [0.3, 0.4, 0.3]


def test_paths_stand_for_bands_of_the_chosen_weights(model, paths):
    found = weighted_scenarios(model, paths, loss=convex_loss, weights=[20, 45, 30, 5])
    assert found.weights["model"].to_dict() == {
        "upside": 0.2,
        "central": 0.45,
        "downside": 0.3,
        "downside_2": 0.05,
    }
    assert np.searchsorted(
        [20, 65, 95], [rank(model, path) for path in found.scenarios.values()]
    ).tolist() == [0, 1, 2, 3]
    assert found.accuracy["model weights"].iloc[0] == pytest.approx(convex_loss(paths).mean(), rel=0.02)


def test_a_downside_starts_now_and_recovers_and_only_a_deep_one_is_a_recession(model, paths):
    found = weighted_scenarios(model, paths, percentiles=[45, 58, 92]).scenarios
    growth, unemployment = column(found["downside_2"], GROWTH)[0], column(found["downside_2"])[0]
    assert (growth[:2] < 0).all()
    assert (growth[-4:] > column(found["central"], GROWTH)[0, -4:]).all()
    assert 3 < unemployment.argmax() < 9
    assert unemployment[-1] < unemployment.max() - 0.3
    assert (column(found["downside"], GROWTH) > 0).all()


@pytest.mark.parametrize("end", ["1997Q4", "2003Q4"])
def test_a_downside_never_has_less_unemployment_than_the_central_path(generator, end):
    model = stresskit.make_generator("ar", random_state=0).fit(generator.history_.loc[:end])
    found = weighted_scenarios(model, model.sample(4000), percentiles=[10, 50, 90]).scenarios
    gap = (column(found["downside"]) - column(found["central"]))[0]
    assert gap.min() > 0
    assert gap[-1] > 0.25 * gap[6]


def test_an_upside_stays_within_the_record(model, paths):
    record = model.history_[UNEMPLOYMENT].min()
    house = pd.DataFrame({UNEMPLOYMENT: record + 0.2}, paths.periods[4:])
    found = weighted_scenarios(model, paths, 5, house_baseline=house)
    assert record <= column(found.scenarios["upside_2"]).min() < record + 0.2


def test_the_seed_moves_no_weight_and_the_paths_little(model):
    first, second = (weighted_scenarios(model, model.sample(20_000, random_state=seed)) for seed in (1, 2))
    assert first.weights.equals(second.weights)
    assert np.abs(column(first.scenarios["downside"]) - column(second.scenarios["downside"])).max() < 0.15


def test_a_hopeful_house_view_leaves_the_models_risks_on_the_downside(model, paths):
    found = weighted_scenarios(model, paths, house_baseline={UNEMPLOYMENT: {"2009": 4.0, "2010": 4.0}})
    assert found.standing["unmoved percentile"]["central"] < 30
    assert found.standing["unmoved weight"]["downside"] > 0.45


def test_far_ahead_they_converge(generator):
    model = stresskit.make_generator("var", horizon=40, random_state=0).fit(generator.history_)
    found = weighted_scenarios(model, model.sample(2000)).scenarios
    for name in (GROWTH, "3-month Treasury rate"):
        assert column(found["downside"], name)[0, -8:] == pytest.approx(
            column(found["central"], name)[0, -8:]
        )


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"percentiles": [90, 50, 10]}, "from the best"),
        ({"weights": [30, 30, 30]}, "add up"),
        ({"weights": [30, 40, 30], "count": 5}, "as many"),
        ({"weights": [5, 90, 5], "percentiles": [10, 50, 90]}, "as `committee`"),
        ({"weights": [50, 50, 0]}, "1% or more"),
    ],
)
def test_a_choice_that_cannot_be_met_is_explained(generator, forecast, choice, message):
    with pytest.raises(StresskitError, match=message):
        weighted_scenarios(generator, forecast, **choice)
