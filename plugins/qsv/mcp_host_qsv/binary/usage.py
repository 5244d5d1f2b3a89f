"""What a command takes, read from its own `--help`, which is written for docopt."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_FLAG_LINE = re.compile(
    r"^ {0,8}(?=-)(?:(?P<short>-\w)(?![\w-]),? *)?(?P<long>--\w[\w-]*)?"
    r"(?:[ =]<(?P<placeholder>[^>]+)>)?(?=\s|$)",
    re.MULTILINE,
)
_TOKEN = re.compile(r"--?\w[\w-]*(?:=<[^>]+>)?|<[^>]+>|\.\.\.|[][()|]|\w[\w-]*")
_DEFAULT = re.compile(r"\[default: (.*)\]")


@dataclass(frozen=True)
class Flag:
    name: str
    """As callers write it: `ignore_case` for `--ignore-case`."""
    spelling: str
    short: str | None
    placeholder: str | None
    """What the help calls its value. A switch has none."""
    description: str
    default: str | None
    repeats: bool = False


@dataclass(frozen=True)
class Positional:
    name: str
    required: bool
    repeats: bool = False

    @property
    def is_input(self) -> bool:
        return bool(re.fullmatch(r"input(\d|_left|_right)?", self.name))


@dataclass(frozen=True)
class Form:
    """One line below `Usage:`."""

    text: str
    subcommand: str | None
    positionals: tuple[Positional, ...]
    required_flags: frozenset[str]
    repeating_flags: frozenset[str]


@dataclass(frozen=True)
class Usage:
    command: str
    text: str
    forms: tuple[Form, ...]
    flags: Mapping[str, Flag]

    @property
    def subcommands(self) -> list[str]:
        return list(dict.fromkeys(form.subcommand for form in self.forms if form.subcommand))

    @property
    def argument_names(self) -> list[str]:
        """What a caller can give besides flags."""
        if self.subcommands:
            return ["subcommand", *self.positionals]
        return list(self.positionals)

    @property
    def positionals(self) -> dict[str, Positional]:
        return {each.name: each for form in self.forms for each in form.positionals}


def parse_usage(command: str, text: str) -> Usage:
    """Raises `ValueError` for a text without a usage section."""
    section = re.search(r"^Usage:\s*\n((?:.*\S.*(?:\n|\Z))+)", text, re.MULTILINE)
    if section is None:
        raise ValueError(f"`qsv {command} --help` has no usage section")
    flags = {flag.name: flag for flag in _flags(text[section.end() :]) if flag.name != "help"}
    lines = [" ".join(line.split()) for line in re.split(r"(?m)^\s*(?=qsv\w* )", section[1])]
    forms = tuple(_form(line, flags) for line in lines if line and "--help" not in line)
    for form in forms:
        for name in form.repeating_flags:
            flags[name] = replace(flags[name], repeats=True)
    return Usage(command, text, forms, flags)


def name_of(spelling: str) -> str:
    return spelling.strip("<>").lstrip("-").replace("-", "_")


def first_sentence(text: str) -> str:
    return re.split(r"(?<!e\.g|i\.e)\.(?:\s|$)| ?[\[(]default:", text, maxsplit=1)[0]


def _flags(text: str) -> Iterator[Flag]:
    starts = [match for match in _FLAG_LINE.finditer(text) if match["long"] or match["short"]]
    ends = [match.start() for match in starts[1:]] + [len(text)]
    for match, end in zip(starts, ends, strict=False):
        # An unindented line is the heading of the next section.
        body = re.split(r"\n(?=\S)", text[match.end() : end])[0].replace("\u200e", "")
        default = _DEFAULT.search(body)
        spelling = match["long"] or match["short"]
        yield Flag(
            name=name_of(spelling),
            spelling=spelling,
            short=match["short"],
            placeholder=match["placeholder"],
            description=" ".join(body.split()),
            default=default[1].strip() if default else None,
        )


def _form(line: str, flags: Mapping[str, Flag]) -> Form:
    by_spelling = {word: flag for flag in flags.values() for word in (flag.spelling, flag.short)}
    positionals: list[Positional] = []
    required_flags, repeating_flags = set(), set()
    subcommand, flag, value_follows = None, None, False
    for token, required in _tokens(line)[2:]:
        if token.startswith("-"):
            flag = by_spelling.get(token.partition("=")[0])
            value_follows = bool(flag and flag.placeholder) and "=" not in token
            if flag and required:
                required_flags.add(flag.name)
        elif token == "..." and flag:
            repeating_flags.add(flag.name)
        elif token == "...":
            positionals[-1] = replace(positionals[-1], repeats=True)
        elif value_follows:
            value_follows = False
        elif token.startswith("<"):
            positionals.append(Positional(name_of(token), required))
            flag = None
        elif token != "options":
            subcommand = subcommand or token
    return Form(
        line, subcommand, tuple(positionals), frozenset(required_flags), frozenset(repeating_flags)
    )


def _tokens(line: str) -> list[tuple[str, bool]]:
    """Each word, and whether it is required: outside `[ ]` and not one of several choices."""
    groups: list[list[tuple[str, bool]]] = [[]]
    for token in _TOKEN.findall(line):
        if token in "[(":
            groups.append([])
        elif token in "])" and len(groups) > 1:
            group = groups.pop()
            is_optional = token == "]" or ("|", True) in group
            for word, required in group:
                if word != "|":
                    groups[-1].append((word, required and not is_optional))
        else:
            groups[-1].append((token, True))
    return groups[0]
