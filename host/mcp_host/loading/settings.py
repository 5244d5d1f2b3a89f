"""Settings from the config file, the environment and the command line. The later one wins."""

import codecs
import json
import logging
import os
import re
import tempfile
import tomllib
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

import platformdirs
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from mcp_host.errors import StartupError, did_you_mean
from mcp_host.loading.addresses import HostNames, OAuthScope, Origins, PrivateUrl

logger = logging.getLogger("mcp_host")
Model = TypeVar("Model", bound=BaseModel)

CONFIG_VERSION = 1

_FOLDERS: dict[str, Callable[[], object]] = {
    "HOME": Path.home,
    "USERPROFILE": Path.home,
    "DESKTOP": platformdirs.user_desktop_dir,
    "DOCUMENTS": platformdirs.user_documents_dir,
    "DOWNLOADS": platformdirs.user_downloads_dir,
    "TEMP": tempfile.gettempdir,
    "TMPDIR": tempfile.gettempdir,
}
_FOLDER_VARIABLE = re.compile(rf"\$\{{({'|'.join(_FOLDERS)})\}}|\$(HOME)\b")


@dataclass(frozen=True)
class Env:
    """Another environment variable for a setting: `Annotated[int, Env("OLD_NAME")]`."""

    name: str


class HostSettings(BaseModel):
    roots: list[Path] = Field(default=[], description="Folders that tools may use (`--root`).")
    allow_hidden: list[Annotated[str, Field(pattern=r"^[^/\\]+$")]] = Field(
        default=[], description="Names with a leading dot that tools may use, such as `.data`."
    )
    plugins: list[str] | None = Field(default=None, description="Plugins to load; all if unset.")
    middleware: list[str] = Field(
        default=[], description="Plugins whose middleware must wrap every call, outermost first."
    )
    read_only: bool = Field(default=False, description="Serve only tools that change nothing.")
    tools: list[str] = Field(default=[], description="Serve only tools that match these globs.")
    exclude_tools: list[str] = Field(default=[], description="Hide tools that match these globs.")
    tool_list: Literal["standard", "full", "compact"] = Field(
        default="standard",
        description="`standard` leaves out tools whose job another does. `compact` lists at most "
        "12, and a search for the rest.",
    )
    separate_writes: bool = Field(
        default=False, description="List tools that can also save as read-only, and one that saves."
    )
    max_result_bytes: int = Field(default=60_000, ge=4000, description="Size of the largest reply.")
    max_media_bytes: int = Field(
        default=80_000, ge=0, description="Room in a reply, beyond that, for images and `_meta`."
    )
    timeout_seconds: float = Field(default=120, gt=0, description="How long a call may run.")
    hook_timeout_seconds: float = Field(
        default=15, gt=0, description="How long a plugin's import or one of its hooks may take."
    )
    max_concurrent_calls: int = Field(default=8, ge=1, description="Calls that run at once.")
    max_queued_calls: int = Field(
        default=128, ge=0, description="Calls that wait their turn; more are refused."
    )
    cache_dir: Annotated[Path | None, Env("MCP_HOST_CACHE_DIR")] = Field(
        default=None, description="The cache; by default in the user's cache folder."
    )
    cache_max_bytes: int = Field(default=8 << 30, ge=0, description="Size of the cache.")
    cache_max_days: float = Field(default=30, gt=0, description="How long unused entries stay.")
    state_dir: Annotated[Path | None, Env("MCP_HOST_STATE_DIR")] = Field(
        default=None, description="Where versions are kept; by default in the user's state folder."
    )
    keep_versions: bool = Field(default=True, description="Keep what a write replaces, for undo.")
    versions_max_bytes: int = Field(default=4 << 30, ge=0, description="Size of all kept versions.")
    versions_max_days: float = Field(default=30, gt=0, description="How long a version is kept.")
    legacy_encodings: list[str] = Field(
        default=["cp1252"], description="What a text file may be in if it is not Unicode."
    )
    max_unpacked_bytes: int = Field(
        default=2 << 30, ge=1, description="What a workbook or an archive may unpack to."
    )
    max_worker_memory_mb: int = Field(
        default=2048, ge=64, description="Memory for converting one file or drawing one chart."
    )
    max_pattern_files: int = Field(
        default=5000, ge=1, description="Files that a pattern such as `*.csv` may match."
    )
    allowed_hosts: HostNames = Field(
        default=[], description="HTTP: names that clients may use, besides localhost and addresses."
    )
    allowed_origins: Origins = Field(
        default=[], description="HTTP: web pages that may call, such as https://chat.example.com."
    )
    max_request_bytes: int = Field(
        default=4 << 20, ge=1000, description="HTTP: size of the largest request."
    )
    stateless: bool = Field(
        default=False, description="HTTP: keep no sessions, so that any replica can answer."
    )
    session_idle_seconds: float = Field(
        default=1800, gt=0, allow_inf_nan=False, description="HTTP: how long an idle session lasts."
    )
    shutdown_seconds: float = Field(
        default=5, ge=0, description="HTTP: how long calls may go on after SIGTERM."
    )
    log_arguments: bool = Field(default=False, description="HTTP: log each call's arguments too.")
    public_url: PrivateUrl | None = Field(
        default=None, description="HTTP: the endpoint's address, as https://mcp.example.com/mcp."
    )
    oauth_issuer: PrivateUrl | None = Field(
        default=None, description="HTTP: accept the access tokens of this OAuth issuer."
    )
    oauth_audience: str | None = Field(
        default=None, description="OAuth: a token's `aud`, if that is not `public_url`."
    )
    oauth_read_scope: OAuthScope = Field(
        default="mcp:read", description="OAuth: lets a caller read."
    )
    oauth_write_scope: OAuthScope = Field(
        default="mcp:write", description="OAuth: lets a caller read and write."
    )
    oauth_advertised_scopes: list[OAuthScope] = Field(
        default=[], description="OAuth: the scopes that clients ask for, if not those two."
    )

    @model_validator(mode="after")
    def _complete_oauth(self) -> Self:
        if self.oauth_issuer and not urlsplit(self.public_url or "").path.strip("/"):
            raise ValueError(
                "oauth_issuer needs public_url: the whole address that clients are given, "
                "such as https://mcp.example.com/mcp"
            )
        return self

    @field_validator("legacy_encodings")
    @classmethod
    def _known_encodings(cls, names: list[str]) -> list[str]:
        try:
            for name in names:
                codecs.lookup(name)
        except LookupError as error:
            raise ValueError(f"{error}. Common ones: cp1252, cp1251, cp932, gbk") from None
        return names


