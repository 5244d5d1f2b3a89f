"""Running a query on its inputs, and asking where another reading of one would change the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcp_host import Context, FileIdentity, ToolError, tabular
from mcp_host_duckdb.files.checks import Check, join_checks, key_checks, refuse_short_dates
from mcp_host_duckdb.files.rewriting import rewritten
from mcp_host_duckdb.files.syntax import Node
from mcp_host_duckdb.files.usage import Usage
from mcp_host_duckdb.files.views import View
from mcp_host_duckdb.jobs import FilesJob, FilesResult, InputFile, ValueMisfitError
from mcp_host_duckdb.pool import Pool

_MOST_NOTES_IN_ERROR = 5
_MOST_REMEMBERED_CHECKS = 1000

Inputs = Sequence[View | InputFile]


@dataclass(frozen=True)
class Answerer:
    job: FilesJob
    tree: Node | None
    usage: Usage
    pool: Pool
    context: Context
    checked: dict[object, list[Any]]
    """What each check of earlier calls found, by its SQL and the files that it read."""

    def answer(self, inputs: Inputs) -> tuple[FilesResult, list[tabular.Notice]]:
        views = _views(inputs)
        refuse_short_dates(self.job.query, views)
        try:
            result, found = self._run_with_checks(inputs)
        except ValueMisfitError as error:
            # DuckDB says that it cannot sum a VARCHAR, but not which cell made it one.
            self._ask(inputs, has_failed=True)
            notices = tabular.warnings(notice for view in views for notice in view.notices())
            raise ToolError("\n".join([str(error), *notices[:_MOST_NOTES_IN_ERROR]])) from None
        facts = [notice for check, notice in found if not check.asks]
        facts += [notice for view in views for notice in view.notices()]
        if self.usage.only_describes:
            return result, [*facts, *(doubt for view in views for doubt in view.table.doubts)]
        self._ask(inputs, also=[notice for check, notice in found if check.asks])
        return result, facts

    def _ask(
        self, inputs: Inputs, *, has_failed: bool = False, also: Sequence[tabular.Notice] = ()
    ) -> None:
        views = _views(inputs)

        def digest(tables: Sequence[tabular.Table]) -> object:
            others = [replace(view, table=t) for view, t in zip(views, tables, strict=True)]
            native = [one for one in inputs if isinstance(one, InputFile)]
            job = replace(self._job_on([*others, *native]), output=None, digest="unordered")
            if self.usage.is_ordered:
                job = replace(job, digest="ordered")
            return self.pool.run(job, self.context)[0]["rows"]

        used = []
        for view in views:
            uses = view.uses()
            used.append((view.table, dict.fromkeys(uses, tabular.Use.ANY) if has_failed else uses))
        tabular.ask_unless_settled(used, digest, also=also)

    def _job_on(self, inputs: Inputs) -> FilesJob:
        files = [one.for_worker() if isinstance(one, View) else one for one in inputs]
        tree = rewritten(self.tree, self.job.query.parameters, _views(inputs))
        return replace(self.job, inputs=files, tree=tree)

    def _run_with_checks(
        self, inputs: Inputs
    ) -> tuple[FilesResult, list[tuple[Check, tabular.Notice]]]:
        job, views = self._job_on(inputs), _views(inputs)
        columns = {view.name.lower(): set(map(str.lower, view.sql_names)) for view in views}
        checks = [check for view in views for check in key_checks(view)]
        checks += join_checks(self.usage, job.inputs, columns)
        versions = tuple((one, FileIdentity.of(one.file)) for one in job.inputs) if checks else ()
        found = {check.sql: self.checked.get((check.sql, versions)) for check in checks}
        due = [sql for sql, rows in found.items() if rows is None]
        result, rows_found = self.pool.run(replace(job, checks=due), self.context)
        if len(self.checked) > _MOST_REMEMBERED_CHECKS:
            self.checked.clear()
        for sql, rows in zip(due, rows_found, strict=True):
            found[sql] = self.checked[sql, versions] = rows
        return result, [(one, one.notice(row)) for one in checks for row in found[one.sql] or ()]


def _views(inputs: Inputs) -> list[View]:
    return [one for one in inputs if isinstance(one, View)]
