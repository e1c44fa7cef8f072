import numpy as np
import pytest
import torch
from scipy import stats
from torch import distributions

import stresskit
from stresskit_cvae import schedules
from stresskit_cvae.densities import Gaussian
from stresskit_cvae.latent import LatentView
from stresskit_cvae.model import mixing
from stresskit_cvae.network import Cells, Network
from stresskit_cvae.objective import Objective, correlation_penalty, penalised_kl


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def settings(name="cvae", **changes):
    return stresskit.make_generator(name, **{"latent_dim": 4 if name == "cvae" else 8} | changes)._settings()


def as_torch(gaussian):
    return distributions.Normal(gaussian.mean, (gaussian.log_var / 2).exp())


def network(name="cvae", **changes):
    built = Network(3, 5, 4, settings(name, **changes))
    for seed, parameter in enumerate(built.parameters()):
        parameter.data = 0.3 * normal(*parameter.shape, seed=seed)
    return built


@pytest.mark.parametrize("prior", ["learned", "standard"])
def test_kl_matches_torch(prior):
    built, conditions = network(prior=prior), normal(6, 4)
    posterior, expected = built.posterior(normal(6, 5, 3), conditions), built.prior(conditions)
    assert bool(expected.mean.any()) == (prior == "learned")
    torch.testing.assert_close(
        posterior.kl_from(expected), distributions.kl_divergence(as_torch(posterior), as_torch(expected))
    )


def test_kl_of_the_worked_example():
    posterior = Gaussian(torch.tensor(0.5), torch.tensor(0.8**2).log())
    assert posterior.kl_from(Gaussian(torch.zeros(()), torch.zeros(()))).item() == pytest.approx(
        0.168, abs=5e-4
    )


def test_schedules_follow_their_formulas():
    assert [schedules.cyclical(t, 4, 0.5) for t in range(6)] == [0, 0.5, 1, 1, 0, 0.5]
    assert [schedules.linear(t, 4) for t in (0, 1, 4, 9)] == [0, 0.25, 1, 1]
    assert schedules.sigmoid(13, 10, 3) == pytest.approx(1 / (1 + np.exp(-1)))
    assert schedules.kl_weights("constant", 3, 4, 0.5) == [1, 1, 1]


@pytest.mark.parametrize("schedule", ["cyclical", "linear", "sigmoid"])
@pytest.mark.parametrize("epochs", [10, 41, 200])
def test_every_schedule_starts_low_and_ends_on_its_plateau(schedule, epochs):
    weights = schedules.kl_weights(schedule, epochs, 4, 0.5)
    assert len(weights) == epochs
    assert weights[0] < 0.01
    assert weights[-1] == 1


def test_gradients_pass_through_sampling():
    mean, log_var = torch.tensor([0.5], requires_grad=True), torch.tensor([-0.4], requires_grad=True)
    Gaussian(mean, log_var).reparameterised(normal(200_000, 1)).square().mean().backward()
    assert mean.grad.item() == pytest.approx(1.0, abs=0.01)
    assert log_var.grad.item() == pytest.approx(np.exp(-0.4), abs=0.01)

    built = network()
    Objective(built, torch.eye(3), 5).terms(
        normal(6, 5, 3), normal(6, 4), normal(6, 4)
    ).reconstruction.sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in built.encoder.parameters())


def test_the_decoder_is_an_lstm_fed_its_own_state():
    decoder, code = network().decoder, normal(6, 8)
    cell = torch.nn.LSTMCell(16, 16, device="meta").to_empty(device="cpu")
    for ours, theirs in [(decoder.gates.weight, "weight"), (decoder.gates.bias, "bias")]:
        write, forget, show, candidate = ours.data.chunk(4)
        for side in ("ih", "hh"):
            getattr(cell, f"{theirs}_{side}").data = torch.cat([write, forget, candidate / 2, show]) / 2
    state, memory = decoder.initial(code), torch.zeros(6, 16)
    for ours in decoder.states(code).permute(1, 2, 0):
        state, memory = cell(state, (state, memory))
        torch.testing.assert_close(ours, state)


@pytest.mark.parametrize("skip", [True, False])
def test_skip_and_trend_reach_the_output_without_the_lstm(skip):
    built = network("cvae_reference", skip=skip)
    built.decoder.output.weight.data[:, :32] = 0
    means = built.decode(normal(2, 8), torch.ones(2, 4)).mean
    assert torch.equal(means[0], means[1]) != skip
    slopes = means.diff(dim=1)
    assert slopes.abs().min() > 0
    torch.testing.assert_close(slopes[:, 0], slopes[:, -1])


