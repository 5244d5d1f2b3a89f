"""50 clients make 10,000 mixed calls over HTTP on loopback, cancelling and hanging up on some.

A third share a token and the rest log in by OAuth. Exits with 1 on a wrong or lost reply, a leak
or growing memory.
"""

import asyncio
import hashlib
import json
import random
import re
import secrets
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import psutil
import xlsxwriter

from load_clients import LEGACY, MODERN, Client
from load_issuer import AUDIENCE, Issuer
from measure import HOST, environment, install_plugin, verdict

CLIENTS, CALLS, WARM_UP_CALLS = 50, 10_000, 1000
MAX_GROWTH = 1.1
IDLE_SECONDS = 5
ISSUER = Issuer()
SALES = [{"id": str(n), "shop": f"s{n % 100}", "amount": str(n * 37 % 9973)} for n in range(2000)]
NOTES = "".join(f"Note {n}: café ☕\n" for n in range(2000))
MIX = {
    "read_text": 25,
    "mounted": 10,
    "preview": 10,
    "workbook": 5,
    "undo": 5,
    "query": 5,
    "summarize": 5,
    "write_text": 10,
    "append": 5,
    "fail": 10,
    "cancel": 5,
    "hang_up": 5,
}


@dataclass
class Results:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)
    appended: list[str] = field(default_factory=list)


