"""The tools that find records, by tag or by text, in one document or in all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from mcp_host import Context, ToolError
from mcp_host_icf import words
from mcp_host_icf.document import Document, TagFilter
from mcp_host_icf.names import suggest
from mcp_host_icf.pages import Count, Item, Names, Offset, Records, page, window
from mcp_host_icf.registry import Registry

Hit = tuple[Document, int]

_MAX_TERMS = 50
_MAX_LEADS = 5
_MAX_QUERY_CHARS = 2000


@dataclass(frozen=True)
class SearchTools:
    registry: Registry

    def search_by_tag(
        self,
        context: Context,
        all: Names | None = None,
        any: Names | None = None,
        none: Names | None = None,
        document: str | None = None,
        limit: Count = 20,
        offset: Offset = 0,
    ) -> Records:
        """Find ICF records with all, any or none of these tags or Prefix*. Gives summaries."""
        if not (all or any or none):
            raise ToolError("Give tags in all, any or none. list_tags shows them.")
        documents, warnings = self.registry.select(document, context)
        tags = TagFilter(all or (), any or (), none or ())
        warnings += _leads([*tags.all, *tags.any, *tags.none], documents)
        _require_known(tags, documents, warnings)
        hits: list[Hit] = []
        for opened in documents:
            with opened.open() as store:
                hits += [(opened, number) for number in store.tagged(tags)]
        records = _show(window(hits, offset, limit))
        return Records(records=records, **page(len(hits), offset, limit, warnings))

    def search_text(
        self,
        context: Context,
        query: str,
        document: str | None = None,
        tags: Names | None = None,
        limit: Count = 10,
        offset: Offset = 0,
    ) -> Records:
        """Search ICF records for words, a prefix* or a "phrase", ignoring case and accents.

        Gives ranked hits with snippets. Labels of master rows and tags are searched too.

        Args:
            tags: Only records with all of these.
        """
        documents, warnings = self.registry.select(document, context)
        required = TagFilter(all=tags or ())
        warnings += _leads(required.all, documents)
        _require_known(required, documents, warnings)
        terms = words.terms(query[:_MAX_QUERY_CHARS])
        if not terms:
            warnings.append("The query has no letters or digits, and only those are indexed.")
            return Records(records=[], **page(0, offset, limit, warnings))
        if len(terms) > _MAX_TERMS or len(query) > _MAX_QUERY_CHARS:
            del terms[_MAX_TERMS:]
            warnings.append(f"The query is long: only its first {len(terms)} word(s) were used.")
        rank = partial(self._rank, context, documents, terms, required, offset + limit)
        total, hits = rank("AND")
        if not total and len(terms) > 1:
            total, hits = rank("OR")
            if total:
                warnings.append("No record has all of the words. These have some of them.")
        records = _show(window(hits, offset, limit), terms)
        return Records(records=records, **page(total, offset, limit, warnings))

    def _rank(
        self,
        context: Context,
        documents: list[Document],
        terms: list[str],
        tags: TagFilter,
        limit: int,
        operator: str,
    ) -> tuple[int, list[Hit]]:
        whole, prefixes = (f" {operator} ".join(part) for part in words.split_prefixes(terms))
        total, scored = 0, []
        best: Sequence[Sequence[Any]]
        for place, document in enumerate(documents):
            with document.open() as store:
                if prefixes:
                    index, both = self.registry.prefix_index(document, context), operator == "AND"
                    found = store.prefix_matches(index, whole, prefixes, tags, need_both=both)
                    count, best = len(found), found[:limit]
                else:
                    count, best = store.matches(whole, tags, limit)
            total += count
            scored += [(score, place, number) for score, number in best]
        return total, [(documents[place], number) for _, place, number in sorted(scored)]


def _leads(tags: Sequence[str], documents: list[Document]) -> list[str]:
    """For each name that is no record's tag but is referred to, the call that finds by what."""
    leads = []
    for document in documents:
        with document.open() as store:
            for tag in tags:
                if not store.is_used(tag) and (name := store.referred_to(tag)):
                    leads.append(
                        f'No record of {document.name} is tagged "{tag}", but other rows refer to '
                        f'it. To reach the records, call get_record with document="{document.name}"'
                        f', id="{name}" and follow_refs=true.'
                    )
    return leads[:_MAX_LEADS]


def _show(hits: Sequence[Hit], terms: Sequence[str] = ()) -> list[Item]:
    items, texts = [], []
    for document, group in groupby(hits, key=lambda hit: hit[0]):
        with document.open() as store:
            for _, number in group:
                items.append({"document": document.name} | store.list_item(number))
                if terms:
                    texts.append(store.searched_texts(number))
    if texts:
        for item, snippet in zip(items, words.snippets(terms, texts), strict=True):
            item["snippet"] = snippet
    return items


def _require_known(tags: TagFilter, documents: list[Document], warnings: list[str]) -> None:
    """A misspelt tag would give an answer that looks right, so it is an error."""
    unknown = [*tags.all, *tags.any, *tags.none]
    for document in documents:
        if unknown:
            with document.open() as store:
                unknown = [tag for tag in unknown if not store.tags_named(tag)]
    if not unknown:
        return
    known = []
    for document in documents:
        with document.open() as store:
            known += store.vocabulary()
    messages = []
    for name in unknown[:5]:
        folded = words.fold(name)
        labelled = [tag for tag, _, label in known if label and words.fold(label) == folded]
        messages.append(
            f'No tag "{name[:200]}".{suggest(name, (row[0] for row in known), labelled)}'
        )
    raise ToolError(" ".join([*messages, "list_tags shows them all.", *warnings]))
