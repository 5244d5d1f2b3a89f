"""The shapes of the tools' results, and the paging that they share."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import Field, WithJsonSchema
from typing_extensions import TypedDict

T = TypeVar("T")

# Upper bounds are enforced but not listed: the tool list has a budget.
Count = Annotated[int, Field(ge=1, le=10**9), WithJsonSchema({"type": "integer", "minimum": 1})]
Offset = Annotated[int, Field(ge=0, le=10**9), WithJsonSchema({"type": "integer", "minimum": 0})]
Names = Annotated[list[str], Field(max_length=200)]
Item = dict[str, Any]

_MAX_PAGE_SIZE = 1000


class Page(TypedDict):
    total: int
    has_more: bool
    warnings: list[str]


class Documents(Page):
    documents: list[Item]


class Tag(TypedDict):
    tag: str
    count: int
    label: NotRequired[str]
    documents: NotRequired[list[str]]


class Tags(Page):
    tags: list[Tag]


class Records(Page):
    records: list[Item]


class Diagnostic(TypedDict):
    severity: str
    code: str
    line: int | None
    message: str


class Validation(Page):
    valid: bool
    error_count: int
    index: Item
    diagnostics: list[Diagnostic]


def window(items: Sequence[T], offset: int, limit: int) -> Sequence[T]:
    return items[offset : offset + min(limit, _MAX_PAGE_SIZE)]


def page(total: int, offset: int, limit: int, warnings: list[str]) -> Page:
    has_more = offset + len(window(range(total), offset, limit)) < total
    return Page(total=total, has_more=has_more, warnings=warnings)
