"""The tools that tell what is there: documents, tags and faults."""

from dataclasses import dataclass

from mcp_host import Context, ToolError
from mcp_host_icf.document import Document
from mcp_host_icf.names import suggest
from mcp_host_icf.pages import Count, Documents, Item, Offset, Tag, Tags, Validation, page, window
from mcp_host_icf.registry import Registry
from mcp_host_icf.words import fold, one_line


@dataclass(frozen=True)
class BrowsingTools:
    registry: Registry

    def list_documents(self, context: Context, limit: Count = 50, offset: Offset = 0) -> Documents:
        """List the ICF knowledge files: name, record_count, schemas and index state."""
        paths = self.registry.paths(context, rescan=True)
        shown = dict(window(list(paths.items()), offset, limit))
        documents = []
        for name, opened in zip(shown, self.registry.open(shown, context), strict=True):
            place = {"name": name, "path": self.registry.display(shown[name])}
            documents.append(place | _overview(opened))
        warnings = [] if paths else [self.registry.nothing_found]
        return Documents(documents=documents, **page(len(paths), offset, limit, warnings))

    def describe(self, context: Context, document: str) -> Item:
        """An ICF document's metadata, schemas with their fields, master types and index state."""
        opened = self.registry.one(document, context)
        place = {"name": opened.name, "path": self.registry.display(opened.path)}
        return {**place, **opened.about, "warnings": opened.warnings}

    def list_tags(
        self,
        context: Context,
        document: str | None = None,
        prefix: str = "",
        unused: bool = False,
        limit: Count = 100,
        offset: Offset = 0,
    ) -> Tags:
        """List ICF tags with label and record count. unused adds master rows with no records."""
        documents, warnings = self.registry.select(document, context)
        merged: dict[str, Tag] = {}
        for opened in documents:
            with opened.open() as store:
                rows = [row for row in store.vocabulary() if unused or row["count"]]
            for tag, count, label in rows:
                item = merged.setdefault(tag, {"tag": tag, "count": 0})
                item["count"] += count
                labels = item.get("label", "").split(" / ")
                if label and label not in labels:
                    item["label"] = " / ".join(filter(None, [*labels, label]))
                if not document:
                    item.setdefault("documents", []).append(opened.name)
        start = fold(prefix)
        tags = [item for tag, item in merged.items() if fold(tag).startswith(start)]
        tags.sort(key=lambda item: (-item["count"], item["tag"]))
        if prefix and not tags:
            warnings.append(f'No tag starts with "{prefix[:200]}".{suggest(prefix, merged)}')
        shown = list(window(tags, offset, limit))
        return Tags(tags=shown, **page(len(tags), offset, limit, warnings))

    def validate_document(
        self, context: Context, document: str, limit: Count = 50, offset: Offset = 0
    ) -> Validation:
        """Check an ICF file's syntax, ids, references and index. Errors come first."""
        opened = self.registry.one(document, context)
        errors = opened.about["error_count"]
        total = errors + opened.about["warning_count"]
        with opened.open() as store:
            diagnostics = store.problems(offset, len(window(range(total), offset, limit)))
        return Validation(
            valid=not errors,
            error_count=errors,
            index=dict(opened.about["index"]),
            diagnostics=diagnostics,
            **page(total, offset, limit, []),
        )


def _overview(opened: Document | ToolError) -> Item:
    if isinstance(opened, ToolError):
        return {"record_count": None, "error": str(opened)}
    about = opened.about
    overview: Item = {}
    if title := about["metadata"].get("title"):
        overview["title"] = one_line(title, 200)
    return overview | {
        "record_count": about["record_count"],
        "tag_count": about["tag_count"],
        "error_count": about["error_count"],
        "schemas": list(about["schemas"]),
        "masters": about["masters"],
        "index": about["index"],
    }
