"""What each command and value may do: the part that `--help` does not say in so many words."""

import re
from collections.abc import Collection
from typing import Literal

from mcp_host import ToolError
from mcp_host_qsv.binary.usage import Usage
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import REVIEWED, is_reviewed
from mcp_host_qsv.settings import Settings

Need = Literal["code", "network", "unreviewed"]
Role = Literal[
    "tables",  # comma-separated inputs
    "read",  # a file to read
    "write",  # a file to write
    "folder",  # a folder to write in
    "name",  # part of a file's name
    "name_template",
    "sql",
    "sql_expression",
    "template",
    "template_file",
    "json_schema",
    "script",  # code or a prompt, or the file that holds it
    "stats_options",
    "managed",  # the server's to choose
    "plain",  # only looks like one of the above
]


INTERACTIVE = frozenset({"clipboard", "lens", "pro", "prompt"})

# Keys are "command", "command subcommand" or "command.option".
_NEEDS: dict[Need, str] = {
    "code": "luau,py,foreach,describegpt,profile,scoresql,split.filter,frequency.stats_filter,"
    "synthesize.infer_content_type",
    "network": "fetch,fetchpost,describegpt,to postgres,apply summarize,geocode opencage,get,"
    "geocode index-load,geocode index-check,geocode index-update,geocode index-reset,"
    "geocode opencagenow,profile,viz,synthesize.infer_content_type",
    "unreviewed": "clean,log,scoresql,viz,blake3.check,"
    "geocode cache-clear,geocode cache-prune,geocode cache-info",
}
# Keys are "command.name", or "name" in any command.
_ROLES: dict[Role, str] = {
    "tables": "moarstats.join_inputs",
    "read": "regexset_file globals_json jaqfile py.helper prompt_file tag_vocab index_file "
    "describegpt.context_file describegpt.markdown_template synthesize.dictionary",
    "write": "dupes_output keys_output unmatched_output valid_output save_urlsample stats_csv "
    "sql_results export_prompt foreach.dry_run to.xlsx to.ods to.sqlite to.datapackage "
    "sample.sketch_out",
    "folder": "outdir to.parquet",
    "name": "filename validate.valid validate.invalid describegpt.session to.table",
    "name_template": "outfilename",
    "sql": "sqlp.sql",
    "sql_expression": "sql_filter filter_left filter_right non_equi",
    "template": "template.template apply.prompt",
    "template_file": "template_file payload_tpl apply.prompt_file",
    "json_schema": "json_schema",
    "script": "main_script luau.begin luau.end py.expression describegpt.prompt",
    "stats_options": "stats_options",
    "managed": "cache_dir disk_cache_dir temp_dir tmp_dir",
    "plain": "split.filter foreach.command to.postgres url_column url_template base_url ckan_api "
    "cities_url user_agent outsubdir_size no_output no_headers_output delimiter_output "
    "output_format output_tz input_format input_tz ts_input_tz filter_cleanup ckan_token "
    "api_key out_delimiter",
}
_ROLE_OF = {key: role for role, keys in _ROLES.items() for key in keys.split()}
_WHY = {
    "code": "runs code",
    "network": "uses the network",
    "unreviewed": "is new in this qsv and may touch files or programs that the server cannot check",
}

# Signs of outside access in what a newer qsv adds: in a name or placeholder, and in a description.
_RISKY_NAME = re.compile(
    r"(?<!pro)file|path|dir(?!ect)|folder|dest|url|uri|host|endpoint|(?<!de)script|command|cmd|exec|shell|plugin"
    r"|download|upload|browser|in_place|(^|_)(in|out|output|input|open|save|load|db|api)s?(_|$)"
)
_RISKY_TEXT: dict[Need, re.Pattern[str]] = {
    "code": re.compile(r"\b(shell|execut\w+|scripts?|subprocess|spawn\w*|luau?|python)\b", re.I),
    "network": re.compile(r"\b(urls?|download\w*|upload\w*|network|https?|api|llm|remote)\b", re.I),
    "unreviewed": re.compile(
        r"\b(delet\w+|in.place|browser|interactive\w*|sql|infile-list)\b", re.I
    ),
}
_ABOUT_PLACES = re.compile(r"\b(files?|paths?|director(y|ies)|folders?|urls?)\b", re.IGNORECASE)
_LEAVES_FOLDER = re.compile(r"(^|[\s,=:|'\"])([/\\~]|\.\.([/\\]|$))|[/\\]\.\.([/\\]|$)")


