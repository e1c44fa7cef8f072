"""How often each validator raises a false alarm, and how often it catches a flaw, on simulated histories.

python -m benchmarks.size_and_power --histories 200 --quarters 200
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import ttest_1samp

from benchmarks.known_economy import FLAWS, VARIABLES, TrueProcess, simulate, true_process
from stresskit import registry
from stresskit.evaluation.context import Context
from stresskit.evaluation.intervals import share_interval
from stresskit.evaluation.schedule import Schedule
from stresskit.evaluation.statistics import mean_of
from stresskit.evaluation.validator import Validator, run_validator
from stresskit_validators.comparison import contest
from stresskit_validators.coverage import BAND, inside_band

STATUSES = ("pass", "warn", "inconclusive", "fail", "error")
# Fewer paths and challengers than a run has, to make hundreds of runs affordable.
SCHEDULE = Schedule(paths=100)
SETTINGS = {"backtest": {"challengers": ["var"]}, "expansion": {"challengers": ["var"]}}
CONFIDENCE = 0.9


def status(context, name, key):
    validator = registry.plugin_class("validator", name, Validator)(**SETTINGS.get(name, {}))
    return run_validator(name, validator, context, key).status


def one_history(quarters, seed):
    """The answer of every test on one history, by (table, row)."""
    history = simulate(quarters, seed)

    def context_of(**generators):
        return Context(history, generators, seed=seed, n_paths=300, schedule=SCHEDULE)

    truth = context_of(truth=true_process())
    names = [name for name in registry.built_in("validator") if name != "fed_guides"]
    answers = {("The true process", name): status(truth, name, "truth") for name in names}
    for flaw, (generator, name) in FLAWS.items():
        answers["Broken generators", f"{flaw}: {name}"] = status(context_of(broken=generator), name, "broken")
    high, low = (TrueProcess(variables=VARIABLES, bias=bias) for bias in (0.2, -0.2))
    for test, rejects in null_tests(truth, context_of(high=high, low=low)).items():
        answers["True nulls", test] = "fail" if rejects else "pass"
    return answers


def null_tests(truth, rivals):
    """The bare tests. The rivals are biased up and down by the same amount, so they are equally accurate."""
    backtest = truth.backtest("truth")
    inside = inside_band(backtest.pit)
    field = contest(rivals, rivals.backtest("high"), ["low"], CONFIDENCE)
    gaps = (field.own.crps - field.others["low"].crps) / mean_of(field.own.crps + field.others["low"].crps, 0)
    return {
        "equal accuracy": field.ratio("low").excludes(1),
        "equal accuracy, origins taken as independent": ttest_1samp(mean_of(gaps, (1, 2)), 0).pvalue
        < 1 - CONFIDENCE,
        "model confidence set drops a best model": "high" not in field.confidence_set("high"),
        "90% coverage": share_interval(inside, backtest.overlap, CONFIDENCE).excludes(BAND),
        "90% coverage, origins taken as independent": ttest_1samp(mean_of(inside, (1, 2)), BAND).pvalue
        < 0.05,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=200)
    parser.add_argument("--quarters", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    runs = Parallel(options.workers)(
        delayed(one_history)(options.quarters, seed) for seed in range(options.histories)
    )
    print_tables(runs)


def print_tables(runs):
    tables = defaultdict(dict)
    for table, row in runs[0]:
        tables[table][row] = Counter(run[table, row] for run in runs)
    for title, rows in tables.items():
        print(f"\n| {title} | {' | '.join(STATUSES)} |\n|---{'|--:' * len(STATUSES)}|")
        for row, counts in rows.items():
            print(f"| {row} | {' | '.join(f'{counts[name] / len(runs):.0%}' for name in STATUSES)} |")
    print(f"\n{len(runs)} histories. The standard error of 5% is {np.sqrt(0.05 * 0.95 / len(runs)):.1%}.")


if __name__ == "__main__":
    main()
