"""The time that keeping a version adds to an edit, over real stdio."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, seconds

GOAL = 1.2
EARLIER_VERSIONS = 1000
ROW = "1,2024-01-31,some text,1234.50\n"
ADDED = {"n": 2, "day": "2024-02-01", "text": "more", "amount": "1.00"}


def start(work: Path, *, keep: bool) -> ServerProcess:
    root = work / str(keep)
    root.mkdir()
    (root / "note.txt").write_text("a" + "." * 1000)
    for name, size in (("small.csv", 10_000), ("large.csv", 20_000_000)):
        (root / name).write_text("n,day,text,amount\n" + ROW * (size // len(ROW)))
    command = [*HOST, "run", "--plugins", "csv,files", "--root", str(root)]
    command += ["--set", f"host.keep_versions={keep}"]
    return ServerProcess(command, env=environment(work / f"cache-{keep}"))


def append(path: str, server: ServerProcess) -> None:
    server.call("append_rows", path=path, output_file=path, overwrite=True, rows=[ADDED])


def replace(server: ServerProcess) -> None:
    server.call("replace_text", path="note.txt", old_text="a", new_text="a")


def write(server: ServerProcess) -> None:
    server.call("write_text_file", path="short.txt", content="a line", overwrite=True)


def main(work: Path) -> None:
    with start(work, keep=True) as keeping, start(work, keep=False) as plain:

        def measure(label: str, edit: Callable[[ServerProcess], None], rounds: int) -> None:
            times: dict[ServerProcess, list[float]] = {keeping: [], plain: []}
            for server in [keeping, plain] * (rounds + 1):
                time.sleep(0.03)  # or the edit would wait for its file's date to settle
                times[server].append(seconds(partial(edit, server)))
            compare(label, times[keeping][1:], times[plain][1:], GOAL)

        measure("write_text_file, one line", write, 100)
        measure("replace_text, 1 kB", replace, 50)
        measure("append_rows, 10 kB", partial(append, "small.csv"), 50)
        measure("append_rows, 20 MB", partial(append, "large.csv"), 3)
        for _ in range(EARLIER_VERSIONS):
            write(keeping)
        label = f"beside {EARLIER_VERSIONS:,} versions"
        measure(f"write_text_file, {label}", write, 100)
        measure(f"append_rows, 10 kB, {label}", partial(append, "small.csv"), 50)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
