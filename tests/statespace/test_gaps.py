import numpy as np
import pytest

from stresskit.statespace.gaps import Gaps


def test_gaps_match_the_gaussian_closed_form(economy, fit_economy):
    """The last rows' joint law, from the autoregression's moving-average form, conditioned by hand."""
    generator = fit_economy()
    basis, model = generator.basis_, generator.preparation_.gap_model
    levels = basis.coordinates.link(economy[0].to_numpy())
    steps, width = 6, levels.shape[1]
    past = basis.states(levels[:-steps])

    def following(shocks):
        states = [past[-2], past[-1]]
        for shock in shocks:
            states.append(states[-1] @ model.lags[0] + states[-2] @ model.lags[1] + model.intercept + shock)
        return basis.levels(np.array(states[2:])[None], levels[-steps - 1]).ravel()

    mean = following(np.zeros((steps, width)))
    impulses = np.kron(np.eye(steps), np.linalg.cholesky(model.covariance).T).reshape(-1, steps, width)
    response = np.array([following(impulse) - mean for impulse in impulses])
    covariance = response.T @ response

    missing = np.zeros((steps, width), bool)
    missing[1:3, 3] = missing[2, 1] = missing[-1, [0, 3]] = True
    gone, seen = missing.ravel(), ~missing.ravel()
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, gone)])
    expected = mean[gone] + (levels[-steps:].ravel() - mean)[seen] @ gain
    spread = np.sqrt(np.diag(covariance[np.ix_(gone, gone)] - covariance[np.ix_(gone, seen)] @ gain))

    levels[-steps:][missing] = np.nan
    gaps = Gaps(levels, basis, model)
    np.testing.assert_allclose(gaps.expected[-steps:][missing], expected, atol=1e-4)
    drawn = gaps.draw(3000, np.random.default_rng(0))[:, -steps:][:, missing]
    np.testing.assert_allclose(drawn.std(axis=0), spread, rtol=0.06)


@pytest.mark.parametrize("name", ["var", "cvae"])
def test_a_ragged_jump_off_widens_the_first_step(economy, fit_economy, name):
    generator, ragged = fit_economy(name), economy[0].copy()
    ragged.iloc[-3:, 3] = np.nan
    whole, partial = generator.sample(2000), generator.sample(2000, history=ragged)
    assert partial.periods.equals(whole.periods)
    assert partial.values[:, 0, 3].std() > 1.4 * whole.values[:, 0, 3].std()
    assert "lacks index" in partial.notes[0]


def test_rows_before_a_late_start_are_used_or_named(economy, fit_economy):
    late = economy[0].copy()
    late.iloc[:100, 4] = np.nan
    altered = late.copy()
    altered.iloc[:90, 0] *= 4
    assert "1985Q2" in " ".join(fit_economy("var", late).notes_)
    spread = [
        fit_economy("cvae", table, pretrained=False, epochs=0).sample(500).values[:, -1, 0].std()
        for table in (late, altered)
    ]
    assert spread[1] > 1.3 * spread[0]


def test_a_yearly_series_in_a_quarterly_table_is_left_out_by_name(economy, fit_economy):
    table = economy[0].copy()
    table.loc[table.index.quarter < 4, "index"] = np.nan
    generator = fit_economy(table=table)
    assert "index" not in generator.sample(1).variables
    assert "Left out 'index'" in " ".join(generator.notes_)
