"""A plugin that uses every hook and service, with the public names only."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, SecretStr
from typing_extensions import TypedDict

from mcp_host import (
    Brief,
    Capabilities,
    Context,
    Env,
    FileIdentity,
    Found,
    Hint,
    Host,
    Message,
    Missing,
    Paging,
    Prompt,
    Resource,
    Tool,
    ToolError,
    did_you_mean,
    hookimpl,
    reply_bytes,
    tabular,
)

ReadOptions = Annotated[tabular.Options | None, Brief("How to read the file.")]


class Settings(BaseModel):
    file: Path | None = Field(default=None, description="The ledger.")
    currency: Annotated[str, Env("OLD_LEDGER_CURRENCY")] = "EUR"
    token: SecretStr | None = None


class Page(TypedDict):
    rows: list[list[str]]
    returned_rows: int
    has_more: bool


class Confirmation(BaseModel):
    sure: bool


@dataclass
class Total:
    total: str
    currency: str
    kind: str
    row_count: int
    warnings: list[str]


@dataclass
class Book:
    host: Host
    settings: Settings
    file: Path

    def ledger_layout(self, options: ReadOptions = None) -> dict:
        """How the ledger is written."""
        layout = tabular.detect(self.file, options, tabular.Limits(max_columns=10))
        title, header, footer = tabular.margins(layout)
        return {
            "file": self.host.workspace.display(layout.path),
            "bytes": FileIdentity.settled(self.file).size,
            "encoding": layout.encoding.name,
            "delimiter": layout.dialect.delimiter,
            "newline": layout.newline,
            "columns": list(layout.columns),
            "first_line": layout.first_line,
            "margins": [title, header, footer],
        }

    def ledger_rows(self, offset: int = 0) -> Page:
        """The entries as written.

        Args:
            offset: How many to pass over.
        """
        layout = tabular.detect(self.file)
        rows = [row for batch in tabular.batches(layout) for row in batch.rows][offset:]
        return Page(rows=rows, returned_rows=len(rows), has_more=False)

    def ledger_total(self, context: Context, name: str, output_file: str | None = None) -> Total:
        """The sum of a column."""
        table = tabular.load(self.file, self.host.cache, progress=context.progress)
        column = table.column(name)
        if column.rival:
            raise column.ambiguity()
        total = 0
        for batch in tabular.batches(table.layout):
            context.check_cancelled()
            total += sum(column.parse(row[table.layout.index(name)]) for row in batch.rows)
        if output_file:
            with self.host.workspace.write(output_file, overwrite=False) as draft:
                draft.write_text(str(total))
        currency = self.settings.currency
        return Total(str(total), currency, column.kind, table.row_count, list(table.warnings))

    def ledger_sql(self, name: str) -> str:
        """A DuckDB query for the sum of a column."""
        table = tabular.load(self.file, self.host.cache, tabular.Options())
        value = table.column(name).sql(f"c{table.layout.index(name)}")
        return f"SELECT sum({value}) FROM {table.sql_source()}"

    def ledger_remove(self, context: Context, line: int) -> str:
        """Remove an entry, and leave every other byte."""
        answer = context.ask(f"Remove line {line}?", Confirmation)
        if not (answer and answer.sure):
            return "kept"
        layout = tabular.detect(self.file)
        title, header, footer = tabular.margins(layout)
        records = [record for batch in tabular.batches(layout) for record in batch.records]
        kept = "".join(record.text for record in records if record.line != line)
        with self.host.workspace.write(str(self.file), overwrite=True) as draft:
            draft.write_bytes((title + header + kept + footer).encode(layout.encoding.codec))
        self.host.resource_changed("ledger://files")
        return "removed"

    async def ledger_services(self) -> dict:
        """Use each of the host's services once."""
        cache, workspace = self.host.cache, self.host.workspace
        size = cache.value("ledger-size", self.file, lambda: self.file.stat().st_size, key="1")
        entry = cache.entry("ledger-note", self.file, lambda to: (to / "note").write_text("built"))
        with cache.scratch() as folder, cache.result("saved.txt") as saved:
            (folder / "draft").write_text("saved")
            saved.write_text((folder / "draft").read_text())
        return {
            "size": size,
            "entry": (entry / "note").read_text(),
            "writable": workspace.writable,
            "in_root": workspace.folder() == workspace.roots[0],
            "serves": [self.host.serves("ledger_rows"), self.host.serves("ledger_upload")],
            "fits": 0 < reply_bytes({"size": size}) < self.host.max_result_bytes,
            "timeout_seconds": self.host.timeout_seconds,
        }

    def files(self) -> list[str]:
        """The CSV files."""
        return [self.host.workspace.display(file) for file in self.host.workspace.walk([".csv"])]

    def names(self) -> list[str]:
        return list(tabular.detect(self.file).columns)

    def column(self, name: str) -> str:
        """The type of a column."""
        if name not in self.names():
            raise ToolError(f'No column "{name}".{did_you_mean(name, self.names())}')
        return tabular.load(self.file, self.host.cache).column(name).kind

    def audit(self, name: str) -> list:
        """Check a column."""
        return [f"Check {name}.", Message("I will call ledger_total.", role="assistant")]


class Ledger:
    """Sums a ledger."""

    def __init__(self):
        self.closed = False

    @hookimpl
    def mcp_settings(self, host: Host):
        host.on_close(partial(setattr, self, "closed", True))
        return Settings

    @hookimpl
    def mcp_detect(self, settings: Settings, host: Host):
        found = {
            "ledger.bank": Missing("There is no bank.", fix="Open an account."),
            "ledger.file": Missing("There is no ledger.", "Set ledger.file."),
        }
        if settings.file:
            found["ledger.file"] = Found(host.workspace.file(str(settings.file)))
        return found

    @hookimpl
    def mcp_tools(self, settings: Settings, host: Host, capabilities: Capabilities):
        book = Book(host, settings, capabilities.get("ledger.file"))
        reading = partial(Tool, read_only=True, open_world=False, requires={"ledger.file"})
        paging = Paging("rows", count="returned_rows", more="has_more", offset="offset")
        yield reading(book.ledger_layout, title="Layout", idempotent=True)
        yield reading(book.ledger_rows, paging=paging)
        yield reading(book.ledger_total, writes_with={"output_file"})
        yield reading(book.ledger_sql)
        yield reading(book.ledger_services)
        yield Tool(book.ledger_remove, destructive=True, requires_client={"elicitation"})
        yield Tool(book.files, name="ledger_upload", requires={"ledger.bank"})
        yield Tool(
            lambda **arguments: arguments,
            name="ledger_echo",
            description="Return the arguments.",
            input_schema={"type": "object", "properties": {"count": {"type": "integer"}}},
        )

    @hookimpl
    def mcp_resources(self, settings, host, capabilities):
        book = Book(host, settings, capabilities.get("ledger.file"))
        return [
            Resource(book.files, uri="ledger://files"),
            Resource(
                book.column,
                uri="ledger://column/{name}",
                mime_type="text/plain",
                complete={"name": book.names},
                instances=lambda: ["ledger://column/amount"],
                requires={"ledger.file"},
            ),
        ]

    @hookimpl
    def mcp_prompts(self, settings, host, capabilities):
        book = Book(host, settings, capabilities.get("ledger.file"))
        return [Prompt(book.audit, complete={"name": book.names})]

    @hookimpl
    def mcp_guidance(self):
        return [
            Hint(on="ledger_rows", kind="use_when", text="For sums, prefer [[ledger_total]]."),
            Hint("ledger_rows", "caution", "Then call [[ledger_upload]]."),
        ]
