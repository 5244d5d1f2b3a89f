"""Which format a file has, and finding that format's driver."""

import re
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from mcp_host.errors import ToolError, describe
from mcp_host.tabular.formats.drivers import Format

GROUP = "mcp_host.formats"
TEXT = "csv"
"""The format of all delimited text."""
ARCHIVES = ("gz", "zip")
DELIMITERS = {"csv": ",", "tsv": "\t", "tab": "\t", "ssv": ";"}
"""The suffixes of delimited text, and what each promises."""

_WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_PAGES = ("html", "htm", "mht", "mhtml")
_DOCUMENTS = (*_PAGES, "docx", "docm")
_PACKAGES = dict.fromkeys(_WORKBOOKS, "excel") | dict.fromkeys(_DOCUMENTS, "documents")
_SIGNATURES = {
    b"\x1f\x8b": "gz",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "parquet",
    b"SQLite format 3\0": "sqlite",
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_WORKBOOK_MEMBERS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_CONTENT_TYPES = "[Content_Types].xml"
_MAIN_PARTS = {
    "xlsx": re.compile(rb"(spreadsheetml\.(sheet|template)|sheet\.macroEnabled)\.main"),
    "docx": re.compile(rb"(wordprocessingml\.(document|template)|document\.macroEnabled)\.main"),
}
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_PAGE_TAG = re.compile(r"<(!doctype html|html|head|body|table)\b")
_HEAD_BYTES = 2048


def suffix_of(name: str | Path) -> str:
    return Path(name).suffix.lower().removeprefix(".")


def format_of(path: Path) -> str:
    """The suffix that names the file's driver. What it holds outranks what it is called."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    suffix = suffix_of(path)
    driver = None if suffix in (*DELIMITERS, *ARCHIVES) else _installed_driver(suffix)
    if driver and head.startswith(driver.signatures):
        return suffix
    if head.startswith(b"%PDF-"):
        raise ToolError(
            f"{path.name} is a PDF. Its tables cannot be read reliably, so they are not read at "
            "all. Ask for the data as CSV or Excel, or copy it into a spreadsheet and check it."
        )
    if head.startswith(_ZIP):
        return _zip_format(path, suffix)
    for signature, name in _SIGNATURES.items():
        if head.startswith(signature):
            return name
    return _text_format(path, head, driver)


def _text_format(path: Path, head: bytes, driver: Format | None) -> str:
    """For a file that has no signature. `driver` is that of its suffix."""
    suffix = suffix_of(path)
    text = head.replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xff\xfe \t\r\n")
    if suffix in ("json", "jsonl", "ndjson"):
        is_delimited = text[:1] not in '[{"' and re.search("[,;\t]", text.partition("\n")[0])
        return TEXT if is_delimited else suffix
    if driver and not driver.signatures:
        return suffix
    if _JSON.match(text):
        return "json"
    if suffix in _PAGES or _is_page(text, suffix):
        return "html"
    if driver or suffix in (*_PACKAGES, *ARCHIVES):
        _require_delimited(path, head, text)
    return TEXT


def driver_for(suffix: str) -> Format:
    if driver := _installed_driver(suffix):
        return driver
    package = _PACKAGES.get(suffix)
    if package is None:
        raise ToolError(f"No installed package knows the format .{suffix}.")
    raise ToolError(
        f"The format .{suffix} needs the package mcp-host-{package}, which is not installed. "
        f'Save it as CSV, or in a clone of mcp-host run: pip install ".[{package}]"'
    )


def has_driver(suffix: str) -> bool:
    return suffix in _installed()


def table_suffixes() -> list[str]:
    """The suffixes of files that hold tables, with their dots."""
    names = dict.fromkeys([*DELIMITERS, *ARCHIVES, *_PACKAGES, *_installed()])
    return [f".{name}" for name in names]


def writer_for(suffix: str) -> Format | None:
    """The driver that writes this format, or None if there is none to be had."""
    if suffix not in _WORKBOOKS and not has_driver(suffix):
        return None
    driver = driver_for(suffix)
    return None if type(driver).write is Format.write else driver


@cache
def _installed() -> frozenset[str]:
    import importlib_metadata

    return frozenset(importlib_metadata.entry_points(group=GROUP).names)


@cache
def _installed_driver(suffix: str) -> Format | None:
    if suffix not in _installed():
        return None
    from stevedore.driver import DriverManager

    try:
        manager: DriverManager[Any] = DriverManager(GROUP, suffix, invoke_on_load=True)
    except Exception as error:
        raise ToolError(f"The driver for .{suffix} is broken: {describe(error)}") from error
    return cast(Format, manager.driver)


def _zip_format(path: Path, suffix: str) -> str:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        for member, name in _WORKBOOK_MEMBERS.items():
            if member in names:
                return name
        if _CONTENT_TYPES not in names:
            return "zip"
        with archive.open(_CONTENT_TYPES) as stream:  # a workbook's parts may have other names
            types = stream.read(1 << 20)
        return next((name for name, main in _MAIN_PARTS.items() if main.search(types)), "zip")
    return suffix if suffix in _PACKAGES else "zip"


def _is_page(text: str, suffix: str) -> bool:
    """Many systems export HTML under a workbook's name. A CSV may begin with a cell of HTML."""
    start = text.lower()
    if start.startswith("<?xml"):
        return "<html" in start
    if re.match("<[!a-z]", start):
        return suffix in _WORKBOOKS or bool(_PAGE_TAG.search(start))
    return start.startswith("mime-version:") and "multipart/related" in start


def _require_delimited(path: Path, head: bytes, text: str) -> None:
    """For a file whose name promises another format than it has."""
    if not head:
        raise ToolError(f"{path.name} is empty: it has no bytes. Save or download it again.")
    if text.startswith("<?xml"):
        raise ToolError(
            f"{path.name} is XML under another name, as some systems export it. "
            "Open it in a spreadsheet program and save it as .xlsx or .csv."
        )
    if not text or len(re.findall("[\x01-\x08\x0e-\x1a]", text)) > len(text) / 50:
        raise ToolError(
            f"{path.name} is damaged, or is no {path.suffix} file: it is neither that nor text. "
            "Save or download it again."
        )
