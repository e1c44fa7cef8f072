"""Thin commands over the Python interface."""

import io
import sys
from collections.abc import Sequence
from enum import IntEnum
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from stresskit.cli.console import note
from stresskit.errors import PluginError, StresskitError
from stresskit.registry import DISTRIBUTION


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    PLUGIN_CRASHED = 3
    INTERRUPTED = 130


# A command's module is imported only when it runs, so its one-line help stands here.
COMMANDS = {
    "run": ("run:run", "Fit, sample and validate a suite's generators, and write the report."),
    "init": ("init:init", "Write a commented suite for a data file."),
    "inspect": ("inspect:inspect", "Show how a data file is understood."),
    "fit": ("fit:fit", "Fit a generator and save it as a model file."),
    "pretrain": ("pretrain:pretrain", "Learn the CVAE's weights from a panel of economies."),
    "sample": ("sample:sample", "Draw paths from a model file."),
    "responses": ("responses:responses", "Show what a shock does to each variable of a model."),
    "explain": ("explain:explain", "Split a scenario's path into what each ingredient adds."),
    "design": ("design:design", "Turn a model's paths into scenarios to hand on."),
    "check": ("check:check", "Validate a scenario that was made elsewhere."),
    "verify": ("audit:verify", "Check that a run folder is as it was written."),
    "compare": ("audit:compare", "Show what changed between two runs."),
    "monitor": ("monitor:monitor", "Place newer history in a stored run's forecast."),
    "fetch": ("fetch:app", "Download the Fed's tables or FRED series."),
    "plugins": ("plugins:plugins", "List the installed generators, validators and reporters."),
}


def build_app() -> App:
    app = App(
        name="stresskit",
        help="Macroeconomic stress scenarios, and the validation of the models behind them.",
        version=lambda: version(DISTRIBUTION),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (name, (target, summary)) in enumerate(COMMANDS.items()):
        app.command(f"stresskit.cli.{target}", name=name, help=summary, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe's encoding may lack a name's letters.
    try:
        status = build_app()(sys.argv[1:] if arguments is None else arguments, exit_on_error=False)
    except CycloptsError:
        return Exit.BAD_INPUT
    except StresskitError as error:
        note(f"Error: {error}")
        return Exit.BAD_INPUT
    except PluginError as error:
        note(f"Plugin error: {error}")
        return Exit.PLUGIN_CRASHED
    except MemoryError:
        note("Error: Memory ran out. Use fewer paths or variables, or a shorter horizon.")
        return Exit.BAD_INPUT
    except KeyboardInterrupt:
        note("Interrupted.")
        return Exit.INTERRUPTED
    return int(status or Exit.DONE)