@pytest.mark.parametrize("tail", [None, 5.0])
def test_the_reconstruction_density_matches_scipy(tail):
    root = torch.tensor([[1.0, 0.3], [0.3, 0.8]])
    x, mean, log_scale = normal(3, 1, 1, 2)
    shape = ((root * log_scale[0].exp()).T @ (root * log_scale[0].exp())).numpy()
    law = (
        stats.multivariate_t(mean[0, 0], shape, df=tail)
        if tail
        else stats.multivariate_normal(mean[0, 0], shape)
    )
    density = Objective(None, root, tail).log_density(x, Cells(mean, log_scale))
    assert density.item() == pytest.approx(law.logpdf(x[0, 0].numpy()), rel=1e-5)


def test_mixing_makes_a_student_t_with_bounded_scale():
    scores, shocks = np.random.default_rng(0).standard_normal((2, 400_000))
    levels = [0.01, 0.1, 0.75, 0.99]
    np.testing.assert_allclose(
        np.quantile(mixing(scores, 5.0) * shocks, levels), stats.t.ppf(levels, 5), rtol=0.02
    )
    assert mixing(np.array([50.0]), 5.0) < 5


class LinearGaussian:
    """x = W z + ε, where the evidence and the true posterior are known. W's columns are orthogonal."""

    loading = torch.tensor([[1.0, 1.0, 0.0], [0.5, -0.5, 2.0]])

    def __init__(self, error):
        self.error = error

    def prior(self, conditions):
        return Gaussian(torch.zeros(len(conditions), 2), torch.zeros(len(conditions), 2))

    def exact(self, x):
        precision = 1 + self.loading.square().sum(dim=1)
        return Gaussian(x[:, 0] @ self.loading.T / precision, -precision.log().expand(len(x), -1))

    def posterior(self, x, conditions):
        return Gaussian(*(moment + self.error for moment in self.exact(x)))

    def decode(self, z, conditions):
        mean = (z @ self.loading)[:, None]
        return Cells(mean, torch.zeros_like(mean))


class View(LatentView):
    labels = prior = posterior = values = None

    def __init__(self, objective, x):
        self.objective, self.x, self.index = objective, x, range(len(x))
        self.prior, self.posterior = objective.network.prior(x), objective.network.posterior(x, x)

    def log_density(self, z):
        return self.objective.log_density(self.x, self.objective.network.decode(z, self.x)).numpy()


@pytest.mark.parametrize("error", [0.0, 0.5])
def test_the_bound_falls_short_by_the_kl_to_the_true_posterior(error):
    model, x = LinearGaussian(error), normal(1, 1, 3)
    objective, many = Objective(model, torch.eye(3), None), x.expand(100_000, -1, -1)
    evidence = distributions.MultivariateNormal(
        torch.zeros(3), model.loading.T @ model.loading + torch.eye(3)
    )
    gap = model.posterior(x, x).kl_from(model.exact(x)).sum().item()
    terms = objective.terms(many, many, normal(100_000, 2))
    bound = (terms.reconstruction - terms.kl.sum(dim=1)).mean().item()
    assert evidence.log_prob(x).item() - bound == pytest.approx(gap, abs=0.02)
    estimate = View(objective, many[:50]).log_likelihood(300).mean()
    assert estimate == pytest.approx(evidence.log_prob(x).item(), abs=0.03)


@pytest.mark.parametrize(("on", "expected"), [("dimension", 1.4), ("total", 1.0)])
def test_free_bits(on, expected):
    kl = penalised_kl(torch.tensor([[0.1, 0.9]]), torch.ones(1), settings(free_bits=0.5, free_bits_on=on))
    assert kl.item() == pytest.approx(expected)


def test_the_correlation_penalty_is_the_squared_frobenius_norm():
    real, generated = normal(2, 8, 5, 3)
    gap = np.corrcoef(real.reshape(-1, 3).T) - np.corrcoef(generated.reshape(-1, 3).T)
    assert correlation_penalty(real, generated).item() == pytest.approx((gap**2).sum(), rel=1e-4)


def test_error_falls_as_a_simulated_sample_grows():
    rng = np.random.default_rng(0)
    loading, means = rng.normal(size=8), {"calm": 0.0, "wild": 2.0}
    covariance = np.outer(loading, loading) + 0.25 * np.eye(8)

    def error(n):
        y = rng.choice(list(means), n)
        windows = rng.multivariate_normal(np.zeros(8), covariance, n) + [[means[label]] for label in y]
        generator = stresskit.make_generator(
            "cvae_reference",
            reconstruction="gaussian",
            correlation_weight=0,
            epochs=60,
            latent_dim=2,
            random_state=0,
        ).fit(windows.reshape(n, 4, 2), y)
        drawn = {label: generator.sample(5000, label).values.reshape(-1, 8) for label in means}
        return sum(
            np.abs(paths.mean(axis=0) - means[label]).mean() + np.abs(np.cov(paths.T) - covariance).mean()
            for label, paths in drawn.items()
        )

    errors = [error(n) for n in (20, 200, 2000)]
    assert errors[2] < errors[1] < errors[0]
    assert errors[2] < errors[0] / 3
