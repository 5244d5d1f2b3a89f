"""The tables of an HTML file or a web archive, as a browser shows them. No script runs."""

import email
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_body_declared_encoding, read_bom

from mcp_host import ToolError
from mcp_host.tabular import Limits, Notice
from mcp_host_documents.tables import Row, Span, Table, raised, tidied

_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_UNSEEN = {"script", "style", "template", "svg", "del", "datalist", "-comment"}
# Run together, 50 and 40 would be 5040. So what is boxed or struck out has its own line too.
_SET_APART = re.compile(
    "address|article|aside|blockquote|br|button|caption|center|d[dlt]|details|div|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|legend|li|main|nav|noscript|p|pre|s|section"
    "|strike|summary|t[dhr]|textarea"
)
_STYLED_APART = re.compile(r"line-through|display\s*:\s*(block|flex|grid)", re.IGNORECASE)
_INPUTS_WITHOUT_TEXT = {"hidden", "password", "checkbox", "radio", "image", "submit", "button"}
_MOST_COLUMNS_SPANNED = 1000  # as in the HTML standard


def tables_in(path: Path, limits: Limits) -> list[Table]:
    tables = []
    for content in _pages(path.read_bytes()):
        page, notices = _decode(content, path.name, limits)
        _check_whole(page, path.name)
        for node in LexborHTMLParser(page).css("table"):
            if not _is_frame(node):
                caption = "".join(map(_text, _children(node, "caption")))
                tables.append(Table(list(_rows(node)), caption, notices))
    return tables


def _pages(content: bytes) -> list[bytes]:
    if "MIME-Version" not in email.message_from_bytes(content[:2048]):
        return [content]
    parts = email.message_from_bytes(content).walk()
    pages = (
        part.get_payload(decode=True) for part in parts if part.get_content_type() == "text/html"
    )
    return [page for page in pages if isinstance(page, bytes)]


def _decode(content: bytes, file: str, limits: Limits) -> tuple[str, list[Notice]]:
    """Exports often declare no encoding, or a wrong one. Text is never UTF-8 by accident."""
    marked, mark = read_bom(content)
    declared = html_body_declared_encoding(content)
    assumed = limits.legacy_encodings if declared in (None, "utf-8") else ()
    for name in filter(None, [marked, "utf-8", declared, *assumed]):
        with suppress(UnicodeError):
            text = content.removeprefix(mark or b"").decode(name)
            return text, [Notice("encoding", f"Read as {name}")] if name in assumed else []
    raise ToolError(
        f"{file} is not in the encoding that it declares, nor in one of the setting "
        "host.legacy_encodings. Add its encoding there, or save it as UTF-8."
    )


def _check_whole(page: str, file: str) -> None:
    """A parser closes what is open, so a download that broke off would pass for a short table."""
    lowered = page.lower()
    if lowered.rfind("<td") > max(map(lowered.rfind, ("</table", "</body", "</html"))):
        raise ToolError(
            f"{file} ends in the middle of a table, so rows may be missing. Download it again. "
            "If it is whole, add </table> at its end."
        )


def _is_frame(table: LexborNode) -> bool:
    """It only lays out a page: the tables inside it have most of its cells."""
    if len(table.css("table")) == 1:  # itself
        return False
    own = sum(len(_children(row, "td", "th")) for group in _groups(table) for row in group.iter())
    return 2 * own <= len(table.css("td, th"))


def _groups(table: LexborNode) -> list[LexborNode]:
    """The header is shown first and a footer last, wherever they are written."""
    groups = _children(table, "thead", "tbody", "tfoot")
    header = _children(table, "thead")[:1]
    return sorted(groups, key=lambda group: (group not in header, group.tag == "tfoot"))


def _rows(table: LexborNode) -> Iterator[Row]:
    for group in _groups(table):
        rows = _children(group, "tr")
        free_from: dict[int, int] = {}  # for each column, the row where a span from above has ended
        for number, row in enumerate(rows):
            nodes = [node for node in _children(row, "td", "th") if not _is_hidden(node)]
            cells, column, rows_left = [], 0, len(rows) - number
            for node in nodes:
                while free_from.get(column, 0) > number:
                    column += 1
                across = min(_span(node, "colspan") or 1, _MOST_COLUMNS_SPANNED)
                down = min(_span(node, "rowspan") or rows_left, rows_left)
                cells.append(Span(_text(node), column, across, down))
                if down > 1:
                    free_from |= dict.fromkeys(range(column, column + across), number + down)
                column += across
            is_header = group.tag == "thead" or all(node.tag == "th" for node in nodes)
            is_hidden = _is_hidden(row) or _is_hidden(group)
            yield Row(cells, is_header, is_footer=group.tag == "tfoot", is_hidden=is_hidden)


def _span(cell: LexborNode, name: str) -> int:
    digits = re.match(r"\s*\+?([0-9]{1,9})", cell.attrs.get(name) or "1")
    return int(digits[1]) if digits else 1


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    return "hidden" in attributes or bool(_HIDING.search(attributes.get("style") or ""))


def _text(cell: LexborNode) -> str:
    pieces: list[str] = []
    # Not by recursion: tags that are never closed nest without end.
    pending: list[tuple[LexborNode | None, bool]] = [(cell, False)]
    while pending:
        node, is_raised = pending.pop()
        if node is None:
            pieces.append("\n")
        elif node.tag == "-text":
            text = (node.text_content or "").replace("\n", " ")
            pieces.append(raised(text) if is_raised else text)
        elif node.tag in _UNSEEN or _is_hidden(node):
            continue
        elif node.tag in ("input", "select"):
            pieces.append(_entered(node))
        else:
            inside = [
                (child, is_raised or node.tag == "sup") for child in node.iter(include_text=True)
            ]
            edge = [(None, False)] if _is_set_apart(node) else []
            pending += [*edge, *reversed(inside), *edge]
    return tidied("".join(pieces))


def _is_set_apart(node: LexborNode) -> bool:
    style = node.attributes.get("style") or ""
    return bool(_SET_APART.fullmatch(node.tag or "") or _STYLED_APART.search(style))


def _entered(field: LexborNode) -> str:
    """What a field of a form shows, on its own line."""
    if field.tag == "select":
        chosen = field.css("option[selected]") or field.css("option")[:1]
        return "".join(f"\n{option.text()}\n" for option in chosen)
    if (field.attributes.get("type") or "").lower() in _INPUTS_WITHOUT_TEXT:
        return ""
    return f"\n{field.attributes.get('value') or ''}\n"
