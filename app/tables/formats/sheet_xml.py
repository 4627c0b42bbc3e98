"""What calamine does not tell of a sheet, found in its XML: formats, formulas and empty space."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from xml.etree import ElementTree

from ...core.errors import TooLargeError

Place = tuple[int, int]
"""A row and a column, from 0."""

_TAG = rb"(?:\w+:)?"
_CELL = re.compile(rb"<%sc\b([^<>]*?)(?:/>|>((?:[^<]++|<(?!/?%sc\b))*+))" % (_TAG, _TAG))
_PLACE = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})["']""")
_FORMAT = re.compile(rb"""\bs=["'](\d+)["']""")
_FORMULA = re.compile(rb"<%sf[ >/]" % _TAG)
_VALUE = re.compile(rb"<%s(?:v|is)>([^<]*)" % _TAG)
_FAR_COLUMN = re.compile(rb"""r=["']([A-Z]{2,3})\d""")
_DIMENSION = re.compile(rb"""dimension ref=["'][A-Z]+\d+:([A-Z]{1,3})(\d{1,7})""")
_MERGE = re.compile(rb"""mergeCell [^>]*?ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})""")
_SHARED_TEXT = re.compile(rb"</%ssi>|<%ssi ?/>" % (_TAG, _TAG))
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<%sv>(\d{1,9})""" % _TAG)
_ZEROS = re.compile(r'0{3,}|0{3,}(?:\\?[- ]|"-")0+')
# calamine holds a sheet as one rectangle, from its first cell to its last.
_HARMLESS_AREA, _MOST_AREA_FOR_A_CELL = 500_000, 10
_LEAST_CELL_BYTES = 20


def _column_number(letters: bytes) -> int:
    return sum(26**power * (code - 64) for power, code in enumerate(reversed(letters))) - 1


def _column_letters(number: int) -> bytes:
    return b"" if number < 0 else _column_letters(number // 26 - 1) + bytes([65 + number % 26])


class Package:
    """The parts of an xlsx file."""

    def __init__(self, archive: zipfile.ZipFile, most_bytes: int) -> None:
        self.archive, self._most_bytes = archive, most_bytes
        self.check_size(sum(entry.file_size for entry in archive.infolist()))
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        self._book = self._elements("xl/workbook.xml")

    def check_size(self, unpacked_bytes: int) -> None:
        if unpacked_bytes > self._most_bytes:
            raise TooLargeError(
                f"Unpacked, the workbook passes the limit of {self._most_bytes:,} bytes. "
                "Save it as CSV, which may be far larger."
            )

    def _check_shared_texts(self, xml: bytes) -> None:
        """A workbook keeps each text once, but calamine copies it for each cell that has it."""
        lengths = self._shared_lengths
        if max(lengths) * len(xml) // _LEAST_CELL_BYTES > self._most_bytes:
            used = (int(cell[1]) for cell in _SHARED_CELL.finditer(xml))
            self.check_size(sum(lengths[n] for n in used if n < len(lengths)))

    @cached_property
    def _shared_lengths(self) -> list[int]:
        part = self._names.get("xl/sharedstrings.xml")
        return list(map(len, _SHARED_TEXT.split(self.archive.read(part) if part else b"")))

    def _elements(self, name: str) -> ElementTree.Element:
        found = self._names.get(name)
        return ElementTree.fromstring(self.archive.read(found) if found else b"<none/>")

    def sheet(self, name: str) -> SheetXml | None:
        """None in the formats that keep their sheets otherwise, such as ods."""
        links = self._elements("xl/_rels/workbook.xml.rels")
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        for sheet in self._book.iterfind(".//{*}sheet"):
            link = next((v for k, v in sheet.attrib.items() if k.endswith("}id")), None)
            path = posixpath.normpath(posixpath.join("/xl", targets.get(link, ""))).lower()
            if sheet.get("name") == name and (part := self._names.get(path[1:])):
                self._check_shared_texts(xml := self.archive.read(part))
                return SheetXml(self, part, xml)
        return None

    @cached_property
    def padded_formats(self) -> dict[int, str]:
        """The cell formats that pad with zeros, as a postcode's 00000 does."""
        styles = self._elements("xl/styles.xml")
        codes = {
            e.get("numFmtId"): e.get("formatCode", "") for e in styles.iterfind(".//{*}numFmt")
        }
        formats = (codes.get(e.get("numFmtId"), "") for e in styles.iterfind("{*}cellXfs/{*}xf"))
        return {
            n: re.sub(r'[\\"]', "", code)
            for n, code in enumerate(formats)
            if _ZEROS.fullmatch(code)
        }

    @property
    def was_never_calculated(self) -> bool:
        """Programs that write formulas ask for this. A spreadsheet that saves them does not."""
        return any(
            e.get("fullCalcOnLoad") in ("1", "true") for e in self._book.iterfind("{*}calcPr")
        )


