"""Read-only SQL on a DuckDB database, on data files, or on a Trino cluster."""

from functools import partial
from pathlib import Path

from mcp_host import (
    Capabilities,
    Found,
    Hint,
    Host,
    Missing,
    Paging,
    Prompt,
    Resource,
    Tool,
    hookimpl,
)
from mcp_host_duckdb.acoustic.detection import NOT_ACOUSTIC, is_acoustic
from mcp_host_duckdb.acoustic.prompts import AcousticPrompts
from mcp_host_duckdb.detection import find_database
from mcp_host_duckdb.embedded import EmbeddedDatabase
from mcp_host_duckdb.files.tool import DataFiles
from mcp_host_duckdb.pool import Pool
from mcp_host_duckdb.prompts import GeneralPrompts
from mcp_host_duckdb.settings import Settings
from mcp_host_duckdb.tables import Database
from mcp_host_duckdb.tools import DatabaseTools, get_current_time
from mcp_host_duckdb.trino.cluster import Cluster

DATABASE = "duckdb.database"
ACOUSTIC = "duckdb.acoustic"

_STATEMENTS = {
    "DuckDB": "SELECT, WITH, FROM, VALUES, DESCRIBE, SUMMARIZE, SHOW, PIVOT or EXPLAIN",
    "Trino": "SELECT, WITH, VALUES, DESCRIBE, SHOW or EXPLAIN",
}


class DuckDB:
    """Read-only SQL on a database and on CSV, Excel, Parquet, JSON and SQLite files."""

    cache_schemas = True

    def __init__(self) -> None:
        self._acoustic = False

    @hookimpl
    def mcp_settings(self) -> type[Settings]:
        return Settings

    @hookimpl
    def mcp_detect(self, settings: Settings, host: Host) -> dict[str, Found | Missing]:
        database = find_database(settings, host.workspace)
        acoustic: bool | None = False
        if isinstance(database, Found) and not settings.trino_url:
            file = EmbeddedDatabase(
                database.value, Pool(host.workers, settings), lock_wait_seconds=0
            )
            acoustic = is_acoustic(file, host.cache)
        if acoustic is not None:  # while a writer holds the file, the last answer stands
            self._acoustic = acoustic
        return {DATABASE: database, ACOUSTIC: Found() if self._acoustic else NOT_ACOUSTIC}

    @hookimpl
    def mcp_tools(self, settings: Settings, host: Host, capabilities: Capabilities) -> list[Tool]:
        database = self._database(settings, host, capabilities)
        tools = DatabaseTools(database, host.max_result_bytes)
        file = None if settings.trino_url else capabilities.get(DATABASE)
        files = DataFiles(host, Pool(host.workers, settings), file, settings.lock_wait_seconds)
        local = partial(Tool, read_only=True, open_world=False)
        on_database = partial(local, requires={DATABASE}, open_world=bool(settings.trino_url))
        rows = Paging(count="row_count", more="truncated")
        about = (
            f"Run one reading {database.dialect} SQL statement on the database: "
            f"{_STATEMENTS[database.dialect]}. Decimals, NaN and integers past 2^53 come as "
            "strings; the time zone is UTC."
        )
        return [
            on_database(tools.execute_sql, description=about, paging=rows, priority=65),
            on_database(tools.describe_database, paging=Paging("tables"), priority=64),
            local(files.query_files, writes_with={"output_file"}, paging=rows, priority=80),
            local(get_current_time),
        ]

    @hookimpl
    def mcp_resources(
        self, settings: Settings, host: Host, capabilities: Capabilities
    ) -> list[Resource]:
        tools = DatabaseTools(self._database(settings, host, capabilities), host.max_result_bytes)
        resource = partial(Resource, requires={DATABASE}, mime_type="application/sql")
        return [
            resource(tools.full_schema, uri="schema://full"),
            resource(
                tools.table_schema,
                uri="schema://table/{table_name}",
                complete={"table_name": tools.table_names},
            ),
        ]

    @hookimpl
    def mcp_prompts(
        self, settings: Settings, host: Host, capabilities: Capabilities
    ) -> list[Prompt]:
        database = self._database(settings, host, capabilities)
        tables = DatabaseTools(database, host.max_result_bytes).table_names
        general, acoustic = GeneralPrompts(database), AcousticPrompts(database)
        for_any = partial(Prompt, requires={DATABASE})
        for_acoustic = partial(Prompt, requires={DATABASE, ACOUSTIC})
        return [
            for_any(general.explore_database_schema, complete={"table": tables}),
            for_any(general.system_status_check),
            for_acoustic(acoustic.query_active_datasets),
            for_acoustic(
                acoustic.explore_location_hierarchy,
                complete={"dataset_id": acoustic.id_completer("dataset")},
            ),
            for_acoustic(acoustic.query_location_data),
            for_acoustic(
                acoustic.analyze_cluster_files,
                complete={"cluster_id": acoustic.id_completer("cluster")},
            ),
        ]

    @hookimpl
    def mcp_guidance(self, settings: Settings) -> list[Hint]:
        hints = []
        if not settings.trino_url:
            joins = "Also to join files with the database's tables, or to save a query of it."
            hints.append(Hint("query_files", "use_when", joins, requires={DATABASE}))
        return [
            *hints,
            Hint("execute_sql", "pattern", "Call [[describe_database]] first."),
            Hint("execute_sql", "use_when", "For data files, use [[query_files]]."),
            Hint("execute_sql", "caution", "Count and sum in SQL, since rows may be truncated."),
            Hint("query_files", "pattern", "DESCRIBE t shows the types."),
            Hint("query_csv", "use_when", "For joins or computed columns, prefer [[query_files]]."),
            Hint("summarize_csv", "use_when", "For joins or expressions, prefer [[query_files]]."),
        ]

    def _database(self, settings: Settings, host: Host, capabilities: Capabilities) -> Database:
        """Without a file, what is built on this is hidden and never called."""
        if settings.trino_url:
            return Cluster(settings.trino_url, settings)
        file = capabilities.get(DATABASE, Path())
        return EmbeddedDatabase(file, Pool(host.workers, settings), settings.lock_wait_seconds)
