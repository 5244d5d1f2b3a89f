"""What is known of a document as a whole. It is saved beside its database."""

from typing import NotRequired, TypedDict


class IndexState(TypedDict):
    state: str
    """built, fresh, unverified, stale or unusable."""
    path: NotRequired[str]
    reason: NotRequired[str]
    problem_count: NotRequired[int]
    records_not_listed: NotRequired[int]


class DocumentInfo(TypedDict):
    record_count: int
    tag_count: int
    error_count: int
    warning_count: int
    masters: dict[str, int]
    """The number of rows of each type."""
    schemas: dict[str, dict[str, list[str]]]
    """The fields of each object, by schema id and dotted path."""
    metadata: dict[str, str]
    index: IndexState
