"""What a function takes and returns, worked out from its annotations."""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, NotRequired, Self, cast

from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, to_jsonable_python
from typing_extensions import TypedDict, is_typeddict

from mcp_host.schema import arguments, json_schema
from mcp_host.schema.docstrings import original, parse_docstring
from mcp_host.schema.json_schema import Schema
from mcp_host.schema.json_values import is_content_type, is_tool_result


class Signature:
    """Validates a call's arguments, against the annotations or against `schema` if given.

    Parameters of `context_type` are filled by the host, and are no arguments. Each part is worked
    out on first use, so one that is given its `listed` schema costs nothing until it is called.
    """

    _derived: ClassVar[dict[object, Any]] = {}

    def __init__(
        self,
        function: Callable[..., Any],
        context_type: type,
        schema: Mapping[str, Any] | None = None,
        listed: Schema | None = None,
    ) -> None:
        self.function = function
        self.is_strict = True
        """If not, arguments are decoded and never refused."""
        self._context_type = context_type
        self._output: Schema | None = None
        self._given_schema = None if schema is None else dict(schema)
        self.input_schema = listed or self._listed_schema()

    @classmethod
    def of(cls, function: Callable[..., Any], context_type: type, listed: Schema | None) -> Self:
        """Deriving is most of the work of building a catalog, so a function's is done once."""
        plain = getattr(original(function), "__func__", original(function))
        if not inspect.isfunction(plain) or "<locals>" in plain.__qualname__:
            return cls(function, context_type, listed=listed)
        bound = frozenset(getattr(function, "keywords", ()))
        key = (plain, tuple(inspect.signature(function).parameters), bound)
        if key not in cls._derived:
            cls._derived[key] = cls(function, context_type, listed=listed)
        return cast(Self, cls._derived[key])

    def decode(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return arguments.decode(given, self._schema, strict=self.is_strict)

    def bind(self, given: Mapping[str, Any], context: object) -> dict[str, Any]:
        """The keywords to call the function with. Raises `ArgumentError`."""
        values: dict[str, Any] = self.decode(given)
        if self.is_strict:
            values = arguments.check(values, self._schema, self._adapter)
        for name in self._contexts:
            if name in values:
                raise arguments.ArgumentError(
                    [f'This tool cannot take an argument named "{name}".']
                )
        return values | dict.fromkeys(self._contexts, context)

    def output_schema(self, wrapper: type) -> Schema | None:
        """The schema of the structured result, where the return annotation gives it a shape.

        `wrapper[X]` has the schema of `X`.
        """
        returned: Any = self._hints.get("return")
        if typing.get_origin(returned) is wrapper:
            [returned] = typing.get_args(returned)
        if returned is wrapper:
            return None
        origin = typing.get_origin(returned) or returned
        if not isinstance(origin, type) or is_content_type(returned) or is_tool_result(returned):
            return None
        is_record = (
            issubclass(origin, BaseModel)
            or is_typeddict(origin)
            or dataclasses.is_dataclass(origin)
        )
        if not is_record and origin not in (list, int, float, bool):
            return None
        schema = self._output = self._output or _result_schema(returned)
        if is_record:
            return schema
        return {"type": "object", "properties": {"result": schema}, "required": ["result"]}

    def _listed_schema(self) -> Schema:
        if self._given_schema is None:
            return json_schema.for_input(self._schema)
        for name in self._contexts:
            if name in self._given_schema.get("properties", {}):
                raise TypeError(
                    f'the argument "{name}" is named like the Context parameter; rename that'
                )
        return json_schema.without_booleans(self._given_schema)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return _type_hints(self.function)

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def _contexts(self) -> list[str]:
        hints, wanted = self._hints, self._context_type
        return [p.name for p in self._parameters if _is_of_type(hints.get(p.name), wanted)]

    @property
    def _arguments(self) -> list[inspect.Parameter]:
        bound = self.function.keywords if isinstance(self.function, partial) else {}
        return [p for p in self._parameters if p.name not in self._contexts and p.name not in bound]

    @cached_property
    def _adapter(self) -> TypeAdapter[Any] | None:
        if self._given_schema is not None:
            return None
        fields = {p.name: _field(p, self._hints.get(p.name, Any)) for p in self._arguments}
        return TypeAdapter(TypedDict("Arguments", fields))  # type: ignore[operator]

    @cached_property
    def _schema(self) -> Schema:
        if self._adapter is None:
            return self._given_schema or {}
        schema = json_schema.derive(self._adapter, "validation")
        described = parse_docstring(self.function).arguments
        for parameter in self._arguments:
            part = schema["properties"][parameter.name]
            if _has_plain_default(parameter):
                with suppress(PydanticSerializationError):  # a sentinel has no JSON form
                    part["default"] = to_jsonable_python(parameter.default)
            if parameter.name in described:
                part["description"] = described[parameter.name]
        return schema


def _result_schema(returned: Any) -> Schema:
    return json_schema.for_output(json_schema.derive(TypeAdapter(returned), "serialization"))


def _type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    function = original(function)
    plain = inspect.isroutine(function) or inspect.isclass(function)
    return typing.get_type_hints(
        function if plain else type(function).__call__, include_extras=True
    )


def _is_of_type(annotation: Any, wanted: type) -> bool:
    return annotation is wanted or wanted in typing.get_args(annotation)


def _field(parameter: inspect.Parameter, annotation: Any) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(
            f'The parameter "{parameter}" cannot be passed by name. '
            "Name each one, or give the tool an input_schema."
        )
    if isinstance(parameter.default, FieldInfo):
        return Annotated[annotation, parameter.default]
    # Python fills in a plain default itself, which is quicker than telling pydantic of it.
    return NotRequired[annotation] if _has_plain_default(parameter) else annotation


def _has_plain_default(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty and not isinstance(parameter.default, FieldInfo)
