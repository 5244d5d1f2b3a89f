"""Turning a request into a step that is ready to run, or refusing it."""

from dataclasses import replace

from mcp_host import ToolError, tabular
from mcp_host_qsv.binary.processes import Permissions
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands import policy, traits
from mcp_host_qsv.commands.calls import Call, bind
from mcp_host_qsv.inputs.references import References
from mcp_host_qsv.planning import output_formats, totals
from mcp_host_qsv.planning.geocoding import geocode_permissions, index_folder
from mcp_host_qsv.planning.paths import PathMapper
from mcp_host_qsv.planning.steps import Request, Step
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.workarounds.arguments import as_sort, fix_defaults
from mcp_host_qsv.workarounds.notices import about_unreviewed

_DESTINATIONS = ("outdir", "xlsx", "ods", "sqlite", "parquet", "datapackage", "destination")


def plan(request: Request, binary: Binary, references: References, settings: Settings) -> Step:
    call, output_file = _bind(request, binary, references)
    output_formats.set_sql_format(call, output_file)
    fix_defaults(call)
    needs = policy.check_call(call, settings)
    may_write = needs & {"code", "unreviewed"} or call.label in ("to postgres", "fetchpost")
    if may_write and not references.folders.workspace.writable:
        raise ToolError(f"qsv {call.label} is refused: the server was started with --read-only.")

    original = replace(call, values=dict(call.values))
    step = Step(call, original, output_formats.default_suffix(call))
    step.warnings += about_unreviewed(call)
    # By its statistics, frequency would call "a" and "A" all unique even with ignore_case.
    folds_case = call.command == "frequency" and call.has("ignore_case")
    step.permissions = Permissions("network" in needs, "code" in needs, stats_cache=not folds_case)
    step.labels = totals.labels_asked_for(call)
    step.only_shows = request.is_last and not request.output_file and totals.only_shows(call)
    options = _take_read_options(call, request)
    paths = PathMapper(step, request, options, binary, references, settings)
    paths.map_arguments()
    if call.command == "geocode":
        step.permissions = geocode_permissions(binary.version, settings)
        call.values["cache_dir"] = str(index_folder(settings))
    if output_file:
        step.destination = paths.destination(output_file)
        step.converts = output_formats.needs_converting(call, step.destination)
        if not step.converts:
            step.suffix = output_formats.suffix_for(call, step.destination)
    return step


def _bind(request: Request, binary: Binary, references: References) -> tuple[Call, str | None]:
    """The call, and `output_file` unless the command took it as an argument of its own."""
    command, *subcommand = request.command.split() or [""]
    policy.refuse_interactive(command)
    given = dict(request.values)
    if subcommand:
        given["subcommand"] = " ".join(subcommand)
    if isinstance(more := given.get("input"), str):
        # Split now, so that an input_file that is listed here too is not read twice.
        given["input"] = references.comma_list(more) or more
    implied = {}
    if command == "sqlp" and request.input_file is None:
        implied = {"input": "SKIP_INPUT"}
    elif command in ("to", "split", "partition") and request.output_file:
        implied = dict.fromkeys(_DESTINATIONS, request.output_file)
    call = bind(binary.usage(command), given, request.input_file, implied)
    if call.has("output"):
        raise ToolError('Pass the file to write as output_file, not as "output".')
    if command == "extsort" and call.has("select"):
        call = as_sort(call, binary.usage("sort"))
    if any(call.text(name) == request.output_file for name in implied):
        return call, None
    return call, request.output_file


def _take_read_options(call: Call, request: Request) -> tabular.Options:
    """Flags about the input's form are for the one reader that all plugins share."""
    given = dict(request.read_options)
    if request.is_last and totals.shows_totals(call):
        given.setdefault("totals", "keep")
    if traits.input_mode(call) in ("cells", "values"):
        if call.has("delimiter"):
            given["delimiter"] = call.values.pop("delimiter")
        if call.values.pop("decimal_comma", None) is not None:
            given["decimal_separator"] = ","
        if call.has("rnull_values"):
            given["null_values"] = call.text("rnull_values").split(",")
            del call.values["rnull_values"]
    options = tabular.Options.from_json(given, "read_options")
    if not traits.expects_header(call):
        return replace(options, header_mode="none", column_names=None)
    return options
