import pytest

from mcp_host_icf import plugin

HEADER = """@schema id=Note
head:
  [title, topic]
  !defaults:
    = state=open
steps[]:
  [n, action]
body:
  [text]
@schema id=Lookups
Area[]:
  [key, label]
Topic[]:
  [key, area, label]
@masters
Area:
  - infra, Infrastructure
Topic:
  - db, Area:infra, Databases
  - net, Area:infra, Networks
  - idle, , Unused
@data
"""


@pytest.fixture
def session(serve):
    return serve(plugin)


@pytest.fixture
def call(session):
    return session.call


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def header():
    """Schemas and masters: 22 lines."""
    return HEADER


@pytest.fixture
def notes(write):
    """Write notes.icf with these records, and return its text."""

    def notes(records, top=""):
        write("notes.icf", top + HEADER + records)
        return top + HEADER + records

    return notes


@pytest.fixture
def three(notes):
    return notes(
        "@record id=A\nhead:Backup, Topic:db\n"
        "@record id=B\nhead:Firewall, Topic:net\n"
        "@record id=C\nhead:Replica, Topic:db\nsteps:\n  - Topic:net, Note:A\n"
    )


@pytest.fixture
def read(call):
    """One record of notes.icf."""

    def read(name=None, **arguments):
        [record] = call("get_record", document="notes", id=name, **arguments)["records"]
        return record

    return read


@pytest.fixture
def column(call):
    """One key of every record that a tool returns for notes.icf."""

    def column(key, tool="get_summaries", **arguments):
        return [item.get(key) for item in call(tool, document="notes", **arguments)["records"]]

    return column


@pytest.fixture
def codes(call):
    """The diagnostics of notes.icf, as (code, line)."""

    def codes():
        found = call("validate_document", document="notes", limit=100)["diagnostics"]
        return [(item["code"], item.get("line")) for item in found]

    return codes
