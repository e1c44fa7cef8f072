"""A small suite, and plugins that misbehave on request."""

import errno
import os
import signal
from dataclasses import dataclass

import numpy as np
import pytest
import tomli_w

from stresskit import StresskitError, registry
from stresskit.data.embedded import us_history
from stresskit.evaluation.results import Outcome
from stresskit.evaluation.validator import Validator
from stresskit.runs.document.reporter import Reporter
from stresskit_baselines.historical import Historical

SMALL = {
    "run": {"horizon": 4, "paths": 100, "scenarios": ["adverse"], "workers": 1},
    "generators": {"ar": {}, "random_walk": {}},
    "validators": {"backtest": {"challengers": ["random_walk"]}},
    "backtest": {"max_origins": 8, "max_refits": 2, "paths": 40},
    "reporters": {},
}


def write_history(path, history=None):
    table = us_history() if history is None else history
    table.set_axis(table.index.astype(str).rename("Date")).to_csv(path)
    return path


def write_suite(path, **tables):
    path.write_text(tomli_w.dumps(SMALL | tables), encoding="utf-8")
    return path


@dataclass(eq=False, repr=False, kw_only=True)
class FaultyGenerator(Historical):
    fault: str = ""

    def _fit(self, training):
        if self.fault == "diverges" or (self.fault == "refit" and len(training.states) < 120):
            raise FloatingPointError("the loss is NaN")
        if self.fault == "refuses":
            raise StresskitError("It needs more periods.")
        super()._fit(training)

    def _simulate(self, n, start, scenario, rng):
        states = super()._simulate(n, start, scenario, rng)
        if self.fault == "scenario" and scenario:
            raise KeyError(scenario)
        unseeded = states + np.random.default_rng().normal(0, 1e-3)
        return {"nan": states * np.nan, "shape": states[:, 1:], "unseeded": unseeded}.get(self.fault, states)


class FaultyValidator(Validator):
    status: str = "crash"

    def check(self, context, generator):
        if self.status in ("SIGKILL", "SIGINT"):
            os.kill(os.getpid(), getattr(signal, self.status))
        return Outcome(status=self.status, summary="As asked.")


class FaultyReporter(Reporter):
    fault: str = "crash"

    def write(self, document, folder):
        path = folder / ("results.json" if self.fault == "clash" else "half.txt")
        path.write_text("ha")
        if self.fault == "SIGKILL":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault != "clash":
            cause = OSError(errno.ENOSPC, "No space left on device") if self.fault == "full" else None
            raise RuntimeError("out of ink") from cause
        return [path]


def register_faulty_plugins(setitem):
    for kind in registry.KINDS:
        plugin = registry.Plugin(kind, "faulty", f"{__name__}:Faulty{kind.title()}", "pytest", "0")
        setitem(registry.installed().plugins[kind], "faulty", plugin)


@pytest.fixture(autouse=True)
def faulty_plugins(monkeypatch):
    register_faulty_plugins(monkeypatch.setitem)
