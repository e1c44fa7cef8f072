import io
import re

import numpy as np

from stresskit.cli import main


def test_it_shows_variables_gaps_outliers_and_episodes(tmp_path, us_history, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    us_history.loc["1990Q1":"1990Q3", "Real GDP growth"] = np.nan
    us_history.loc["1995Q1", "CPI inflation rate"] = 250
    us_history.loc["2009Q1":, "Late"] = 1.5
    us_history.rename_axis("Date").to_csv(tmp_path / "history.csv")
    assert main(["inspect", str(tmp_path / "history.csv")]) == 0
    shown = capsys.readouterr().out
    for line in (
        "Unemployment rate +level +none +role: unemployment",
        "Real GDP growth .* 1990Q1 to 1990Q3",
        "CPI inflation rate +1995Q1 +250",
        "Left out 'Late'",
        "severely_adverse +200[78]",
    ):
        assert re.search(line, shown), line


def test_it_applies_a_suites_overrides(tmp_path, capsys):
    (tmp_path / "suite.toml").write_text("[variables.'CPI inflation rate']\nrole = 'none'\n")
    assert main(["inspect", str(tmp_path / "suite.toml")]) == 0
    assert "stagflation" not in capsys.readouterr().out


def test_names_that_the_output_cannot_encode_do_not_crash_it(tmp_path, monkeypatch, us_history):
    us_history.rename(columns={"Unemployment rate": "Chômage"}).to_csv(tmp_path / "history.csv")
    output = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(output, encoding="ascii", write_through=True))
    assert main(["inspect", str(tmp_path / "history.csv")]) == 0
    assert rb"Ch\xf4mage" in output.getvalue()


def test_it_shows_seasons_formulas_and_what_sets_the_labels(tmp_path, us_history, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    us_history["Unemployment rate"] += np.array([1.0, 0, -1, 0])[us_history.index.quarter - 1]
    us_history.rename_axis("Date").to_csv(tmp_path / "history.csv")
    (tmp_path / "suite.toml").write_text(
        "[data]\nhistory = 'history.csv'\n[assumptions]\n'labels.adverse_output_fall' = 2\n"
        "[variables.Real]\nformula = '`3-month Treasury rate` - `CPI inflation rate`'\n"
    )
    assert main(["inspect", str(tmp_path / "suite.toml")]) == 0
    shown = capsys.readouterr().out
    for line in (
        r"Unemployment rate +(2|1\.9|2\.1) +Q1 +Q3",
        "Real +`3-month",
        "labels are set by",
        "falls by 2%",
    ):
        assert re.search(line, shown), line
