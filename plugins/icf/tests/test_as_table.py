"""A document's records as a table."""

from mcp_host import tabular
from mcp_host_icf import plugin

ORDERS = """@kind icf
@schema id=Order
head:
  [name, day]
  !defaults:
    = status=open
payer:
  [name]
lines[]:
  [item, price]
@data
@record id=a schema=Order
head:
  = First\\, of two, 2024-01-25
payer:
  = Ana
lines:
  - 007, 1.50
  - 012, 2
"""


def test_records_and_their_collections(serve, tmp_path):
    (tmp_path / "o.icf").write_text(ORDERS)
    tables = tabular.Tables(serve(plugin).host)
    assert [(p.name, p.rows) for p in tables.parts("o.icf")] == [("Order", 1), ("Order.lines", 2)]
    orders, lines = tables.open("o.icf#order"), tables.open("o.icf#Order.lines")
    assert dict(zip(orders.layout.columns, next(orders.batches()).rows[0], strict=True)) == {
        "id": "a",
        "head.name": "First, of two",
        "day": "2024-01-25",
        "status": "open",
        "payer.name": "Ana",
    }
    assert [column.kind for column in lines.columns] == ["string", "string", "decimal"]
    assert next(lines.batches()).rows == [["a", "007", "1.50"], ["a", "012", "2"]]
