"""Kill the server 200 times in mid-write. Exits with 1 on a torn file or a lost version."""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp_host.testing import ServerProcess
from measure import HOST, environment, verdict

KILLS, SERVERS = 200, 2
BODY = "a line of text\n" * 100_000


def content(generation: int) -> str:
    return f"generation {generation};\n{BODY}"


def kill_repeatedly(seed: int) -> tuple[int, int, int]:
    """The counts of finished writes, torn files and lost versions."""
    rng, generation, torn = random.Random(seed), 0, 0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as private:
        file, env = Path(folder, "a.txt"), environment(Path(private, "cache"))
        file.write_bytes(content(0).encode())
        command = [*HOST, "run", "--plugins=files", f"--root={folder}"]
        for _ in range(KILLS // SERVERS):
            for leftover in file.parent.glob(".*.tmp*"):  # so that the next draft shows
                leftover.unlink()
            with ServerProcess(command, env=env) as server:
                old, new = f"generation {generation};", f"generation {generation + 1};"
                server.start("replace_text", path=file.name, old_text=old, new_text=new)
                deadline = time.monotonic() + 5
                while not any(file.parent.glob(".*.tmp*")) and time.monotonic() < deadline:
                    time.sleep(0.0002)
                time.sleep(rng.uniform(0, 0.025))
                server.process.kill()
            text = file.read_bytes().decode()
            generation += text == content(generation + 1)
            torn += text != content(generation)
        restored = set()
        with ServerProcess(command, env=env) as server:
            versions: list[dict[str, int]] = []
            while page := server.call("list_versions", path=file.name, offset=len(versions))[
                "versions"
            ]:
                versions += page
            for version in versions:
                server.call(
                    "restore_file", path=file.name, version=version["version"], overwrite=True
                )
                restored.add(file.read_bytes().decode())
    return generation, torn, sum(content(old) not in restored for old in range(generation))


if __name__ == "__main__":
    with ThreadPoolExecutor(SERVERS) as pool:
        finished, torn, lost = map(
            sum, zip(*pool.map(kill_repeatedly, range(SERVERS)), strict=True)
        )
    print(f"{KILLS} kills: {finished} came after the file was replaced, {KILLS - finished} before")
    print(
        f"No torn file ({torn}): {verdict(not torn)}\nNo lost version ({lost}): {verdict(not lost)}"
    )
    sys.exit(bool(torn or lost))
