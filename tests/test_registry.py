import subprocess
import sys
from pathlib import Path

import pytest

import stresskit
from stresskit import PluginError, StresskitError, hookspecs, registry

HOOK = "from stresskit import hookimpl\n@hookimpl\ndef stresskit_{}():\n    return {}\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a one-module package on the path, with the metadata that an installer writes."""

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        metadata = tmp_path / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[stresskit]\nmine = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, name, raising=False)
        registry.installed.cache_clear()

    yield install
    registry.installed.cache_clear()


@pytest.mark.parametrize(
    "source",
    [
        "import not_installed",
        "raise SystemExit(1)",
        HOOK.format("generators", "1 / 0"),
        HOOK.format("generators", "['a list']"),
        HOOK.format("generators", "{'mine': dict}"),
        HOOK.format("genrators", "{}"),
    ],
)
def test_a_broken_plugin_is_named_and_the_others_work(install, source):
    install("a_broken", source)
    install("b_sound", HOOK.format("generators", "{'sound': 'stresskit_baselines.var:VAR'}"))
    (problem,) = registry.installed().problems
    assert "a_broken" in problem
    assert type(stresskit.make_generator("sound")) is type(stresskit.make_generator("var"))
    with pytest.raises(StresskitError, match="a_broken"):
        stresskit.make_generator("mine")


def test_a_duplicate_is_named_and_cannot_replace_a_built_in(install):
    install("a_rival", HOOK.format("generators", "{'var': 'a_rival:VAR', 'other': 'a_rival:Other'}"))
    found = registry.installed()
    assert found.find("generator", "var").distribution == registry.DISTRIBUTION
    assert found.find("generator", "other").distribution == "a_rival"
    assert ["'var' of a_rival is ignored" in problem for problem in found.problems] == [True]


@pytest.mark.parametrize("target", ["nowhere:Thing", "math:pi", "builtins:dict"])
def test_a_target_that_is_no_generator_is_the_plugins_error(install, target):
    install("odd", HOOK.format("generators", {"odd": target}))
    with pytest.raises(PluginError, match="'odd'"):
        stresskit.make_generator("odd")


def test_mistyped_names_get_the_nearest():
    with pytest.raises(StresskitError, match="Did you mean 'random_walk'"):
        stresskit.make_generator("randomwalk")
    with pytest.raises(StresskitError, match="Did you mean 'horizon'"):
        stresskit.make_generator("ar", horizn=4)


def test_a_model_whose_plugin_is_absent_is_refused(us_history, tmp_path, monkeypatch):
    stresskit.make_generator("ar").fit(us_history).save(tmp_path / "model")
    monkeypatch.delitem(registry.installed().plugins["generator"], "ar")
    with pytest.raises(StresskitError, match="no installed plugin"):
        stresskit.load(tmp_path / "model")


def test_every_hook_is_used_and_documented():
    manual = (Path(__file__).parents[1] / "docs" / "plugins.md").read_text(encoding="utf-8")
    hooks = [name for name in vars(hookspecs) if name.startswith("stresskit_")]
    assert hooks == [f"stresskit_{kind}s" for kind in registry.KINDS]
    assert all(hook in manual for hook in hooks)
    assert all(registry.built_in(kind) for kind in registry.KINDS)


def test_every_public_name_resolves():
    assert all(callable(getattr(stresskit, name)) for name in stresskit.__all__)
    assert not hasattr(stresskit, "nothing")


def test_help_and_plugins_import_nothing_heavy():
    script = (
        "import sys; from stresskit.cli import main; main(['--help']); main(['plugins']);"
        "sys.exit(sorted({'torch', 'pandas', 'sklearn', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "posterior_collapse" in done.stdout
