"""Two server processes on one workspace, as behind a proxy that takes them in turn."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

TOKEN = "a-token-that-is-long-enough"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def replicas(start):
    return [start(TOKEN, stateless=True) for _ in range(2)]


def test_two_processes_writing_one_file_lose_nothing(replicas, tmp_path):
    def append(number):
        return replicas[number % 2].client(headers=BEARER).call("append", line=str(number))

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(append, range(200))) == {"Done."}
    assert sorted(map(int, (tmp_path / "lines.txt").read_text().split())) == list(range(200))
    assert [file.name for file in tmp_path.iterdir()] == ["lines.txt"]


def test_what_starts_on_one_replica_goes_on_at_the_other(replicas):
    client = replicas[0].client(headers=BEARER, capabilities={"elicitation": {}})
    result = client.request("tools/call", name="names")["result"]
    for client.server, name in zip(reversed(replicas), ("Ada", "Lovelace"), strict=True):
        [key] = result["inputRequests"]
        answers = {key: {"action": "accept", "content": {"name": name}}}
        more = {"inputResponses": answers, "requestState": result["requestState"]}
        result = client.request("tools/call", name="names", **more)["result"]
    assert result["content"][0]["text"] == "Ada Lovelace"

    legacy = replicas[0].client("legacy", headers=BEARER)
    saved = re.search(r"characters are in (.+)\]", legacy.call("large"))[1]
    legacy.server = replicas[1]
    assert legacy.call("size", path=saved) == {"result": 100_000}


def test_a_stateless_server_promises_legacy_clients_no_notices(start):
    for stateless in (False, True):
        offered = start(stateless=stateless).client("legacy").greeting["capabilities"]
        assert offered["tools"] == {"listChanged": not stateless}
        assert offered["resources"] == dict.fromkeys(("subscribe", "listChanged"), not stateless)
