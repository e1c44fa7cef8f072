import numpy as np
import pandas as pd
import pytest

from stresskit import StresskitError, limits
from stresskit.data.inference import infer_variables
from stresskit.generators.satellites.ladders import rating_ladders, yield_curves

JOBLESS = "Unemployment rate"


def drivers(generator):
    return generator.satellites_.groupby("satellite")["driver"].agg(list).to_dict()


def test_a_narrow_economy_is_modelled_whole(fit, nation, wander):
    table = nation.assign(Mystery=wander(1))
    generator = fit(table)
    assert generator.core_ == list(table)
    assert generator.satellites_.empty


@pytest.mark.parametrize("order", [1, -1])
def test_regions_follow_the_nation_whatever_the_order(fit, nation, regions, order):
    generator = fit(nation.join(regions).iloc[:, ::order])
    assert generator.core_ == list(nation)[::order]
    assert drivers(generator) == {
        name: [JOBLESS if "unemployment" in name else "House price index"] for name in regions
    }


def test_unnamed_series_leave_a_wide_table_and_find_their_drivers(fit, nation, wander):
    truth = [JOBLESS, "3-month Treasury rate", "Real GDP growth"] * 6
    own = pd.DataFrame({f"x{i}": 3 - 2 * nation[name] + wander(0.4, i) for i, name in enumerate(truth)})
    generator = fit(nation.join(own))
    assert generator.core_ == list(nation)
    found = generator.satellites_.set_index(["satellite", "driver"])["coefficient"]
    np.testing.assert_allclose(found[list(zip(own, truth, strict=True))], -2, atol=0.5)


def test_a_wide_table_of_unnamed_series_keeps_one_for_each_factor(fit, nation):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(len(nation), 3)).repeat(20, axis=1)
    table = pd.DataFrame(10 + factors + 0.3 * rng.normal(size=factors.shape), nation.index).add_prefix("x")
    generator = fit(table, "ar")
    assert len(generator.core_) == 16
    step = generator.sample(500).values[:, 3]
    core = [i for i, name in enumerate(table) if name in generator.core_]
    assert {i // 20 for i in core} == {0, 1, 2}
    np.testing.assert_allclose(step.std(axis=0), 1.05, atol=0.45)


def test_follows_has_the_last_word(fit, nation, regions):
    settings = {
        "Region 0 unemployment rate": {"follows": []},
        "Region 1 unemployment rate": {"follows": ["Region 2 unemployment rate", "House price index"]},
        "Region 0 house price index": {"long_run": 3},
        "BBB corporate yield": {"follows": ["Real rate"]},
        "Real rate": {"formula": "`10-year Treasury yield` - `CPI inflation rate`"},
    }
    generator = fit(nation.join(regions), variables=settings)
    assert {"Region 0 unemployment rate", "Region 0 house price index"} < set(generator.core_)
    assert (
        drivers(generator)["Region 1 unemployment rate"] == settings["Region 1 unemployment rate"]["follows"]
    )
    assert drivers(generator)["BBB corporate yield"] == ["10-year Treasury yield", "CPI inflation rate"]
    assert np.isfinite(generator.sample(10).values).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"House price index": {"follows": ["Unemployment"]}}, "Did you mean 'Unemployment rate'"),
        ({"House price index": {"follows": ["House price index"]}}, "back to itself"),
        ({"House price index": {"follows": [JOBLESS], "long_run": 3}}, "Drop `long_run`"),
        ({JOBLESS: {"follows": ["Real GDP growth"], "role": "unemployment"}}, "belongs to the core"),
    ],
)
def test_a_wrong_follows_is_explained(fit, nation, settings, message):
    with pytest.raises(StresskitError, match=message):
        fit(nation, variables=settings)


def test_a_satellite_that_ended_before_its_driver_began_is_refused(fit, nation):
    table = nation.assign(Old=nation[JOBLESS][:20] ** 2, New=nation["Real GDP growth"][40:] ** 2)
    with pytest.raises(StresskitError, match="'Old' has no value in a period"):
        fit(table, variables={"Old": {"follows": ["New"]}})


def test_too_many_satellites_are_refused(fit, nation, regions, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SATELLITES", 15)
    with pytest.raises(StresskitError, match="16 satellites; the limit is 15"):
        fit(nation.join(regions))


def test_curves_and_ratings_are_told_by_name(nation):
    names = [
        "Bank Rate",
        "UK gilt 10",
        "3-month gilt yield",
        "US 2y yield",
        "US 30-year yield",
        "Mortgage rate",
    ]
    names += ["BB corporate yield", "AAA corporate yield", "A-rated corporate yield", "Bank A loan rate"]
    variables = infer_variables(
        pd.DataFrame(dict.fromkeys(names, nation["10-year Treasury yield"]))
    ).variables
    assert sorted(yield_curves(variables), key=len) == [
        {"US 2y yield": 2, "US 30-year yield": 30},
        {"Bank Rate": 0, "3-month gilt yield": 0.25, "UK gilt 10": 10},
    ]
    assert rating_ladders(variables) == [
        ["AAA corporate yield", "A-rated corporate yield", "BB corporate yield"]
    ]
