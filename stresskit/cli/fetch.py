"""`stresskit fetch`: download public tables."""

from collections.abc import Iterable
from pathlib import Path

from cyclopts import App

from stresskit.cli.console import say

TIMEOUT = 60.0

app = App(name="fetch", help="Download the Fed's tables or FRED series.")


@app.command
def fed(
    *years: int,
    out: Path = Path("fed"),
    replace: bool = False,
    timeout: float = TIMEOUT,
    url: str | None = None,
) -> None:
    """Download the Federal Reserve's history and scenario tables, from 2022 on.

    Parameters
    ----------
    years
        The years to fetch; all by default.
    out
        The folder that gets a subfolder for each year.
    replace
        Download files that are already there.
    timeout
        Seconds to allow each file.
    url
        The address of a mirror's folder.
    """
    from stresskit.data.fetch import fed_downloads, fetch

    _report(fetch(fed_downloads(out, years, url), timeout, replace))


@app.command
def fred(
    *ids: str,
    out: Path = Path("fred"),
    replace: bool = False,
    timeout: float = TIMEOUT,
    url: str | None = None,
) -> None:
    """Download FRED series, one file each.

    Parameters
    ----------
    ids
        Series IDs, such as UNRATE GDPC1.
    out
        The folder for the files.
    replace
        Download files that are already there.
    timeout
        Seconds to allow each file.
    url
        The address of a mirror's fredgraph.csv.
    """
    from stresskit.data.fetch import fetch, fred_downloads

    _report(fetch(fred_downloads(out, ids, url), timeout, replace))


def _report(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)
