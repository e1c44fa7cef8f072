"""What several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from stresskit.data.reading.options import ReadOptions
from stresskit.errors import StresskitError

ReadFlags = Annotated[
    ReadOptions | None,
    Parameter(name="*", group="Reading the history", show_default=False, consume_multiple=True),
]
"""Every option of the reader, as a flag of its own."""


def stated(flags: ReadOptions | None = None, /, **options: object) -> dict[str, Any]:
    """The options that the user gave, to lay over a suite's."""
    reading = flags.model_dump(exclude_unset=True) if flags else {}
    return reading | {key: value for key, value in options.items() if value is not None}


def refuse_to_overwrite(out: Path, inputs: Iterable[Path | None]) -> None:
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise StresskitError(f"{out} is an input of this command. Give --out another name.")
