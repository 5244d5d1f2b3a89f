"""Text as the search sees it: folded, turned into a query, and cut into snippets."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

_SPLITTING = "unicode61 remove_diacritics 0 categories 'L* N* M* Co'"
TOKENIZER = f'tokenize="porter {_SPLITTING}"'
# Stems cannot answer a prefix: "configura" does not begin "configur", the stem of "configuration".
PREFIX_TOKENIZER = f'tokenize="{_SPLITTING}"'

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_ACCENTS = [(0x300, 0x370), (0x5B0, 0x5BE), (0x64B, 0x653), (0xAD, 0xAE), (0xFE00, 0xFE10)]
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
    | {chr(code): "" for start, stop in _ACCENTS for code in range(start, stop)}
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
)
_TERM = re.compile(r'["“„]([^"“”]*)["”“](\*?)|(\S+)')
_BEFORE, _SHOWN = 6, 24


def fold(text: str) -> str:
    """Lower case, without accents. SQLite's own folding knows only Latin letters."""
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFD", text.casefold()).translate(_PLAIN)
    return re.sub(f"([{_UNSPACED}])", r" \1 ", unicodedata.normalize("NFC", bare))


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def terms(query: str) -> list[str]:
    """Each word or "quoted phrase" as an FTS5 string, in which no character is an operator.

    One that ended in * is a prefix, and keeps that star.
    """
    found = []
    for phrase, star, word in _TERM.findall(query):
        text = re.sub('["\0]', " ", fold(phrase or word))
        if any(character.isalnum() for character in text):
            # Stars at both ends are emphasis, as in Markdown.
            is_prefix = star or (word.endswith("*") and not word.startswith("*"))
            found.append(f'"{text}"*' if is_prefix else f'"{text}"')
    return list(dict.fromkeys(found))


def split_prefixes(wanted: Sequence[str]) -> tuple[list[str], list[str]]:
    """The whole words and phrases, and the prefixes."""
    prefixes = [term for term in wanted if term.endswith("*")]
    return [term for term in wanted if term not in prefixes], prefixes


def snippets(wanted: Sequence[str], records: Iterable[Sequence[str]]) -> Iterator[str]:
    """For each record's texts, the passage with the most matches, marked «so».

    The index holds folded text only. So the record is folded word by word, FTS5 marks the
    matches, and the original words at the same places are shown.
    """
    whole, prefixes = split_prefixes(wanted)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE stems USING fts5(text, {TOKENIZER})")
        if prefixes:
            db.execute(f"CREATE VIRTUAL TABLE unstemmed USING fts5(text, {PREFIX_TOKENIZER})")
        for parts in records:
            words = _split(" | ".join(filter(None, parts)))
            folded = fold("\3".join(words))
            places = _find(db, "stems", whole, folded) + _find(db, "unstemmed", prefixes, folded)
            yield _passage(words, sorted(set(places)))


def _find(db: sqlite3.Connection, table: str, wanted: Sequence[str], folded: str) -> list[int]:
    if not wanted:
        return []
    db.execute(f"REPLACE INTO {table}(rowid, text) VALUES (1, ?)", [folded])
    query = f"SELECT highlight({table}, 0, char(1), char(2)) FROM {table}(?)"
    row = db.execute(query, [" OR ".join(wanted)]).fetchone()
    return _marked(row[0]) if row else []


def _split(text: str) -> list[str]:
    """Words, each with the space that follows it."""
    text = " ".join(re.sub("[\0-\3]", " ", text).split())
    if text.isascii():
        return re.findall(r"\S+ ?", text)
    return re.findall(f"(?:[{_UNSPACED}][\u3099\u309a]?|[^ {_UNSPACED}]+) ?", text)


def _marked(highlighted: str) -> list[int]:
    places, inside = [], False
    for place, word in enumerate(highlighted.split("\3")):
        if inside or "\1" in word:
            places.append(place)
            inside = word.rfind("\1") >= word.rfind("\2")
    return places


def _passage(words: list[str], places: list[int]) -> str:
    marked = set(places)

    def variety(start: int) -> int:
        return len({fold(words[at]) for at in range(start, start + _SHOWN) if at in marked})

    start = max((max(place - _BEFORE, 0) for place in places[:200]), key=variety, default=0)
    end = min(start + _SHOWN, len(words))
    shown = ""
    for at in range(start, end):
        word = one_line(words[at], 80)
        space = " " if words[at].endswith(" ") else ""
        shown += f"«{word}»{space}" if at in marked else word + space
    shown = shown.replace("»«", "").replace("» «", " ").strip()
    if start:
        shown = f"…{shown}"
    if end < len(words):
        shown += "…"
    return shown
