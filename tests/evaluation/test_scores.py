import numpy as np
import pytest
import scoringrules
from scipy.stats import kstest, norm

from stresskit.evaluation import scores


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    return 100 + rng.standard_t(5, (60, 6)), 100 + rng.standard_normal(6)


def test_energy_score_matches_the_oracle(case):
    samples, outcome = case
    expected = scoringrules.es_ensemble(outcome, samples, estimator="fair")
    assert scores.energy_score(samples, outcome) == pytest.approx(expected)


def test_variogram_score_matches_the_oracle_on_all_pairs(case):
    samples, outcome = case
    pairs = scores.neighbouring_pairs(1, 6)
    expected = scoringrules.vs_ensemble(outcome, samples, p=0.5) / (6 * 5)
    assert scores.variogram_score(samples, outcome, pairs) == pytest.approx(expected)


@pytest.mark.parametrize("paths", [4, 20, 200])
@pytest.mark.parametrize("outcome", [0.3, -2.5])
def test_tail_crps_is_the_weighted_quantile_score_at_any_number_of_paths(paths, outcome):
    levels = (np.arange(20_000) + 0.5) / 20_000
    errors = norm.ppf(levels) - outcome
    exact = np.mean((2 * levels - 1) ** 2 * 2 * ((errors > 0) - levels) * errors)
    samples = np.random.default_rng(0).standard_normal((paths, 800_000 // paths))
    assert scores.tail_crps(samples, outcome).mean() == pytest.approx(exact, rel=0.015)


def test_tail_crps_of_one_path_is_a_third_of_its_error():
    assert scores.tail_crps(np.array([[1.0, 7.0]]), np.array([4.0, 1.0])) == pytest.approx([1, 2])


def test_pairs_are_neighbours_and_bounded_in_number():
    first, second = scores.neighbouring_pairs(60, 160)
    assert len(first) == 2 * scores.MAX_VARIOGRAM_PAIRS
    assert ((first // 160 == second // 160) | (second - first == 160)).all()
    assert (first != second).all()


def test_ranks_are_uniform_even_when_most_values_sit_on_a_floor():
    rng = np.random.default_rng(1)
    draws = np.maximum(rng.standard_normal((21, 4000)) - 0.5, 0)
    assert kstest(scores.rank_of(draws[1:], draws[0], rng), "uniform").pvalue > 0.01
