import pytest

from mcp_host.tabular.queries import database
from mcp_host_csv import plugin

SALES = """\
id,region,day,amount,code,paid
1,North,2024-01-25,10.50,007,true
2,South,2024-02-03,2.20,07,false
3,North,2024-03-14,-4.50,7,TRUE
4,East,2023-12-01,1.10,70,false
5,South,2024-02-03,,007,true
"""


@pytest.fixture
def call(serve):
    return serve(plugin).call


@pytest.fixture
def write(tmp_path):
    """Save text or bytes exactly as given, and return the file's name."""

    def save(content, name="data.csv"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


@pytest.fixture
def sales(write):
    return write(SALES, "sales.csv")


@pytest.fixture(params=["text", "columnar"])
def either_storage(request, monkeypatch):
    """Run a test as a small file is queried, and as a large one is."""
    if request.param == "columnar":
        monkeypatch.setattr(database, "COPY_FROM_BYTES", 0)
