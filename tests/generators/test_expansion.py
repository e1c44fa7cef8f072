from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from stresskit import StresskitError
from stresskit.generators.base import Generator
from stresskit.statespace.dynamics import Dynamics


def cells(generator, **fixed):
    periods = generator.sample(1).periods
    return pd.DataFrame(
        {name: pd.Series(by_step).set_axis(periods[list(by_step)]) for name, by_step in fixed.items()}
    )


def test_var_conditions_as_the_gaussian_closed_form(economy, fit_economy):
    generator, last = fit_economy(horizon=6), economy[0].iloc[-1]
    given = cells(generator, index={5: last["index"] * 0.95}, loan={3: last["loan"] + 1})
    link = generator.coordinates_.link
    free = link(generator.sample(200_000).values).reshape(200_000, -1)
    mean, covariance = free.mean(axis=0), np.cov(free.T)
    fixed, targets = [5 * 5 + 3, 3 * 5 + 2], [100 * np.log(last["index"] * 0.95), last["loan"] + 1]
    gain = np.linalg.solve(covariance[np.ix_(fixed, fixed)], covariance[fixed])
    spread = np.sqrt(np.diag(covariance - covariance[:, fixed] @ gain).clip(0))

    drawn = link(generator.sample(20_000, given=given).values).reshape(20_000, -1)
    unit = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(
        drawn.mean(axis=0) / unit, (mean + (targets - mean[fixed]) @ gain) / unit, atol=0.04
    )
    np.testing.assert_allclose(drawn.std(axis=0) / unit, spread / unit, atol=0.02)


@dataclass(eq=False, repr=False, kw_only=True)
class HiddenScale(Generator):
    """Independent steps that share a mean and a log scale, both hidden."""

    hidden_size = 2

    def _fit(self, training):
        pass

    def dynamics(self, hidden, start, scenario):
        mean, scale = hidden[:, 0, None, None], np.exp(hidden[:, 1, None, None] / 2)
        return Dynamics(np.zeros((1, 1, 1, 1)), np.ones((1, 1, 1)), mean, scale)


def test_fixed_cells_reweight_the_hidden_variables(economy):
    generator = HiddenScale(horizon=5, variables={"growth": economy[1]["growth"]}).fit(economy[0][["growth"]])
    center, unit = generator.basis_.center[0], generator.basis_.scale[0]
    seen = np.array([2.0, 2.3, 1.8, 2.1])
    given = cells(generator, growth=dict(enumerate(center + unit * seen)))
    last = (generator.sample(8000, given=given, random_state=0).values[:, -1, 0] - center) / unit

    mean, score = np.meshgrid(np.linspace(-5, 5, 300), np.linspace(-7, 5, 300))
    misfit = ((seen - mean[..., None]) ** 2).sum(axis=-1) / np.exp(score)
    posterior = np.exp(-(mean**2 + score**2 + misfit + len(seen) * score) / 2)
    expected = np.average(mean, weights=posterior)
    variance = np.average((mean - expected) ** 2 + np.exp(score), weights=posterior)
    assert last.mean() == pytest.approx(expected, abs=0.06)
    assert last.std() == pytest.approx(np.sqrt(variance), rel=0.12)


@pytest.mark.parametrize("name", ["var", "bvar", "cvae"])
def test_fixed_cells_come_back_exactly_and_move_earlier_steps(economy, fit_economy, name):
    generator, last = fit_economy(name), economy[0].iloc[-1]
    given = cells(generator, index={5: last["index"] * 0.9}, loan={5: last["loan"] + 1.5})
    free, paths = generator.sample(600), generator.sample(600, given=given)
    assert (paths.values[:, 5, [3, 2]] == given.to_numpy()).all()
    assert paths.values[:, 1, 3].mean() < free.values[:, 1, 3].mean() - 0.2 * free.values[:, 1, 3].std()
    assert paths.values[:, 5, 1].mean() > free.values[:, 5, 1].mean() + 0.3
    assert len(np.unique(paths.values[:, -1, 0])) > 595
    assert paths.diagnostics["effective_sample_size"] > 60
    assert paths.diagnostics["plausibility"] < 0.1


@pytest.mark.parametrize("peak", [4, 8])
def test_path_conditions_hold_beside_fixed_cells(fit_economy, peak):
    generator = fit_economy()
    given = cells(generator, base={2: 8.0})
    paths = generator.sample(300, given=given, conditions=[f"peak(growth) between {peak} and {peak + 1}"])
    peaks = paths.values[..., 0].max(axis=1)
    assert ((peak <= peaks) & (peaks <= peak + 1)).all()
    assert (paths.values[:, 2, 1] == 8).all()
    assert len(np.unique(peaks)) > 290
    assert (paths.diagnostics["probability"] < 1e-4) == (peak == 8)


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["trough(base) <= -1"], "impossible"),
        (["peak(growth) <= 1", "trough(growth) >= 2"], "impossible"),
        (["peak(grwth) >= 1"], "Did you mean 'growth'"),
        (["value(growth) in 1990Q1 >= 1"], "outside the horizon"),
        (["growth is high"], "Cannot read"),
    ],
)
def test_bad_conditions_are_refused(fit_economy, conditions, message):
    with pytest.raises(StresskitError, match=message):
        fit_economy().sample(10, conditions=conditions)


def test_a_constant_cannot_be_given_another_value(economy, fit_economy):
    generator = fit_economy(table=economy[0].assign(peg=7.8))
    assert (generator.sample(5, given=cells(generator, peg={0: 7.8})).values[:, 0, -1] == 7.8).all()
    with pytest.raises(StresskitError, match="impossible"):
        generator.sample(5, given=cells(generator, peg={0: 7.9}))


def test_a_generator_that_cannot_condition_says_so(fit_economy):
    generator = fit_economy("historical")
    with pytest.raises(StresskitError, match="cannot hold values fixed"):
        generator.sample(5, given=cells(generator, growth={0: 1.0}))
