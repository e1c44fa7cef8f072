"""Download the Fed's tables and FRED series. Nothing else in stresskit uses the network."""

import re
import time
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from importlib.resources import files
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd

from stresskit.data.reading.conventions import mentions
from stresskit.data.reading.dates import ordinals, span
from stresskit.data.reading.options import ReadOptions
from stresskit.data.reading.tables import file_tables
from stresskit.errors import StresskitError, unknown_name
from stresskit.files import atomic_write
from stresskit.limits import MAX_FILE_BYTES

_ADDRESSES = tomllib.loads((files(__package__) / "fetch.toml").read_text(encoding="utf-8"))
_FED_QUARTERS = 13
_LONGEST_TIMEOUT = 3600


@dataclass(frozen=True)
class Download:
    url: str
    target: Path
    last: pd.Period | None = None
    """The period that a whole table ends in, where that is known."""
    optional: bool = False


class _BadFile(Exception):
    """The server answered, but not with the whole table."""


def fed_downloads(folder: Path, years: Sequence[int] = (), url: str | None = None) -> list[Download]:
    """The Fed's tables of the given years, or of all, each year in a folder of its own."""
    base, downloads = (url or _ADDRESSES["fed_url"]).rstrip("/"), []
    for year in dict.fromkeys(map(str, years or _ADDRESSES["fed"])):
        if (entry := _ADDRESSES["fed"].get(year)) is None:
            raise unknown_name("year of the Fed's tables", year, _ADDRESSES["fed"])
        for name in (*entry["files"], *entry.get("optional", ())):
            last = span(entry["jump_off"]) + (0 if mentions(name, "history") else _FED_QUARTERS)
            downloads.append(
                Download(f"{base}/{name}", folder / year / name, last, name not in entry["files"])
            )
    return downloads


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
        if download.target.is_file() and not replace:
            yield f"Kept {download.target}; --replace downloads it again."
            continue
        try:
            _save(_get(download.url, timeout), download)
            yield f"Saved {download.target}"
        except _BadFile as problem:
            if download.optional:
                yield f"Skipped {download.target.name}, which is optional: {problem}."
            else:
                failures.append(f"{download.url}: {problem}.")
    if failures:
        lines = "\n".join(failures)
        raise StresskitError(f"Not saved:\n{lines}\nTry again later, or download by hand from the publisher.")


def _get(url: str, timeout: float) -> bytes:
    if not url.startswith(("https://", "http://")):
        raise StresskitError(f"{url} is not a web address. Begin it with https://.")
    deadline = time.monotonic() + timeout
    try:
        with urlopen(Request(url, headers={"User-Agent": "stresskit"}), timeout=timeout) as response:
            return _body(response, deadline)
    except HTTPError as error:
        error.close()
        raise _BadFile(f"the server answered {error.code} {error.reason}") from None
    except (URLError, TimeoutError, ValueError) as error:
        raise StresskitError(
            f"Cannot download {url}: {getattr(error, 'reason', error)}. Check the address and the "
            "connection, or raise --timeout. Files already saved are kept."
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
