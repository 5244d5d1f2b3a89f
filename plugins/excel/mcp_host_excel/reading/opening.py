"""Opening a workbook by its content, and saying why one cannot be read."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import olefile
from lxml.etree import XMLSyntaxError
from python_calamine import CalamineError

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_excel.formats import ods, xls, xlsb, xlsx
from mcp_host_excel.formats.book import Book
from mcp_host_excel.package.archive import Package
from mcp_host_excel.parts.document import Document, main_member

_DAMAGE = (
    BadZipFile,
    CalamineError,
    EOFError,
    LookupError,
    NotImplementedError,
    ParseError,
    ValueError,
    XMLSyntaxError,
    olefile.olefile.OleFileError,
    struct.error,
    zlib.error,
)
_ZIP_ENCRYPTED = 1


@contextmanager
def open_book(path: Path, limits: Limits) -> Iterator[Book]:
    with reporting_damage(path):
        yield load_book(path, limits)


def load_book(path: Path, limits: Limits) -> Book:
    """It keeps no file open, which on Windows would stop anyone from replacing it."""
    if olefile.isOleFile(str(path)):
        return _open_compound_file(path, limits)
    limits.check_unpacked(path.name, path.stat().st_size)
    return _open_package(path, ZipFile(io.BytesIO(path.read_bytes())), limits)


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in calamine is no Exception, and its class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        if "Cell limit exceeded" in str(error):
            raise ToolError(
                f"{path.name} has a sheet whose cells are spread over too large an area. "
                "Delete the stray cells far from the data, or save it as .xlsx."
            ) from error
        raise ToolError(
            f"{path.name} is damaged or incomplete ({error}). Download it again, or open it in a "
            "spreadsheet program and save it."
        ) from error


def _open_package(path: Path, archive: ZipFile, limits: Limits) -> Book:
    limits.check_unpacked(path.name, sum(member.file_size for member in archive.infolist()))
    if any(member.flag_bits & _ZIP_ENCRYPTED for member in archive.infolist()):
        raise _encrypted(path)
    package = Package(archive)
    if package.has(xlsb.WORKBOOK):
        return xlsb.XlsbBook(path, limits, package)
    if package.has(main_member(package)):
        document = Document(package)
        if not document.tabs:
            raise _no_workbook(path)
        return xlsx.XlsxBook(path, limits, document)
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise _encrypted(path)
    if b"spreadsheet" not in archive.read("mimetype"):
        raise _no_workbook(path)
    return ods.OdsBook(path, limits, archive)


def _open_compound_file(path: Path, limits: Limits) -> Book:
    limits.check_unpacked(path.name, path.stat().st_size)
    with olefile.OleFileIO(str(path)) as file:
        if file.exists("EncryptedPackage"):
            raise _encrypted(path)
        stream = next(filter(file.exists, ["Workbook", "Book"]), None)
        if stream is None:
            raise _no_workbook(path)
        book = xls.XlsBook(path, limits, file.openstream(stream).read())
    if book.is_encrypted:
        raise _encrypted(path)
    return book


def _encrypted(path: Path) -> ToolError:
    return ToolError(
        f"{path.name} is encrypted. Open it in a spreadsheet program, and save a copy without "
        "a password."
    )


def _no_workbook(path: Path) -> ToolError:
    return ToolError(f"{path.name} holds no workbook: it is another kind of document, or damaged.")
