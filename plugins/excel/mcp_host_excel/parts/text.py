"""Text as a workbook stores it: in XML, with _x000D_ for what XML cannot hold."""

import re
from xml.sax.saxutils import escape

_ENTITY = re.compile(r"&(#?\w+);")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TO_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4})|[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_PHONETIC = re.compile(rb"<(\w+:|)rPh\b.*?</\1rPh>", re.DOTALL)
_RUN = re.compile(rb"<(?:\w+:)?t(?:\s[^>]*)?(?<!/)>(?:<!\[CDATA\[(.*?)\]\]>|([^<]*))", re.DOTALL)


def from_xml(content: bytes) -> str:
    text = content.decode()
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return _ENTITY.sub(_character, text) if "&" in text else text


def to_xml(text: str) -> bytes:
    return escape(text).encode()


def unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def plain_text(rich: bytes) -> str:
    """That of a shared or inline string, which may be several runs."""
    runs = _RUN.findall(_PHONETIC.sub(b"", rich))
    return unescaped("".join(literal.decode() + from_xml(run) for literal, run in runs))


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#x"):
        return chr(int(name[2:], 16))
    return chr(int(name[1:])) if name.startswith("#") else _ENTITIES[name]