def expand_path(text: str) -> Path:
    """Expand `~` and the folder variables. Any other `$` is part of the name."""
    expanded = _FOLDER_VARIABLE.sub(lambda m: str(_FOLDERS[m[1] or m[2]]()), text)
    return Path(os.path.expanduser(expanded))


def default_config_file() -> Path:
    return platformdirs.user_config_path("mcp-host", appauthor=False) / "mcp-host.toml"


class SettingsReader:
    """Everything that the user set, read into one section's model at a time."""

    def __init__(
        self,
        sections: Collection[str],
        config_file: Path | None,
        environment: Mapping[str, str],
        overrides: Mapping[str, Any],
    ) -> None:
        self.config_file = config_file
        self._sections = {"host", *sections}
        self._environment = {name: value for name, value in environment.items() if value}
        self._overrides = overrides
        self._config = _read_config(config_file) if config_file else {}
        for name in self._config.keys() - self._sections:
            self._check_unknown_section(name)
        for name in self._environment:
            self._warn_if_misspelt(name)
        for name in overrides:
            section, dot, _ = name.partition(".")
            if not dot:
                raise StartupError(f"--set {name} needs its plugin's name, as in host.{name}.")
            if section not in self._sections:
                near = did_you_mean(section, self._sections)
                raise StartupError(f'--set {name}: no plugin "{section}" is installed.{near}')

    def read(self, section: str, model: type[Model]) -> Model:
        fields = model.model_fields
        values, origins = {}, {}
        for key, value, origin, base in self._given(section, fields):
            if key not in fields:
                raise StartupError(
                    f'{origin}: {section} has no setting "{key}".{did_you_mean(key, fields)} '
                    f"Settings: {', '.join(fields) or 'none'}."
                )
            values[key], origins[key] = _convert(value, fields[key].annotation, base), origin
        try:
            return model.model_validate(values, by_name=True, extra="forbid")
        except ValidationError as error:
            problem = error.errors()[0]
            key = str(problem["loc"][0]) if problem["loc"] else ""
            if problem["type"] == "missing" and len(problem["loc"]) == 1:
                raise UnsetError(f"{section}.{key}") from None
            origin = f" (from {origins[key]})" if key in origins else ""
            place = ".".join([section, *map(str, problem["loc"])])
            message = problem["msg"].removeprefix("Value error, ")
            raise StartupError(f"Setting {place}{origin}: {message}.") from None

    def _check_unknown_section(self, name: str) -> None:
        """One file serves every installation, so a plugin that is not installed is no error."""
        near = did_you_mean(name, self._sections)
        # Ignoring a slip such as [hosts] would drop read_only, or the roots.
        if did_you_mean(name, ["host"]) and self._config[name].keys() & HostSettings.model_fields:
            raise StartupError(f"{self.config_file} has a section [{name}].{near}")
        logger.warning(
            "Ignoring [%s] in %s: no such plugin is installed.%s", name, self.config_file, near
        )

    def _warn_if_misspelt(self, variable: str) -> None:
        typed = re.match(r"MCP_HOST_([A-Z0-9]+)_", variable)
        is_known = typed and variable.startswith(tuple(map(_prefix, self._sections)))
        if typed and not is_known and (near := did_you_mean(typed[1], self._sections)):
            logger.warning("Ignoring %s: no such plugin is installed.%s", variable, near)

    def _given(
        self, section: str, fields: Mapping[str, FieldInfo]
    ) -> Iterator[tuple[str, Any, str, Path]]:
        """Key, value, where it was set and where its relative paths start; weakest first."""
        here = Path()
        if self.config_file:
            for key, value in self._config.get(section, {}).items():
                yield key, value, str(self.config_file), self.config_file.parent
        for key, info in fields.items():
            for alias in info.metadata:
                if isinstance(alias, Env) and alias.name in self._environment:
                    yield key, self._environment[alias.name], alias.name, here
        prefix = _prefix(section)
        longer = tuple(
            p for p in map(_prefix, self._sections) if p.startswith(prefix) and p != prefix
        )
        for name, value in self._environment.items():
            if name.startswith(prefix) and not name.startswith(longer):
                key = name.removeprefix(prefix).lower()
                yield next((f for f in fields if f.lower() == key), key), value, name, here
        for name, value in self._overrides.items():
            if name.startswith(f"{section}."):
                yield name.removeprefix(f"{section}."), value, f"--set {name}", here


