import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import stresskit
from stresskit import StresskitError
from stresskit.generators import sampling
from stresskit.notes import GivenNote

JOBLESS, BILL, LONG, BBB = (
    "Unemployment rate",
    "3-month Treasury rate",
    "10-year Treasury yield",
    "BBB corporate yield",
)
REGION = "Region 7 unemployment rate"
PERIODS = pd.period_range("2008Q1", periods=13, freq="Q")
SLUMP = pd.DataFrame({JOBLESS: np.minimum(5.5 + np.arange(13), 10)}, PERIODS)


@pytest.mark.parametrize(
    "request_",
    [
        {"n": 9000},
        {"scenario": "adverse"},
        {"given": SLUMP},
        {"given": {REGION: {"2009Q1": 12.0}}, "only_wide": True},
        {"conditions": [f"mean({JOBLESS}) in 2009 == 7"]},
        {"conditions": [f"peak({JOBLESS}) >= 9"]},
        {"shocks": {"demand": -2}},
    ],
    ids=str,
)
def test_satellites_never_change_the_core(fit, nation, regional, request_):
    request = {"n": 300, **request_}
    alone = {"n": 300} if request.pop("only_wide", False) else request
    np.testing.assert_array_equal(
        regional.sample(**request).values[..., : nation.shape[1]], fit(nation).sample(**alone).values
    )


def test_a_satellite_with_a_longer_history_changes_nothing_either(fit, nation, regions):
    later = nation.loc["1985":]
    paths = fit(later.reindex(nation.index).join(regions)).sample(50)
    np.testing.assert_array_equal(paths.values[..., : nation.shape[1]], fit(later).sample(50).values)


