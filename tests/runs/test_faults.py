import json
import subprocess
import sys
from pathlib import Path

import pytest

import stresskit
from stresskit.cli import main
from stresskit.runs.folder import files_under
from tests.runs.support import SMALL, faulty_plugins, write_suite  # noqa: F401

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def run(folder, *options, **tables):
    return main(
        ["run", str(write_suite(folder / "suite.toml", **tables)), "--out", str(folder / "out"), *options]
    )


def run_apart(folder, prelude="pass", **tables):
    """In a process of its own, which may be killed."""
    script = (
        "import operator, sys; from stresskit.cli import main; from tests.runs import support;"
        f"support.register_faulty_plugins(operator.setitem); {prelude}; sys.exit(main())"
    )
    arguments = ["run", write_suite(folder / "suite.toml", **tables), "--out", folder / "out"]
    root = Path(__file__).parents[2]
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=root, capture_output=True, text=True
    )


def statuses(folder):
    results = json.loads((folder / "out" / "results.json").read_text())["results"]
    return {(result["validator"], result["generator"]): result["status"] for result in results}


def snapshot(folder):
    return {name: (folder / "out" / name).read_bytes() for name in files_under(folder / "out")}


@pytest.mark.parametrize("fault", ["diverges", "refit", "scenario", "nan", "shape"])
@pytest.mark.parametrize("order", [("faulty", "ar"), ("ar", "faulty")])
def test_a_broken_generator_is_its_own_error_and_the_report_is_written(tmp_path, capsys, fault, order):
    generators = {key: {"fault": fault} if key == "faulty" else {} for key in order}
    assert run(tmp_path, generators=generators, reporters={"xlsx": {}}) == 3
    assert "'faulty'" in capsys.readouterr().err
    found = statuses(tmp_path)
    assert found["backtest", "faulty"] == "error" != found["backtest", "ar"]
    assert {"report.xlsx", "paths/ar.parquet"} <= set(files_under(tmp_path / "out"))


def test_a_challenger_that_cannot_use_the_data_is_no_crash(tmp_path, capsys):
    assert run(tmp_path, generators={"ar": {}, "faulty": {"fault": "refuses"}}) == 0
    assert "needs more periods" in capsys.readouterr().err
    assert statuses(tmp_path)["backtest", "faulty"] == "inconclusive"


@pytest.mark.parametrize(
    ("status", "options", "exit_status"),
    [("fail", [], 0), ("fail", ["--strict"], 1), ("warn", ["--strict"], 0), ("crash", ["--strict"], 3)],
)
def test_exit_statuses(tmp_path, status, options, exit_status):
    assert run(tmp_path, *options, validators={"faulty": {"status": status}}) == exit_status
    assert statuses(tmp_path)["faulty", "ar"] == status.replace("crash", "error")


@pytest.mark.parametrize("fault", ["crash", "clash"])
def test_a_broken_reporter_leaves_no_file_and_stops_no_other(tmp_path, capsys, fault):
    assert run(tmp_path, reporters={"faulty": {"fault": fault}, "xlsx": {}}) == 3
    assert "reporter 'faulty'" in capsys.readouterr().err
    assert "half.txt" not in snapshot(tmp_path)
    assert "report.xlsx" in snapshot(tmp_path)
    assert statuses(tmp_path)
    assert stresskit.verify(tmp_path / "out").passed


def test_a_full_disk_under_a_reporter_keeps_the_earlier_run(tmp_path, capsys):
    run(tmp_path)
    earlier = snapshot(tmp_path)
    assert run(tmp_path, reporters={"faulty": {"fault": "full"}}) == 2
    assert "No space left" in capsys.readouterr().err
    assert snapshot(tmp_path) == earlier


@posix_only
def test_a_disk_that_refuses_large_files_keeps_the_earlier_run(tmp_path):
    run(tmp_path)
    earlier = snapshot(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    done = run_apart(tmp_path, limit, run=SMALL["run"] | {"paths": 5000})
    assert done.returncode == 2
    assert "Cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert snapshot(tmp_path) == earlier


@posix_only
@pytest.mark.parametrize(
    ("tables", "exit_status"),
    [
        ({"validators": SMALL["validators"] | {"faulty": {"status": "SIGINT"}}}, 130),
        ({"reporters": {"faulty": {"fault": "SIGKILL"}}}, -9),
    ],
)
def test_an_interrupted_run_keeps_the_earlier_one_and_is_resumed(tmp_path, tables, exit_status):
    run(tmp_path)
    earlier, reseeded = snapshot(tmp_path), SMALL["run"] | {"seed": 1}
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    done = run_apart(tmp_path, restore, run=reseeded, **tables)
    assert done.returncode == exit_status
    assert "Traceback" not in done.stderr
    assert snapshot(tmp_path) == earlier
    resumed = stresskit.run(SMALL | {"run": reseeded}, tmp_path / "out")
    assert resumed.reused == 4  # Two generators, each with its fit and its result.
    assert snapshot(tmp_path).keys() == earlier.keys()
