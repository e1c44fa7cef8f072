from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stresskit.expressions.conditions import Condition
from stresskit.scenarios.ranking import Between, Depth
from stresskit.scenarios.representative import blend, representative
from tests.scenarios.support import GROWTH, UNEMPLOYMENT, column


@pytest.mark.parametrize("scenario", ["baseline", "adverse", "severely_adverse", "stagflation"])
def test_it_meets_its_rule_and_is_smooth(generator, scenario):
    sample = generator.sample(1000, scenario)
    path = representative(generator, sample)
    assert generator.labeller_.label(path.values, sample.history.to_numpy()[-1]).tolist() == [scenario]
    roughness = [np.abs(np.diff(column(each, GROWTH), 2)).mean() for each in (path, sample)]
    assert roughness[0] < 0.5 * roughness[1]
    if scenario != "baseline":
        depth = Depth(generator.labeller_)
        assert 0.4 < (depth(sample) < depth(path)).mean() < 0.6


def test_it_keeps_a_peak_that_the_plain_average_loses(generator):
    sample = generator.sample(1000, conditions=[f"trough({GROWTH}) <= -6"])
    assert column(sample, GROWTH).mean(axis=0).min() > -3
    assert column(representative(generator, sample), GROWTH).min() <= -6


def test_given_cells_come_back_exactly(generator):
    given = pd.DataFrame({UNEMPLOYMENT: [7.1]}, index=pd.PeriodIndex(["2009Q1"], freq="Q"))
    assert column(representative(generator, generator.sample(300, given=given)))[0, 4] == 7.1


def test_the_plain_forecast_is_its_mean(generator):
    sample = generator.sample(500)
    np.testing.assert_allclose(representative(generator, sample).values[0], sample.values.mean(axis=0))


def test_where_no_average_qualifies_a_real_path_is_taken(generator):
    sample = generator.sample(50)
    own = column(sample)[:, -1]
    is_own = Between(lambda paths: np.isin(column(paths)[:, -1], own).astype(float), 1)
    assert column(blend(sample, generator.coordinates_, required=[is_own]))[0, -1] in own


def test_a_wish_never_breaks_a_requirement(generator):
    required = Condition.parse_text(f"peak({UNEMPLOYMENT}) >= 7")
    sample = replace(generator.sample(300, conditions=[required]), conditions=())
    wish = Condition.parse_text(f"peak({UNEMPLOYMENT}) <= 6")
    assert column(blend(sample, generator.coordinates_, [required], [wish])).max() >= 7
