"""The comparison that guards the release lets the API grow, and sees each kind of break."""

import pytest

from compatibility import breaks


def compare(released, current):
    """Lines are separated by semicolons. The tool `t` and the command `c` are in both."""
    both = ["tool t", "command c"]
    return breaks([*both, *released.split("; ")], [*both, *current.split("; ")])


@pytest.mark.parametrize(
    ("released", "current"),
    [
        ("m.f", "m.f; m.g(a)"),
        ("m.f(a)", "m.f(a, b?, *, c?)"),
        ("m.f(a)", "m.f(a?)"),
        ("m.f(*, a, b?)", "m.f(b?, *, c?, a)"),
        ("m.f(a, /, **rest)", "m.f(b, /, **others)"),
        ("m.f(_private?)", "m.f()"),
        ("hook h(host)", "hook h(settings, host)"),
        ("tool t takes a: string", "tool t takes a?: string; tool t takes b?: string"),
        ("tool t takes a: string", "tool t takes a: string or array"),
        ("tool t takes a: integer", "tool t takes a: number"),
        ("tool t takes a: object", "tool t takes a: any"),
        ("tool t takes a: x | y", "tool t takes a: y | z | x"),
        ("tool t takes a: x | y", "tool t takes a: string"),
        ("tool t takes a: list of string", "tool t takes a: list of string or object"),
        ("tool t takes a: list of string", "tool t takes a: string or array"),
        ("tool t", "tool t takes a?: list of object; tool t takes a[].key: string"),
        ("tool t", "tool u; tool u takes a: string"),
        ("tool t gives a?: string or null", "tool t gives a: string; tool t gives b: string"),
        ("command c takes --a?: x | y", "command c takes --a?: x | y | z"),
    ],
)
def test_growth_passes(released, current):
    assert compare(released, current) == []


@pytest.mark.parametrize(
    ("released", "current", "message"),
    [
        ("m.f", "m.g", "m.f: is gone"),
        ("setting a.b", "setting a.c", "a.b: is gone"),
        ("m.f()", "m.f", "no longer a function"),
        ("m.f(a, b?)", "m.f(a, c?)", "b is gone"),
        ("m.f(a, b?)", "m.f(a, c?, b?)", "b has moved"),
        ("m.f(a, b)", "m.f(b, a)", "a has moved"),
        ("m.f(a)", "m.f(*, a)", "a has moved"),
        ("m.f(a)", "m.f(a, /)", "a can no longer be passed by name"),
        ("m.f(*rest)", "m.f(a?, *rest)", "*args has moved"),
        ("m.f(**rest)", "m.f()", "**kwargs is gone"),
        ("m.f(a?)", "m.f(a)", "a has become required"),
        ("m.f(a)", "m.f(a, *, b)", "b is new and required"),
        ("hook h(settings, host)", "hook h(host)", "settings is gone"),
        ("prompt p()", "prompt p(a); prompt p takes a: string", "a: is new and required"),
        ("tool t takes a?: string", "tool t", "a: is gone"),
        ("tool t takes a?: string", "tool t takes a: string", "has become required"),
        ("tool t", "tool t takes a: string", "a: is new and required"),
        ("tool t takes a: number", "tool t takes a: integer", "now takes integer"),
        ("tool t takes a: x | y", "tool t takes a: x", "now takes x"),
        ("tool t takes a: string", "tool t takes a: x | y", "now takes x | y"),
        ("tool t takes a: string or array", "tool t takes a: list of string", "now takes list"),
        ("tool t takes a: list of any", "tool t takes a: list of string", "now takes list"),
        ("tool t gives a: string", "tool t gives a?: string", "may now be absent"),
        ("tool t gives a: string", "tool t gives a: string or null", "now gives string or null"),
        ("command c takes --a?: boolean", "command c takes --a?: string", "now takes string"),
        ("command c", "command c takes #1: string", "#1: is new and required"),
    ],
)
def test_a_break_is_named(released, current, message):
    assert message in "\n".join(compare(released, current))


@pytest.mark.parametrize("key", ["a.key", "a[].key", "a.*.key"])
def test_a_new_required_key_in_a_released_object_is_a_break(key):
    released = "tool t takes a?: object"
    assert compare(released, f"{released}; tool t takes {key}?: string") == []
    assert compare(released, f"{released}; tool t takes {key}: string") == [
        f"tool t takes {key}: is new and required"
    ]
