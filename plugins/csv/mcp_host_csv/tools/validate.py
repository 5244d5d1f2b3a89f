"""Checking a file against rules for its columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NotRequired

from pydantic import Field as Bounds
from typing_extensions import TypedDict

from mcp_host import Context, ToolError, tabular
from mcp_host.tabular import sql_text
from mcp_host.tabular.queries import Field, Fields, unambiguous
from mcp_host_csv.arguments import ColumnType, ReadOptions
from mcp_host_csv.filters import one_of
from mcp_host_csv.inputs import Input, Inputs


@dataclass(frozen=True)
class Rule:
    type: ColumnType = "string"
    required: bool = False
    unique: bool = False
    format: str | None = None
    allowed_values: list[str | bool | int | float] | None = None


class Issue(TypedDict):
    row: int | None
    line: NotRequired[int]
    column: NotRequired[str]
    message: str


class Validation(TypedDict):
    valid: bool
    issue_count: int
    issues: list[Issue]
    warnings: list[str]


def validate_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    schema: dict[str, Rule],
    options: ReadOptions = None,
    issue_limit: Annotated[int, Bounds(ge=1)] = 100,
) -> Validation:
    """Check rows against a rule for each column, and find malformed rows."""
    most = inputs.page_size("issue_limit", issue_limit, 100)
    options = options or tabular.Options()
    options = replace(options, malformed_rows=options.malformed_rows or "keep")
    source = inputs.open(path, options, context)
    rules, issues, warnings = {}, list[Issue](), []
    for name, rule in schema.items():
        if rule.format and rule.type != "date":
            raise ToolError(f'The rule for "{name}" has a format, which needs "type": "date".')
        try:
            rules[source.table.column(name).name] = rule
        except ToolError as absent:
            if rule.required:
                issues.append(Issue(row=None, message=str(absent)))
            else:
                fact = f"{absent} Its rule was not applied"
                warnings.append(tabular.Notice("unapplied_rule", fact))
    count, found = len(issues) + source.table.malformed_count, []
    if rules:
        source = inputs.open(path, _declared(source, rules), context)
        with inputs.engine.open(context, t=source.table) as db:
            (failures,), notices = unambiguous(
                db,
                source.table,
                lambda fields: (_failures(fields, rules, source.options.null_values),),
            )
            found = db.run(
                f"SELECT n, name, message, cell FROM ({failures}) ORDER BY n, rule LIMIT {most}"
            )
            if len(found) < most:
                count += len(found)
            else:
                count += db.run(f"SELECT count(*) FROM ({failures})")[0][0]
    else:
        notices = []
    issues += _located(source, context, found, most)
    return Validation(
        valid=not count,
        issue_count=count,
        issues=issues[:most],
        warnings=tabular.warnings([*warnings, *source.table.warnings, *notices]),
    )


def _declared(source: Input, rules: Mapping[str, Rule]) -> tabular.Options:
    """Options under which each column is read as its rule says, if it would not be anyway."""
    types, formats = dict(source.options.column_types), dict(source.options.date_formats)
    for name, rule in rules.items():
        if rule.type not in ("string", source.table.column(name).kind):
            types[name] = rule.type
        if rule.format:
            formats[name] = rule.format
    return replace(source.options, column_types=types, date_formats=formats)


def _failures(fields: Fields, rules: Mapping[str, Rule], null_values: list[str]) -> str:
    selects = ["SELECT 0 AS n, 0 AS rule, '' AS name, '' AS message, '' AS cell WHERE false"]
    for name, rule in rules.items():
        field = fields.key(name) if rule.unique and rule.type != "string" else fields.tested(name)
        for message, rows in _checks(field, rule, null_values):
            # A row's index moves when a reading leaves out another row.
            row = fields.shown("source_line").cell if fields.is_trial else "n"
            texts = f"{sql_text(name)}, {sql_text(message)}, left({field.cell}, 80)"
            columns = f"{row}, {len(selects)}, {texts}"
            selects.append(f"SELECT {columns} FROM t WHERE {rows}")
    return f"FROM ({' UNION ALL '.join(selects)})" + (" ORDER BY ALL" if fields.is_trial else "")


def _checks(field: Field, rule: Rule, null_values: list[str]) -> Iterator[tuple[str, str]]:
    """Each message, with the condition of the rows that get it."""
    # Only what the caller calls null is null here: a stray "NA" is what validation is for.
    nulls = ", ".join(map(sql_text, ["", *null_values]))
    filled = f"trim({field.text}) <> '' AND {field.text} NOT IN ({nulls})"
    if rule.required:
        yield "required value is missing", f"NOT ({filled})"
    notation = field.column.notation
    fits = f"{field.value} IS NOT NULL"
    if rule.type == "integer":
        fits = f"{field.value} % 1 = 0" if isinstance(notation, tabular.Numbers) else "false"
    if rule.type != "string":
        form = ""
        if isinstance(notation, tabular.Dates) and not field.column.rival:
            form = f" in the format {notation.formats[-1]}"
        yield f"not a valid {rule.type}{form}", f"{filled} AND NOT coalesce({fits}, false)"
    if rule.allowed_values is not None:
        # By value where the rule has a type, so that TRUE is true and 1.0 is 1.
        subject = field
        if rule.type == "string":
            subject = replace(field, column=replace(field.column, notation=None))
        allowed = one_of(subject, rule.allowed_values)
        yield "not an allowed value", f"{filled} AND NOT coalesce({allowed}, false)"
    if rule.unique:
        key = field.text
        if rule.type != "string":
            key = f"coalesce(CAST({field.value} AS VARCHAR), {key})"
        yield "duplicate value", f"{filled} AND n NOT IN (SELECT min(n) FROM t GROUP BY {key})"


def _located(
    source: Input, context: Context, found: list[tuple[int, str, str, str | None]], most: int
) -> list[Issue]:
    """The failures and the malformed rows, in the file's order and with their lines."""
    failures: dict[int, list[Issue]] = {}
    table = source.table
    for n, name, message, cell in found:
        text = f'{message}: "{cell}"' if cell and cell.strip() else message
        failures.setdefault(n, []).append(Issue(row=None, column=name, message=text))
    issues: list[Issue] = []
    start, wanted = 0, min(most, len(found) + source.table.malformed_count)
    for batch in table.batches(lambda *_: context.check_cancelled()):
        if len(issues) >= wanted:
            break
        if batch.malformed or not failures.keys().isdisjoint(range(start, start + len(batch.rows))):
            for n, record in enumerate((r for r in batch.records if r.cells), start):
                line = source.layout.source_line(record.line)
                if record.problem:
                    message = f"malformed row: it {record.problem}"
                    issues.append(Issue(row=line, line=line, message=message))
                issues += [
                    Issue(**{**issue, "row": line, "line": line}) for issue in failures.get(n, ())
                ]
        start += len(batch.rows)
    return issues
