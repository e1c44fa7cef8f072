import importlib
import os
from dataclasses import replace

import numpy as np
import pytest

from stresskit import make_generator
from stresskit.cache import Cache
from stresskit.data.library import Library, Scenario

PLUGIN = """
from dataclasses import dataclass
from stresskit import Generator

@dataclass(eq=False, repr=False, kw_only=True)
class Mine(Generator):
    table: str = ""
"""


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


def test_every_input_changes_the_key(cache, us_history):
    model = make_generator("var", random_state=0)
    scenario = Scenario("one", "adverse", us_history.tail(4))
    library = Library((scenario,))
    nudged = us_history.copy()
    nudged.iloc[7, 2] = np.nextafter(nudged.iloc[7, 2], np.inf)
    variants = [
        (model, us_history, library),
        (model, nudged, library),
        (model, us_history.shift(1, freq="Q"), library),
        (model, us_history.rename(columns=str.upper), library),
        (model, us_history, Library()),
        (model, us_history, Library((replace(scenario, label="baseline"),))),
        (model, us_history, Library((replace(scenario, context=us_history),))),
        (make_generator("ar", random_state=0), us_history, library),
        (make_generator("var", random_state=1), us_history, library),
        (make_generator("var", random_state=0, lags=3), us_history, library),
        (make_generator("var", random_state=0, variables={"x": {"lower": 0}}), us_history, library),
    ]
    keys = {cache.key(*variant) for variant in variants}
    assert len(keys - {None}) == len(variants)
    assert cache.key(make_generator("var", random_state=0), us_history.copy(), library) in keys


def test_a_plugins_code_and_the_files_it_names_change_the_key(tmp_path, monkeypatch):
    source, table = tmp_path / "my_cached_plugin.py", tmp_path / "table.csv"
    source.write_text(PLUGIN)
    table.write_text("1")
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("my_cached_plugin").Mine(table=str(table), random_state=0)
    assert Cache(tmp_path).key(model) is None  # Written while Python was running.

    def key_in_a_later_session():
        os.utime(source, (0, 0))
        return Cache(tmp_path).key(model)

    first = key_in_a_later_session()
    table.write_text("2")
    second = key_in_a_later_session()
    source.write_text(PLUGIN + "# edited")
    assert len({first, second, key_in_a_later_session()} - {None}) == 3


def test_a_packages_version_changes_the_key(cache, tmp_path, monkeypatch):
    before = cache.key("work")
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Cache(tmp_path).key("work") not in (before, None)


def test_unrepeatable_work_has_no_key(cache):
    assert cache.key(make_generator("ar")) is None
    assert cache.key(make_generator("ar", random_state=np.random.default_rng(0))) is None
    assert cache.key(lambda: 0) is None
    assert Cache().key("anything") is None


def test_a_model_comes_back_the_same(cache, us_history):
    fitted = make_generator("ar", random_state=0).fit(us_history)
    assert cache.read_model("key") is None
    cache.write_model("key", fitted)
    np.testing.assert_array_equal(cache.read_model("key").sample(5).values, fitted.sample(5).values)


def test_a_damaged_entry_is_a_miss(cache):
    cache.write_arrays("key", {"scores": np.arange(100.0)})
    assert cache.read_arrays("key")["scores"][7] == 7
    (entry,) = cache.folder.iterdir()
    entry.write_bytes(entry.read_bytes().replace(np.float64(7).tobytes(), np.float64(8).tobytes()))
    assert cache.read_arrays("key") is None


def test_pruning_keeps_what_was_used_and_other_folders_are_only_read(cache, tmp_path):
    for key in ("used", "stale"):
        cache.write_arrays(key, {"scores": np.ones(2)})
    earlier = sorted(cache.folder.iterdir())
    beside = Cache(tmp_path / "beside", [cache.folder])
    assert beside.read_arrays("used") is not None
    beside.prune()
    assert sorted(cache.folder.iterdir()) == earlier
    again = Cache(cache.folder)
    again.read_arrays("used")
    again.prune()
    for folder in (cache.folder, beside.folder):
        assert [path.name.partition("-")[0] for path in folder.iterdir()] == ["used"]
