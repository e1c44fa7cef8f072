import numpy as np
import pytest
from scipy import stats

import stresskit
from stresskit.scenarios.reverse import reverse_stress
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column

INFLATION = "CPI inflation rate"


def standardised(forecast, name):
    means = column(forecast, name).mean(axis=1)
    return lambda paths: (column(paths, name).mean(axis=1) - means.mean()) / means.std()


@pytest.mark.parametrize(("probability", "factor"), [(1e-2, 1.2), (1e-4, 1.6), (1e-6, 2.5)])
def test_the_probability_matches_the_gaussian_tail(generator, forecast, probability, factor):
    loss, threshold = standardised(forecast, UNEMPLOYMENT), stats.norm.isf(probability)
    found = reverse_stress(generator, loss, threshold)
    assert probability / factor < found.probability < probability * factor
    assert 0 < found.error < found.probability
    assert (found.ways["loss"] >= threshold).all()
    assert (found.ways["loss"] < threshold + 0.2).all()
    assert found.drivers.index[0] == UNEMPLOYMENT
    assert (found.drivers.drop(UNEMPLOYMENT) == 0).all(axis=None)
    assert "extrapolation" in found.notes[0]


def test_two_causes_come_out_as_different_paths(generator, forecast):
    growth, inflation = standardised(forecast, GROWTH), standardised(forecast, INFLATION)
    found = reverse_stress(generator, lambda paths: np.maximum(growth(paths), inflation(paths)), 2.5, count=2)
    assert set(found.drivers.idxmax()) == {GROWTH, INFLATION}
    assert found.ways["share"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_loss_that_is_flat_until_it_breaches_is_found_without_conditioning(us_history):
    generator = stresskit.make_generator("historical", horizon=8, random_state=0).fit(us_history[:"2007Q4"])
    cliff = np.quantile(column(generator.sample(200_000, random_state=5)).mean(axis=1), 1 - 1e-3)
    found = reverse_stress(generator, lambda paths: 1.0 * (column(paths).mean(axis=1) >= cliff), 1)
    assert 5e-4 < found.probability < 5e-3
    assert (found.ways["loss"] == 1).all()


def test_an_unreachable_loss_is_reported_as_not_found(generator):
    found = reverse_stress(generator, lambda paths: column(paths).max(axis=1), 101)
    assert (found.found, found.probability) == (False, 0)
    assert "No loss of 101" in found.notes[0]