def role_of(call: Call, name: str) -> Role | None:
    if (call.command, name) == ("to", "destination"):  # newer versions have one name for them all
        name = call.form.subcommand or name
    return _ROLE_OF.get(f"{call.command}.{name}") or _ROLE_OF.get(name)


def needs_of_command(usage: Usage) -> set[Need]:
    """What any use of a command needs."""
    needs = _declared([usage.command])
    return needs if needs or usage.command in REVIEWED else _suspected(usage.text)


def check_call(call: Call, settings: Settings) -> set[Need]:
    """Return what a call needs, or refuse it with the setting that would allow it."""
    command, subcommand = call.command, call.form.subcommand
    wanted = {call.label: needs_of_command(call.usage) | _declared([call.label])}
    if subcommand and not is_reviewed(command, subcommand):
        about = [part for part in call.usage.text.split("\n\n") if subcommand in part.lower()]
        wanted[call.label] |= _declared([call.label]) or _suspected(" ".join(about))
    for name in call.values:
        wanted[f'{command} with "{name}"'] = _needs_of_argument(call, name)
    for what, needs in wanted.items():
        require(needs, f"qsv {what}", settings)
    return set().union(*wanted.values())


def require(needs: Collection[Need], what: str, settings: Settings) -> None:
    if reason := refusal(needs, settings):
        raise ToolError(f"{what} {reason}")


def refusal(needs: Collection[Need], settings: Settings) -> str:
    unmet = [need for need in sorted(needs) if not getattr(settings, f"allow_{need}")]
    if not unmet:
        return ""
    why = " and ".join(_WHY[need] for need in unmet)
    fix = " ".join(f"--set qsv.allow_{need}=true" for need in unmet)
    return f"{why}, so it is off. The user can start the server with {fix}."


def refuse_interactive(command: str) -> None:
    if command in INTERACTIVE:
        raise ToolError(f"qsv {command} needs a person at the screen, so it is never offered.")


def _declared(keys: Collection[str]) -> set[Need]:
    return {need for need, names in _NEEDS.items() if set(names.split(",")) & set(keys)}


def _suspected(text: str) -> set[Need]:
    prose = re.sub(r"\w+://\S+", "", text)  # links to examples are everywhere
    return {need for need, signs in _RISKY_TEXT.items() if signs.search(prose)}


def _needs_of_argument(call: Call, name: str) -> set[Need]:
    needs = _declared([f"{call.command}.{name}"])
    flag = call.usage.flags.get(name)
    if flag is None and call.usage.positionals[name].is_input:
        return needs
    if flag and not is_reviewed(call.command, name):
        needs |= _suspected(flag.description)
    if role_of(call, name) is None and _may_name_a_path(call, name):
        needs.add("unreviewed")
    return needs


def _may_name_a_path(call: Call, name: str) -> bool:
    flag = call.usage.flags.get(name)
    if _RISKY_NAME.search(name) or (flag and _RISKY_NAME.search(flag.placeholder or "")):
        return True
    if is_reviewed(call.command, name):
        return False
    if flag and not flag.placeholder:  # a switch can make qsv follow paths that its input lists
        return bool(_ABOUT_PLACES.search(flag.description))
    # qsv runs in a folder that holds only its inputs, so only a way out of it is a danger.
    return bool(_LEAVES_FOLDER.search(call.text(name)))