class UnsetError(StartupError):
    """A setting without a default was not given."""

    def __init__(self, setting: str) -> None:
        self.reason = f"The setting {setting} has no value."
        self.fix = f"Pass --set {setting}=VALUE."
        super().__init__(f"{self.reason} {self.fix}")


def _prefix(section: str) -> str:
    return f"MCP_HOST_{re.sub(r'[^A-Z0-9]', '_', section.upper())}_"


def _read_config(file: Path) -> dict[str, dict[str, Any]]:
    try:
        config = tomllib.loads(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise StartupError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise StartupError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise StartupError(
            f"{file} is not valid TOML: {error}. Windows paths need 'single quotes'."
        ) from None
    if (version := config.pop("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise StartupError(
            f"{file} has version {version!r}; this mcp-host reads {CONFIG_VERSION}. Upgrade it."
        )
    for key, value in config.items():
        if not isinstance(value, dict):
            raise StartupError(f'{file}: put "{key}" below a section, such as [host].')
    return config


def _convert(value: Any, annotation: Any, base: Path) -> Any:
    """Split text where the setting is a list, and expand what it says is a path."""
    kinds = set(_kinds(annotation))
    model = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
    if isinstance(value, str) and (model or kinds & {list, set, frozenset, tuple, dict}):
        text = value
        value = [part.strip() for part in text.split(os.pathsep if Path in kinds else ",")]
        value = [part for part in value if part]
        if text.lstrip().startswith(("[", "{")):
            with suppress(ValueError):
                value = json.loads(text)
    if isinstance(value, dict):
        own = {}
        if model and dict not in kinds:
            own = {name: field.annotation for name, field in model.model_fields.items()}
        other = model or (Path if Path in kinds else None)
        return {key: _convert(item, own.get(key, other), base) for key, item in value.items()}
    if isinstance(value, list) and (model or Path in kinds):
        return [_convert(item, model or Path, base) for item in value]
    if isinstance(value, str) and Path in kinds:
        return (base / expand_path(value)).absolute() if value else None
    return value


def _kinds(annotation: Any) -> Iterator[Any]:
    origin = typing.get_origin(annotation)
    yield origin or annotation
    arguments = typing.get_args(annotation)
    for argument in arguments[:1] if origin is Annotated else arguments:
        yield from _kinds(argument)
