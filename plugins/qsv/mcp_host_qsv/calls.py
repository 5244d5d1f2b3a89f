"""Matching a caller's named values to a command's usage, and spelling the command line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcp_host import ToolError, did_you_mean
from mcp_host_qsv.usage import Form, Usage, name_of

Value = str | list[str]


@dataclass
class Call:
    usage: Usage
    form: Form
    values: dict[str, Value]
    """Positionals and flags by name. A switch that is on holds ""."""
    declined: frozenset[str] = frozenset()
    """Switches that the caller turned off in so many words."""

    @property
    def command(self) -> str:
        return self.usage.command

    @property
    def label(self) -> str:
        return f"{self.command} {self.form.subcommand or ''}".strip()

    def has(self, *names: str) -> bool:
        return any(name in self.values for name in names)

    def text(self, name: str) -> str:
        return ",".join(listed(self.values.get(name, "")))

    def switch_on(self, name: str) -> None:
        """Add a switch if this qsv has it, unless the caller said no."""
        if name in self.usage.flags and name not in self.declined:
            self.values[name] = ""

    def words(self) -> list[str]:
        """`--flag=value` and `--` keep a value that starts with a dash from becoming a flag."""
        flags = []
        for name in filter(self.usage.flags.__contains__, self.values):
            flag = self.usage.flags[name]
            texts = listed(self.values[name]) if flag.repeats else [self.text(name)]
            flags += [
                f"{flag.spelling}={text}" if flag.placeholder else flag.spelling for text in texts
            ]
        positionals = [
            text
            for each in self.form.positionals
            if each.name in self.values
            for text in (listed(self.values[each.name]) if each.repeats else [self.text(each.name)])
        ]
        return [*self.label.split(), *flags, *["--"] * bool(positionals), *positionals]


def listed(value: Value) -> list[str]:
    return [value] if isinstance(value, str) else value


def bind(
    usage: Usage, given: Mapping[str, Any], input_file: str | None, implied: Mapping[str, str]
) -> Call:
    """`input_file` takes the first free place for an input. `implied` values fill other gaps."""
    named = _by_name(usage, given)
    forms = _forms_of(usage, named.pop("subcommand", None))
    values = {name: _value(usage, name, value) for name, value in named.items()}
    present = {name: value for name, value in values.items() if value is not None}
    complaints = []
    for form in sorted(forms, key=lambda form: -len(form.required_flags)):
        if form.required_flags <= present.keys() or len(forms) == 1:
            gaps = {p.name: implied[p.name] for p in form.positionals if p.name in implied}
            filled = gaps | present
            complaint = _place_input(form, filled, input_file) or _misfit(usage, form, filled)
            if not complaint:
                return Call(usage, form, filled, frozenset(values.keys() - present.keys()))
            complaints.append(complaint)
    shapes = "; ".join(form.text for form in forms)
    problem = complaints[0] if complaints else "lacks a required option"
    raise ToolError(f"qsv {usage.command} {problem}. Usage: {shapes}")


def _by_name(usage: Usage, given: Mapping[str, Any]) -> dict[str, Any]:
    shorts = {flag.short: flag.name for flag in usage.flags.values()}
    known = [*usage.positionals, *usage.flags, *["subcommand"] * bool(usage.subcommands)]
    named: dict[str, Any] = {}
    for key, value in given.items():
        name = shorts.get(key) or name_of(key)
        if name not in known:
            raise ToolError(
                f'qsv {usage.command} has no option "{key}".{did_you_mean(name, known)} '
                f"Known: {', '.join(known)}."
            )
        if value is not None and named.setdefault(name, value) != value:
            raise ToolError(f'"{name}" is given twice, with different values.')
    return named


def _forms_of(usage: Usage, subcommand: object) -> list[Form]:
    if forms := [form for form in usage.forms if form.subcommand == subcommand]:
        return forms
    near = did_you_mean(str(subcommand), usage.subcommands) if subcommand else ""
    problem = f'has no subcommand "{subcommand}"' if subcommand else 'needs a "subcommand"'
    raise ToolError(
        f"qsv {usage.command} {problem}.{near} Subcommands: {', '.join(usage.subcommands)}."
    )


def _value(usage: Usage, name: str, value: Any) -> Value | None:
    """None for a switch that is off."""
    if name in usage.flags and not usage.flags[name].placeholder:
        if str(value).lower() not in ("true", "false"):
            raise ToolError(f'"{name}" is a switch: pass true or false, not {value!r}.')
        return "" if str(value).lower() == "true" else None
    if value == []:
        raise ToolError(f'"{name}" is an empty list. Give it a value or leave it out.')
    return [_text(name, item) for item in value] if isinstance(value, list) else _text(name, value)


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str | int | float) and "\0" not in str(value):
        return str(value)
    raise ToolError(f'"{name}" takes text or a number, not {value!r:.60}.')


def _place_input(form: Form, values: dict[str, Value], input_file: str | None) -> str:
    places = [each for each in form.positionals if each.is_input]
    taken = [text for each in places for text in listed(values.get(each.name, []))]
    free = [each for each in places if each.repeats or each.name not in values]
    # Clients of qsv's own server send a join's left file as both input_file and input1.
    if input_file is None or (input_file in taken and all(p.name in values for p in places)):
        return ""
    if not free:
        return "has no place left for input_file" if places else "reads no input_file"
    name = free[0].name
    values[name] = [input_file, *listed(values.get(name, []))] if free[0].repeats else input_file
    return ""


def _misfit(usage: Usage, form: Form, values: Mapping[str, Value]) -> str:
    names = [each.name for each in form.positionals]
    if extra := [name for name in values if name not in names and name not in usage.flags]:
        return f'takes no "{extra[0]}" here'
    # An input that the usage calls optional would be read from stdin.
    needed = [each.name for each in form.positionals if each.required or each.is_input]
    missing = [name for name in (*needed, *sorted(form.required_flags)) if name not in values]
    shown = [
        "input_file" if name in ("input", "input1", "input_left") else name for name in missing
    ]
    return f"needs {', '.join(shown)}" if missing else ""
