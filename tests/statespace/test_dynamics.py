import numpy as np
import pytest
import scoringrules
from scipy import stats

from stresskit.statespace.dynamics import Dynamics
from stresskit.statespace.particles import effective_sample_size, standard_normal
from stresskit.statespace.scoring import fair_crps
from stresskit.statespace.subset_simulation import subset_simulation

N, H, K = 5, 7, 3


def random_dynamics(rng, order, reach):
    return Dynamics(
        lags=0.2 * rng.normal(size=(2, order, K, K)),
        impact=rng.normal(size=(2, K, K)),
        shift=rng.normal(size=(N, H, K)),
        scale=rng.uniform(0.5, 2, size=(N, H, K)),
        offset=rng.normal(size=(N, H, K)),
        drift=rng.normal(size=(K, K)),
        member=np.array([0, 1, 1, 0, 1]),
        reach=reach,
        correction=0.1 * rng.normal(size=(K, K)) if order == 2 else None,
    )


@pytest.mark.parametrize(("order", "reach"), [(1, 0), (2, 0), (3, 2)])
def test_simulation_and_sensitivity_match_a_plain_loop(order, reach):
    rng = np.random.default_rng(0)
    law = random_dynamics(rng, order, reach)
    recent, noise = rng.normal(size=(N, 6, K)), rng.normal(size=(N, H + 1, K))
    paths = law.simulate(recent, noise)
    for i, member in enumerate(law.member):
        states = list(recent[i])
        for t in range(H):
            lagged = sum(states[-j - 1] @ law.lags[member, min(j, order - 1)] for j in range(order + reach))
            lagged += sum(states[6:], np.zeros(K)) @ law.correction if order == 2 else 0
            shock = law.scale[i, t] * (noise[i, t] @ law.impact[member]) + noise[i, -1] @ law.drift
            states.append(lagged + law.shift[i, t] + shock)
        np.testing.assert_allclose(paths[i], states[6:] + law.offset[i])

    weights = rng.normal(size=(4, H, K))
    moved = np.einsum("mhk,nhk->nm", weights, paths - law.simulate(recent, 0 * noise))
    np.testing.assert_allclose(np.einsum("nmhk,nhk->nm", law.sensitivity(weights, N), noise), moved)


def test_the_noise_is_independent_standard_normal():
    noise = standard_normal(np.random.default_rng(0), 100_000, 5).astype(float)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert (np.abs(noise) > 3.5).mean() == pytest.approx(2 * stats.norm.sf(3.5), rel=0.2)
    np.testing.assert_allclose(np.corrcoef(np.hstack([noise, noise**2]).T), np.eye(10), atol=0.02)


def test_crps_matches_scoringrules():
    rng = np.random.default_rng(0)
    samples, outcome = rng.normal(size=(40, 3, 2)), rng.normal(size=(3, 2))
    expected = scoringrules.crps_ensemble(outcome, samples, 0, estimator="fair", backend="numpy")
    np.testing.assert_allclose(fair_crps(samples, outcome), expected)


def test_subset_simulation_finds_a_gaussian_tail():
    def shortfall(noise):
        return (4.5 - noise.sum(axis=1) / np.sqrt(20)).clip(0)

    rare = subset_simulation(shortfall, 20, 3000, np.random.default_rng(0))
    assert np.log(rare.probability / stats.norm.sf(4.5)) == pytest.approx(0, abs=0.4)
    assert rare.noise.sum(axis=1).mean() / np.sqrt(20) == pytest.approx(
        stats.truncnorm.mean(4.5, np.inf), abs=0.03
    )


def test_copies_do_not_count_as_independent_paths():
    values = np.random.default_rng(0).normal(size=(1000, 30))
    families = np.arange(1000) % 50
    assert effective_sample_size(values[families], [families]) == pytest.approx(50, rel=0.1)
    assert effective_sample_size(values, [families]) > 900
