import json
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from mcp_host import Context, ToolError
from mcp_host_qsv.binary import landlock
from mcp_host_qsv.binary.usage import parse_usage
from mcp_host_qsv.commands import policy
from mcp_host_qsv.commands.calls import bind
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.tools.service import Service

JOIN = {"columns1": "id", "input2": "sales.csv", "columns2": "id"}
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs a POSIX shell.")


@pytest.fixture
def web():
    """A server on loopback that records what it was asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Length", "11")
            self.end_headers()
            self.wfile.write(b'{"ok":true}')

        do_POST = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def refuses(start, sales):
    """Without Landlock, so that the checks themselves are what is tested."""

    def refuses(cases, **settings):
        call = start(landlock=False, **settings).call
        for command, arguments, message in cases:
            with pytest.raises(ToolError, match=message):
                call("qsv_command", command=command, args={"input_file": "sales.csv"} | arguments)

    return refuses


def test_no_path_leads_outside(refuses, write, outside, tmp_path):
    secret, new = (outside / "secret.csv").as_posix(), (outside / "new.csv").as_posix()
    (tmp_path / "link.csv").symlink_to(secret)
    write("x.infile-list", secret)
    write("q.sql", f"select * from read_csv('{secret}')")
    write("enum.json", json.dumps({"properties": {"id": {"dynamicEnum": f"{secret}|id"}}}))
    write("t.tpl", f'{{{{ register_lookup("s", "{secret}") }}}}')
    cases = [
        ("count", {"input_file": secret}),
        ("count", {"input_file": "link.csv"}),
        ("count", {"output_file": new}),
        ("cat rows", {"input": [str(outside)]}),
        ("cat rows", {"input": "x.infile-list"}),
        ("joinp", JOIN | {"input2": secret}),
        ("join", JOIN | {"keys_output": new}),
        ("diff", {"input_right": secret}),
        ("sqlp", {"sql": f"select * from read_csv('{secret}')"}),
        ("sqlp", {"sql": f"select * from \"Read_Parquet\" ( '{secret}' )"}),
        ("sqlp", {"sql": "q.sql"}),
        ("sqlp", {"sql": f"{outside}/q.sql"}),
        ("searchset", {"regexset_file": secret}),
        ("dedup", {"-D": new}),
        ("split", {"size": 1, "outdir": str(outside)}),
        ("to xlsx", {"xlsx": new}),
        ("to parquet", {"parquet": str(outside)}),
        ("template", {"template_file": "t.tpl"}),
        ("template", {"template": "x", "globals_json": secret}),
        ("validate", {"json_schema": "enum.json"}),
        ("moarstats", {"join_inputs": f"sales.csv,{secret}"}),
        ("luau filter", {"main_script": f"file:{secret}"}),
        ("foreach", {"column": "id", "command": "echo", "dry_run": new}),
    ]
    refuses([(*case, "outside") for case in cases], allow_code=True)
    assert [file.name for file in outside.iterdir()] == ["secret.csv"]


def test_paths_that_cannot_be_checked_are_refused(refuses, write, outside):
    secret = (outside / "secret.csv").as_posix()
    write("ref.json", json.dumps({"$ref": (outside / "s.json").as_uri()}))
    refuses(
        [
            ("select", {"selection": "1", "output": secret}, "output_file"),
            ("extsort", {"output": secret}, "output_file"),
            ("extsort", {"tmp_dir": str(outside)}, "chosen by the server"),
            ("sqlp", {"sql": f"select * from read_csv/**/('{secret}')"}, "one quoted path"),
            ("sqlp", {"sql": f"select * from read_csv($${secret}$$)"}, "one quoted path"),
            ("joinp", JOIN | {"sql_filter": f"select * from read_csv('{secret}')"}, "cannot use"),
            ("split", {"size": 1, "outdir": "o", "filename": "../../{}.csv"}, "cannot hold a path"),
            ("template", {"template": "{% set f = register_lookup %}"}, "two plain quoted"),
            (
                "template",
                {"template": f'{{{{ register_lookup("a", "sales.csv" and "{secret}") }}}}'},
                "two plain",
            ),
            ("validate", {"json_schema": "ref.json"}, "Copy that part"),
            ("moarstats", {"stats_options": f"-o {secret}"}, "options of stats"),
            ("moarstats", {"stats_options": "-Eox.csv"}, "options of stats"),
        ]
    )


def test_a_cell_cannot_choose_the_folder_of_a_file(start, write):
    write("names.csv", "name\n../../../up\n")
    arguments = {"template": "x", "outdir": "letters", "outfilename": "{{name}}.txt"}
    session, given = start(landlock=False), {"command": "template", "input_file": "names.csv"}
    with pytest.raises(ToolError, match="starts with a dot"):
        session.call("qsv_command", **given, args=arguments)
    result = session.call("qsv_command", **given, args=arguments | {"outfilename": "a{{name}}.txt"})
    assert result["files"] == ["letters/0/a.._.._.._up.txt"]


def test_code_and_network_are_off_and_interactive_commands_absent(refuses, write, web):
    write("urls.csv", f"url\n{web.url}\n")
    write("enum.json", json.dumps({"properties": {"id": {"dynamicEnum": f"{web.url}/a.csv"}}}))
    write("ref.json", json.dumps({"$ref": f"{web.url}/s.json"}))
    write("draft.json", json.dumps({"$schema": f"{web.url}/s.json"}))
    code = [
        ("luau filter", {"main_script": "true"}),
        ("py filter", {"expression": "True"}),
        ("foreach", {"column": "id", "command": "echo"}),
        ("split", {"size": 1, "outdir": "o", "filter": "echo"}),
        ("describegpt", {"base_url": web.url}),
    ]
    network = [
        ("fetch", {"input_file": "urls.csv", "url_column": "url"}),
        ("sniff", {"input_file": web.url}),
        ("to postgres", {"postgres": web.url.replace("http", "postgres")}),
        ("template", {"template": f'{{{{ register_lookup("a", "{web.url}") }}}}'}),
        *(
            ("validate", {"json_schema": name})
            for name in (web.url, "enum.json", "ref.json", "draft.json")
        ),
    ]
    refuses([(*case, "qsv.allow_code=true") for case in code])
    refuses([(*case, "qsv.allow_network=true") for case in network])
    refuses([("sqlp", {"sql": f"select * from read_csv('{web.url}')"}, "is a URL")])
    refuses(
        [(name, {"help": True}, "never offered") for name in policy.INTERACTIVE], allow_code=True
    )
    assert web.asked == []


def test_geocode_is_served_only_if_it_need_not_download(start, wrap, sales, tmp_path_factory):
    folder = tmp_path_factory.mktemp("geocode")
    # The wrapper prints geocode's command line in place of running it.
    script = wrap('case "$*" in "geocode --help") ;; geocode*) echo "$@"; exit;; esac')
    session = start(bin_path=script, geocode_dir=folder)
    with pytest.raises(ToolError, match=r"would download.*qsv\.allow_network"):
        session.call("qsv_geocode", subcommand="suggestnow", location="Paris")
    with pytest.raises(ToolError, match=r"would download.*qsv\.allow_network"):
        session.call("qsv_command", command="geocode suggestnow", args={"location": "Paris"})
    (folder / f"qsv-{session.call('qsv_config')['version']}-geocode-index.rkyv").touch()
    session.host.refresh()
    result = session.call("qsv_geocode", subcommand="suggestnow", location="Paris")
    assert result["output"] == f"geocode suggestnow --cache-dir={folder} -- Paris\n"
    with pytest.raises(ToolError, match="allow_network"):
        session.call("qsv_geocode", subcommand="index-update")


@pytest.mark.parametrize("command", ["fetch", "fetchpost"])
def test_fetches_when_the_network_is_allowed(start, write, web, monkeypatch, command):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    write("urls.csv", f"url,a\n{web.url}/one,1\n")
    arguments = {"url_column": "url"} | ({"column_list": "a"} if command == "fetchpost" else {})
    result = start(allow_network=True).call(
        "qsv_command", command=command, input_file="urls.csv", args=arguments
    )
    assert (result["output"].strip(), web.asked) == ('{"ok":true}', ["/one"])


def test_the_environment_is_clean(start, write, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    monkeypatch.setenv("QSV_NO_HEADERS", "1")
    cache = tmp_path_factory.mktemp("cache")
    (cache / ".env").write_text("QSV_NO_HEADERS=1\n")
    write("a.json", '[{"a": 1}]')
    call = start({"cache_dir": cache}, landlock=False).call
    seen = call("qsv_command", command="json", input_file="a.json", options={"jaq": "[env]"})[
        "output"
    ]
    assert "QSV_NO_UPDATE" in seen
    assert "hunter2" not in seen
    assert call("qsv_count", input_file="a.json")["row_count"] == 1


def test_a_read_only_server_reads_but_never_writes(start, sales, tmp_path):
    session = start({"read_only": True}, allow_code=True)
    assert session.tools()["qsv_command"]["annotations"]["readOnlyHint"]
    assert session.call("qsv_command", command="sort", input_file="sales.csv")["row_count"] == 4
    for command, arguments in [
        ("sort", {"output_file": "x.csv"}),
        ("dedup", {"dupes_output": "x.csv"}),
        ("split", {"size": 1, "outdir": "x"}),
        ("luau filter", {"main_script": "true"}),
    ]:
        with pytest.raises(ToolError, match="read-only"):
            session.call("qsv_command", command=command, input_file="sales.csv", args=arguments)
    assert list(tmp_path.iterdir()) == [sales]


def test_the_working_folder_stays_inside_and_is_not_shared(start, outside):
    with pytest.raises(ToolError, match="outside"):
        start().call("qsv_set_working_dir", directory=str(outside))
    assert "qsv_set_working_dir" not in start(single_user=False).tools()


@posix
@pytest.mark.parametrize("limit", [{"timeout_ms": 1500}, {"host": {"timeout_seconds": 1.5}}])
def test_a_timeout_ends_the_whole_process_group(start, wrap, sales, tmp_path, limit):
    script = wrap(f'case "$*" in count*csv) sleep 60 & echo $! > {tmp_path}/pid; wait;; esac')
    with pytest.raises(ToolError, match=r"stopped after 1\.5 seconds"):
        start(bin_path=script, landlock=False, **limit).call("qsv_count", input_file="sales.csv")
    pid, deadline = int((tmp_path / "pid").read_text()), time.monotonic() + 20
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(pid)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix
def test_processes_wait_their_turn(start, wrap, sales, tmp_path):
    busy = tmp_path / "busy"
    script = wrap(f'case "$*" in count*csv) mkdir {busy} || exit 9; sleep 0.1; rmdir {busy};; esac')
    call = start(bin_path=script, landlock=False, max_processes=1).call
    with ThreadPoolExecutor(4) as threads:
        counts = threads.map(
            lambda _: call("qsv_count", input_file="sales.csv")["row_count"], range(4)
        )
    assert list(counts) == [4] * 4


@pytest.mark.skipif(landlock.version() < 4, reason="This kernel has no Landlock for files and TCP.")
def test_landlock_stops_what_the_checks_might_miss(start, program, outside, web):
    host = start().host
    binary = Service(Settings(bin_path=program), host).binary()
    for words in (
        ["count", str(outside / "secret.csv")],
        ["sqlp", "SKIP_INPUT", "select 1", f"--output={outside}/new.csv"],
        ["sniff", web.url],
    ):
        with host.cache.scratch() as folder:
            assert binary.run(words, folder, Context()).code != 0
    assert (web.asked, len(list(outside.iterdir()))) == ([], 1)
    assert "swordfish" in (outside / "secret.csv").read_text()  # the server itself is not confined
    socket.create_connection(("127.0.0.1", web.server_port)).close()


NEWER = """{about}

