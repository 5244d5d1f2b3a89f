"""The format of a command's output, which must agree with the name of the file that gets it."""

from pathlib import Path

from mcp_host import ToolError, tabular
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import RESULT_FILES, expects_header
from mcp_host_qsv.inputs.files import ONLY_FOR_QSV, WORKBOOKS

BINARY = (".parquet", ".arrow", ".avro", ".sz", ".idx")

_OF_SQL = (".json", ".jsonl", ".parquet", ".arrow", ".avro")
_CHOSEN_BY_NAME = (".tsv", ".tab", ".ssv", ".sz")
_OTHER_NAMES = {".ndjson": ".jsonl", ".ipc": ".arrow"}
_PRINT_TEXT = (
    "count describegpt flatten foreach headers partition sniff snappy sortcheck split table "
    "template to validate blake3 color scoresql"
)
_USUAL = dict.fromkeys(_PRINT_TEXT.split(), ".txt") | {
    "tojsonl": ".jsonl",
    "schema": ".json",
    "profile": ".json",
    "viz": ".html",
    "index": ".idx",
    "snappy compress": ".sz",
    "snappy decompress": ".csv",
}


def set_sql_format(call: Call, output_file: str | None) -> None:
    """Have sqlp write what the file's name promises."""
    wanted = Path(output_file or "").suffix.lower()
    if call.command == "sqlp" and wanted in _OF_SQL:
        call.values.setdefault("format", wanted[1:])


def default_suffix(call: Call) -> str:
    if call.has("json", "pretty_json") or call.text("metadata") in ("j", "J", "S"):
        return ".json"
    if call.has("jsonl"):
        return ".jsonl"
    if call.has("toon"):
        return ".txt"
    if usual := _USUAL.get(call.label) or _USUAL.get(call.command):
        return usual
    chosen = call.text("format" if call.command == "sqlp" else "output_format").lower()
    return f".{chosen}" if chosen.isalnum() else ".csv"


def gives_table(call: Call) -> bool:
    """Whether the output is comma-separated rows under a header."""
    is_csv = default_suffix(call) == ".csv" and call.command not in ("fmt", "snappy", "behead")
    return is_csv and expects_header(call)


def needs_converting(call: Call, destination: Path) -> bool:
    """Whether the call gives a table that is to be written in a format that qsv lacks."""
    wanted = destination.suffix.lower()
    if not gives_table(call) or wanted not in tabular.table_suffixes():
        return False
    if wanted == ".csv" or (wanted in _CHOSEN_BY_NAME and writes_by_name(call)):
        return False
    tabular.OutputFormat.of(destination.name)  # refuses now what it could not write later
    return True


def suffix_for(call: Call, destination: Path) -> str:
    """The suffix to have qsv write. A name that would mislead is refused."""
    natural, wanted = default_suffix(call), destination.suffix.lower()
    if natural == ".csv" and wanted in _CHOSEN_BY_NAME and writes_by_name(call):
        inner = Path(destination.stem).suffix.lower()
        if wanted == ".sz" and inner in (".csv", *_CHOSEN_BY_NAME):
            return inner + wanted
        return wanted
    is_free = call.command in ("template", "fmt", "snappy") and wanted[1:] not in WORKBOOKS
    known = {*tabular.table_suffixes(), ".avro"} - {".csv", ".tab", ".ssv"}
    is_known = wanted in known or wanted[1:] in ONLY_FOR_QSV
    if is_known and not is_free and _OTHER_NAMES.get(wanted, wanted) != natural:
        raise ToolError(
            f"qsv {call.label} writes {natural}, not {wanted}. Use that ending, or end a pipeline "
            'with a command such as "to xlsx" or "tojsonl".'
        )
    return natural


def writes_by_name(call: Call) -> bool:
    """Whether `--output` writes the format that the name's ending says."""
    return "output" in call.usage.flags and call.command not in (*RESULT_FILES, "snappy")
