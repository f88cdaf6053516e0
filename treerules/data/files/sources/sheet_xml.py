"""What calamine does not tell of a sheet: formulas that were never calculated, and some kinds of number format."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from treerules.data.files.cells import LOCAL_CURRENCY, Percentage, PercentagePoints
from treerules.data.written import CURRENCIES, CURRENCY_WORDS

_BOOK, _LINKS, _STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
_CELL = rb'<c(?=(?: [^<>]*?)? r="([A-Z]+)(\d+)")[^<>]*?'
# A formula may have no result at all. In a book that asks to be calculated, an empty one or a zero is none either.
_FORMULA = _CELL + rb">\s*(<f(?: [^<>]*)?>[^<]*</f>)\s*%s</c>"
_NO_RESULT = rb"(?:<v ?/>\s*|<v>0?</v>\s*)?"
# Unless the book spells them out, these currency formats take their sign from the computer that shows them.
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"} | dict.fromkeys(("5", "6", "7", "8", "42", "44"), f"[${LOCAL_CURRENCY}]")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
# [$€-407] names a currency and a locale, and [$-407] only a locale. A sign after _ or * is padding.
_NAMED_CURRENCY = re.compile(r"\[\$([^\]-]+)")
_NOT_SHOWN = re.compile(r'\[[^\]]*\]|[_*].|["\\]')
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}[{CURRENCIES}]|\b(?:{CURRENCY_WORDS})(?![A-Za-z])")


class _Currency(NamedTuple):
    sign: str


_Correction = str | _Currency | Callable[[Any], Any]


def is_xlsx(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return _BOOK in archive.namelist()
    except BadZipFile:
        return False


def correct_cells(
    path: Path, sheet_name: str, origin: tuple[int, int], rows: list[list[Any]]
) -> tuple[set[str], dict[int, dict[int, str]]]:
    """Make `rows`, whose first cell is at `origin`, hold what a user sees.

    Returns the uncalculated formulas, and the currencies of numbers by column and row number. Such a formula becomes
    its text, to be refused where it is used. As a blank or a zero it would change decisions.
    """
    formulas = set()
    currencies: dict[int, dict[int, str]] = {}
    for letters, number, show in _corrections(path, sheet_name):
        column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
        row, column = int(number) - 1 - origin[0], column - origin[1]
        if not (0 <= row < len(rows) and 0 <= column < len(rows[0])):
            continue
        if isinstance(show, str):
            rows[row][column] = show
            formulas.add(show)
        elif not isinstance(show, _Currency):
            rows[row][column] = show(rows[row][column])
        elif type(rows[row][column]) in (int, float):
            currencies.setdefault(column, {})[int(number)] = show.sign
    return formulas, currencies


def _corrections(path: Path, sheet_name: str) -> Iterator[tuple[bytes, bytes, _Correction]]:
    with ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read(_BOOK))
        uncalculated = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
        formats = _telling_formats(archive.read(_STYLES)) if _STYLES in archive.namelist() else {}
        sheet = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet_name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))  # Strict has its own namespace
        target = next(e.attrib["Target"] for e in ElementTree.fromstring(archive.read(_LINKS)) if e.get("Id") == link)
        cells = archive.read(next(name for name in archive.namelist() if f"/{name}".lower().endswith(target.lower())))
    if b":sheetData>" in cells:  # tags may have a prefix
        cells = re.sub(rb"(</?)\w+:", rb"\1", cells)
    suspect = re.search(rb"</f>" if uncalculated else rb"</f>\s*</c>", cells)
    if (formats or suspect) and re.search(rb'<c(?![^<>]* r=")[\s/>]', cells):
        cells = _with_addresses(cells)
    for letters, row, style in re.findall(_CELL + b' s="(%s)"' % b"|".join(formats), cells) if formats else ():
        yield letters, row, formats[style]
    for letters, row, formula in re.findall(_FORMULA % (_NO_RESULT * uncalculated), cells) if suspect else ():
        yield letters, row, f"={ElementTree.fromstring(formula).text}"


def _with_addresses(cells: bytes) -> bytes:
    """Each cell's tag as `_CELL` expects it. A row or cell that states no address follows the one before it."""
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    row = column = 0

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        stated = dict(re.findall(r"""\s([rs])\s*=\s*["'](\w+)""", tag[0].decode()))
        if tag[1] == b"row":
            row, column = int(stated.get("r", row + 1)), 0
            return tag[0]
        own_row, column = coordinate_to_tuple(stated["r"]) if "r" in stated else (row, column + 1)
        return f'<c r="{get_column_letter(column)}{own_row}" s="{stated.get("s", 0)}"'.encode()

    return re.sub(rb"<(row|c)(?:\s[^<>]*?)?(?=/?>)", addressed, cells)


def _telling_formats(styles: bytes) -> dict[bytes, _Correction]:
    """By style number, for percentages, currencies and codes with leading zeros, such as 00000 and 00000-0000."""
    root = ElementTree.fromstring(styles)
    codes = _BUILT_IN_FORMATS | {e.get("numFmtId", ""): e.get("formatCode", "") for e in root.iterfind("{*}numFmts/*")}
    formats: dict[bytes, _Correction] = {}
    for number, style in enumerate(root.iterfind("{*}cellXfs/*")):
        code = codes.get(style.get("numFmtId", ""), "")
        if "%" in _LITERAL.sub("", code):
            formats[b"%d" % number] = partial(_as_percentage, Percentage)
        elif re.search(r"[0#?]\W*%", _NOT_SHOWN.sub("", code)):
            formats[b"%d" % number] = partial(_as_percentage, PercentagePoints)
        elif signs := _NAMED_CURRENCY.findall(code) or _CURRENCY.findall(_NOT_SHOWN.sub("", code)):
            formats[b"%d" % number] = _Currency(signs[0].strip())
        elif re.fullmatch(r"00[-0 ]*", code := code.replace("\\", "")):
            formats[b"%d" % number] = partial(_as_code, code)
    return formats


def _as_percentage(kind: type[Percentage], value: Any) -> Any:
    return kind(value) if type(value) in (int, float) else value


def _as_code(layout: str, value: Any) -> Any:
    if type(value) not in (int, float) or value % 1 or not 0 <= value < 10 ** layout.count("0"):
        return value
    return layout.replace("0", "{}").format(*f"{int(value):0{layout.count('0')}}")
