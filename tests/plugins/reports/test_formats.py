"""Each format is read back with a library that did not write it."""

import re
import zipfile
from dataclasses import replace
from html.parser import HTMLParser

import docx
import openpyxl
import pypdf
import pytest
from markdown_it import MarkdownIt

from stresskit.api.reporters import printable
from stresskit.exhibits import Chart, Panel, Series, Table
from stresskit.runs.document.build import build_document
from stresskit.runs.document.model import NumberedFigure, NumberedTable, Paragraph
from stresskit_reports.html import Html
from stresskit_reports.markdown import Markdown
from stresskit_reports.pdf import Pdf
from stresskit_reports.word import Word
from stresskit_reports.workbook import Workbook
from tests.charts.fixtures import system_typeface  # noqa: F401
from tests.runs.document.records import AWKWARD, awkward_record, finding, result, us_record

REPORTERS = {"html": Html, "md": Markdown, "pdf": Pdf, "docx": Word, "xlsx": Workbook}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self.tags, self.attributes = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def page_of(path):
    text = path.read_text(encoding="utf-8")
    return Page(
        MarkdownIt().enable(["table", "strikethrough"]).render(text) if path.suffix == ".md" else text
    )


def cells_of(path):
    return [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]


def text_of(path):
    if path.suffix == ".pdf":
        parts = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    elif path.suffix == ".docx":
        parts = docx.Document(path).element.body.xpath("//w:t/text()")
    elif path.suffix == ".xlsx":
        parts = [str(cell.value) for cell in cells_of(path) if cell.value is not None]
    else:
        parts = page_of(path).texts
    return "".join("".join(parts).split())


@pytest.fixture(scope="module")
def document():
    return build_document(awkward_record())


