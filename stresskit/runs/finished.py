"""A finished run, as Python and notebooks see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pandas as pd

from stresskit.errors import StresskitError, unknown_name
from stresskit.evaluation.results import Result, Use
from stresskit.evaluation.verdicts import Verdicts
from stresskit.generators.paths import FORECAST, Paths
from stresskit.runs.manifest import Manifest
from stresskit.runs.publish import stored_results
from stresskit.runs.record import RunRecord


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    folder: Path
    record: RunRecord
    manifest: Manifest
    reused: int = 0
    """The fits and backtest pieces that came from the cache."""

    @property
    def results(self) -> list[Result]:
        return self.record.results

    @property
    def verdicts(self) -> Verdicts:
        """Overall and for each use, on the generator under validation."""
        return self.all_verdicts[0]

    @property
    def all_verdicts(self) -> list[Verdicts]:
        return stored_results(self.record).verdicts

    @property
    def errors(self) -> list[str]:
        """One sentence for each plugin that crashed."""
        broken = {key for key, generator in self.record.generators.items() if generator.crashed}
        return self.manifest.errors + [
            f"The validator {result.validator!r} failed on {result.generator!r}. {result.summary}"
            for result in self.results
            if result.status == "error" and result.generator not in broken
        ]

    def paths(self, scenario: str | None = None, generator: str | None = None) -> Paths:
        """The run's sample: by default the forecast of the generator under validation."""
        key, name = generator or self.record.subject.key, scenario or FORECAST
        if key not in self.record.generators:
            raise unknown_name("generator", key, self.record.generators)
        record = self.record.generators[key]
        if name in record.paths:
            return record.paths[name]
        if reason := record.unavailable.get(name, record.error):
            raise StresskitError(f"{key} drew no {name} paths. {reason}")
        raise unknown_name("scenario", name, record.paths)

    def to_frame(self) -> pd.DataFrame:
        """Statuses by generator: a row for each validator, then for each use, then overall."""
        columns = {
            verdicts.generator: {
                **{r.validator: r.status for r in self.results if r.generator == verdicts.generator},
                **{f"use: {use}": verdicts.uses[use].status for use in get_args(Use)},
                "overall": verdicts.overall.status,
            }
            for verdicts in self.all_verdicts
        }
        return pd.DataFrame(columns).fillna("")

    def __repr__(self) -> str:
        return f"Run in {self.folder}\n{self.to_frame().to_string()}"

    def _repr_html_(self) -> str:
        from stresskit.runs.document.notebook import summary_html

        return summary_html(self.record)
