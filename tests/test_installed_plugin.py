import json
import subprocess
import sys
from pathlib import Path

import pytest

from stresskit import registry, testing
from stresskit.cli import main

SUITE = """
[run]
horizon = 6
paths = 100
scenarios = []
[generators.white_noise]
scale = 0.5
[validators.first_step]
[reporters.contents]
[reporters.html]
"""


@pytest.fixture(scope="module", autouse=True)
def example_package(tmp_path_factory):
    target, source = tmp_path_factory.mktemp("site"), Path(__file__).with_name("example_plugin")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(target)
        registry.installed.cache_clear()
        yield
    registry.installed.cache_clear()


def test_its_plugins_conform():
    testing.check_generator("white_noise")
    assert testing.check_validator("first_step").status == "pass"
    testing.check_reporter("contents")


def test_its_plugins_reach_the_run_and_the_report(tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE)
    out = tmp_path / "out"
    assert main(["run", str(tmp_path / "suite.toml"), "--out", str(out)]) == 0
    (result,) = json.loads((out / "results.json").read_text())["results"]
    assert (result["validator"], result["generator"]) == ("first_step", "white_noise")
    report = (out / "report.html").read_text(encoding="utf-8")
    for text in ("First steps", "independent normal draw", "Three usual steps", "stresskit-example"):
        assert text in report
    assert "Size of the first step" in (out / "contents.txt").read_text(encoding="utf-8")
    assert json.loads((out / "manifest.json").read_text())["packages"]["stresskit-example"] == "1.2"


def test_installing_it_changes_no_default():
    assert "first_step" in registry.installed().plugins["validator"]
    assert "first_step" not in registry.built_in("validator")
