"""Macroeconomic stress scenarios, and the validation of the models behind them."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stresskit.errors import PluginError, StresskitError

if TYPE_CHECKING:
    from stresskit.data.reading import read_history
    from stresskit.data.scenario_files import read_scenario, read_scenarios
    from stresskit.generators.base import Generator
    from stresskit.generators.conditions import Condition
    from stresskit.generators.paths import Paths
    from stresskit.hookspecs import hookimpl
    from stresskit.registry import load, make_generator
    from stresskit.runs.audit.comparison import compare
    from stresskit.runs.audit.integrity import verify
    from stresskit.runs.audit.monitoring import monitor
    from stresskit.runs.check import check
    from stresskit.runs.runner import run

__all__ = [
    "Condition",
    "Generator",
    "Paths",
    "PluginError",
    "StresskitError",
    "check",
    "compare",
    "hookimpl",
    "load",
    "make_generator",
    "monitor",
    "read_history",
    "read_scenario",
    "read_scenarios",
    "run",
    "verify",
]

_IMPORTED_AT = time.time()

# Imported on first use, so that the command line starts without pandas or scikit-learn.
_HOMES = {
    "Condition": "generators.conditions",
    "Generator": "generators.base",
    "Paths": "generators.paths",
    "check": "runs.check",
    "compare": "runs.audit.comparison",
    "hookimpl": "hookspecs",
    "load": "registry",
    "make_generator": "registry",
    "monitor": "runs.audit.monitoring",
    "read_history": "data.reading",
    "read_scenario": "data.scenario_files",
    "read_scenarios": "data.scenario_files",
    "run": "runs.runner",
    "verify": "runs.audit.integrity",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'stresskit' has no attribute {name!r}")
        return getattr(import_module(f"stresskit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
