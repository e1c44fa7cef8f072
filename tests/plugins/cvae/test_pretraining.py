import shutil

import numpy as np
import pandas as pd
import pytest

import stresskit
from stresskit import StresskitError
from stresskit.cli import main
from stresskit.data.embedded import us_history
from stresskit.data.panel import read_panel
from stresskit_cvae.pooled.weights import SHIPPED

HISTORY = us_history().loc[:"2007Q4"]
QUICK = ["--set", "assumptions={cvae.pretraining.steps=2}"]


def panel():
    """Three economies from 1970 to 1988, one of them narrower and later, with seasons in its unemployment."""
    tables = {
        name: HISTORY.iloc[shift : shift + 76].set_axis(pd.period_range("1970Q1", periods=76, freq="Q"))
        for name, shift in {"A": 0, "B": 50, "C": 100}.items()
    }
    tables["C"] = tables["C"].iloc[20:, 3:] + np.outer(np.tile([1, 0, -1, 0], 14), [0, 1, 0, 0])
    return pd.concat(tables, names=["economy", "period"])


def pretrained(table, folder, *options):
    table.to_csv(folder.with_suffix(".csv"))
    assert main(["pretrain", str(folder.with_suffix(".csv")), "--out", str(folder), *QUICK, *options]) == 0
    return {file.stem: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pretrained(panel(), folder := tmp_path_factory.mktemp("own") / "weights")
    return folder


def cvae(**settings):
    return stresskit.make_generator("cvae", random_state=0, **settings)


def test_nothing_after_a_vintage_changes_it(folder, tmp_path):
    changed = panel()
    later = changed.index.get_level_values("period") > "1986Q4"
    changed[later] = 3 * changed[later] + 1
    changed.loc[later, "House price index"] = np.arange(later.sum()) + 100.0
    newcomer = pd.concat({"D": changed[later].loc["A"]}, names=["economy"])
    again = pretrained(pd.concat([newcomer, changed]), tmp_path / "changed")
    same = {name: content == (folder / f"{name}.safetensors").read_bytes() for name, content in again.items()}
    assert same == {"1984Q4": True, "1986Q4": True, "1988Q4": False}


def test_a_fit_uses_a_folder_and_its_model_file_needs_it_no_more(folder, tmp_path):
    own = cvae(pretrained=shutil.copytree(folder, tmp_path / "copy")).fit(HISTORY)
    assert own.pretrained_until_ == pd.Period("1988Q4")
    assert "3 economies" in own.describe().method
    own.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "copy")
    loaded = stresskit.load(tmp_path / "model")
    assert (loaded.pretrained_until_, loaded.describe()) == (own.pretrained_until_, own.describe())
    np.testing.assert_array_equal(loaded.sample(20, "adverse").values, own.sample(20, "adverse").values)


@pytest.mark.parametrize(("end", "until"), [("2006Q3", "2004Q4"), ("2006Q4", "2006Q4"), ("1985Q2", "1984Q4")])
def test_a_fit_uses_the_newest_vintage_that_ends_no_later(end, until):
    model = cvae().fit(HISTORY.loc[:end])
    assert model.pretrained_until_ == pd.Period(until)
    assert until in model.describe().hindsight
    assert model.scenarios_["stagflation"].elsewhere > 10


@pytest.mark.parametrize(
    ("end", "settings", "reason"),
    [
        ("1972Q4", {}, "past its end"),
        ("1990Q4", {"beta": 50}, "beta = 50"),
        ("1990Q4", {"latent_dim": 2}, "latent_dim = 2"),
    ],
)
def test_weights_that_do_not_suit_are_not_used_and_a_note_says_why(end, settings, reason):
    model = cvae(epochs=2, **settings).fit(HISTORY.loc[:end])
    assert model.pretrained_until_ is None
    assert reason in " ".join(model.notes_)


def test_the_shipped_weights_are_small_and_close_together():
    files = sorted(SHIPPED.glob("*.safetensors"))
    years = [int(file.name[:4]) for file in files]
    assert years[0] <= 1985
    assert np.diff(years).max() <= 5
    assert sum(file.stat().st_size for file in files) < 5e6


def test_renamed_or_damaged_weights_are_refused(folder, tmp_path):
    shutil.copy(folder / "1988Q4.safetensors", tmp_path / "1970Q4.safetensors")
    with pytest.raises(StresskitError, match="renamed"):
        cvae(pretrained=tmp_path).fit(HISTORY)
    (tmp_path / "1990Q4.safetensors").write_text("not weights")
    with pytest.raises(StresskitError, match="damaged"):
        cvae(pretrained=tmp_path).fit(HISTORY)


def test_a_panel_reads_the_same_from_any_layout(tmp_path):
    table = panel().round(2)
    table.to_csv(tmp_path / "plain.csv")
    table.rename_axis(["Country", "Date"]).swaplevel().sort_index().to_csv(
        tmp_path / "local.csv", sep=";", decimal=","
    )
    (tmp_path / "files").mkdir()
    for name in "ABC":
        table.loc[name].dropna(axis=1).to_csv(tmp_path / "files" / f"{name}.csv")
    for source in ("plain.csv", "local.csv", "files"):
        found = read_panel(tmp_path / source)
        assert list(found) == ["A", "B", "C"]
        np.testing.assert_allclose(found["C"].dropna(axis=1), table.loc["C"].dropna(axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--leave-out", "Z"], "'Z'"),
        (["--set", "trend=true"], "no option trend"),
        (["--device", "cuda:99"], "no device"),
        (["--generator", "var"], "no weights"),
    ],
)
def test_the_command_names_what_is_wrong(folder, tmp_path, capsys, options, message):
    assert main(["pretrain", str(folder.with_suffix(".csv")), "--out", str(tmp_path / "new"), *options]) == 2
    assert message in capsys.readouterr().err


def test_the_command_leaves_an_occupied_folder_alone(folder, capsys):
    assert main(["pretrain", str(folder.with_suffix(".csv")), "--out", str(folder)]) == 2
    assert "not an empty folder" in capsys.readouterr().err
