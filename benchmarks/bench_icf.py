"""The icf plugin against icfpy's whole parse: first indexing, memory, and calls after a restart.

The server is a real process on pipes, and each time is a whole call as a client sees it.
"""

import random
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import icfpy
import psutil

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, peak_memory, seconds, verdict

SIZES = (10_000, 100_000)
RESTARTS = 5
MAX_MEGABYTES = 250

HEADER = """@kind icf
@version 1.1
@schema id=Lookups
Vendor[]:
  [key, name, parent]
@schema id=Note
head:
  [title, date, vendor, reviewer]
  !defaults:
    = state=open
steps[]:
  [n, action, hours]
body:
  [text]
@masters
Vendor:
"""


def write_document(path: Path, records: int, masters: int) -> None:
    """Records of about 540 bytes, with words as unevenly common as in prose."""
    rng = random.Random(1)
    words = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(3, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(count: int) -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=count))

    def vendor() -> str:
        return f"Vendor:V{rng.randrange(masters)}"

    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(HEADER)
        file.writelines(f"  - V{n}, {text(2)}, {vendor()}\n" for n in range(masters))
        file.write("@data\n")
        for n in range(records):
            steps = "".join(f"  - {step}, {text(4)}, {rng.randint(1, 9)}\n" for step in (1, 2, 3))
            file.write(
                f"@record id=N{n} schema=Note\nhead:\n"
                f"  = {text(5)}, 2026-05-{n % 28 + 1:02}, {vendor()}, {vendor()}\nsteps:\n{steps}"
                f"body:\n  <<TXT\n  {text(18)}\n  {text(18)} ticket{n // 3}x\n  TXT>>\n"
            )


class Cost(NamedTuple):
    """Seconds. A busy machine stretches the first far more than the second."""

    wall: float
    cpu: float


def cost(job: Callable[[], object], pid: int | None = None) -> Cost:
    process = psutil.Process(pid)
    before = sum(process.cpu_times()[:2])
    return Cost(seconds(job), sum(process.cpu_times()[:2]) - before)


def baseline(path: Path, index: Path) -> tuple[Cost, Cost]:
    """What it costs icfpy to parse the file, and then to generate its index, which is saved."""
    text = path.read_bytes().decode()
    made: list[icfpy.IcfDocument] = []
    parse = cost(lambda: made.append(icfpy.parse(text)))
    generate = cost(lambda: made.append(icfpy.generate_icx(made[0], path.name, text)))
    icfpy.write(made[1], index)
    return parse, generate


def start(root: Path) -> ServerProcess:
    command = [*HOST, "run", "--plugins=icf", f"--root={root}", "--set=host.timeout_seconds=900"]
    server = ServerProcess(command, env=environment(root / ".cache"), timeout=900)
    server.tools()
    return server


def first_indexing(label: str, root: Path, records: int, state: str) -> Cost:
    with start(root) as server, peak_memory(server.process.pid) as peak:
        found: list[Any] = []
        pid = server.process.pid
        took = cost(lambda: found.extend(server.call("list_documents")["documents"]), pid)
        assert (found[0]["record_count"], found[0]["index"]["state"]) == (records, state), found
        reports = [note["method"] for note in server.notifications].count("notifications/progress")
        goal = f"goal {MAX_MEGABYTES}: {verdict(peak() < MAX_MEGABYTES)}"
        print(f"{label:46} {peak():.0f} MB ({goal}), {reports} reports")
    return took


def after_restart(root: Path, records: int, parse: float) -> None:
    calls: dict[str, dict[str, Any]] = {
        "get_record": {"document": "notes", "id": f"N{records - 7}"},
        "search_text": {"query": "ticket1234x"},
    }

    def call(server: ServerProcess, tool: str) -> None:
        assert server.call(tool, **calls[tool])["total"] in (1, 3)

    for tool in calls:
        first, later = [], []
        for _ in range(RESTARTS):
            with start(root) as server:
                first.append(seconds(partial(call, server, tool)))
                later += [seconds(partial(call, server, tool)) for _ in range(20)]
        compare(f"  {tool}, first call, to a parse", first, [parse], goal=1 / 500)
        compare(f"  {tool}, later calls, to a parse", later, [parse], goal=1 / 500)


def measure(folder: Path, records: int) -> dict[str, float]:
    """Returns the CPU seconds that each first indexing took for one record."""
    few, many = folder / "few", folder / "many"
    for root, masters in ((few, 30), (many, 5000)):
        root.mkdir()
        write_document(root / "notes.icf", records, masters)
    print(f"{records:,} records, {(few / 'notes.icf').stat().st_size / 1e6:.1f} MB", flush=True)
    with ProcessPoolExecutor(1) as pool:
        parse, generate = pool.submit(baseline, few / "notes.icf", folder / "notes.icx").result()
    times = {"no ICX file": first_indexing("  no ICX file", few, records, "built")}
    (folder / "notes.icx").rename(few / "notes.icx")
    times["with an ICX file"] = first_indexing("  with an ICX file", few, records, "fresh")
    for label, took in times.items():
        compare(
            f"  {label}, to parse + generate_icx", [took.wall], [parse.wall + generate.wall], goal=1
        )
        compare("    in CPU time", [took.cpu], [parse.cpu + generate.cpu], goal=1)
    times["5,000 master rows"] = first_indexing("  5,000 master rows", many, records, "built")
    compare("    to 30, in CPU time", [times["5,000 master rows"].cpu], [times["no ICX file"].cpu])
    after_restart(few, records, parse.wall)
    return {label: took.cpu / records for label, took in times.items()}


def main() -> None:
    results = []
    for records in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), records))
    print("CPU time for each record, the large file to the small one (1 is linear)")
    for label, small in results[0].items():
        print(f"  {label:44} {results[-1][label] / small:.2f}")


if __name__ == "__main__":
    main()
