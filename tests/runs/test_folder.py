import errno
import getpass
import itertools
import json
import os
import time
from pathlib import Path

import numpy as np
import pytest

from stresskit import StresskitError, verify
from stresskit.runs.folder import files_under, open_run_folder
from stresskit.runs.manifest import Manifest

OLD = {"report.md": "old", "models/old.bin": "old", "figures/1.svg": "old"}
NEW = {"report.md": "new", "models/new.bin": "new"}


def write_run(path, files):
    with open_run_folder(path) as folder:
        for name, content in files.items():
            (folder.draft / name).parent.mkdir(exist_ok=True)
            (folder.draft / name).write_text(content)
        folder.commit(Manifest(created=""))


def contents(path):
    return {name: (path / name).read_text() for name in files_under(path) if name != "manifest.json"}


def test_a_new_run_replaces_the_earlier_one_and_nothing_else(tmp_path):
    write_run(tmp_path, OLD)
    own = {"notes.txt": "mine", "models/mine.bin": "mine"}
    for name, content in own.items():
        (tmp_path / name).write_text(content)
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW | own
    assert not (tmp_path / "figures").exists()
    assert verify(tmp_path).passed


@pytest.mark.parametrize("name", ["report.md", "manifest.json", "models"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(StresskitError, match=name):
        write_run(tmp_path, NEW)
    assert files_under(tmp_path) == [name]
    assert (tmp_path / name).read_text() == "mine"


def test_an_edited_report_is_refused_before_any_work(tmp_path):
    write_run(tmp_path, OLD)
    (tmp_path / "report.md").write_text("signed")
    with pytest.raises(StresskitError, match=r"report\.md was changed"), open_run_folder(tmp_path):
        pass
    (tmp_path / "report.md").rename(tmp_path / "signed.md")
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"signed.md": "signed"}


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    out = tmp_path / "out"
    write_run(out, OLD)
    (tmp_path / "precious").write_text("old")
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["outputs"]["../precious"] = manifest["outputs"]["report.md"]
    (out / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(StresskitError, match="damaged"):
        write_run(out, NEW)
    assert (tmp_path / "precious").exists()


def test_a_second_run_on_a_busy_folder_is_refused(tmp_path):
    with open_run_folder(tmp_path) as first:
        (first.draft / "report.md").write_text("first")
        with pytest.raises(StresskitError, match="Another run"):
            write_run(tmp_path, NEW)
        first.commit(Manifest(created=""))
    assert contents(tmp_path) == {"report.md": "first"}


class Killed(BaseException):
    pass


def break_at_step(patch, step, fault):
    """Raise at one of the renames and deletions. After a kill, none of the later ones happens either."""
    steps = itertools.count()

    def breaking(original):
        def call(*arguments, **options):
            now = next(steps)
            if now == step or (now > step and fault is Killed):
                raise fault
            return original(*arguments, **options)

        return call

    for name in ("rename", "replace", "unlink", "rmdir"):
        patch.setattr(os, name, breaking(getattr(os, name)))


@pytest.mark.parametrize("fault", [Killed, KeyboardInterrupt])
def test_a_fault_at_any_step_leaves_one_whole_run(tmp_path, fault):
    outcomes = []
    for step in itertools.count():
        out = Path(tmp_path, str(step))
        write_run(out, OLD)
        try:
            with pytest.MonkeyPatch.context() as patch:
                break_at_step(patch, step, fault)
                write_run(out, NEW)
            break
        except fault:
            pass
        if fault is KeyboardInterrupt or (out / "manifest.json").exists():
            assert verify(out).passed
            assert contents(out) in (OLD, NEW)
        with open_run_folder(out):
            assert verify(out).passed
            outcomes.append(contents(out))
    assert outcomes[0] == OLD
    assert outcomes[1:] == [NEW] * (len(outcomes) - 1)
    assert len(outcomes) > 8


def hold(patch, name, times=10**6):
    """As Windows does, refuse to rename or delete a file that another program has open."""
    refusals = iter(range(times))

    def holding(original):
        def call(*paths, **options):
            if (
                any(Path(path).as_posix().endswith(name) for path in paths)
                and next(refusals, None) is not None
            ):
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return original(*paths, **options)

        return call

    patch.setattr(time, "sleep", lambda seconds: None)
    for operation in ("rename", "replace", "unlink"):
        patch.setattr(os, operation, holding(getattr(os, operation)))


@pytest.mark.parametrize("name", [*OLD, "manifest.json", "models/new.bin"])
def test_a_file_in_use_is_named_and_nothing_changes(tmp_path, name):
    write_run(tmp_path, OLD)
    with pytest.MonkeyPatch.context() as patch:
        hold(patch, name)
        with pytest.raises(StresskitError, match=f"{Path(name).name}.*Close it"):
            write_run(tmp_path, NEW)
    with open_run_folder(tmp_path):
        assert contents(tmp_path) == OLD
        assert verify(tmp_path).passed
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW


@pytest.mark.parametrize("name", ["report.md", "draft", "models/new.bin"])
def test_a_virus_scanner_is_waited_for(tmp_path, monkeypatch, name):
    write_run(tmp_path, OLD)
    hold(monkeypatch, name, times=3)
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_a_colleagues_cache_is_not_reused_where_all_files_have_one_owner(tmp_path, monkeypatch):
    def found_by(user, name):
        monkeypatch.setattr(getpass, "getuser", lambda: user)
        with open_run_folder(tmp_path / name) as folder:
            cache = folder.cache()
            found = cache.read_arrays(cache.key("a fit")) is not None
            cache.write_arrays(cache.key("a fit"), {"scores": np.ones(2)})
            return found

    assert not found_by("developer", "first")
    assert found_by("developer", "second")
    assert not found_by("validator", "third")
    assert not found_by("auditor", "first")
    assert max(len(str(path.relative_to(tmp_path / "first"))) for path in tmp_path.glob("first/**/*/*")) < 70
