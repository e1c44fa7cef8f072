import numpy as np
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.scenarios.design import run_design
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column

INFLATION, BILL = "CPI inflation rate", "3-month Treasury rate"
ANCHORS = {INFLATION: {"long_run": 2.0}, UNEMPLOYMENT: {"long_run": 4.5}}


def fit(history, **settings):
    return stresskit.make_generator("var", random_state=0, **settings).fit(history)


@pytest.fixture(scope="module")
def models(generator):
    return [fit(generator.history_, horizon=80, variables=variables) for variables in (None, ANCHORS)]


def test_samples_settle_after_the_supportable_period_and_keep_their_cycle(models, tmp_path):
    free, anchored = (model.sample(1000) for model in models)
    assert (anchored.values[:, :13] == free.values[:, :13]).all()
    assert column(free, INFLATION)[:, 40:].mean() > 3
    assert column(anchored, INFLATION)[:, 40:].mean() == pytest.approx(2, abs=0.1)
    assert column(anchored)[:, 40:].mean() == pytest.approx(4.5, abs=0.1)
    assert column(anchored)[:, 60].std() > 0.5 * column(free)[:, 60].std()
    real = [(column(each, BILL) - column(each, INFLATION))[:, 40:].mean() for each in (free, anchored)]
    assert real[1] == pytest.approx(real[0], abs=0.2)
    models[1].save(tmp_path / "model")
    assert (stresskit.load(tmp_path / "model").sample(1000).values == anchored.values).all()


def test_given_values_outrank_the_long_run(models):
    paths = models[1].sample(100, given={INFLATION: {"2015Q1": 7.0}, UNEMPLOYMENT: {"2020": 9.0}})
    assert (column(paths, INFLATION)[:, 28] == 7).all()
    np.testing.assert_allclose(paths.evaluate(f"mean({UNEMPLOYMENT}) in 2020"), 9)


def test_a_level_settles_in_its_growth(economy):
    table, overrides = economy
    variables = overrides | {"index": overrides["index"] | {"long_run": 1.5}}
    index = column(fit(table, horizon=60, variables=variables).sample(1000), "index")
    assert np.log(index[:, -1] / index[:, -21]).mean() / 5 == pytest.approx(np.log(1.015), abs=0.002)


def test_it_passes_from_a_growth_rate_to_the_index_behind_it(generator):
    history = generator.history_[[UNEMPLOYMENT]].assign(
        CPI=np.exp(generator.history_[INFLATION].cumsum() / 400)
    )
    history["CPI inflation yoy"] = 100 * history["CPI"].pct_change(4)
    paths = fit(history, horizon=60, variables={"CPI inflation yoy": {"long_run": 2.0}}).sample(1000)
    assert column(paths, "CPI inflation yoy")[:, 40:].mean() == pytest.approx(2, abs=0.15)


def test_a_value_beyond_the_bounds_is_refused(generator):
    with pytest.raises(StresskitError, match="cannot settle on -1"):
        fit(generator.history_, variables={UNEMPLOYMENT: {"long_run": -1}})


def test_a_value_in_other_units_is_refused(generator):
    history = generator.history_
    fractions = (history[[GROWTH, UNEMPLOYMENT, INFLATION, BILL]] / 100).assign(
        Houses=np.exp(history[BILL].cumsum() / 500)
    )
    for table, name, value in [
        (history, INFLATION, 0.02),
        (fractions, INFLATION, 2),
        (fractions, "Houses", 350),
    ]:
        with pytest.raises(StresskitError, match="usually about"):
            fit(table, variables={name: {"long_run": value}})
    fit(
        fractions, variables={INFLATION: {"long_run": 0.02}, BILL: {"long_run": 0}, "Houses": {"long_run": 3}}
    )


def test_a_design_carries_every_scenario_to_thirty_years(generator, tmp_path):
    (tmp_path / "life.py").write_text("def loss(paths):\n    return paths.values[..., 0] * 0 + 1")
    model = fit(generator.history_, variables=ANCHORS)
    tables = {
        "weighted": {},
        "scenarios": {"mine": {"given": {UNEMPLOYMENT: {"2010": 9.0}}}},
        "long_run": {"supportable_years": 2, "reversion_years": 3},
        "loss": {"function": "life.py:loss", "units": "periods", "horizon": 16},
    }
    result = run_design(tables, model, folder=tmp_path, n=300, scenarios=["adverse"])
    usual = model.history_[GROWTH].iloc[-120:].mean()
    for name, path in result.scenarios.items():
        assert str(path.periods[-1]) == "2037Q4"
        assert (path.values[:, :8] == result.recipes[name].after.values[:, :8]).all()
        ends = [column(path, each)[0, -1] for each in (INFLATION, UNEMPLOYMENT, GROWTH)]
        assert ends == pytest.approx([2, 4.5, usual])
    assert np.ptp([column(path, BILL)[0, 24] for path in result.scenarios.values()]) < 1e-9
    assert result.scenarios["mine"].by_year()[UNEMPLOYMENT][2010] == pytest.approx(9)
    assert result.weighted_loss == pytest.approx(16)
    downside, central = (
        result.scenarios[name].evaluate(f"level({GROWTH}) in 2037Q4") for name in ("downside", "central")
    )
    assert downside < 1.002 * central
