import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_economy import FLAWS, MEAN, VARIABLES, TrueProcess, WithLatent, simulate, true_process
from stresskit import make_generator, registry
from stresskit.data.library import Library, Scenario
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.verdicts import verdicts
from stresskit.generators.protocols import LatentCodes
from stresskit_validators import latent
from tests.plugins.validators.support import QUICK, context_of, findings, validate


class UsefulOnlyInSample(WithLatent):
    """Its codes mean nothing for windows that end after its training data."""

    def encode(self, history):
        codes = super().encode(history)
        codes.mean[len(self.history_) - self.horizon_ :] *= -1
        return codes


class RepeatsTheLabel(WithLatent):
    """Its code tells only whether the first shock was up or down, and so does its label."""

    def encode(self, history):
        codes = super().encode(history)
        sign = np.sign(codes.mean[:, :1]) * np.eye(len(MEAN))[0]
        return replace(codes, mean=sign, labels=[str(side) for side in sign[:, 0]])


def test_latent_measures_match_their_closed_forms():
    rng = np.random.default_rng(0)
    zeros = np.zeros((500, 2))
    mean, log_var = np.column_stack([0.6 * rng.standard_normal(500), np.full(500, 0.5)]), zeros + np.log(0.64)
    # The same posterior, under a prior that is shifted and twice as wide.
    codes = LatentCodes(None, ["a"] * 500, 3 + 2 * mean, log_var + np.log(4), zeros + 3, zeros + np.log(4))
    assert latent.kl_by_dimension(codes) == pytest.approx([-np.log(0.8), 0.168], abs=0.02)
    assert latent.activity(codes) == pytest.approx([0.36, 0], abs=0.04)
    assert latent.mutual_information(codes, rng) == pytest.approx(-np.log(0.8), abs=0.06)


def test_a_high_divergence_does_not_save_a_latent_that_is_ignored():
    result = validate("posterior_collapse", context_of(FLAWS["latent ignored, KL high"][0]))
    assert result.metrics["kl"] > 2
    assert result.metrics["active_units"] == 5
    assert (result.status, result.metrics["output_change_held_out"]) == ("fail", 0)


@pytest.mark.parametrize(
    ("flawed", "complaint"), [(UsefulOnlyInSample, "unseen"), (RepeatsTheLabel, "collapsed")]
)
def test_a_latent_must_add_to_the_label_on_unseen_windows(flawed, complaint):
    result = validate("posterior_collapse", context_of(flawed(variables=VARIABLES)))
    assert result.status == "fail"
    assert complaint in result.summary


def test_a_cvae_trained_into_collapse_fails(us_history):
    context = context_of(
        make_generator("cvae", beta=50, pretrained=False), us_history, Schedule(max_refits=1)
    )
    assert validate("posterior_collapse", context).status == "fail"


@pytest.mark.parametrize(("rows", "horizon"), [(18, 4), (18, 13), (40, 13)])
def test_a_short_history_cannot_pass_a_latent(us_history, rows, horizon):
    context = context_of(make_generator("cvae", horizon=horizon), us_history.tail(rows), QUICK)
    assert validate("posterior_collapse", context, min_gain=1e-9).status in ("inconclusive", "fail")


def test_a_generator_without_a_latent_is_skipped(us_history):
    assert validate("posterior_collapse", context_of(make_generator("ar"), us_history)).status == "skipped"


def test_one_extreme_year_does_not_decide_the_correlations():
    calm = simulate(200, 0)
    shocked = calm.copy()
    shocked.iloc[150:152] += np.outer([1, -1], [-60, 0, 40, 0, 200])
    before, after = (validate("correlation", context_of(true_process(), h)) for h in (calm, shocked))
    assert before.status == after.status == "pass"
    assert after.metrics["typical_in_sample"] == pytest.approx(before.metrics["typical_in_sample"], abs=0.02)
    assert shocked.corr().iloc[0, 4] < 0 < calm.corr().iloc[0, 4]


def test_correlations_within_noise_cannot_earn_a_pass():
    history = pd.DataFrame(
        np.random.default_rng(0).standard_normal((120, 4)), simulate(120, 0).index, [*"abcd"]
    )
    result = validate("correlation", context_of(make_generator("ar"), history, QUICK))
    assert (result.status, result.counts_as) == ("inconclusive", "skipped")
    assert result.metrics["benchmark_frobenius_in_sample"] > 0


