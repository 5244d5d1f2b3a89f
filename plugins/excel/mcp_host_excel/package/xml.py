"""XML parts. lxml keeps the prefixes that `mc:Ignorable` names, which ElementTree would rename."""

from collections.abc import Sequence
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\r\n'
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, _PARSER)


def serialize(root: Element) -> bytes:
    return DECLARATION + etree.tostring(root, encoding="UTF-8", xml_declaration=False)


def local_name(element: Element) -> str:
    """Its tag without the namespace; "" for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def is_set(element: Element | None, attribute: str, default: bool = False) -> bool:
    value = None if element is None else element.get(attribute)
    return default if value is None else value in ("1", "true")


def relationship_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def append(parent: Element, tag: str, /, **attributes: str) -> Element:
    """A new last child, in its parent's namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def insert(parent: Element, tag: str, order: Sequence[str]) -> Element:
    """A new child, at the place that the schema's `order` of tags gives it."""
    later = order[order.index(tag) + 1 :]
    child = append(parent, tag)
    for sibling in parent:
        if local_name(sibling) in later:
            sibling.addprevious(child)
            break
    return child


def ensure(parent: Element, tag: str, order: Sequence[str]) -> Element:
    """The child with this tag, which is made if there is none."""
    child = parent.find(f"{{*}}{tag}")
    return insert(parent, tag, order) if child is None else child


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def remove_listed(element: Element) -> None:
    """Remove an item, and each list that this leaves empty: Excel refuses an empty one."""
    parent = element.getparent()
    if parent is None:
        return
    parent.remove(element)
    if not len(parent) and parent.getparent() is not None:
        remove_listed(parent)
    elif "count" in parent.attrib:
        parent.set("count", str(len(parent)))
