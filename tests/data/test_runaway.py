import numpy as np
import pytest

import stresskit
from stresskit.data import embedded
from stresskit.data.inference import infer_variables
from stresskit.data.runaway import runaways
from stresskit.notes import ExplosiveNote, ImpossibleNote

US = embedded.us_history()[["Real GDP growth", "Unemployment rate", "CPI inflation rate"]]
TABLE = US.assign(**{"House prices": np.exp(US["CPI inflation rate"].cumsum() / 400)})
VARIABLES = infer_variables(TABLE).variables
PAST, OUTCOME = TABLE[:"2006"].to_numpy(), TABLE["2007":].to_numpy()


def found(column, value, share=1.0, given=None):
    values = np.tile(OUTCOME, (100, 1, 1))
    values[: int(100 * share), -1, column] = value
    return [(each.variable, each.kind) for each in runaways(values, PAST, VARIABLES, 4, given)]


@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [
        (0, -101, "impossible"),
        (1, 0, "impossible"),
        (3, -1, "impossible"),
        (2, 470, "explosive"),
        (3, 50, "explosive"),
    ],
)
def test_each_kind_is_found_in_its_variable(column, value, kind):
    assert (TABLE.columns[column], kind) in found(column, value)


def test_a_crisis_a_gap_a_rare_path_and_a_given_value_are_not():
    given = np.where(np.arange(4) == 2, OUTCOME, np.nan)
    assert found(1, 25) == found(2, np.nan) == found(2, 470, share=0.02) == found(2, 470, given=given) == []


@pytest.mark.parametrize(("end", "kinds"), [("1980Q1", {ExplosiveNote, ImpossibleNote}), ("2007Q4", set())])
def test_a_sample_says_so(us_history, end, kinds):
    paths = stresskit.make_generator("var", horizon=60, random_state=0).fit(us_history[:end]).sample(200)
    assert set(map(type, paths.notes)) == kinds
