"""Reading and changing UTF-8 text, leaving line ends and byte-order marks as they are."""

import codecs
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, FileIdentity, ToolError, Workspace
from mcp_host_files.settings import Settings

_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")


class Page(TypedDict):
    path: str
    content: str
    offset: int
    returned_chars: int
    total_chars: int
    has_more: bool


class Written(TypedDict):
    path: str
    size_bytes: int
    sha256: str


class Replaced(Written):
    replacements: int


@dataclass(frozen=True)
class Texts:
    workspace: Workspace
    settings: Settings

    def read_text_file(
        self,
        path: str,
        offset: Annotated[int, Field(ge=0)] = 0,
        limit: Annotated[int, Field(ge=1)] = 10_000,
    ) -> Page:
        """Read a UTF-8 text file. offset and limit count characters."""
        file = self.workspace.file(path)
        text = self._read(file).removeprefix(_BOM)
        content = text[offset : offset + min(limit, self.settings.max_returned_chars)]
        return Page(
            path=self.workspace.display(file),
            content=content,
            offset=offset,
            returned_chars=len(content),
            total_chars=len(text),
            has_more=offset + len(content) < len(text),
        )

    def write_text_file(self, path: str, content: str, overwrite: bool = False) -> Written:
        """Write a UTF-8 text file exactly as given, creating its folders."""
        with self.workspace.write(path, overwrite=overwrite) as draft:
            return self._save(draft, path, content)

    def replace_text(
        self,
        context: Context,
        path: str,
        old_text: Annotated[str, Field(min_length=1)],
        new_text: str,
        expected_replacements: Annotated[int, Field(ge=1)] = 1,
    ) -> Replaced:
        """Replace exact text in a file, only if it occurs the expected number of times."""
        file = self.workspace.file(path)
        with self.workspace.write(file, overwrite=True) as draft:
            before = FileIdentity.settled(file)
            text, count = _replace(self._read(file), old_text, new_text, context)
            if count != expected_replacements:
                raise _wrong_count(path, count, expected_replacements)
            written = self._save(draft, file, text)
            if FileIdentity.of(file) != before:
                raise ToolError(f"{path} was changed by another program meanwhile. Try again.")
        return Replaced(**written, replacements=count)

    def _read(self, file: Path) -> str:
        self._check_size(file.name, file.stat().st_size)
        data = file.read_bytes()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ToolError(f"{file.name} is UTF-16 text, not UTF-8. Save it as UTF-8.")
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ToolError(
                f"{file.name} is not UTF-8 text (line {line}). If it is text, save it as UTF-8."
            ) from None

    def _save(self, draft: Path, path: str | Path, text: str) -> Written:
        data = text.encode()
        self._check_size("The new content", len(data))
        draft.write_bytes(data)
        name = self.workspace.display(self.workspace.resolve(path))
        return Written(path=name, size_bytes=len(data), sha256=hashlib.sha256(data).hexdigest())

    def _check_size(self, what: str, size: int) -> None:
        if size > self.settings.max_file_size:
            raise ToolError(
                f"{what} has {size:,} bytes; the limit is {self.settings.max_file_size:,}. "
                "Raise the setting files.max_file_size (FILESYSTEM_MCP_MAX_FILE_SIZE)."
            )


def _wrong_count(path: str, count: int, expected: int) -> ToolError:
    fix = "Copy it from the file, with its spaces."
    if count:
        fix = f"Add text around it to single one out, or pass expected_replacements={count}."
    return ToolError(
        f"old_text occurs {count} time(s) in {path}, not {expected}. Nothing was changed. {fix}"
    )


def _replace(text: str, old: str, new: str, context: Context) -> tuple[str, int]:
    """A model writes \\n for any line end, so it matches any and is written as the file's own."""
    lines = map(re.escape, [old] if "\r" in old else old.split("\n"))
    pattern = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(lines)
    first = nearest = _LINE_END.search(text)

    def replacement(match: re.Match[str]) -> str:
        nonlocal nearest
        context.check_cancelled()
        if "\r" in new or "\n" not in new or first is None:
            return new
        # Searching anew for each match would take quadratic time on a long line.
        if nearest and nearest.start() < match.start():
            nearest = _LINE_END.search(text, match.start())
        usual = (nearest or first)[0]
        ends = iter(_LINE_END.findall(match[0]))
        return re.sub("\n", lambda _: next(ends, usual), new)

    return re.subn(pattern, replacement, text)
