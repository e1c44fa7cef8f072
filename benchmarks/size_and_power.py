"""How often validation raises a false alarm, and how often it catches a flaw, on simulated histories.

python -m benchmarks.size_and_power true --histories 40
python -m benchmarks.size_and_power subtle --histories 20
python -m benchmarks.size_and_power gross --histories 5
python -m benchmarks.size_and_power nulls --histories 1000
"""

import argparse
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import norm, ttest_1samp
from scoringrules import crps_normal

from benchmarks.known_economy import FLAWS, LAGS, MEAN, VARIABLES, simulate, true_process
from benchmarks.subtle_flaws import Honest, subtle_flaws
from stresskit import registry
from stresskit.evaluation.context import Context
from stresskit.evaluation.intervals import ratio_interval, share_interval
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.statistics import mean_of
from stresskit.evaluation.validator import Validator, run_validator
from stresskit.evaluation.verdicts import verdicts
from stresskit_validators.coverage import BAND, inside_band

STATUSES = ("pass", "warn", "inconclusive", "fail", "error")
# Fewer paths than a run has, and only the challengers that come close, to make many runs affordable.
SCHEDULE = Schedule(paths=100)
SETTINGS = {"backtest": {"challengers": ["var", "bvar", "ar"]}, "leakage": {"references": ["bvar", "ar"]}}
LEFT_OUT = ("fed_guides", "assumptions")
"""The first does not apply to this economy, and the true process has no hand-set number."""


def results(history, generator, names, seed):
    context = Context(history, {"model": generator}, seed=seed, n_paths=300, schedule=SCHEDULE)
    validators = {name: registry.plugin_class("validator", name, Validator) for name in names}
    return [run_validator(n, kind(**SETTINGS.get(n, {})), context, "model") for n, kind in validators.items()]


def true(history, seed):
    """Each validator's part in the verdict on the economy's own law, and that verdict."""
    names = [name for name in registry.built_in("validator") if name not in LEFT_OUT]
    found = results(history, true_process(), names, seed)
    overall = verdicts(found, "model").overall.status
    return {**{result.validator: [result.counts_as] for result in found}, "overall": [overall]}


def subtle(history, seed):
    """The status of each flaw, and `named` if a finding of high or medium severity says what it is."""
    answers = {}
    for flaw, (generator, name, words) in subtle_flaws(history).items():
        (result,) = results(history, generator, [name], seed)
        named = any(words in finding.text for finding in result.findings if finding.severity != "low")
        answers[f"{flaw}: {name}"] = [result.status, *["named"] * named]
    return answers


def gross(history, seed):
    return {
        f"{flaw}: {name}": [result.status for result in results(history, generator, [name], seed)]
        for flaw, (generator, name) in FLAWS.items()
    }


def nulls(history, seed):
    """The bare tests at 10%, on the law's exact forecasts. Rivals biased up and down are equally accurate."""
    law = Honest(variables=VARIABLES)
    law.horizon_ = 13
    values, rows = history.to_numpy() - MEAN, np.arange(len(history) // 2 - 1, len(history) - 1)
    came = np.pad(values, ((0, 13), (0, 0)), constant_values=np.nan)[rows[:, None] + np.arange(1, 14)]
    centre = np.stack([values[rows] @ np.linalg.matrix_power(LAGS, step) for step in range(1, 14)], axis=1)
    errors = (came - centre) / law.spread()
    high, low = (crps_normal(errors, bias, 1) for bias in (0.3, -0.3))
    inside = inside_band(norm.cdf(errors))
    rejects = {
        "Two models are equally accurate": ratio_interval(high, low, 13, 0.9).excludes(1),
        "The same, in the first year": ratio_interval(high[:, :4], low[:, :4], 4, 0.9).excludes(1),
        "The 90% band holds 90%": share_interval(inside, 13, 0.9).excludes(BAND),
        "The same, one step ahead": share_interval(inside[:, 0], 1, 0.9).excludes(BAND),
        "The same, with origins taken as independent": ttest_1samp(mean_of(inside, (1, 2)), BAND).pvalue
        < 0.1,
    }
    return {null: ["fail" if rejected else "pass"] for null, rejected in rejects.items()}


STUDIES = {study.__name__: study for study in (true, subtle, gross, nulls)}


def table(runs):
    counts = {row: Counter(answer for run in runs for answer in run[row]) for row in runs[0]}
    columns = [*STATUSES, *["named"] * any(count["named"] for count in counts.values())]
    lines = [f"| Of {len(runs)} histories | {' | '.join(columns)} |", f"|---{'|--:' * len(columns)}|"]
    lines += [f"| {row} | {' | '.join(str(count[c]) for c in columns)} |" for row, count in counts.items()]
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--histories", type=int, default=40)
    parser.add_argument("--quarters", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000, help="Lower ones served to design the tests.")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.histories)
    study = delayed(STUDIES[options.study])
    print(table(Parallel(options.workers)(study(simulate(options.quarters, seed), seed) for seed in seeds)))


if __name__ == "__main__":
    main()
