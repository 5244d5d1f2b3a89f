"""The pass before clean_csv writes: which rows are duplicates, and which may change.

The digests of each row's keys go to the table `keys`, which spills. Memory holds one byte a row.
"""

from collections.abc import Iterator
from functools import partial
from hashlib import blake2s
from typing import NamedTuple

from mcp_host import Context, tabular
from mcp_host.tabular.queries import Database
from mcp_host_csv.editing.operations import Columns, Key, Plan, columns_of
from mcp_host_csv.rows import malformed_indexes

# Past these, the SQL takes longer to plan than it saves.
_MOST_COLUMNS = 500
_MOST_STAGES = 50


class FirstPass(NamedTuple):
    may_change: bytearray
    """A flag for each row."""
    duplicates: Iterator[int]
    """Their indexes, in order."""


def suits_engine(plan: Plan, table: tabular.Table) -> bool:
    """The engine cannot tell malformed rows, which must stay."""
    is_short = len(table.columns) <= _MOST_COLUMNS and len(plan.stages) <= _MOST_STAGES
    return is_short and not table.malformed_count and all(step.sql for step in plan.steps)


def pass_in_engine(db: Database, plan: Plan, table: tabular.Table) -> FirstPass:
    """`db` has the table as the view `t`."""
    cells = [f"coalesce(c{at}, '') AS new{at}" for at in range(len(table.columns))]
    rows, keys = f"SELECT *, {', '.join(cells)} FROM t", ["n"]
    for stage in plan.stages:
        if isinstance(stage, Key):
            keys.append(f"k{len(keys) - 1}")
            rows = f"SELECT *, {_sql_digest(stage)} AS {keys[-1]} FROM ({rows})"
        else:
            cells = [f"{step.sql(f'new{step.at}')} AS new{step.at}" for step in stage if step.sql]
            rows = f"SELECT * REPLACE ({', '.join(cells)}) FROM ({rows})"
    touched = sorted({step.at for step in plan.steps})
    differs = " OR ".join(["false", *(f"new{at} <> coalesce(c{at}, '')" for at in touched)])
    selected = ", ".join([*keys, f"{differs} AS differs"])
    db.run(f"CREATE TEMP TABLE keys AS SELECT {selected} FROM ({rows})")
    may_change = bytearray(table.row_count)
    for index in db.numbers("SELECT n FROM keys WHERE differs"):
        may_change[index] = True
    return FirstPass(may_change, _repeated_rows(db, plan.key_count))


def pass_in_python(db: Database, plan: Plan, table: tabular.Table, context: Context) -> FirstPass:
    file, may_change = db.scratch / "keys.csv", bytearray()
    with file.open("w") as stream:
        for block in table.blocks(partial(context.progress, message="Finding duplicates")):
            if not block.row_count:
                continue
            old = columns_of(block.batch.rows)
            new = plan.apply(old)
            numbers = map(str, range(len(may_change), len(may_change) + block.row_count))
            lines = list(map(",".join, zip(numbers, *map(_digests, new.keys), strict=True)))
            for at in sorted(malformed_indexes(block.batch), reverse=True):
                del lines[at]
            stream.write("\n".join([*lines, ""]))
            has_work = new.columns != old or bool(new.unreadable) or plan.fills_down
            may_change += bytes([has_work]) * block.row_count
    columns = ", ".join(f"'k{number}': 'UUID'" for number in range(plan.key_count))  # any 128 bits
    db.run(
        f"CREATE TEMP TABLE keys AS FROM read_csv({tabular.sql_path(file)}, auto_detect=false, "
        f"header=false, hive_partitioning=false, columns={{'n': 'BIGINT', {columns}}})"
    )
    return FirstPass(may_change, _repeated_rows(db, plan.key_count))


def _repeated_rows(db: Database, key_count: int) -> Iterator[int]:
    db.run("CREATE TEMP TABLE dropped (n BIGINT)")
    for number in range(key_count):
        left = "keys ANTI JOIN dropped USING (n)"
        repeats = f"QUALIFY n > min(n) OVER (PARTITION BY k{number})"
        db.run(f"INSERT INTO dropped SELECT n FROM {left} {repeats}")
    return db.numbers("FROM dropped ORDER BY n")


def _sql_digest(key: Key) -> str:
    """128 bits. Each cell follows its length, so that cells cannot run together."""
    parts = ", ".join(f"strlen(new{at}), ':', new{at}" for at in key.columns)
    return f"CAST(left(sha256(concat({parts})), 32) AS UUID)"


def _digests(columns: Columns) -> list[str]:
    """128 bits for each row. Cells that hold the separator could run together, so they get repr."""
    rows = list(zip(*columns, strict=True))
    keys = list(map("\0".join, rows))
    if "".join(keys).count("\0") > len(rows) * (len(columns) - 1):
        for at, row in enumerate(rows):
            if any("\0" in cell for cell in row):
                keys[at] = "\0" * len(columns) + repr(row)
    return [blake2s(key).hexdigest()[:32] for key in map(str.encode, keys)]
