import numpy as np
import pytest
from numpy.testing import assert_allclose

import stresskit
from stresskit.shocks.narrative import READY
from tests.shocks.conftest import effect, fit
from tests.shocks.test_effects import EQUITY, GDP, HOUSES, OIL, RATE, U


@pytest.mark.parametrize(
    "name", ["rate_shock", "oil_spike", "housing_crash", "sovereign_stress", "tariff_war"]
)
def test_each_is_a_downturn_that_deepens_with_its_rarity(generator, name):
    found, *scaled = (effect(generator, stresskit.narrative(name, one_in=n)) for n in (None, 10, 200))
    assert all((found[each][:, 4:10] < 0).all() for each in (GDP, EQUITY, HOUSES))
    assert (found[U][:, 4:10] > 0).all()
    assert scaled[1][GDP].min() < 1.5 * scaled[0][GDP].min() < 0


def test_one_in_n_forecast_paths_go_as_far(generator):
    story = stresskit.narrative({"house_prices": [-1, -2, -4, -3]}, one_in=20)
    free, shocked = (
        generator.sample(10_000, shocks=s, random_state=5).columns[HOUSES] for s in (None, story)
    )
    assert np.mean(free[:, 2] <= np.median(shocked[:, 2])) == pytest.approx(0.05, abs=0.01)


def test_the_rarest_shock_sets_the_scale_whatever_their_order(generator):
    def scale(**shocks):
        return generator.sample(8, shocks=stresskit.narrative(shocks, one_in=50)).diagnostics["shock_scale"]

    assert scale(demand=-0.1, equity=-20) == scale(equity=-20) < scale(demand=-0.1) / 5


def test_a_variable_that_the_table_lacks_is_scaled_by_its_usual_spread(history):
    story = stresskit.narrative({"oil": [0, 0, 0, 10]}, one_in=40)
    scale = fit(history.drop(columns=OIL)).sample(8, shocks=story).diagnostics["shock_scale"]
    assert scale == pytest.approx(1.96 * 30 / (100 * np.log(1.1)), rel=1e-3)


def test_a_copy_can_be_edited_and_names_files_beside_it(generator, tmp_path):
    text = READY["oil_spike"].read_text().replace('"responds"', '"held"')
    (tmp_path / "mine.toml").write_text(text + 'strike = { size = 2, elasticities = "strike.csv" }\n')
    (tmp_path / "strike.csv").write_text(f"{EQUITY}\n-10\n")
    found = effect(generator, tmp_path / "mine.toml")
    assert_allclose(found[OIL][0, :3], [40, 80, 100])
    assert_allclose(found[RATE], 0, atol=1e-9)
    assert found[EQUITY][0, 0] < -19
    assert stresskit.narrative(tmp_path / "mine.toml").files == [tmp_path / "strike.csv"]
