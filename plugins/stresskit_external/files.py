"""A model that is known by the paths that it has written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stresskit import StresskitError
from stresskit.api import BadSetting, counted
from stresskit.api.generators import Description
from stresskit.api.outside import NotOffered, OutsideGenerator, Vintage, named_paths, read_path_files

_FORMS = {"simulations": "simulated paths", "scenarios": "weighted paths", "point": "one central path"}


@dataclass(eq=False, repr=False, kw_only=True)
class Files(OutsideGenerator):
    """Paths as a vendor or another system wrote them.

    Parameters
    ----------
    paths : path, or list of paths
        CSV, Excel or Parquet files, or folders of them, with the columns `vintage`, `period` and the
        variables, and optionally `path`, `scenario` and `weight`.
    """

    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = ()

    def input_paths(self) -> list[Path]:
        return named_paths(self.paths, "paths")

    def settings_from(self, folder: Path) -> dict[str, Any]:
        return {"paths": [str((folder / path).absolute()) for path in self.input_paths()]}

    def learn(self, history: pd.DataFrame) -> None:
        if not self.input_paths():
            raise BadSetting(
                "The generator `files` needs `paths`: the file or folder that holds the model's paths."
            )
        try:
            found = read_path_files(self.input_paths(), self.history_)
        except StresskitError as error:
            # A file that cannot be read is the user's to mend, even if it is only a challenger's.
            raise BadSetting(str(error)) from None
        found = found.in_same_units(self.history_, self.variables_)
        self.vintages_ = found.vintages
        start, end = self.history_.index[[0, -1]]
        known = [vintage for jump_off, vintage in found.vintages.items() if start < jump_off <= end]
        if not known:
            raise StresskitError(
                f"The vintages run from {min(found.vintages)} to {max(found.vintages)}, and the history from "
                f"{start} to {end}. Give a history that reaches one of them."
            )
        self.notes_ += found.notes
        self.adopt_vintages(known, rerunnable=False)
        if any(len(vintage.actuals) for vintage in known):
            self.notes_.append(
                "Rows up to a vintage's jump-off are not scored. They only rebase its index levels."
            )

    def vintage(self, history: pd.DataFrame, n: int, seed: int) -> Vintage:
        if (jump_off := history.index[-1]) not in self.vintages_:
            earlier = [period for period in self.vintages_ if period < jump_off]
            latest = f" The latest before it is {max(earlier)}." if earlier else ""
            raise NotOffered(f"The model's files have no vintage from {jump_off}.{latest}")
        return self.vintages_[jump_off]

    def describe(self) -> Description:
        vintages = self.offering_.vintages or ()
        return Description(
            method=f"The model is known only by its output: {counted(len(vintages), 'vintage')} from "
            f"{vintages[0]} to {vintages[-1]}, each with {_FORMS[self.offering_.form]}. The paths are tested "
            "as they were written.",
            assumptions=("Each vintage was made from what was known at its jump-off.",),
            limitations=(
                "The model cannot be rerun, so its stability is untested, and hindsight in its vintages "
                "shows only as foresight that no model has.",
                "Its theory, data and code need a review of their own.",
            ),
        )