@dataclass
class User:
    """Each method of MIX makes one call whose right answer is known, and checks it."""

    client: Client
    name: str
    root: Path
    results: Results
    rng: random.Random

    async def work(self, calls: int) -> None:
        await self.client.connect()
        for kind in self.rng.choices(list(MIX), list(MIX.values()), k=calls):
            start = time.perf_counter()
            try:
                await getattr(self, kind)()
            except Exception as error:
                self.results.faults.append(f"{self.name} {kind}: {error!r:.300}")
            self.results.seconds[kind].append(time.perf_counter() - start)
        await self.client.disconnect()

    async def data(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call(tool, **arguments)
        if result.get("isError"):
            raise ValueError(result["content"][0]["text"])
        return result["structuredContent"]

    async def read_text(self) -> None:
        at = self.rng.randrange(len(NOTES))
        page = await self.data("read_text_file", path="notes.txt", offset=at, limit=500)
        _expect(page["content"], NOTES[at : at + 500])

    async def preview(self) -> None:
        at = self.rng.randrange(len(SALES))
        page = await self.data("preview_csv", path="sales.csv", offset=at, limit=20)
        _expect(page["rows"], SALES[at : at + 20])

    async def mounted(self) -> None:
        at = self.rng.randrange(len(NOTES))
        page = await self.data("peer_read_text_file", path="notes.txt", offset=at, limit=500)
        _expect(page["content"], NOTES[at : at + 500])

    async def workbook(self) -> None:
        at = self.rng.randrange(len(SALES))
        page = await self.data("preview_csv", path="sales.xlsx", offset=at, limit=20)
        _expect(page["rows"], SALES[at : at + 20])

    async def undo(self) -> None:
        path, texts = f"{self.name}.txt", [self.rng.randbytes(50).hex() for _ in range(2)]
        for text in texts:
            await self.data("write_text_file", path=path, content=text, overwrite=True)
        await self.data("restore_file", path=path)
        _expect((self.root / path).read_text(), texts[0])

    async def query(self) -> None:
        rows, filters = self._shop()
        page = await self.data("query_csv", path="sales.csv", filters=filters, limit=10)
        _expect((page["matched_rows"], page["rows"]), (len(rows), rows[:10]))

    async def summarize(self) -> None:
        rows, filters = self._shop()
        total = [{"column": "amount", "function": "sum", "output_name": "total"}]
        summary = await self.data(
            "summarize_csv", path="sales.csv", filters=filters, aggregations=total
        )
        _expect(summary["rows"], [{"total": sum(int(row["amount"]) for row in rows)}])

    async def write_text(self) -> None:
        path, text = f"{self.name}.txt", self.rng.randbytes(500).hex()
        written = await self.data("write_text_file", path=path, content=text, overwrite=True)
        _expect(written["sha256"], hashlib.sha256(text.encode()).hexdigest())
        _expect((self.root / path).read_text(), text)

    async def append(self) -> None:
        rows = [{"entry": f"e{self.rng.randbytes(8).hex()}"}]
        path = "journal.csv"
        await self.data("append_rows", path=path, rows=rows, output_file=path, overwrite=True)
        self.results.appended.append(rows[0]["entry"])

    async def fail(self) -> None:
        path = f"{self.rng.randbytes(8).hex()}.csv"
        result = await self.client.call("inspect_csv", path=path)
        _expect((result["isError"], path in result["content"][0]["text"]), (True, True))

    async def cancel(self) -> None:
        """A modern client cancels by hanging up; a legacy one says so."""
        async with self.client.calling("linger") as messages:
            _expect((await anext(messages))["method"], "notifications/progress")
            if self.client.version == LEGACY:
                await self.client.notify("notifications/cancelled", requestId=self.client.last_id)
                _expect(["error" in message async for message in messages], [True])

    async def hang_up(self) -> None:
        """Vanish at some point of a query, and come back as a new client."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.rng.uniform(0.001, 0.5)):
                await self.query()
        await self.client.connect()

    def _shop(self) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
        shop = self.rng.randrange(100)
        return SALES[shop::100], [{"column": "shop", "operator": "=", "value": f"s{shop}"}]


class ResourceUsage(NamedTuple):
    processes: int
    descriptors: int
    threads: int
    megabytes: int

    @classmethod
    def of(cls, server: psutil.Process) -> "ResourceUsage":
        descriptors = getattr(server, "num_handles" if psutil.WINDOWS else "num_fds")()
        children = len(server.children(recursive=True))
        return cls(children, descriptors, server.num_threads(), server.memory_info().rss // 10**6)


def _expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise ValueError(f"wrong reply: {got}")


@contextmanager
def serving(root: Path, private: Path, token: str) -> Iterator[tuple[psutil.Popen, str]]:
    install_plugin(private, "load", Path(__file__).with_name("load_plugin.py").read_text())
    (config := private / "mcp-host.toml").write_text(f"host.session_idle_seconds = {IDLE_SECONDS}")
    peer = {"command": HOST[0], "args": [*HOST[1:], "run", "--plugins=files", f"--root={root}"]}
    (servers := private / "servers.json").write_text(json.dumps({"mcpServers": {"peer": peer}}))
    command = [*HOST, "run", "--transport=http", "--port=0", "--plugins=csv,files,mount,load"]
    command += [f"--set=mount.servers={servers}", "--set=mount.shared=true"]
    command += [f"--set=host.oauth_issuer={ISSUER.url}", f"--set=host.public_url={AUDIENCE}"]
    command += [f"--root={root}", f"--config={config}"]
    env = environment(private / "cache") | {"PYTHONPATH": str(private), "MCP_HOST_TOKEN": token}
    log = private / "log"
    with log.open("w") as stream, psutil.Popen(command, env=env, stderr=stream) as server:
        try:
            while not (url := re.search(r"http://\S+/mcp", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield server, url[0]
        finally:
            server.terminate()


async def run_clients(url: str, token: str, root: Path, results: Results, calls: int) -> None:
    async def one(number: int) -> None:
        own = ISSUER.token(f"user{number}") if number % 3 else token
        headers = {"Authorization": f"Bearer {own}"}
        async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
            client = Client(http, url, LEGACY if number % 2 else MODERN)
            rng = random.Random(f"{calls} {number}")
            await User(client, f"user{number}", root, results, rng).work(calls // CLIENTS)

    await asyncio.gather(*map(one, range(CLIENTS)))


async def memory_during(work: "asyncio.Future[None]", server: psutil.Process) -> list[float]:
    samples = []
    while not (await asyncio.wait([work], timeout=0.2))[0]:
        samples.append(server.memory_info().rss / 1e6)
    work.result()
    return samples


async def measure(root: Path, private: Path) -> bool:
    token, warm_up, results = secrets.token_urlsafe(), Results(), Results()
    with serving(root, private, token) as (server, url):
        await run_clients(url, token, root, warm_up, WARM_UP_CALLS)
        await asyncio.sleep(IDLE_SECONDS + 1)
        before, start = ResourceUsage.of(server), time.perf_counter()
        cpu = -sum(server.cpu_times()[:2])
        work = asyncio.ensure_future(run_clients(url, token, root, results, CALLS))
        memory = await memory_during(work, server)
        elapsed = time.perf_counter() - start
        cpu += sum(server.cpu_times()[:2])
        await asyncio.sleep(IDLE_SECONDS + 1)
        after = ResourceUsage.of(server)

    log = (private / "log").read_text().splitlines()
    outcomes = Counter(json.loads(line).get("outcome") for line in log if line.startswith("{"))
    log_errors = [line for line in log[1:] if not line.startswith("{")]
    fifths = [
        statistics.median(memory[n * len(memory) // 5 :][: len(memory) // 5]) for n in range(5)
    ]
    print(f"{CLIENTS} clients, {CALLS:,} calls in {elapsed:.1f} s: {CALLS / elapsed:.0f} a second")
    print(f"The server took {cpu / CALLS * 1000:.1f} ms of CPU a call")
    for kind in MIX:
        times = results.seconds[kind]
        cuts = [cut * 1000 for cut in statistics.quantiles(times, n=100)]
        print(
            f"  {kind:12}{len(times):6,} calls, median {cuts[49]:5.0f} ms, 99% {cuts[98]:5.0f} ms"
        )
    print(f"Logged, with the warm-up: {dict(outcomes)}")
    print(f"At rest before: {before}\nAt rest after:  {after}")
    print("Memory in each fifth of the run:", ", ".join(f"{size:.0f} MB" for size in fifths))
    faults = warm_up.faults + results.faults
    for line in faults[:10] + log_errors[:30]:
        print(line)

    journal = (root / "journal.csv").read_text().split()[2:]
    verdicts = {
        f"No wrong or lost reply ({len(faults)})": not faults,
        "Every appended row is there once": Counter(journal)
        == Counter(warm_up.appended + results.appended),
        "No process left but the mounted server and the idle workbook reader": after.processes == 2,
        "No descriptor left": after.descriptors <= before.descriptors,
        "No thread left": after.threads <= before.threads,
        "No temporary file left": not [*root.glob(".*"), *private.glob("cache/*/scratch/*")],
        f"Flat memory (last fifth against first: {fifths[-1] / fifths[0]:.2f}, "
        f"goal {MAX_GROWTH})": fifths[-1] <= fifths[0] * MAX_GROWTH,
        "No error in the log": not log_errors,
    }
    for claim, holds in verdicts.items():
        print(f"{claim}: {verdict(holds)}")
    return all(verdicts.values())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as private:
        root = Path(folder)
        rows = [SALES[0], *(row.values() for row in SALES)]
        (root / "sales.csv").write_text("".join(f"{','.join(row)}\n" for row in rows))
        with xlsxwriter.Workbook(root / "sales.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, list(row))
        (root / "notes.txt").write_bytes(NOTES.encode())
        (root / "journal.csv").write_text("entry\nfirst\n")
        sys.exit(0 if asyncio.run(measure(root, Path(private))) else 1)


if __name__ == "__main__":
    main()
