"""Download the Fed's tables and FRED series. Nothing else in stresskit uses the network."""

import re
import ssl
import time
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from importlib.resources import files
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, build_opener

import numpy as np
import pandas as pd

from stresskit.data.reading.conventions import mentions
from stresskit.data.reading.dates import ordinals
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.tables import file_tables
from stresskit.errors import StresskitError
from stresskit.files import atomic_write
from stresskit.limits import MAX_FILE_BYTES

_ADDRESSES = tomllib.loads((files(__package__) / "fetch.toml").read_text(encoding="utf-8"))
_FED_QUARTERS = 13
_LONGEST_TIMEOUT = 3600
_LAST_YEAR = 2100


@dataclass(frozen=True)
class Download:
    url: str
    target: Path
    last: pd.Period | None = None
    """The period that a whole table ends in, where that is known."""
    optional: bool = False
    user_agent: str | None = None
    otherwise: "Download | None" = None
    """The same table under another name, to try if this one fails."""


class _BadFile(Exception):
    """The server answered, but not with the whole table."""


def fed_downloads(
    folder: Path, years: Sequence[int] = (), url: str | None = None, names: Sequence[str] = ()
) -> list[Download]:
    """The Fed's tables of the given years, or of all listed ones, each year in a folder of its own.

    `names` are the files of one year, for when the Fed has renamed them.
    """
    base, agent = (url or _ADDRESSES["fed_url"]).rstrip("/"), _ADDRESSES["fed_user_agent"]

    def download(year: int, name: str, *other_names: str, optional: bool = False) -> Download:
        last = pd.Period(year=year - 1, quarter=4, freq="Q") + (
            0 if mentions(name, "history") else _FED_QUARTERS
        )
        otherwise = download(year, *other_names, optional=optional) if other_names else None
        target = folder / str(year) / name
        return Download(f"{base}/{name}", target, last, optional, agent, otherwise)

    if names:
        if len(years) != 1 or not all(re.fullmatch(r"\w[\w.-]*", name, re.ASCII) for name in names):
            raise StresskitError(
                "--files takes the names of one year's files. Give that year, and no folders."
            )
        return [Download(f"{base}/{name}", folder / str(years[0]) / name, user_agent=agent) for name in names]
    return [
        download(year, *spellings, optional=kind == "optional")
        for year in dict.fromkeys(years or map(int, _ADDRESSES["fed"]))
        for kind in ("files", "optional")
        for spellings in _fed_names(year, kind)
    ]


def _fed_names(year: int, kind: str) -> list[list[str]]:
    """For each table, the names that it may have."""
    listed = _ADDRESSES["fed"]
    if str(year) in listed:
        return [[name] for name in listed[str(year)].get(kind, ())]
    if not int(max(listed)) < year < _LAST_YEAR:
        raise StresskitError(
            f"The Fed's tables are online for {', '.join(listed)} and later years, not {year}."
        )
    return [[name.format(year=year) for name in names] for names in _ADDRESSES["later"][kind]]


def fred_downloads(folder: Path, ids: Sequence[str], url: str | None = None) -> list[Download]:
    """One file for each FRED series."""
    if not ids:
        raise StresskitError("Name at least one FRED series, such as UNRATE.")
    for name in ids:
        if not re.fullmatch(r"\w{1,64}", name, re.ASCII):
            raise StresskitError(f"{name!r} is not a FRED series ID. Write one like UNRATE or GDPC1.")
    base = url or _ADDRESSES["fred_url"]
    return [
        Download(f"{base}?id={name}", folder / f"{name}.csv") for name in dict.fromkeys(map(str.upper, ids))
    ]


def fetch(downloads: Sequence[Download], timeout: float, replace: bool = False) -> Iterator[str]:
    """Save each file that proves whole, and say so. A bad file does not stop the rest; a dead server does."""
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise StresskitError(
            f"The timeout is {timeout:g}. Give up to {_LONGEST_TIMEOUT} seconds, and more than 0."
        )
    failures = []
    for download in downloads:
        try:
            yield _fetch_one(download, timeout, replace)
        except _BadFile as problem:
            if download.optional:
                yield f"Skipped {download.target.name}, which is optional: {problem}."
            else:
                failures.append(f"{download.url}: {problem}.")
    if failures:
        lines = "\n".join(failures)
        renamed = " If the Fed has renamed them, list them after --files." * any(
            d.otherwise for d in downloads
        )
        raise StresskitError(
            f"Not saved:\n{lines}\nTry again later, or download by hand from the publisher.{renamed}"
        )


def _fetch_one(download: Download, timeout: float, replace: bool) -> str:
    if download.target.is_file() and not replace:
        return f"Kept {download.target}; --replace downloads it again."
    try:
        _save(_get(download, timeout), download)
    except _BadFile:
        if download.otherwise is None:
            raise
        return _fetch_one(download.otherwise, timeout, replace)
    return f"Saved {download.target}"


def _get(download: Download, timeout: float) -> bytes:
    url = download.url
    headers = {"User-Agent": download.user_agent} if download.user_agent else {}
    if not url.startswith(("https://", "http://")):
        raise StresskitError(f"{url} is not a web address. Begin it with https://.")
    deadline = time.monotonic() + timeout
    try:
        # A new opener reads the proxy and certificate settings as they are now.
        with build_opener().open(Request(url, headers=headers), timeout=timeout) as response:
            return _body(response, deadline)
    except HTTPError as error:
        error.close()
        raise _BadFile(f"the server answered {error.code} {error.reason}") from None
    except (URLError, TimeoutError, ValueError) as error:
        reason = error.reason if isinstance(error, URLError) else error
        way_out = (
            "A proxy that inspects traffic signs it with your firm's own certificate: set SSL_CERT_FILE to "
            "that certificate's PEM file, and HTTPS_PROXY to the proxy"
            if isinstance(reason, ssl.SSLError)
            else "Check the address and the connection, set HTTPS_PROXY behind a proxy, or raise --timeout"
        )
        raise StresskitError(
            f"Cannot download {url}: {reason}. {way_out}. Files already saved are kept."
        ) from None
    except (HTTPException, OSError):
        raise _BadFile("the download was cut off") from None


def _body(response: HTTPResponse, deadline: float) -> bytes:
    body = bytearray()
    while len(body) + (response.length or 0) <= MAX_FILE_BYTES:
        if not (chunk := response.read1(2**16)):
            break
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        body += chunk
    else:
        raise _BadFile(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    # With neither a length nor chunks, only a finished last line shows that the server finished.
    unframed = response.length is None and not response.chunked
    if response.length or (unframed and not body.rstrip(b" ").endswith((b"\n", b">"))):
        raise _BadFile("the download was cut off")
    return bytes(body)


def _save(body: bytes, download: Download) -> None:
    with atomic_write(download.target) as temporary:
        temporary.write_bytes(body)
        try:
            series = [s for table in file_tables(temporary, ReadOptions()) for s in table.series]
        except StresskitError:
            raise _BadFile("the server sent something other than the table, such as an error page") from None
        if any(s.fault for s in series):
            raise _BadFile("the table is damaged")
        if download.last is not None:
            last = ordinals(np.array([s.days[-1] for s in series]), "Q").max()
            if last != download.last.ordinal:
                raise _BadFile(f"the table should end in {download.last}, so it is cut off or another one")
