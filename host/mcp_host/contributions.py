"""What hooks return: plain data that describes tools, resources, prompts, hints and findings."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, Literal, TypeVar, get_args

from mcp_host.errors import did_you_mean
from mcp_host.schema.docstrings import original, parse_docstring

Data = TypeVar("Data")

Capabilities = Mapping[str, Any]
"""The value of every capability that was found, by name."""

_Candidates = Iterable[str] | Awaitable[Iterable[str]]
Completer = Callable[[str], _Candidates] | Callable[[], _Candidates]
"""Returns candidates for an argument. The host keeps those that contain what was typed."""

HintKind = Literal["use_when", "pattern", "caution", "performance"]

APPS_EXTENSION = "io.modelcontextprotocol/ui"
WIDGET_SCHEME = "ui://"
WIDGET_MIME_TYPE = "text/html;profile=mcp-app"

# The strictest rule among the common clients.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class Found:
    """A capability is there. Later hooks get `value`, and the status report shows it."""

    value: Any = True


@dataclass(frozen=True)
class Missing:
    """A capability is absent: why, and what the user can do about it."""

    reason: str
    fix: str = ""


@dataclass(frozen=True)
class Paging:
    """Which parts of a tool's result must stay true when the host cuts it to the budget."""

    items: str = "rows"
    """The result key whose list or text is cut."""
    _: KW_ONLY
    count: str | None = None
    """The result key that counts the items in this reply."""
    more: str | None = None
    """The result key that is true when items remain."""
    offset: str | None = None
    """The argument that skips items. Without one, the whole result is saved to a file."""


@dataclass
class Contribution:
    """What tools, resources and prompts share. Name and description default to the function's."""

    function: Callable[..., Any]
    _: KW_ONLY
    name: str = ""
    description: str = ""
    requires: Collection[str] = ()
    input_schema: Mapping[str, Any] | None = None
    """For a generated one: served as it is, and the function gets the arguments as keywords."""
    optional: bool = False
    """If it is malformed or its name is taken, skip it with a warning and serve the rest."""

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"{type(self).__name__} needs a function, not {self.function!r}.")
        self.name = self.name or getattr(original(self.function), "__name__", "")
        self.description = self.description or parse_docstring(self.function).description
        self.requires = _names(self.requires)


@dataclass(kw_only=True)
class Tool(Contribution):
    """A typed function, sync or async, that a model can call."""

    read_only: bool = False
    """It changes none of the user's data. Only such tools are served under `--read-only`."""
    writes_with: Collection[str] = ()
    """The arguments, such as `output_file`, that make an otherwise read-only tool write."""
    destructive: bool = True
    """When it writes, it may replace or remove data."""
    idempotent: bool = False
    open_world: bool | None = None
    """It reaches beyond this machine. None leaves that unsaid."""
    title: str | None = None
    paging: Paging | None = None
    output_schema: Mapping[str, Any] | None = None
    requires_client: Collection[str] = ()
    """Client capabilities, such as "elicitation", without which a call is refused at once."""
    widget: str | None = None
    """The `ui://` resource that a client with MCP Apps shows for this tool's results."""
    meta: Mapping[str, Any] | None = None
    """The `_meta` of its listing."""
    priority: int = 0
    """Above 0, a compact tool list shows it while there is room, the highest first."""
    covered_by: Collection[str] = ()
    """Tools that do its job. While one is served, the standard list leaves this one out."""
    listed_with: Collection[str] = ()
    """Capabilities without which the standard list leaves it out, unless --plugins names it."""
    changes_session: bool = False
    """It is `read_only` for data but changes how later calls behave, which clients are told."""
    checks_own_arguments: bool = False
    """The host then only decodes them by `input_schema`, as for the tool of another server."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.writes_with = _names(self.writes_with)
        self.covered_by = _names(self.covered_by)
        self.listed_with = _names(self.listed_with)
        self.requires_client = _names(self.requires_client)
        if not _NAME.fullmatch(self.name):
            raise ValueError(
                f'Clients refuse the tool name "{self.name}". '
                "Pass name= with up to 64 letters, digits, _ and -."
            )
        if self.widget is not None and not self.widget.startswith(WIDGET_SCHEME):
            raise ValueError(
                f'The widget of "{self.name}" must be a URI such as "ui://notes/list.html".'
            )


@dataclass(kw_only=True)
class Resource(Contribution):
    """Data at a URI. A `{variable}` in the URI makes it a template and becomes an argument."""

    uri: str
    mime_type: str | None = None
    complete: Mapping[str, Completer] = field(default_factory=dict)
    instances: Callable[[], Iterable[str]] | None = None
    """For a template: returns the URIs to list as resources right now."""
    meta: Mapping[str, Any] | None = None
    """The `_meta` of its listing and of its content, such as a widget's content policy."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", self.uri):
            raise ValueError(f'The URI "{self.uri}" needs a scheme, as in "notes://all".')
        if self.mime_type is None and self.uri.startswith(WIDGET_SCHEME):
            self.mime_type = WIDGET_MIME_TYPE


@dataclass(kw_only=True)
class Prompt(Contribution):
    """A function that returns text, or a list of texts, content blocks and `Message`s."""

    complete: Mapping[str, Completer] = field(default_factory=dict)


@dataclass(frozen=True)
class Result(Generic[Data]):
    """What a tool returns to send data and blocks together. `Result[Chart]` gives a schema."""

    data: Data
    """The structured content, or None."""
    _: KW_ONLY
    content: Sequence[Any] = ()
    """Texts and MCP content blocks. If there is no text among them, the data is sent as one."""
    meta: Mapping[str, Any] | None = None
    """The result's `_meta`, which a widget gets and the model does not."""
    is_error: bool = False


@dataclass(frozen=True)
class Message:
    """One message of a prompt: text or an MCP content block."""

    content: Any
    role: Literal["user", "assistant"] = "user"


@dataclass(frozen=True)
class Hint:
    """Advice for the tool `on`. It is dropped while a `[[tool]]` that it names is absent."""

    on: str
    kind: HintKind
    text: str
    _: KW_ONLY
    requires: Collection[str] = ()

    def __post_init__(self) -> None:
        kinds = get_args(HintKind)
        if self.kind not in kinds:
            raise ValueError(
                f'No hint kind "{self.kind}".{did_you_mean(self.kind, kinds)} '
                f"Kinds: {', '.join(kinds)}."
            )
        if not isinstance(self.on, str) or not isinstance(self.text, str):
            raise TypeError("A hint's `on` is one tool's name, and its `text` is a string.")
        object.__setattr__(self, "requires", _names(self.requires))


def _names(names: Collection[str]) -> frozenset[str]:
    return frozenset([names] if isinstance(names, str) else map(str, names))