@pytest.fixture(scope="module")
def folder(document, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    written = [path for reporter in REPORTERS.values() for path in reporter().write(document, folder)]
    assert set(written) == {path for path in folder.rglob("*") if path.is_file()}
    return folder


@pytest.mark.parametrize("suffix", REPORTERS)
def test_every_format_has_every_caption_and_keeps_names_as_text(document, folder, suffix):
    text = text_of(folder / f"report.{suffix}")
    # pypdf cannot put a shaped script's glyphs back in order.
    readable = [name for name in AWKWARD if suffix != "pdf" or "ว" not in name]
    labels = [block.label for block in (*document.tables, *document.figures)]
    titles = [block.exhibit.title for block in document.tables if "ว" not in block.exhibit.title]
    for expected in [*readable, *labels, *titles, "The model failed the validation"]:
        expected = printable(expected) if suffix == "pdf" else expected
        assert "".join(expected.split()) in text


@pytest.mark.parametrize("suffix", REPORTERS)
def test_the_same_record_gives_the_same_bytes(folder, tmp_path, suffix):
    for path in REPORTERS[suffix]().write(build_document(awkward_record()), tmp_path):
        assert path.read_bytes() == (folder / path.relative_to(tmp_path)).read_bytes()


@pytest.mark.parametrize("suffix", ["docx", "xlsx"])
def test_office_files_do_not_hold_the_time_of_writing(folder, suffix):
    with zipfile.ZipFile(folder / f"report.{suffix}") as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
        assert b"2026-03-01T12:00:00Z" in archive.read("docProps/core.xml")


def test_the_web_page_needs_no_other_file_and_its_links_resolve(document, folder):
    page = page_of(folder / "report.html")
    ids = [value for name, value in page.attributes if name == "id"]
    links = [value for name, value in page.attributes if name in ("href", "src", "xlink:href")]
    clips = re.findall(r"url\(#([^)]*)\)", (folder / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and len(ids) == len(set(ids))
    assert all(link.startswith("data:") or link.removeprefix("#") in ids for link in links)
    assert clips and set(clips) <= set(ids)


def test_markdown_makes_no_markup_of_names_and_its_figures_exist(document, folder):
    page = page_of(folder / "report.md")
    assert not page.tags & {"script", "em", "code", "s"}
    assert all(value.startswith("#section-") for name, value in page.attributes if name == "href")
    figures = [value for name, value in page.attributes if name == "src"]
    assert len(figures) == len(document.figures) and all((folder / name).is_file() for name in figures)


@pytest.mark.parametrize(
    "text", ["- a", "1. a", "2) a", "# a", "> a", "---", "~~a~~", "&amp;", "a\n===", "__a__"]
)
def test_markdown_keeps_a_paragraph_that_starts_like_markup(document, tmp_path, text):
    (path,) = Markdown().write(replace(document, summary=[], body=[Paragraph(text)]), tmp_path)
    assert " ".join(text.split()) in page_of(path).texts


def test_the_pdf_takes_a_script_from_the_system_and_spells_out_what_no_typeface_has(
    document,
    tmp_path,
    system_typeface,  # noqa: F811
):
    title = f"a{system_typeface}\x07\U00010900"
    figure = NumberedFigure(1, Chart(title="t", panels=[Panel(title=title, series=[])]))
    (path,) = Pdf().write(replace(document, summary=[], body=[Paragraph(title), figure]), tmp_path)
    assert text_of(path).count(f"a{system_typeface}[U+0007][U+10900]") == 2


def test_the_summary_keeps_to_one_page_however_much_went_wrong(tmp_path):
    long = "A sentence that goes on for rather a long time. " * 30
    results = [
        result(
            status,
            validator=f"{status}{i}",
            title=f"Test {status} {i} with a long title",
            summary=long,
            section="outcomes",
            compares=True,
            uses=[use],
            findings=[finding("high", long)] * 3,
        )
        for status in ("fail", "error", "warn", "skipped")
        for i, use in enumerate(["forecast", "scenarios", "expansion"])
    ]
    (path,) = Pdf().write(build_document(us_record(*results, errors=[long])), tmp_path)
    first, second = (page.extract_text() for page in pypdf.PdfReader(path).pages[:2])
    assert "Restrictions on use" in first and "Tests not run" in first
    assert second.startswith("Contents")


def test_word_has_real_headings_tables_and_pictures(document, folder):
    file = docx.Document(folder / "report.docx")
    headings = [p.text for p in file.paragraphs if p.style.name.startswith("Heading")]
    assert headings == [f"{heading.number}\t{heading.text}" for heading in document.contents]
    assert len(file.inline_shapes) == len(document.figures)
    assert any(table.cell(1, 0).text == AWKWARD[0] for table in file.tables)


def test_the_workbook_has_unrounded_numbers_and_no_formulas_or_outside_links(document, folder):
    cells = cells_of(folder / "report.xlsx")
    assert 0.123456789 in [cell.value for cell in cells]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert all(cell.hyperlink.target is None for cell in cells if cell.hyperlink)


def test_the_workbook_has_the_numbers_behind_a_fan(document, folder):
    figure = next(f for f in document.figures if f.exhibit.title == "Forecast paths")
    rows = list(
        openpyxl.load_workbook(folder / "report.xlsx")[f"Fig{figure.number} Forecast paths"].iter_rows(
            values_only=True
        )
    )
    last = dict(zip(rows[3], next(row for row in rows if row[:2] == (AWKWARD[1], "2011Q1")), strict=True))
    quantiles = awkward_record().subject.paths["forecast"].quantiles()[AWKWARD[1]].iloc[-1]
    assert (last["90% band, lower"], last["Median"]) == pytest.approx((quantiles[0.05], quantiles[0.5]))
    assert last["History"] is None


def test_the_workbook_keeps_rows_that_the_page_leaves_out_and_points_that_share_an_x(document, tmp_path):
    long = Table(title="Long", columns=["n"], rows=[[1], [2], [3]], rows_on_page=1)
    points = Series(name="dots", x=[5, 5], y=[6, 7], style="points")
    blocks = [NumberedTable(1, long), NumberedFigure(1, Chart(title="Dots", panels=[Panel(series=[points])]))]
    (path,) = Workbook().write(replace(document, summary=[], body=blocks, evidence=[]), tmp_path)
    book = openpyxl.load_workbook(path)
    assert [cell.value for cell in book["T1 Long"]["A"][4:]] == [1, 2, 3]
    assert [cell.value for cell in book["Fig1 Dots"]["C"][4:]] == [6, 7]


def test_sheets_are_named_after_their_titles_as_far_as_excel_allows(document, tmp_path):
    titles = [
        "Peak to trough in each of the scenarios",
        "a/b: [c]*?\\ 'd'",
        "a/b: [c]*?\\ 'd'",
        "😀" * 40,
        "x" * 40,
    ]
    blocks = [NumberedTable(n, Table(title=t, columns=["n"], rows=[[n]])) for n, t in enumerate(titles, 1)]
    (path,) = Workbook().write(replace(document, summary=[], body=blocks, evidence=[]), tmp_path)
    book = openpyxl.load_workbook(path)
    names = ["T1 Peak to trough", "T2 a b c ’d’", "T3 a b c ’d’", "T4 Table", "T5 " + "x" * 28]
    assert book.sheetnames == ["Summary", "Contents", *names]
    assert [cell.hyperlink.location for cell in book["Contents"]["A"][4:]] == [f"'{n}'!A1" for n in names]
