"""A workbook's sheets, loaded one at a time and only where they are of a sensible size."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from stresskit.data.reading.conventions import plain
from stresskit.data.reading.grid import Sheet, check_size, from_rows, to_cell
from stresskit.errors import StresskitError, unknown_name
from stresskit.limits import MAX_FILE_BYTES

_LARGE_BYTES = 20 * 2**20
_LARGE_CELLS = 1_000_000
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    LookupError,
    RuntimeError,
)
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


class SourceWorkbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained(), path.open("rb") as file:
            self._book = CalamineWorkbook.from_filelike(file)
            self._parts = _sheet_parts(path)
        self._cells: dict[str, int] = {}

    @property
    def visible(self) -> list[str]:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [sheet.name for sheet in self._book.sheets_metadata if (sheet.typ, sheet.visible) == shown]

    def named(self, name: str) -> str:
        """The sheet that the user means, whatever its spaces and capitals."""
        names = self._book.sheet_names
        matches = [name] if name in names else [sheet for sheet in names if plain(sheet) == plain(name)]
        if len(matches) != 1:
            raise unknown_name(f"sheet in {self.path}:", name, self.visible)
        return matches[0]

    def is_large(self, sheet: str) -> bool:
        part = self._parts.get(sheet)
        return part is not None and (part.file_size > _LARGE_BYTES or self._extent(sheet) > _LARGE_CELLS)

    def grid(self, sheet: str) -> Sheet:
        place = f"{self.path}, sheet {sheet.strip()!r}"
        check_size(self._extent(sheet), place)
        with self._explained():
            loaded = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
            rows: list[list[Any]] = loaded.to_python(skip_empty_area=False, preserve_errors=True)
        filled = ((number, row) for number, row in enumerate(rows, 1) if row.count("") < len(row))
        return from_rows(
            ((n, [c.value if isinstance(c, CellError) else to_cell(c) for c in row]) for n, row in filled),
            place,
        )

    def _extent(self, sheet: str) -> int:
        """The cells that loading would allocate: one stray value in a far corner makes them billions."""
        if sheet not in self._cells and (part := self._parts.get(sheet)):
            if part.file_size > MAX_FILE_BYTES:
                raise StresskitError(
                    f"{self.path}, sheet {sheet!r} unpacks to more than {MAX_FILE_BYTES // 2**20} MB. "
                    "Copy the series that you need into a file of their own."
                )
            with self._explained(), zipfile.ZipFile(self.path) as archive:
                filled = _FILLED_CELL.findall(archive.read(part))
            widest = max({letters for letters, _ in filled}, key=lambda text: (len(text), text), default=b"")
            width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(widest[::-1]))
            self._cells[sheet] = width * int(filled[-1][1]) if filled else 0
        return self._cells.get(sheet, 0)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise StresskitError(
                f"{self.path} cannot be opened as a workbook ({error}). "
                "Unpack it if it is an archive, remove any password, or save it again as .xlsx."
            ) from None


def _sheet_parts(path: Path) -> dict[str, zipfile.ZipInfo]:
    """The archive member behind each sheet of an .xlsx file."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {
            link.get("Id"): link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links
        }
        return {
            sheet.attrib["name"]: archive.getinfo(f"xl/{targets[value]}")
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in targets
        }
