"""execute_sql beside mcp-server-motherduck, each over stdio with its defaults on a local file."""

import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, interleave, peer

PEER = "mcp-server-motherduck==1.1.0"
ROUNDS = 100
# Label, query, a value that the reply must hold, and the goal. Both servers cut the wide rows.
CASES = [
    ("select 1", "SELECT 1", "1", 0.2),
    ("1,000 rows of 2 columns", "SELECT id, city FROM sales LIMIT 1000", "999", 0.33),
    ("1,000 rows of 8 columns, cut to size", "SELECT * FROM sales LIMIT 1000", "item 99", 0.33),
    ("a small aggregate", "SELECT count(*) FROM sales WHERE id < 1234", "1234", None),
    ("GROUP BY on 2M rows", "SELECT city, sum(price) FROM sales GROUP BY city", "city 49", None),
]
SALES = """
    CREATE TABLE sales AS SELECT
        id, 'city ' || id % 50 AS city, 'item ' || id % 997 AS item, id % 7 AS quantity,
        CAST(id % 10000 / 100 AS DECIMAL(9, 2)) AS price, id / 7 AS weight, id % 2 = 0 AS paid,
        TIMESTAMP '2024-01-01' + to_seconds(id) AS sold
    FROM range(2000000) ids(id)"""


def main() -> None:
    motherduck = peer(PEER) / "mcp-server-motherduck"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "ours.duckdb"
        # The peer's DuckDB cannot open the newest format.
        with duckdb.connect(file, config={"storage_compatibility_version": "v1.0.0"}) as database:
            database.execute(SALES)
        copy = shutil.copy(file, folder / "theirs.db")
        start = partial(ServerProcess, cwd=folder, env=environment(folder / "cache"), era="legacy")
        with (
            start([*HOST, "run", "--plugins", "duckdb"]) as ours,
            start([motherduck, "--db-path", copy]) as theirs,
        ):
            print(f"execute_sql against {PEER}, {ROUNDS} rounds")
            for label, query, expected, goal in CASES:
                jobs = {
                    "ours": partial(ours.call, "execute_sql", query=query),
                    "theirs": partial(theirs.call, "execute_query", sql=query),
                }
                for server, job in jobs.items():
                    assert expected in str(job()), f"{server} gave a wrong answer to {query}"
                times = interleave(jobs, ROUNDS)
                compare(label, times["ours"], times["theirs"], goal)
                # After a pause we have let go of the file, and attach it again.
                times = interleave({"pause": partial(time.sleep, 0.4), **jobs}, ROUNDS // 5)
                compare("  after a pause", times["ours"], times["theirs"])


if __name__ == "__main__":
    main()