Usage:
    qsv {command} [options] [<input>]

Options:
    --width <n>         How wide to make it.
    --sketch-in <file>  Start from a saved sketch.
    --theme <name>      A theme's name, or the path of a theme.
    --open              Show the result.
"""


@pytest.mark.parametrize(
    ("command", "about", "values", "setting"),
    [
        ("implode", "Joins rows. See https://example.org/x.", {"width": 3, "theme": "dark"}, None),
        ("sample", "Samples a file or a URL.", {"width": 3}, None),
        ("sample", "Samples.", {"sketch_in": "a"}, "allow_unreviewed"),
        ("sample", "Samples.", {"theme": "../a"}, "allow_unreviewed"),
        ("plot", "Draws a chart.", {"open": True}, "allow_unreviewed"),
        ("grab", "Downloads a data set.", {}, "allow_network"),
        ("each", "Executes a program for each row.", {}, "allow_code"),
    ],
)
def test_what_a_newer_qsv_adds(command, about, values, setting):
    usage = parse_usage(command, NEWER.format(about=about, command=command))
    call = bind(usage, values, "a.csv", {})
    if setting is None:
        assert policy.check_call(call, Settings()) == set()
        return
    with pytest.raises(ToolError, match=setting):
        policy.check_call(call, Settings())
    assert policy.check_call(call, Settings(**{setting: True}))


@pytest.mark.parametrize(
    ("option", "value", "setting"),
    [
        ("--extra <expr>  Keep the rows for which this Luau expression holds.", "1", "allow_code"),
        ("--extra  Verify the files that the input lists.", True, "allow_unreviewed"),
        ("--extra  Add labels from a remote service.", True, "allow_network"),
        ("--extra <arg>  What to start from.", "../a", "allow_unreviewed"),
    ],
)
def test_a_new_option_of_a_reviewed_command(option, value, setting):
    usage = parse_usage("sample", NEWER.format(about="Samples.", command="sample") + option)
    call = bind(usage, {"extra": value}, "a.csv", {})
    with pytest.raises(ToolError, match=setting):
        policy.check_call(call, Settings())
    assert policy.check_call(call, Settings(**{setting: True}))
