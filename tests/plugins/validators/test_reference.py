import re
from pathlib import Path

import pytest

from stresskit import registry
from tests.plugins.validators.support import validator

PAGE = (Path(__file__).parents[3] / "docs" / "validators.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", registry.built_in("validator"))
def test_the_docs_name_every_setting_and_give_the_true_defaults(name):
    section = PAGE.split(f"\n## {name}\n")[1].split("\n## ")[0]
    settings = dict(validator(name))
    assert [key for key in settings if f"`{key}`" not in section] == []
    for key, default in re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", section, re.MULTILINE):
        assert settings[key] in (float(default), (float(default),)), key
