import os
import shutil
import sys
import time
from importlib.resources import files

import numpy as np
import pytest
import tomli_w

import stresskit
from benchmarks.known_economy import VARIABLES
from stresskit import StresskitError, make_generator
from stresskit.cli import main
from tests.plugins.external.support import HISTORY

WALK = """
import csv, os, random, sys
rows = list(csv.reader(open(sys.argv[1])))
open("seen.log", "a").write(rows[-1][0] + "\\n")
random.seed(os.environ["STRESSKIT_SEED"])
spread = float(open("spread.txt").read())
with open(sys.argv[2], "w") as out:
    print("path,step," + ",".join(rows[0][1:]), file=out)
    for path in range(20):
        for step in (1, 2):
            values = [float(last) + random.gauss(0, spread) for last in rows[-1][1:]]
            print(path, step, *values, sep=",", file=out)
"""


def python(code, **settings):
    return make_generator(
        "command", command=[sys.executable, "-S", "-c", code, "{history}", "{out}"], **settings
    )


def write_suite(folder, command, **tables):
    HISTORY.to_csv(folder / "history.csv", index_label="period")
    suite = {
        "data": {"history": "history.csv", "as_of": "2005Q4"},
        "run": {"paths": 100, "workers": 1},
        "variables": VARIABLES,
        "generators": {"own": {"plugin": "command", "command": [*command, "{history}", "{out}"]}, "ar": {}},
        "validators": {"backtest": {}},
        "backtest": {"max_origins": 3, "max_refits": 1, "paths": 100},
        "reporters": {},
    }
    (folder / "suite.toml").write_text(tomli_w.dumps(suite | tables))
    return folder / "suite.toml"


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "walk.py").write_text(WALK)
    (tmp_path / "spread.txt").write_text("1")
    return write_suite(tmp_path, [sys.executable, "-S", "walk.py"])


def seen(folder):
    periods = set((folder / "seen.log").read_text().split())
    (folder / "seen.log").unlink()
    return periods


def test_it_is_run_on_each_origins_history_and_again_only_after_a_change(suite, tmp_path):
    first = stresskit.run(suite, tmp_path / "run")
    assert seen(tmp_path) == {"1977Q4", "1987Q2", "1996Q4", "2005Q4"}
    assert {"walk.py", "history.csv", "suite.toml"} <= set(first.manifest.inputs)
    stresskit.run(suite, tmp_path / "run")
    assert seen(tmp_path) == {"2005Q4"}
    (tmp_path / "spread.txt").write_text("9")  # A file that the suite does not name.
    changed = stresskit.run(suite, tmp_path / "run")
    assert changed.results[0].metrics["crps_ratio_ar"] > 2 * first.results[0].metrics["crps_ratio_ar"]


def test_a_rerun_executes_nothing_unless_it_is_trusted(suite, tmp_path, capsys):
    stresskit.run(suite, tmp_path / "run")
    seen(tmp_path)
    assert main(["verify", str(tmp_path / "run"), "--rerun"]) == 2
    assert "walk.py" in "".join(capsys.readouterr().err.split())
    assert not (tmp_path / "seen.log").exists()
    assert main(["verify", str(tmp_path / "run"), "--rerun", "--trust"]) == 0


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "import sys; sys.exit('singular ' + 'matrix')",
            "ended with the status 1. It printed:\nsingular matrix",
        ),
        ("pass", "wrote no file"),
        ("import sys; open(sys.argv[2], 'w').write('period,Inflation\\n2011Q1,2')", "has no row for 2010Q1"),
    ],
)
def test_a_failure_names_its_cause(code, message):
    with pytest.raises(StresskitError, match=message):
        python(code).fit(HISTORY)


@pytest.mark.parametrize(
    ("command", "message"), [("Rscript model.R", "must be a list"), (["no-such-program"], "Cannot start")]
)
def test_a_command_that_cannot_start_is_a_bad_setting(command, message):
    with pytest.raises(StresskitError, match=message):
        make_generator("command", command=command).fit(HISTORY)


def test_arguments_reach_the_program_untouched_by_a_shell(tmp_path):
    command = [
        sys.executable,
        "-S",
        "-c",
        "import sys; sys.exit(repr(sys.argv[1:]))",
        "$HOME; a > b",
        "{seed}x{y}",
    ]
    with pytest.raises(StresskitError, match=r"\['\$HOME; a > b', '\d+x\{y\}'\]"):
        make_generator("command", command=command, folder=tmp_path).fit(HISTORY)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_a_program_is_stopped_at_its_time_limit_with_its_children(tmp_path):
    code = "import os, time; child = os.fork(); time.sleep(0.8); child or open('late', 'w'); time.sleep(30)"
    with pytest.raises(StresskitError, match=r"time limit of 0\.3 seconds"):
        python(code, timeout=0.3, folder=tmp_path).fit(HISTORY)
    time.sleep(0.8)
    assert not (tmp_path / "late").exists()


@pytest.mark.skipif(not shutil.which("Rscript") and "CI" not in os.environ, reason="needs R")
def test_the_r_example_forecasts_as_well_as_the_built_in_autoregression(tmp_path):
    (tmp_path / "model.R").write_bytes((files("stresskit_external") / "examples" / "model.R").read_bytes())
    finished = stresskit.run(write_suite(tmp_path, ["Rscript", "model.R"]), tmp_path / "run")
    assert finished.results[0].metrics["crps_ratio_ar"] == pytest.approx(1, abs=0.06)
    assert finished.paths().values.shape == (100, 13, 5)
    assert np.corrcoef(finished.paths().values[:, 0, :2].T)[0, 1] < -0.5
