"""Which values of a column get a slot on an axis or in the legend, and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from mcp_host import tabular
from mcp_host.tabular.queries import Database, Fields, unambiguous
from mcp_host_charts import labels
from mcp_host_charts.axes import Slots
from mcp_host_charts.timelines import Timeline, timeline_of

OTHER = "\0other"
"""The label of all that has no slot of its own. No cell holds a NUL."""

_MOST_CHARACTERS_IN_A_ROW = 200


@dataclass
class Categories:
    """Labels as the table has them, each with its slot."""

    axis: Slots
    slots: dict[str, int] = field(default_factory=dict)

    @classmethod
    def in_order(
        cls, title: str, order: Sequence[str], others: int = 0, *, is_ordered: bool = False
    ) -> "Categories":
        """`others` is the count of labels that are drawn together, after these."""
        shown = labels.distinct(order)
        if others:
            shown[OTHER] = f"Other ({others:,} more)"
        axis = Slots(title, dict(enumerate(shown.values())), is_ordered and not others)
        return cls(axis, {label: slot for slot, label in enumerate(shown)})

    @classmethod
    def in_time(cls, title: str, timeline: Timeline, undated: Sequence[str] = ()) -> "Categories":
        """Labels without a period come after the last one."""
        last = max(timeline.slots.values())
        slots = timeline.slots | {label: last + at for at, label in enumerate(undated, start=1)}
        shown = {slots[label]: text for label, text in labels.distinct(slots).items()}

        def label_absent(slot: int) -> str:
            return timeline.label_absent(slot) if slot <= last else ""

        return cls(Slots(title, shown, is_ordered=True, label_absent=label_absent), slots)

    def own_or_other(self, label: str) -> str | None:
        """None for a label that is not drawn."""
        return next((one for one in (label, OTHER) if one in self.slots), None)

    def shown(self, label: str) -> str:
        return self.axis.labels[self.slots[label]]

    def in_a_row(self, label: str) -> str:
        is_fit = label != OTHER and len(label) <= _MOST_CHARACTERS_IN_A_ROW
        return label if is_fit else self.shown(label)


def periods_among(
    found: Sequence[str], column: tabular.Column
) -> tuple[Timeline | None, list[str]]:
    """The labels as periods, if they are; and those that stand for no value."""
    undated = [label for label in found if column.parse(label) is None]
    timeline = timeline_of([label for label in found if column.parse(label) is not None], column)
    # "Q1 2024" and "2024-Q1" are two groups, which must not be drawn over each other.
    if timeline and len(set(timeline.slots.values())) < len(timeline.slots):
        return None, undated
    return timeline, undated


def settle_values(db: Database, table: tabular.Table, name: str) -> None:
    """Ask how to read a column if that changes its values, which give its labels their places."""

    def plan(fields: Fields) -> tuple[str]:
        return (f"SELECT DISTINCT {fields.get(name).value} AS value FROM t ORDER BY value",)

    unambiguous(db, table, plan)


def largest(sizes: Mapping[str, Decimal | int], most: int) -> list[str]:
    """In the order in which they came. `sizes` have no sign, so a large loss counts."""
    chosen = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:most])
    return [label for label in sizes if label in chosen]


def about_the_rest(title: str, most: int, count: int, *, as_other: bool, by: str) -> str:
    chosen = f'{most} {by} of {count:,} values of "{title}"'
    if as_other:
        return f"The {chosen} are shown, and the rest together as Other."
    return f"Only the {chosen} are shown."
