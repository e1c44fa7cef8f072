"""Macroeconomic stress scenarios, and the validation of the models behind them."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stresskit.errors import PluginError, StresskitError

if TYPE_CHECKING:
    from stresskit.data.library.files import read_scenario, read_scenarios
    from stresskit.data.reading import read_history
    from stresskit.expressions.conditions import Condition
    from stresskit.generators.attribution import explain
    from stresskit.generators.base import Generator
    from stresskit.generators.paths import Paths
    from stresskit.generators.responses import responses
    from stresskit.generators.table import TableGenerator
    from stresskit.hookspecs import hookimpl
    from stresskit.registry import load, make_generator
    from stresskit.runs.audit.comparison import compare
    from stresskit.runs.audit.monitoring import monitor
    from stresskit.runs.audit.verify import verify
    from stresskit.runs.check import check
    from stresskit.runs.runner import run
    from stresskit.shocks.narrative import narrative

__all__ = [
    "Condition",
    "Generator",
    "Paths",
    "PluginError",
    "StresskitError",
    "TableGenerator",
    "check",
    "compare",
    "explain",
    "hookimpl",
    "load",
    "make_generator",
    "monitor",
    "narrative",
    "read_history",
    "read_scenario",
    "read_scenarios",
    "responses",
    "run",
    "verify",
]

_IMPORTED_AT = time.time()

# Imported on first use, so that the command line starts without pandas or scikit-learn.
_HOMES = {
    "Condition": "expressions.conditions",
    "Generator": "generators.base",
    "Paths": "generators.paths",
    "TableGenerator": "generators.table",
    "check": "runs.check",
    "compare": "runs.audit.comparison",
    "explain": "generators.attribution",
    "hookimpl": "hookspecs",
    "load": "registry",
    "make_generator": "registry",
    "monitor": "runs.audit.monitoring",
    "narrative": "shocks.narrative",
    "read_history": "data.reading",
    "read_scenario": "data.library.files",
    "read_scenarios": "data.library.files",
    "responses": "generators.responses",
    "run": "runs.runner",
    "verify": "runs.audit.verify",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'stresskit' has no attribute {name!r}")
        return getattr(import_module(f"stresskit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
