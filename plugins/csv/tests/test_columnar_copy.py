"""The columnar copy is made after a reply, and no query waits for it."""

import threading

from mcp_host.tabular.queries import database


def test_a_query_reads_the_text_while_the_copy_is_being_made(call, sales, monkeypatch):
    has_started, may_finish, run = threading.Event(), threading.Event(), database.Database.run

    def held_up(self, sql):
        if sql.startswith("COPY"):
            has_started.set()
            assert may_finish.wait(60)
        return run(self, sql)

    monkeypatch.setattr(database, "COPY_FROM_BYTES", 0)
    monkeypatch.setattr(database.Database, "run", held_up)
    first = call("query_csv", path=sales)
    assert has_started.wait(60)
    assert call("query_csv", path=sales) == first
    may_finish.set()
    assert call("inspect_csv", path=sales, profile=True)["row_count"] == first["matched_rows"]
    assert call("query_csv", path=sales) == first
