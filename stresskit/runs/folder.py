"""A run folder that holds one whole run or none, whatever interrupts its writing.

A run is written to `.stresskit/draft`. One rename to `.stresskit/ready` declares it whole, and only then is
the earlier run touched. If the moves that follow are cut short, the next run in the folder finishes them.
The earlier run's files are set aside, and deleted last, so that a file in use undoes the whole exchange.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stresskit.cache import Cache
from stresskit.errors import StresskitError
from stresskit.files import explaining_write_errors, file_hash, move, move_all
from stresskit.runs.manifest import Manifest

WORK = ".stresskit"
MANIFEST = Manifest.file_name


class RunFolder:
    """Get one from `open_run_folder`, write files under `draft`, and call `commit`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.draft = path / WORK / "draft"
        self.scratch = self.draft / WORK
        """Free for temporary files, which are no part of the run."""
        self._ready = path / WORK / "ready"
        self._retired = path / WORK / "retired"

    def cache(self) -> Cache:
        """Kept inside this folder. The same user's run folders beside it are read too.

        Windows gives every folder the same `st_uid`, so the cache's keys name the user as well.
        """
        own = self.path.resolve() / WORK / "cache"
        owner = own.parent.stat().st_uid
        others = []
        for other in own.parents[2].glob(f"*/{WORK}/cache"):
            with suppress(OSError):
                if other != own and other.stat().st_uid == owner:
                    others.append(other)
        return Cache(own, others)

    def commit(self, manifest: Manifest) -> Manifest:
        """Replace the earlier run by the draft, and return its manifest with the files' hashes."""
        with explaining_write_errors(self.path):
            outputs = {name: file_hash(self.draft / name) for name in files_under(self.draft)}
            sealed = manifest.model_copy(update={"outputs": outputs}).sealed()
            sealed.write(self.draft)
            for name in (*outputs, MANIFEST):
                with (self.draft / name).open("rb+") as file:
                    os.fsync(file.fileno())
            self.refuse_to_overwrite(outputs)
            try:
                move(self.draft, self._ready)
                self.finish_moving_in()
            except StresskitError:  # The earlier run is back in place, and is to stay.
                move(self._ready, self.draft)
                raise
            except KeyboardInterrupt:
                self.finish_moving_in()
                raise
        return sealed

    def refuse_to_overwrite(self, names: Iterable[str]) -> None:
        """Raise unless each of these files is absent, or as an earlier run wrote it and not in use."""
        written = self.earlier_outputs()
        for name in names:
            path = self.path / name
            if path.is_file():
                with explaining_write_errors(path):
                    path.open("rb+").close()  # Windows refuses this while Word or Excel has the file.
            blocked = any(parent.is_file() for parent in path.parents)
            if blocked or (os.path.lexists(path) and not _has_hash(path, written.get(name))):
                cause = "was changed after stresskit wrote it" if name in written else "is not stresskit's"
                raise StresskitError(
                    f"{path.parent if blocked else path} {cause}, and the run would overwrite it. "
                    "Move it away, or choose another folder with --out."
                )

    def earlier_outputs(self) -> dict[str, str]:
        holder = next((f for f in (self.path, self._retired) if os.path.lexists(f / MANIFEST)), None)
        try:
            return Manifest.read(holder).outputs if holder else {}
        except StresskitError as error:
            raise StresskitError(f"{error} To keep it safe, choose another folder with --out.") from None

    def finish_moving_in(self) -> None:
        """Can be repeated from any point. The folder has no manifest while it holds a mixture."""
        if (self._ready / MANIFEST).exists():
            incoming = [name for name in files_under(self._ready) if name != MANIFEST]
            self.refuse_to_overwrite(incoming)
            arrived = Manifest.read(self._ready).outputs.keys() - incoming
            outgoing = [MANIFEST] if (self.path / MANIFEST).exists() else []
            earlier = self.earlier_outputs()
            outgoing += [n for n in earlier if n not in arrived and _has_hash(self.path / n, earlier[n])]
            move_all(
                [(self.path / name, self._retired / name) for name in outgoing]
                + [(self._ready / name, self.path / name) for name in (*incoming, MANIFEST)]
            )
        for name in files_under(self._retired):
            for emptied in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self.path / emptied).rmdir()
        for leftover in (self._retired, self._ready):
            shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def open_run_folder(path: str | os.PathLike[str]) -> Iterator[RunFolder]:
    """Lock the folder for one run. Without a `commit`, an earlier run there stays as it was."""
    folder = RunFolder(Path(path))
    work = folder.path / WORK
    lock = FileLock(work / "lock")
    with explaining_write_errors(path):
        work.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise StresskitError(
                f"Another run is writing to {path}. Wait for it, or choose another folder with --out."
            ) from None
    try:
        with explaining_write_errors(path):
            (work / ".gitignore").write_text("*\n", encoding="utf-8")
            folder.finish_moving_in()
            folder.refuse_to_overwrite(folder.earlier_outputs())
            shutil.rmtree(folder.draft, ignore_errors=True)
            folder.draft.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder.draft, ignore_errors=True)
        lock.release()


def files_under(folder: Path) -> list[str]:
    """The names of a run's files, without stresskit's working files."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(name.as_posix() for name in names if name.parts[0] != WORK)


def _has_hash(path: Path, digest: str | None) -> bool:
    return path.is_file() and file_hash(path) == digest
