from pathlib import Path

import matplotlib
import pytest

from stresskit.charts import typefaces


@pytest.fixture
def system_typeface(monkeypatch):
    """Makes the system's fonts a damaged file and STIX, and gives a letter that only STIX has."""
    files = [__file__, str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))]
    monkeypatch.setattr(matplotlib.font_manager, "findSystemFonts", lambda: files)
    forget()
    yield "⧺"
    forget()


def forget():
    typefaces._on_the_system.cache_clear()
    typefaces._typeface_of.cache_clear()
