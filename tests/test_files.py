import errno
import hashlib
import subprocess
import sys

import pytest

from stresskit import StresskitError
from stresskit.files import atomic_write, file_hash, read_text, replacing_only_our_own


def test_the_file_appears_only_when_whole(tmp_path):
    target = tmp_path / "new" / "table.csv"
    with atomic_write(target) as temporary:
        temporary.write_text("whole")
        assert not target.exists()
    assert list(target.parent.iterdir()) == [target]
    assert file_hash(target) == hashlib.sha256(b"whole").hexdigest()


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), StresskitError)],
)
def test_a_fault_leaves_the_earlier_file(tmp_path, fault, seen):
    target = tmp_path / "model"
    target.write_text("earlier")
    with pytest.raises(seen), atomic_write(target) as temporary:
        temporary.write_text("ha")
        raise fault
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "earlier"


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "model", tmp_path / "latest"
    target.touch(mode=0o600)
    link.symlink_to(target)
    with atomic_write(link) as temporary:
        assert temporary.stat().st_mode & 0o777 == 0o600
        temporary.write_text("new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(StresskitError, match="not a file"), atomic_write(tmp_path):
        pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_minus_sign_in_a_table_of_numbers_survives(tmp_path, us_history, encoding):
    text = us_history.iloc[:40].round(1).to_csv(lineterminator="\n").replace(",-", ",−", 1)
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "table.csv") == text


def test_the_next_write_clears_up_after_a_killed_one_but_not_after_a_live_one(tmp_path):
    killed = (
        "import os, sys; from stresskit.files import atomic_write\n"
        "with atomic_write(sys.argv[1]) as temporary: temporary.write_text('ha'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, tmp_path / "killed.csv"]).returncode == 9
    assert list(tmp_path.glob("*.partial"))
    (tmp_path / ".mine.partial").touch()
    with atomic_write(tmp_path / "slow.csv") as slow:
        slow.write_text("slow")
        with atomic_write(tmp_path / "quick.csv"):
            pass
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine.partial", "quick.csv", "slow.csv"]
    assert (tmp_path / "slow.csv").read_text() == "slow"


def test_only_a_file_that_is_as_we_left_it_is_replaced(tmp_path):
    def write(text, overwrite=False):
        with replacing_only_our_own(file, overwrite):
            file.write_text(text)

    file = tmp_path / "paths.csv"
    file.write_text("mine")
    with pytest.raises(StresskitError, match=r"paths.csv exists.*--overwrite"):
        write("first")
    write("first", overwrite=True)
    write("second")
    file.write_text("second, edited")
    with pytest.raises(StresskitError, match="has changed"):
        write("third")
    assert file.read_text() == "second, edited"
