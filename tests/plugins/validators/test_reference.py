import re
from pathlib import Path

import pytest

from stresskit import registry
from tests.plugins.validators.support import validator

PAGE = (Path(__file__).parents[3] / "docs" / "validators.md").read_text(encoding="utf-8")
SHARED = ("Direction", "Coherence")


@pytest.mark.parametrize("name", sorted(set(registry.built_in("validator")) - {"assumptions"}))
def test_the_docs_name_every_setting_and_give_the_true_defaults(name):
    section = PAGE.split(f"\n## {name}\n")[1].split("\n## ")[0]
    section += "".join(
        PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]
        for title in SHARED
        if f"(#{title.lower()})" in section
    )
    settings = dict(validator(name))
    assert [key for key in settings if f"`{key}`" not in section] == []
    for key, default in re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", section, re.MULTILINE):
        assert settings[key] in (float(default), (float(default),)), key
