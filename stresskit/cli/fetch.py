"""`stresskit fetch`: download public tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from stresskit.cli.console import say

app = App(name="fetch", help="Download the Fed's tables or FRED series.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Transfer:
    replace: bool = False
    """Download files that are already there."""
    timeout: float = 60.0
    """Seconds to allow each file."""
    url: str | None = None
    """A mirror of the Fed's folder, or of FRED's fredgraph.csv."""


DEFAULTS = Transfer()


@app.command
def fed(
    *years: int,
    out: Path = Path("fed"),
    files: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    transfer: Transfer = DEFAULTS,
) -> None:
    """Download the Federal Reserve's history and scenario tables, from 2022 on.

    Parameters
    ----------
    years
        The years to fetch; by default all that this release lists, but later ones work too.
    out
        The folder that gets a subfolder for each year.
    files
        The names of one year's files, if the Fed has renamed them.
    """
    from stresskit.data.fetch import fed_downloads, fetch

    downloads = fed_downloads(out, years, transfer.url, files or ())
    for line in fetch(downloads, transfer.timeout, transfer.replace):
        say(line)


@app.command
def fred(*ids: str, out: Path = Path("fred"), transfer: Transfer = DEFAULTS) -> None:
    """Download FRED series, one file each.

    Parameters
    ----------
    ids
        Series IDs, such as UNRATE GDPC1.
    out
        The folder for the files.
    """
    from stresskit.data.fetch import fetch, fred_downloads

    for line in fetch(fred_downloads(out, ids, transfer.url), transfer.timeout, transfer.replace):
        say(line)
