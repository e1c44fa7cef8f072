from dataclasses import dataclass

import numpy as np
import pytest

from stresskit import PluginError, StresskitError, TableGenerator
from stresskit.testing import check_generator

U, CPI, BILL = "Unemployment rate", "CPI inflation rate", "3-month Treasury rate"


@dataclass(eq=False, repr=False, kw_only=True)
class Walk(TableGenerator):
    def learn(self, history):
        self.columns_, self.steps_ = list(history), history.diff().std().to_numpy()

    def simulate(self, n, history, scenario, rng):
        steps = self.steps_ * rng.standard_normal((n, self.horizon_, len(self.steps_)))
        return history.iloc[-1].to_numpy() + steps.cumsum(axis=1)


class OkunWalk(Walk):
    """Conditions in its own way: inflation falls a point for each point of given unemployment."""

    def expand(self, n, history, given, scenario, rng):
        paths = np.tile(given.fillna(history.iloc[-1]).to_numpy(), (n, 1, 1))
        paths[..., history.columns.get_loc(CPI)] -= (given[U] - history[U].iloc[-1]).fillna(0).to_numpy()
        return paths


def test_it_keeps_the_contract():
    check_generator(Walk())


def test_it_is_given_bounds_labels_and_identities(us_history):
    model = Walk(random_state=0).fit(us_history.assign(Gap=us_history[BILL] - us_history[CPI]))
    paths = model.sample(200, conditions=[f"rise({U}) >= 1"])
    assert "Gap" not in model.columns_
    assert paths.columns[BILL].min() == 0
    assert paths.columns[U].max(axis=1).min() >= us_history[U].iloc[-1] + 1
    np.testing.assert_allclose(paths.columns["Gap"], paths.columns[BILL] - paths.columns[CPI], atol=1e-9)


def test_it_may_condition_in_its_own_way(us_history):
    history = us_history.loc[:"2007Q4"]
    paths = OkunWalk(random_state=0).fit(history).sample(5, given={U: {"2008Q1": history[U].iloc[-1] + 1}})
    np.testing.assert_allclose(paths.columns[CPI][:, 0], history[CPI].iloc[-1] - 1)


def test_annual_figures_reach_it_as_quarters(us_history):
    paths = OkunWalk(random_state=0).fit(us_history.loc[:"2007Q4"]).sample(5, given={U: {2009: 7.0}})
    np.testing.assert_allclose(paths.columns[U][:, 4:8].mean(axis=1), 7)


def test_without_expand_it_refuses_given_values(us_history):
    with pytest.raises(StresskitError, match="Walk cannot hold values"):
        Walk().fit(us_history.loc[:"2007Q4"]).sample(5, given={U: {"2008Q1": 5.0}})


def test_paths_of_the_wrong_shape_are_the_plugin_s_fault(us_history):
    class Short(Walk):
        def simulate(self, *arguments):
            return super().simulate(*arguments)[:, 1:]

    with pytest.raises(PluginError, match="shape"):
        Short().fit(us_history).sample(5)
