import pytest

from stresskit.errors import StresskitError
from stresskit.runs.document.build import build_document
from stresskit.runs.framework import load_framework
from tests.runs.document.records import us_record

OWN = 'title = "House policy"\n[[expectations]]\nreference = "3.1"\nasks = "Signatures"\nevidence = ["%s"]\n'


def mapped(framework):
    document = build_document(us_record(framework=framework))
    rows = next(t.exhibit.rows for t in document.tables if "framework" in t.exhibit.title)
    return rows, {f"§{heading.number}": heading.text for heading in document.contents}


@pytest.mark.parametrize("name", ["SR 26-2", "SS1/23", "ECB", "e-23"])
def test_each_built_in_map_points_to_sections_that_exist(name):
    rows, headings = mapped(load_framework(name))
    assert rows and all(place in headings for row in rows for place in row[2].split(", "))


def test_a_users_own_file_replaces_the_map(tmp_path):
    (tmp_path / "house.toml").write_text(OWN % "sign_off", encoding="utf-8-sig")
    (row,), headings = mapped(load_framework("house.toml", tmp_path))
    assert row[:2] == ["3.1", "Signatures"] and headings[row[2]] == "Sign-off"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("SS1/32", "", "Did you mean 'ss1-23'"),
        ("absent.toml", "", "Cannot read .*absent.toml"),
        ("own.toml", "title = ", "own.toml.*TOML"),
        ("own.toml", OWN % "signing", "expectations.0.evidence"),
    ],
)
def test_a_bad_framework_is_named(tmp_path, name, content, message):
    (tmp_path / "own.toml").write_text(content)
    with pytest.raises(StresskitError, match=message):
        load_framework(name, tmp_path)