def test_batches_and_a_saved_model_give_the_same_paths(regional, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_FINISHED_CELLS", 10_000)
    regional.save(tmp_path / "model")
    loaded = stresskit.load(tmp_path / "model")
    batches = [batch.values for batch in loaded.sample_batches(100, given=SLUMP)]
    assert len(batches) > 1
    np.testing.assert_array_equal(np.concatenate(batches), regional.sample(100, given=SLUMP).values)
    pd.testing.assert_frame_equal(loaded.satellites_, regional.satellites_)


def test_coefficients_are_recovered_and_are_what_the_paths_do(regional):
    table = regional.satellites_.set_index("satellite")
    np.testing.assert_allclose(table["coefficient"], np.repeat(0.6 + 0.1 * np.arange(8), 2), atol=0.15)
    assert table["pool"].nunique() == 2
    low, high = (
        regional.sample(2000, given=SLUMP * 0 + level).columns[REGION].mean(axis=0) for level in (5, 6)
    )
    np.testing.assert_allclose(
        (high - low)[[0, 4]], table.loc[REGION, ["impact", "coefficient"]].tolist(), atol=0.02
    )


def test_bands_hold_what_a_known_process_does(fit, nation):
    rng = np.random.default_rng(1)
    gaps = lfilter([1], [1, -0.85], rng.normal(0, 0.2, (len(nation), 150)), axis=0)
    values = 2 + nation[[JOBLESS]].to_numpy() * rng.normal(1, 0.2, 150) + gaps
    table = nation.join(
        pd.DataFrame(values, nation.index, [f"Town {i} unemployment rate" for i in range(150)])
    )
    paths = fit(table[:-13]).sample(300, given=nation[[JOBLESS]][-13:])
    low, high = np.quantile(paths.values[..., nation.shape[1] :], [0.05, 0.95], axis=0)
    assert 0.86 < ((low < values[-13:]) & (values[-13:] < high)).mean() < 0.97


def test_noise_is_shared_as_it_was_in_the_history(fit, nation, wander):
    gaps = {"North": wander(0.3, 1), "South": wander(0.3, 1) + wander(0.1, 2), "West": wander(0.3, 3)}
    table = nation.assign(
        **{f"{name} unemployment rate": nation[JOBLESS] + gap for name, gap in gaps.items()}
    )
    _, south, west = np.corrcoef(fit(table).sample(2000, given=SLUMP).values[:, 0, -3:].T)[0]
    assert south > 0.85 > 0.35 > abs(west)


def test_five_years_borrow_from_the_pool(fit, nation, regions):
    young = (1.5 * nation[JOBLESS]).rename("New unemployment rate")[-20:] + np.tile(
        [0.4, -0.2, 0.1, 0, -0.5], 4
    )
    steep = regions.filter(like="unemployment").add(0.7 * nation[JOBLESS], axis=0)
    slopes = [
        fit(nation.join(pool).join(young)).satellites_["coefficient"].iloc[-1] for pool in (regions, steep)
    ]
    assert slopes[1] > slopes[0] + 0.25


def test_a_loss_rises_in_a_slump_though_five_years_say_otherwise(fit, nation, wander):
    perverse = (6 - 0.5 * nation[JOBLESS] + wander(0.05)).rename("Card delinquency rate")[-20:]
    generator = fit(nation.join(perverse))
    calm, slump = (generator.sample(300, given=given).values[:, 8, -1] for given in (SLUMP * 0 + 4.8, SLUMP))
    assert np.median(slump) > 1.1 * np.median(calm)
    assert slump.min() > 0


def test_a_banks_own_five_years_go_the_way_that_their_names_tell(fit, nation, wander):
    rising = ["CDS spread", "Stage 2 ratio", "Cost of risk", "NPE ratio", "90+ DPD"]
    falling = ["Loan book", "Office prices", "Miami home values", "Construction output", "Loss recovery rate"]
    own = pd.DataFrame({n: 3 + wander(0.05, i) for i, n in enumerate(rising + falling)}, nation.index)
    generator = fit(nation.join(own[-20:]), assumptions={"satellites.widest_whole_table": 7})
    assert generator.core_ == list(nation)
    effect = stresskit.responses(generator, {"demand": [-4] * 8, "house_prices": [-10] * 8}).median.iloc[7]
    assert (effect[rising] > 0).all()
    assert (effect[falling] < 0).all()


def test_given_values_come_back_exactly_and_without_a_jump(regional):
    prices = "Region 3 house price index"
    given = {
        REGION: {"2009Q4": 12.3456},
        prices: dict(zip(PERIODS, regional.history_[prices].iloc[-1] - np.arange(13), strict=True)),
    }
    paths = regional.sample(200, given=given)
    assert (paths.columns[REGION][:, 7] == 12.3456).all()
    assert (paths.columns[prices] == list(given[prices].values())).all()
    assert np.abs(np.diff(np.median(paths.columns[REGION], axis=0))).max() < 2
    assert any(isinstance(note, GivenNote) and REGION in note for note in paths.notes)


def test_conditions_may_read_satellites(regional):
    conditions = [f"mean({REGION}) in 2008 == 8", "peak(Region 0 unemployment rate) >= 5.5"]
    paths = regional.sample(100, conditions=conditions)
    np.testing.assert_allclose(paths.columns[REGION][:, :4].mean(axis=1), 8)
    assert paths.columns["Region 0 unemployment rate"].max(axis=1).min() >= 5.5


def test_a_late_satellite_is_carried_to_the_jump_off_with_more_doubt(fit, nation, regions, regional):
    table = nation.join(regions)
    table.loc["2006":, REGION] = np.nan
    late, whole = regional.sample(1000, history=table, given=SLUMP), regional.sample(1000, given=SLUMP)
    assert late.jump_off[late.variables.index(REGION)] == pytest.approx(regions[REGION].iloc[-1], abs=0.5)
    assert late.columns[REGION][:, 0].std() > 1.1 * whole.columns[REGION][:, 0].std()


def test_thirty_years_stay_near_the_nation(fit, nation, regions):
    paths = fit(
        nation.join(regions).assign(Flat=1.0), horizon=120, variables={"Flat": {"follows": [JOBLESS]}}
    ).sample(200)
    last = {name: column[:, -1] for name, column in paths.columns.items()}
    assert (last["Region 4 unemployment rate"] - last[JOBLESS]).std() < 0.8
    assert np.log(last["Region 4 house price index"] / last["House price index"]).std() < 0.4
    np.testing.assert_allclose(last["Flat"], 1, atol=1e-4)


def test_a_region_that_has_boomed_grows_as_the_nation_does_in_the_end(fit, nation, wander):
    boom = 0.005 * np.arange(len(nation)) + wander(0.002)
    table = nation.assign(**{"Coast house price index": nation["House price index"] * np.exp(boom)})
    paths = fit(table, horizon=120).sample(400).columns
    lead = np.diff(np.log(paths["Coast house price index"] / paths["House price index"])).mean(axis=0)
    assert lead[:8].mean() > 0.003
    assert abs(lead[-20:].mean()) < 0.001


def test_regions_follow_a_shock(regional):
    effect = regional.sample(200, shocks={"demand": -2}).values - regional.sample(200).values
    by_name = dict(zip(regional.history_, effect[:, 5].mean(axis=0), strict=True))
    assert by_name[REGION] == pytest.approx(1.3 * by_name[JOBLESS], rel=0.15)
    assert by_name[JOBLESS] > 0


@pytest.mark.parametrize("frequency", ["Y", "M"])
def test_other_frequencies(fit, nation, regions, frequency):
    table = nation.join(regions)[[JOBLESS, "House price index", REGION, "Region 7 house price index"]]
    if frequency == "Y":
        table = table.groupby(table.index.asfreq("Y")).mean()
    else:
        table = table.set_axis(pd.period_range("1990-01", periods=len(table), freq="M"))
    np.testing.assert_allclose(fit(table).satellites_["coefficient"], 1.3, atol=0.15)


@pytest.fixture(scope="module")
def markets(fit, nation, wander):
    bill, long, spread = nation[BILL], nation[LONG], nation[BBB] - nation[LONG]
    shares = {1: 0.2, 2: 0.4, 3: 0.55, 7: 0.9, 30: 1.2}
    more = {
        f"{years}-year Treasury yield": bill + share * (long - bill) + wander(0.03, years)
        for years, share in shares.items()
    }
    more["AAA corporate yield"] = long + 0.4 * spread + wander(0.05, 40)
    more["BB corporate yield"] = long + 1.8 * spread + wander(0.1, 41)
    more["Baa corporate yield"] = nation[BBB] + wander(0.05, 42)
    more["Case-Shiller"] = nation["House price index"] * np.exp(wander(0.004, 43))
    return fit(nation.assign(**more))


def test_a_curve_stays_smooth_and_ratings_keep_their_order(markets, nation):
    assert markets.core_ == list(nation)
    paths = markets.sample(500, given=pd.DataFrame({BILL: 0.1, LONG: 2.5, BBB: [3.2] * 6 + [8] * 7}, PERIODS))
    curve = np.array(
        [
            paths.columns[BILL],
            *(paths.columns[f"{years}-year Treasury yield"] for years in (1, 2, 3, 7, 10, 30)),
        ]
    )
    assert np.diff(curve, axis=0).min() > -0.15
    assert (np.diff(np.median(curve, axis=1), axis=0) > 0).all()
    ratings = [paths.columns[name] for name in (LONG, "AAA corporate yield", BBB, "BB corporate yield")]
    assert np.diff(ratings, axis=0).min() > 0


def test_twins_move_together(markets):
    paths = markets.sample(500)
    for first, second in ((BBB, "Baa corporate yield"), ("House price index", "Case-Shiller")):
        assert np.corrcoef(paths.columns[first][:, 8], paths.columns[second][:, 8])[0, 1] > 0.95


@pytest.mark.parametrize(("twin", "leader"), [("1-year Treasury yield", BILL), ("Baa corporate yield", BBB)])
def test_a_given_twin_moves_its_like_in_the_core(markets, twin, leader):
    last = markets.history_.iloc[-1]
    paths = markets.sample(50, given=pd.DataFrame({twin: last[twin] + 3}, PERIODS))
    np.testing.assert_allclose(paths.columns[leader], last[leader] + 3, atol=0.2)


def test_a_series_without_history_passes_through(fit, nation, tmp_path):
    table = nation.assign(Offices=np.nan)
    table.iloc[-1, -1] = 100
    fit(table).save(tmp_path / "model")
    generator = stresskit.load(tmp_path / "model")
    carbon = pd.DataFrame({"Carbon price": [10.0, 40.0]}, pd.PeriodIndex(["2008", "2011"], freq="Y"))
    paths = generator.sample(3, given=[SLUMP.assign(Offices=99.0 - np.arange(13)), carbon])
    np.testing.assert_array_equal(paths.values, generator.sample(3, given=SLUMP).values)
    frame = paths.to_frame()
    assert frame["Offices"].tolist() == list(range(99, 86, -1)) * 3
    assert frame["Carbon price"].tolist() == np.repeat([10, 20, 30, 40], [4, 4, 4, 1]).tolist() * 3
    with pytest.raises(StresskitError, match="Did you mean"):
        generator.sample(3, given=SLUMP.add_suffix("s"))
