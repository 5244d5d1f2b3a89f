"""A client's config file, of which only our entry may change."""

import codecs
import os
import shutil
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from tomlkit.exceptions import TOMLKitError

from mcp_host_devtools.install import jsonc, toml
from mcp_host_devtools.saving import save
from mcp_host_devtools.targets import HOST_NAME

Entry = dict[str, Any]


class Config:
    """Reads `file`, which need not exist. `key` is the name of its table of servers."""

    def __init__(self, file: Path, key: str) -> None:
        self._file = file
        self._key = key
        self._is_toml = file.suffix == ".toml"
        try:
            content = _read(file)
            self._encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
            self._text = content.decode(self._encoding)
            self.entry, self._rest = self._split(self._text)
        except OSError as error:
            raise self._refusal(f"it cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise self._refusal("it is not UTF-8 text") from None
        except (ValueError, RecursionError) as error:
            kind = "TOML" if self._is_toml else "JSON"
            raise self._refusal(f"it is not valid {kind} for this client: {error}") from None

    def excerpt(self, entry: Entry) -> str:
        """A file that holds this entry alone."""
        return self._edit("", {}, entry).strip()

    def write(self, entry: Entry | None) -> Path | None:
        """Put in the entry, or take ours out for None. Returns the backup, if there was a file."""
        try:
            text = self._edit(self._text, self.entry or {}, entry)
            round_trips = self._split(text) == (entry, self._rest)
        except (ValueError, TOMLKitError):
            round_trips = False
        if not round_trips:
            raise self._refusal(f'"{self._key}" or "{HOST_NAME}" is written twice or in parts')
        if self._file.exists() and not os.access(self._file, os.W_OK):
            raise self._refusal("it is read-only")
        backup = self._back_up() if self._file.exists() else None
        save(self._file, text.encode(self._encoding))
        return backup

    def _split(self, text: str) -> tuple[Entry | None, str]:
        """Our entry, and all the rest in a form to compare."""
        data = tomllib.loads(text) if self._is_toml else jsonc.loads(text)
        if not isinstance(data, dict):
            raise ValueError("the top level is not an object")
        servers = data.pop(self._key, {})
        if not isinstance(servers, dict) or not isinstance(servers.get(HOST_NAME, {}), dict):
            raise ValueError(f'"{self._key}" does not hold servers by name')
        entry = servers.pop(HOST_NAME, None)
        return entry, repr([sorted(data.items()), sorted(servers.items())])

    def _edit(self, text: str, old: Mapping[str, Any], new: Entry | None) -> str:
        ours = (self._key, HOST_NAME)
        put, remove = jsonc.put, jsonc.remove
        if self._is_toml:
            put, remove = toml.put, toml.remove
        if new is None:
            return remove(text, ours)
        # Key by key, so that comments inside the entry stay too.
        for key, value in new.items():
            if old.get(key) != value:
                text = put(text, (*ours, key), value)
        for key in old.keys() - new.keys():
            text = remove(text, (*ours, key))
        return text

    def _back_up(self) -> Path:
        stem = f"{self._file}.{time.strftime('%Y%m%d-%H%M%S')}"
        backup, number = Path(f"{stem}.bak"), 0
        while backup.exists():
            number += 1
            backup = Path(f"{stem}-{number}.bak")
        try:
            backup.touch(0o600)  # it may hold other servers' keys
            shutil.copyfile(self._file, backup)
        except OSError as error:
            raise self._refusal(f"no backup can be made beside it: {error.strerror}") from None
        return backup

    def _refusal(self, why: str) -> click.ClickException:
        return click.ClickException(
            f"{self._file} was left alone, because {why}. Fix that and try again."
        )


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:  # `exists` would say the same of a link that loops
        return b""
