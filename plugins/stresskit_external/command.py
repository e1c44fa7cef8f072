"""A model that is known by a program, which reads a history and writes paths."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from stresskit import StresskitError
from stresskit.api import BadSetting
from stresskit.api.generators import Description
from stresskit.api.outside import OutsideGenerator, Vintage, named_paths, read_path_files

_TRIAL_PATHS = 100
_SHOWN_BYTES = 2_000


@dataclass(eq=False, repr=False, kw_only=True)
class Command(OutsideGenerator):
    """A program that is run at each origin, on the history up to it.

    Parameters
    ----------
    command : list of str
        The program and its arguments. `{history}` and `{out}` become the CSV files to read and to write, and
        `{paths}`, `{horizon}` and `{seed}` become numbers. No shell is involved.
    timeout : float
        The seconds that one run may take.
    inputs : path, or list of paths
        Files and folders that the program reads, besides those among its arguments.
    folder : path
        Where the program runs, and relative paths start. In a suite, by default the suite's folder.
    """

    command: Sequence[str] = ()
    timeout: float = 300.0
    inputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = ()
    folder: str | os.PathLike[str] = "."

    def settings_from(self, folder: Path) -> dict[str, Any]:
        return {"folder": str((folder / self._folder()).absolute())}

    def input_paths(self) -> list[Path]:
        folder = self._folder()
        declared = [folder / path for path in named_paths(self.inputs, "inputs")]
        if absent := [path for path in declared if not path.exists()]:
            raise BadSetting(f"`inputs` names {absent[0]}, which does not exist.")
        named = (folder / argument.rpartition("=")[2] for argument in self._arguments())
        # The program's own folder may hold anything, the run included.
        found = (p for p in named if os.path.exists(p) and not folder.resolve().is_relative_to(p.resolve()))  # noqa: PTH110
        return [*found, *declared]

    def code_to_run(self) -> str:
        return shlex.join(self._arguments())

    def learn(self, history: pd.DataFrame) -> None:
        if not isinstance(self.timeout, Real) or not 0 < self.timeout < 1e6:
            raise BadSetting(f"timeout must be a number of seconds above 0; got {self.timeout!r}.")
        self.adopt_vintages(
            [self.vintage(self.history_, _TRIAL_PATHS, int(self.rng_.integers(2**31 - 1)))], rerunnable=True
        )

    def vintage(self, history: pd.DataFrame, n: int, seed: int) -> Vintage:
        jump_off = history.index[-1]
        with tempfile.TemporaryDirectory(prefix="stresskit-") as scratch:
            given, out = Path(scratch, "history.csv"), Path(scratch, "paths.csv")
            history.to_csv(given, index_label="period", encoding="utf-8", lineterminator="\n")
            facts = {"history": given, "out": out, "paths": n, "horizon": self.horizon_, "seed": seed}
            fault, printed = self._run({name: str(fact) for name, fact in facts.items()})
            if not fault and not out.is_file():
                fault = "wrote no file at {out}"
            if not fault:
                try:
                    vintages = read_path_files([out], history, jump_off).vintages
                except StresskitError as error:
                    fault = (
                        f"wrote paths that cannot be used. {str(error).replace(str(out), 'Its file')[:-1]}"
                    )
                else:
                    if jump_off in vintages:
                        return vintages[jump_off]
                    fault = f"wrote paths of the vintage {max(vintages)}"
        said = f" It printed:\n{printed}" if printed else ""
        raise StresskitError(
            f"On the history to {jump_off}, the command `{self.code_to_run()}` {fault}.{said}"
        )

    def describe(self) -> Description:
        return Description(
            method=f"The model is the program `{self.code_to_run()}`. It is run at each origin on the "
            "history up to it, and its paths are tested as it wrote them.",
            assumptions=("The program learns of the economy only from the history that it is given.",),
            limitations=("Its theory and code need a review of their own.",),
        )

    def _folder(self) -> Path:
        if not isinstance(self.folder, str | os.PathLike):
            raise BadSetting(f"folder must be the path of one folder; got {self.folder!r}.")
        return Path(self.folder)

    def _arguments(self) -> list[str]:
        parts: Any = self.command
        if not isinstance(parts, list | tuple) or not parts or any(isinstance(p, list | dict) for p in parts):
            raise BadSetting(
                '`command` must be a list of the program and its arguments, such as ["Rscript", "model.R", '
                f'"{{history}}", "{{out}}"]; got {parts!r}. No shell is involved.'
            )
        return [str(part) for part in parts]

    def _run(self, facts: Mapping[str, str]) -> tuple[str, str]:
        """What went wrong, if anything, and the end of what the program printed."""
        arguments = self._arguments()
        for name, fact in facts.items():
            arguments = [argument.replace(f"{{{name}}}", fact) for argument in arguments]
        environment = os.environ | {f"STRESSKIT_{name.upper()}": fact for name, fact in facts.items()}
        # Files in place of pipes, which a program's own children could hold open.
        with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=self._folder(),
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise BadSetting(
                    f"Cannot start {arguments[0]!r}: {error}. Install it, or give its whole path."
                ) from None
            try:
                status = process.wait(self.timeout)
                fault = f"ended with the status {status}" if status else ""
            except subprocess.TimeoutExpired:
                fault = (
                    f"timed out, and was stopped at its time limit of {self.timeout:g} seconds (`timeout`)"
                )
            finally:
                _stop(process)
            printed = errors if os.fstat(errors.fileno()).st_size else output
            printed.seek(max(printed.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0))
            return fault, printed.read().decode(errors="replace").strip()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End a program that is still running, with the processes that it started."""
    if process.poll() is None:
        if os.name == "posix":
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
