"""What `fit` and `sample` share."""

from collections.abc import Iterable
from pathlib import Path

from stresskit.errors import StresskitError


def refuse_to_overwrite(out: Path, inputs: Iterable[Path | None]) -> None:
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise StresskitError(f"{out} is an input of this command. Give --out another name.")
