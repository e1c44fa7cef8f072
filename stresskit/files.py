"""Writing a file so that it is either whole or absent, hashing one, and reading a user's text."""

import hashlib
import os
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from stresskit.errors import StresskitError
from stresskit.limits import MAX_FILE_BYTES


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has finished without an error."""
    target = Path(os.path.realpath(path))  # Through a link, so that the link survives.
    if target.exists() and not target.is_file():
        raise StresskitError(f"Cannot write {path}: it is not a file. Give a file name.")
    temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    with explaining_write_errors(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.touch(exist_ok=False)
            mode = (target if target.exists() else temporary).stat().st_mode
            temporary.chmod(0o600)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.chmod(mode)  # Private until now, in case the earlier file was.
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def explaining_write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StresskitError(
            f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
        ) from error


def file_hash(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file's bytes."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str | None:
    """A file's text, in any encoding that editors and spreadsheets save in, or None if it is not text."""
    readings = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"])
    # Valid UTF-8 is no accident, yet a table with one minus sign in it is ranked as cp1252.
    decoded = max(readings, key=lambda reading: reading.encoding == "utf_8", default=None)
    return None if decoded is None else str(decoded)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path) if path.stat().st_size <= MAX_FILE_BYTES else None
    except OSError as error:
        raise StresskitError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None:
        raise StresskitError(f"{path} is not a TOML file. Give one that is saved as plain text.")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with / or in 'single quotes'." if "\\" in text else ""
        raise StresskitError(f"{path} is not valid TOML: {error}.{hint}") from None