def test_breaches_in_runs_and_missing_volatility_spells_are_found():
    history = simulate(400, 0)
    turbulent = np.arange(400) % 50 < 12
    growth = ["Output growth", "Investment growth"]
    history[growth] = MEAN[[0, 4]] + (history[growth] - MEAN[[0, 4]]).mul(np.where(turbulent, 5, 0.2), axis=0)
    context = context_of(TrueProcess(variables=VARIABLES), history, Schedule(max_refits=1, paths=50))
    assert "come in runs" in findings(validate("calibration", context))
    assert "Turbulence does not come in spells" in findings(validate("dynamics", context))


def test_a_copy_of_a_library_scenario_counts_as_memorised():
    table = simulate(13, seed=5)

    class Plagiarist(TrueProcess):
        def _simulate(self, n, start, scenario, rng):
            paths = super()._simulate(n, start, scenario, rng)
            paths[::12] = self.basis_.states(table.to_numpy())
            return paths

    library = Library((Scenario("published", "adverse", table),))
    generator = Plagiarist(variables={**VARIABLES, **{n: VARIABLES[n] | {"role": "none"} for n in VARIABLES}})
    assert validate("memorisation", context_of(generator)).metrics["copies"] == 0
    assert "replays" in validate("memorisation", context_of(generator, library=library)).summary


def test_stability_warns_of_a_model_that_hangs_on_its_oldest_data():
    class Anchored(TrueProcess):
        def _fit(self, training):
            self.bias_ = float(self.history_.index[0].year == 1950)

        def law(self):
            return TrueProcess(bias=self.bias_).law()

    result = validate("stability", context_of(Anchored(variables=VARIABLES), simulate(100, 0)), seeds=1)
    assert result.status == "warn"
    assert "On data from 1955Q1" in findings(result)


def test_data_quality_names_each_fault(us_history):
    history = us_history.assign(Trend=np.arange(202.0) ** 1.5, Stub=np.nan)
    history.iloc[-6:, 1] = history.iloc[50:90, 2] = np.nan
    history.iloc[-1, -1], history.iloc[20, 0] = 1, 95
    generator = make_generator("ar", variables={"Trend": {"kind": "level", "transform": "none"}})
    result = validate("data_quality", context_of(generator, history))
    assert (result.status, verdicts([result], "model").overall.status) == ("warn", "pass")
    for fault in (
        "Real consumption growth: 6 periods behind",
        "Real investment growth: 20% missing",
        "no fixed mean for Trend",
        "Too short to be modelled: Stub",
        "In standard deviations: Real GDP growth in 1964Q2 moved by 2",
    ):
        assert fault in findings(result)
    assert (
        "short for this horizon"
        in validate("data_quality", context_of(make_generator("ar"), us_history[-60:])).summary
    )


def awkward_histories(us):
    ragged = us.assign(Constant=3.0, Twin=2 * us.iloc[:, 0], Stub=np.nan)
    ragged.iloc[-1, 1] = ragged.iloc[100:130, 3] = ragged.iloc[:120, 5] = np.nan
    return {
        "ragged": ragged,
        "tiny": us.iloc[-17:],
        "single": us.iloc[:, [4]],
        "annual, no labels": us.iloc[:, [1, 6]].groupby(us.index.asfreq("Y")).mean(),
    }


@pytest.mark.parametrize("kind", ["ragged", "tiny", "single", "annual, no labels"])
def test_awkward_data_gives_a_result_that_can_be_read(us_history, kind):
    context = context_of(make_generator("bvar"), awkward_histories(us_history)[kind], QUICK)
    settings = {
        "backtest": {"challengers": ["ar"]},
        "leakage": {"references": ["ar"]},
        "expansion": {"origins": 4},
        "scenario_backtest": {"origins": 2},
        "stability": {"seeds": 1},
    }
    for name in set(registry.built_in("validator")) - {"assumptions"}:
        result = validate(name, context, **settings.get(name, {}))
        assert result.summary.endswith(".")
        shown = result.model_dump_json(include={"summary", "findings", "exhibits"})
        assert not re.search(r"\b(nan|inf)\b", shown), name