@dataclass(frozen=True)
class Compacted:
    """A workbook in which one sheet has lost its empty rows and columns."""

    file: io.BytesIO
    rows: list[int]
    columns: list[int]
    """Where each of those that are left had been."""


@dataclass(frozen=True)
class SheetXml:
    package: Package
    part: str
    xml: bytes

    def _cells(self) -> Iterator[tuple[Place, bytes, bytes]]:
        """Each with its attributes and its content. Those that are only formatted are passed by."""
        for attributes, content in map(re.Match.groups, _CELL.finditer(self.xml)):
            if content and (place := _PLACE.search(attributes)):
                yield (int(place[2]) - 1, _column_number(place[1])), attributes, content

    @cached_property
    def may_have_errors(self) -> bool:
        return b"#" in self.xml

    def merges(self) -> list[tuple[Place, Place]]:
        return [
            ((int(top) - 1, _column_number(left)), (int(bottom) - 1, _column_number(right)))
            for left, top, right, bottom in _MERGE.findall(self.xml, self.xml.rfind(b"sheetData"))
        ]

    def padded(self) -> dict[Place, str]:
        """The cells whose format pads them with zeros, and that format."""
        if not (formats := self.package.padded_formats):
            return {}
        found = ((place, _FORMAT.search(attributes)) for place, attributes, _ in self._cells())
        return {place: formats[int(s[1])] for place, s in found if s and int(s[1]) in formats}

    def unsaved_formulas(self) -> list[Place]:
        """A program that writes a formula leaves its value out, or puts 0 for it."""
        xml, zero_is_none = self.xml, self.package.was_never_calculated
        if xml.find(b"f", xml.find(b"sheetData"), xml.rfind(b"sheetData")) < 0 or b"f>" not in xml:
            return []
        if not (zero_is_none or re.search(rb"f>\s*(?:</|<%sv ?/>|<%sv></)" % (_TAG, _TAG), xml)):
            return []
        values = {}
        for place, attributes, content in self._cells():
            if _FORMULA.search(content):
                value = found[1] if (found := _VALUE.search(content)) else b""
                values[place] = value or (
                    b"''" if b'"str"' in attributes and not zero_is_none else b""
                )
        calculated = {column for (_, column), value in values.items() if value not in (b"", b"0")}
        return [
            place
            for place, value in values.items()
            if not value or (zero_is_none and place[1] not in calculated)
        ]

    def compacted(self) -> Compacted | None:
        """None unless a far cell would make the sheet take far more memory than its cells."""
        xml = self.xml
        most = _HARMLESS_AREA + _MOST_AREA_FOR_A_CELL * len(xml) // _LEAST_CELL_BYTES
        places = _PLACE.findall(xml, max(xml.rfind(b"c>") - 2**16, 0))
        height = max((int(row) for _, row in places), default=0)
        if (corner := _DIMENSION.search(xml, 0, 4_096)) and int(corner[2]) >= height:
            width = _column_number(corner[1]) + 1
        else:
            width = max(map(_column_number, set(_FAR_COLUMN.findall(xml))), default=25) + 1
        if height * width <= most:
            return None
        cells = list(self._cells())
        rows, columns = (sorted({place[n] for place, _, _ in cells}) for n in (0, 1))
        if len(rows) * len(columns) > most:
            raise TooLargeError("The sheet's cells are too scattered to be a table.")
        return Compacted(self._with_cells(cells, rows, columns), rows, columns)

    def _with_cells(
        self, cells: list[tuple[Place, bytes, bytes]], rows: list[int], columns: list[int]
    ) -> io.BytesIO:
        lines = {row: b"%d" % line for line, row in enumerate(rows, 1)}
        letters = {column: _column_letters(n) for n, column in enumerate(columns)}
        moved = b"".join(
            b"<c%s>%s</c>"
            % (_PLACE.sub(b'r="%s%s"' % (letters[column], lines[row]), attributes), content)
            for (row, column), attributes, content in cells
        )
        sheet = b"<worksheet><sheetData><row>%s</row></sheetData></worksheet>" % moved
        file, archive = io.BytesIO(), self.package.archive
        with zipfile.ZipFile(file, "w") as copy:
            copy.writestr(self.part, sheet)
            for name in archive.namelist():
                if name.endswith((".xml", ".rels")) and posixpath.dirname(
                    name
                ) != posixpath.dirname(self.part):
                    copy.writestr(name, archive.read(name))
        file.seek(0)
        return file
