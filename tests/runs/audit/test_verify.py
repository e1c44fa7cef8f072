import json
import shutil

import pytest

import stresskit
from stresskit import StresskitError
from stresskit.cli import main
from stresskit.runs.folder import files_under
from stresskit.runs.manifest import Manifest
from tests.runs.support import SMALL, faulty_plugins, write_history, write_suite  # noqa: F401


@pytest.fixture
def out(tmp_path):
    write_history(tmp_path / "history.csv")
    suite = write_suite(tmp_path / "suite.toml", data={"history": "history.csv", "as_of": "2005Q4"})
    return stresskit.run(suite, tmp_path / "out").folder


def test_any_changed_or_missing_file_is_found(out):
    assert main(["verify", str(out)]) == 0
    for name in files_under(out):
        content = (out / name).read_bytes()
        middle = content.index(b"2", len(content) // 2)
        (out / name).write_bytes(content[:middle] + b"3" + content[middle + 1 :])
        assert name in stresskit.verify(out).problems[0]
        (out / name).unlink()
        assert [name in problem for problem in stresskit.verify(out).problems] == [True]
        assert main(["verify", str(out)]) == 1
        (out / name).write_bytes(content)


def test_a_run_reproduces_after_it_has_moved_and_its_data_has_changed(out, tmp_path):
    (tmp_path / "history.csv").write_text("revised")
    assert "its input history.csv was changed" in " ".join(stresskit.verify(out).notes)
    archive = shutil.move(out, tmp_path / "archive" / "2005")
    verification = stresskit.verify(archive, rerun=True)
    assert verification.passed
    assert "reproduced all 2 results and 4 samples" in verification.notes[-1]


def test_a_rerun_finds_a_number_that_was_edited_and_resealed(out):
    results = json.loads((out / "results.json").read_text())
    metrics = results["results"][0]["metrics"]
    name = next(iter(metrics))
    metrics[name] *= 0.999
    (out / "results.json").write_text(json.dumps(results))
    manifest = Manifest.read(out)
    manifest.outputs["results.json"] = stresskit.files.file_hash(out / "results.json")
    manifest.sealed().write(out)
    assert stresskit.verify(out).passed
    (problem,) = stresskit.verify(out, rerun=True).problems
    assert f"backtest of ar.metrics.{name}" in problem


def test_a_rerun_uses_no_cache_and_finds_an_unseeded_generator(tmp_path, capsys):
    stresskit.run(SMALL | {"generators": {"faulty": {"fault": "unseeded"}}}, tmp_path)
    assert main(["verify", str(tmp_path), "--rerun"]) == 1
    printed = capsys.readouterr().out
    assert "forecast paths of faulty" in printed
    assert "backtest of faulty" in printed


def test_a_newer_format_or_no_folder_is_bad_input_rather_than_a_failure(tmp_path):
    with pytest.raises(StresskitError, match="not a folder"):
        stresskit.verify(tmp_path / "absent")
    (tmp_path / "manifest.json").write_text('{"schema_version": 99}')
    with pytest.raises(StresskitError, match="newer stresskit"):
        stresskit.verify(tmp_path)


def test_a_rerun_of_another_releases_run_names_that_release(out):
    manifest = Manifest.read(out)
    manifest.packages["stresskit-macro"] = "0.0.7"
    manifest.sealed().write(out)
    assert stresskit.verify(out).passed
    (problem,) = stresskit.verify(out, rerun=True).problems
    assert "pip install stresskit-macro==0.0.7" in problem


def test_a_loss_function_is_rerun_only_on_trust(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "loss.py").write_text(
        f"open({str(marker)!r}, 'w').close()\nloss = lambda p: p.values[..., 4]"
    )
    design = {"loss": {"function": "loss.py:loss", "units": "%"}}
    suite = write_suite(tmp_path / "suite.toml", generators={"ar": {}}, validators={}, design=design)
    stresskit.run(suite, tmp_path / "out")
    marker.unlink()
    with pytest.raises(StresskitError, match=r"loss\.py:loss.*--trust"):
        stresskit.verify(tmp_path / "out", rerun=True)
    assert not marker.exists()
    assert stresskit.verify(tmp_path / "out", rerun=True, trust=True).passed
