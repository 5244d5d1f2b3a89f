"""Matching a caller's named values to a command's usage, and spelling the command line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcp_host import ToolError, did_you_mean
from mcp_host_qsv.binary.usage import Flag, Form, Positional, Usage, name_of

Value = str | list[str]


@dataclass
class Call:
    usage: Usage
    form: Form
    values: dict[str, Value]
    """Positionals and flags by name. A switch that is on holds ""."""
    switched_off: frozenset[str] = frozenset()
    """Switches that the caller set to false."""

    @property
    def command(self) -> str:
        return self.usage.command

    @property
    def label(self) -> str:
        return f"{self.command} {self.form.subcommand or ''}".strip()

    def has(self, *names: str) -> bool:
        return any(name in self.values for name in names)

    def text(self, name: str) -> str:
        return ",".join(as_list(self.values.get(name, "")))

    def switch_on(self, name: str) -> None:
        """Add a switch if this qsv has it, unless the caller said no."""
        if name in self.usage.flags and name not in self.switched_off:
            self.values[name] = ""

    def argv(self) -> list[str]:
        """`--flag=value` and `--` keep a value that starts with a dash from becoming a flag."""
        argv = self.label.split()
        for name in self.values:
            flag = self.usage.flags.get(name)
            if flag and flag.placeholder:
                argv += [f"{flag.spelling}={text}" for text in self._texts(flag)]
            elif flag:
                argv.append(flag.spelling)
        positionals = []
        for positional in self.form.positionals:
            if self.has(positional.name):
                positionals += self._texts(positional)
        if positionals:
            argv += ["--", *positionals]
        return argv

    def _texts(self, parameter: Flag | Positional) -> list[str]:
        if parameter.repeats:
            return as_list(self.values[parameter.name])
        return [self.text(parameter.name)]


def as_list(value: Value) -> list[str]:
    return [value] if isinstance(value, str) else value


def bind(
    usage: Usage, given: Mapping[str, Any], input_file: str | None, implied: Mapping[str, str]
) -> Call:
    """`input_file` takes the first free place for an input. `implied` values fill other gaps."""
    named = _by_name(usage, given)
    forms = _forms_of(usage, named.pop("subcommand", None))
    values = {name: _value(usage, name, value) for name, value in named.items()}
    present = {name: value for name, value in values.items() if value is not None}
    problems = []
    for form in sorted(forms, key=lambda form: -len(form.required_flags)):
        if form.required_flags <= present.keys() or len(forms) == 1:
            gaps = {p.name: implied[p.name] for p in form.positionals if p.name in implied}
            filled = gaps | present
            problem = _place_input(form, filled, input_file) or _mismatch(usage, form, filled)
            if not problem:
                return Call(usage, form, filled, frozenset(values.keys() - present.keys()))
            problems.append(problem)
    problem = problems[0] if problems else "lacks a required option"
    usage_lines = "; ".join(form.text for form in forms)
    raise ToolError(f"qsv {usage.command} {problem}. Usage: {usage_lines}")


def set_once(values: dict[str, Any], name: str, value: Any) -> None:
    if values.setdefault(name, value) != value:
        raise ToolError(f'"{name}" is given twice, with different values.')


def _by_name(usage: Usage, given: Mapping[str, Any]) -> dict[str, Any]:
    shorts = {flag.short: flag.name for flag in usage.flags.values()}
    known = [*usage.argument_names, *usage.flags]
    named: dict[str, Any] = {}
    for key, value in given.items():
        name = shorts.get(key) or name_of(key)
        if name not in known:
            raise ToolError(
                f'qsv {usage.command} has no option "{key}".{did_you_mean(name, known)} '
                f"Known: {', '.join(known)}."
            )
        if value is not None:
            set_once(named, name, value)
    return named


def _forms_of(usage: Usage, subcommand: object) -> list[Form]:
    if forms := [form for form in usage.forms if form.subcommand == subcommand]:
        return forms
    problem = 'needs a "subcommand".'
    if subcommand:
        near = did_you_mean(str(subcommand), usage.subcommands)
        problem = f'has no subcommand "{subcommand}".{near}'
    raise ToolError(f"qsv {usage.command} {problem} Subcommands: {', '.join(usage.subcommands)}.")


def _value(usage: Usage, name: str, value: Any) -> Value | None:
    """None for a switch that is off."""
    if name in usage.flags and not usage.flags[name].placeholder:
        if str(value).lower() not in ("true", "false"):
            raise ToolError(f'"{name}" is a switch: pass true or false, not {value!r}.')
        return "" if str(value).lower() == "true" else None
    if value == []:
        raise ToolError(f'"{name}" is an empty list. Give it a value or leave it out.')
    if isinstance(value, list):
        return [_text(name, item) for item in value]
    return _text(name, value)


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str | int | float) and "\0" not in str(value):
        return str(value)
    raise ToolError(f'"{name}" takes text or a number, not {value!r:.60}.')


def _place_input(form: Form, values: dict[str, Value], input_file: str | None) -> str:
    """Put `input_file` among the values, or say why it has no place."""
    if input_file is None:
        return ""
    inputs = [each for each in form.positionals if each.is_input]
    if not inputs:
        return "reads no input_file"
    # Clients of qsv's own server send a join's left file as both input_file and input1.
    all_given = all(each.name in values for each in inputs)
    if all_given and any(input_file in as_list(values[each.name]) for each in inputs):
        return ""
    for each in inputs:
        if each.repeats:
            values[each.name] = [input_file, *as_list(values.get(each.name, []))]
            return ""
        if each.name not in values:
            values[each.name] = input_file
            return ""
    return "has no place left for input_file"


def _mismatch(usage: Usage, form: Form, values: Mapping[str, Value]) -> str:
    positionals = [each.name for each in form.positionals]
    for name in values:
        if name not in positionals and name not in usage.flags:
            return f'takes no "{name}" here'
    # An input that the usage calls optional would be read from stdin.
    needed = [each.name for each in form.positionals if each.required or each.is_input]
    missing = []
    for name in (*needed, *sorted(form.required_flags)):
        if name not in values:
            missing.append("input_file" if name in ("input", "input1", "input_left") else name)
    return f"needs {', '.join(missing)}" if missing else ""
