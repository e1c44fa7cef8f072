import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import stresskit
from stresskit import StresskitError
from stresskit.generators import model_file


@pytest.fixture
def saved(fit_economy, tmp_path):
    path = tmp_path / "model.safetensors"
    fit_economy().save(path)
    return path


def test_a_model_with_gaps_and_its_own_rule_comes_back_whole(economy, fit_economy, tmp_path):
    table = economy[0].copy()
    table.iloc[:30, 4] = table.iloc[-1, 0] = np.nan
    generator = fit_economy(
        "cvae", table, epochs=10, labels={"adverse_output_fall": 0.5, "own": {"oil": ["1974Q1"]}}
    )
    generator.save(tmp_path / "model")
    loaded = stresskit.load(tmp_path / "model")
    assert loaded.get_params() == generator.get_params()
    assert loaded.training_curves_.equals(generator.training_curves_)
    for scenario in (None, "adverse", "oil"):
        np.testing.assert_array_equal(
            loaded.sample(20, scenario).values, generator.sample(20, scenario).values
        )


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-40],
        lambda content: content[:-3] + bytes([content[-3] ^ 1]) + content[-2:],
        lambda content: content.replace(b"growth_rate", b"growth_rata"),
        lambda content: b"",
        lambda content: pickle.dumps({"a": 1}),
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(StresskitError, match="damaged"):
        stresskit.load(saved)


def test_a_foreign_file_is_refused(saved):
    save_file({"weight": np.zeros(3)}, saved)
    with pytest.raises(StresskitError, match="not a stresskit model"):
        stresskit.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"class": "os:system"}, "no installed plugin")],
)
def test_newer_formats_and_unknown_classes_are_refused(saved, change, message):
    with safe_open(saved, framework="numpy") as file:
        record = json.loads(file.metadata()["stresskit"]) | change
    arrays = load_file(saved)
    del record["checksum"]
    record["checksum"] = model_file._checksum(record, arrays)
    save_file(arrays, saved.with_name("changed"), {"stresskit": json.dumps(record)})
    with pytest.raises(StresskitError, match=message):
        stresskit.load(saved.with_name("changed"))
