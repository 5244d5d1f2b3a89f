"""Compare two listings of the public API, as `reference.py` writes them, and name the breaks."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_FIELD = re.compile(r"(?P<name>.+ (?:takes|gives) \S+?)(?P<optional>\?)?: (?P<type>.+)")
_FUNCTION = re.compile(r"(?P<name>[^(]+)\((?P<parameters>.*)\)")
_JSON_TYPES = {"any", "array", "boolean", "integer", "null", "number", "object", "string"}


@dataclass(frozen=True)
class Entry:
    """One line: a bare name, a function, or a field that something takes or gives."""

    name: str
    parameters: str | None = None
    type: str = ""
    required: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    position: int | None
    by_keyword: bool
    required: bool


def breaks(released: Iterable[str], current: Iterable[str]) -> list[str]:
    """Each way in which a program written against `released` could fail on `current`."""
    before, after = _parse(released), _parse(current)
    found = []
    for name, entry in before.items():
        if name not in after:
            found.append(f"{name}: is gone")
            continue
        found += [f"{name}: {change}" for change in _changes(entry, after[name])]
    for name, entry in after.items():
        is_new_argument = name not in before and " takes " in name
        if is_new_argument and entry.required and _parent(name) in before:
            found.append(f"{name}: is new and required")
    return found


def _parse(lines: Iterable[str]) -> dict[str, Entry]:
    entries = {}
    for line in lines:
        if match := _FIELD.fullmatch(line):
            entry = Entry(match["name"], type=match["type"], required=not match["optional"])
        elif match := _FUNCTION.fullmatch(line):
            entry = Entry(match["name"], parameters=match["parameters"])
        else:
            entry = Entry(line)
        entries[entry.name] = entry
    return entries


def _parent(name: str) -> str:
    """The object that holds an argument, or else its tool, prompt or command."""
    owner, _, path = name.partition(" takes ")
    outer = path.rpartition(".")[0].removesuffix("[]").removesuffix(".*")
    return f"{owner} takes {outer}" if outer else owner


def _changes(old: Entry, new: Entry) -> Iterator[str]:
    if " takes " in old.name:
        if new.required and not old.required:
            yield "has become required"
        if not _includes(new.type, old.type):
            yield f"took {old.type}, and now takes {new.type}"
    elif " gives " in old.name:
        if old.required and not new.required:
            yield "may now be absent"
        if not _includes(old.type, new.type):
            yield f"gave {old.type}, and now gives {new.type}"
    else:
        yield from _function_changes(old, new)


def _function_changes(old: Entry, new: Entry) -> Iterator[str]:
    if old.parameters is None:
        return
    if new.parameters is None:
        yield "is no longer a function"
        return
    before, after = _parameters(old.parameters), _parameters(new.parameters)
    if old.name.startswith(("hook ", "prompt ")):
        # These go by name alone, and a plugin names only the hook arguments that it wants.
        yield from (f"{name} is gone" for name in before if name not in after)
    else:
        yield from _signature_changes(before, after)


def _signature_changes(old: dict[str, Parameter], new: dict[str, Parameter]) -> Iterator[str]:
    by_position = {p.position: p for p in new.values()}
    matched = set()
    for before in old.values():
        after = new.get(before.name)
        if not before.by_keyword and not before.name.startswith("*"):  # its name is free
            after = by_position.get(before.position)
        if after is None:
            yield f"{before.name} is gone"
            continue
        matched.add(after.name)
        if before.position not in (None, after.position):
            yield f"{before.name} has moved"
        if before.by_keyword and not after.by_keyword:
            yield f"{before.name} can no longer be passed by name"
        if after.required and not before.required:
            yield f"{before.name} has become required"
    for after in new.values():
        if after.required and after.name not in matched:
            yield f"{after.name} is new and required"


def _parameters(text: str) -> dict[str, Parameter]:
    function = ast.parse(f"def f({text.replace('?', '=...')}): ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required_count = len(positional) - len(arguments.defaults)
    found = []
    for position, argument in enumerate(positional):
        by_keyword = argument in arguments.args
        found.append(Parameter(argument.arg, position, by_keyword, position < required_count))
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        found.append(Parameter(argument.arg, None, by_keyword=True, required=default is None))
    if arguments.vararg:
        found.append(Parameter("*args", len(positional), by_keyword=False, required=False))
    if arguments.kwarg:
        found.append(Parameter("**kwargs", None, by_keyword=False, required=False))
    # A private parameter is no promise, unless callers must pass it.
    return {p.name: p for p in found if p.required or not p.name.startswith("_")}


def _includes(wide: str, narrow: str) -> bool:
    """Whether every value of the type `narrow` is also one of `wide`."""
    if wide == "any":
        return True
    if wide.startswith("list of "):
        if narrow == "array":
            narrow = "list of any"
        if not narrow.startswith("list of "):
            return False
        return _includes(wide.removeprefix("list of "), narrow.removeprefix("list of "))
    if narrow.startswith("list of "):
        narrow = "array"
    if _is_enum(wide):
        return _is_enum(narrow) and set(narrow.split(" | ")) <= set(wide.split(" | "))
    if _is_enum(narrow):
        narrow = "string"
    allowed = set(wide.split(" or "))
    if "number" in allowed:
        allowed.add("integer")
    return set(narrow.split(" or ")) <= allowed


def _is_enum(type_: str) -> bool:
    return not _JSON_TYPES.issuperset(type_.split(" or "))
