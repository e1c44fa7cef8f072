import numpy as np
import pandas as pd
import pytest

from stresskit import StresskitError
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
