from xml.etree import ElementTree

import matplotlib
import pytest
from pydantic import ValidationError

from stresskit.charts import draw, style, to_svg
from stresskit.charts.typefaces import printable
from stresskit.exhibits import Band, Chart, HeatMap, Panel, Series, Table
from tests.charts.fixtures import system_typeface  # noqa: F401
from tests.runs.document.records import AWKWARD


def chart(*series, **fields):
    return Chart(title="t", panels=[Panel(series=list(series), **fields)])


def words(exhibit):
    root = ElementTree.fromstring(to_svg(exhibit))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.filterwarnings("error")
def test_markup_and_other_scripts_stay_text_and_have_glyphs(caplog):
    names = [*AWKWARD[:-1], "ว่าง बे", "_hidden", '1.23456 id="x"']
    panels = [Panel(title=name, series=[Series(name=name, x=[1, 2], y=[1, 2])]) for name in names]
    for panel in panels:
        assert words(Chart(title="t", panels=[panel])).count(printable(panel.title)) == 2
    assert not caplog.records


@pytest.mark.filterwarnings("error")
def test_a_character_comes_from_the_system_or_is_spelt_out(system_typeface, caplog):  # noqa: F811
    exhibit = chart(title=f"a{system_typeface}\U00010900\x07")
    assert f"a{system_typeface}[U+10900][U+0007]" in words(exhibit)
    assert draw(exhibit)._repr_png_()
    assert not caplog.records


def test_the_drawing_ignores_and_keeps_the_callers_matplotlib_settings():
    exhibit = chart(Series(name="a", x=[1, 2], y=[1, 2]))
    plain = to_svg(exhibit)
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "savefig.bbox": "tight"}):
        assert to_svg(exhibit) == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_a_name_keeps_its_colour_in_every_panel():
    a, b = (Series(name=name, x=[1, 2], y=[1, 2]) for name in "ab")
    first, second = draw(Chart(title="t", panels=[Panel(series=[a, b]), Panel(series=[b])])).axes
    assert first.lines[0].get_color() != first.lines[1].get_color() == second.lines[0].get_color()


def test_periods_are_placed_in_order_of_time():
    later = Series(name="later", x=["2001Q1", "2001Q2"], y=[3, 4])
    earlier = Series(name="earlier", x=["2000Q4", "2001Q1"], y=[2, 3])
    (axes,) = draw(chart(later, earlier)).axes
    assert [list(line.get_xdata()) for line in axes.lines] == [[1, 2], [0, 1]]


def test_sixty_categories_are_listed_down_the_side_inside_the_figure():
    names = [f"Commercial real estate price index {i}" for i in range(60)]
    figure = draw(chart(Series(name="a", x=names, y=list(range(60)), style="bars")))
    labels = figure.axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == names
    assert min(label.get_window_extent().x0 for label in labels) >= 0


def test_long_lists_and_many_matrices_fit_on_a_page():
    names = [f"Variable {i}" for i in range(60)]
    panel = Panel(series=[Series(name="a", x=names, y=[1] * 60, style="bars")])
    matrices = {key: [[0] * 3] * 60 for key in "abcdef"}
    for exhibit in (
        Chart(title="t", panels=[panel] * 4),
        HeatMap(title="t", rows=names, columns=names[:3], matrices=matrices),
    ):
        assert draw(exhibit).get_figheight() <= style.TALLEST + 0.1


def test_a_small_heat_map_shows_its_values():
    shown = words(HeatMap(title="t", rows=["r"], columns=["a", "b", "c"], matrices={"m": [[-0.25, None, 1]]}))
    assert {"−.25", "1.00", "r", "b", "m"} <= set(shown)


@pytest.mark.parametrize(
    "exhibit",
    [
        Chart(title="t", panels=[]),
        chart(Series(name="", x=[], y=[], style="bars")),
        chart(Series(name="a", x=[1, 2, 3], y=[None, float("nan"), float("inf")], style="bars")),
        chart(Series(name="a", x=["x"], y=[1e300]), bands=[Band(name="b", x=[1], lower=[None], upper=[1])]),
        HeatMap(title="t", rows=[], columns=[], matrices={}),
        HeatMap(title="t", rows=["a"], columns=["a"], matrices={"m": [[None]]}, limits=(0, 0)),
    ],
)
def test_an_empty_or_degenerate_exhibit_is_still_drawn(exhibit):
    assert ElementTree.fromstring(to_svg(exhibit)).tag.endswith("svg")


def test_an_exhibit_that_cannot_be_drawn_is_refused_when_it_is_made():
    with pytest.raises(ValidationError, match="'a' has 1 values for 2 places"):
        Series(name="a", x=[1, 2], y=[1])
    with pytest.raises(ValidationError, match="'m' has 2 values for 1 places"):
        HeatMap(title="t", rows=["r"], columns=["c"], matrices={"m": [[1, 2]]})


def test_exhibits_and_figures_show_themselves_in_a_notebook():
    shown = Table(title="<b>", columns=["<i>"], rows=[["<script>"], [0.5]])._repr_html_()
    assert "<td>&lt;script&gt;</td>" in shown and "<td>0.5</td>" in shown and "<i>" not in shown
    assert "data:image/svg+xml" in chart()._repr_html_()
    assert draw(chart())._repr_png_().startswith(b"\x89PNG")
