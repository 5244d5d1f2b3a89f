"""The types of the HTTP settings: host names, origins, URLs and scopes."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def is_private_in_transit(url: str) -> bool:
    parts = urlsplit(url)
    if parts.scheme == "http":
        return parts.hostname in ("localhost", "127.0.0.1", "::1")
    return parts.scheme == "https" and bool(parts.hostname)


def _bare_names(names: list[str]) -> list[str]:
    for name in names:
        if not re.fullmatch(r"[\w.-]+|\[[0-9A-Fa-f:.]+\]", name, re.ASCII):
            raise ValueError(f'"{name}" must be a name alone, such as mcp.example.com')
    return names


def _whole_origins(origins: list[str]) -> list[str]:
    for origin in origins:
        if not re.fullmatch(r"[A-Za-z][\w+.-]*://[\w.:\[\]-]+/?", origin, re.ASCII):
            raise ValueError(f'"{origin}" must be like https://chat.example.com[:PORT]')
    return [origin.lower().removesuffix("/") for origin in origins]


def _private_url(url: str) -> str:
    if not re.fullmatch(r"[\w.:/~%\[\]-]+", url, re.ASCII) or not is_private_in_transit(url):
        raise ValueError(f'"{url}" must be an https address (or http on loopback), with no query')
    return url


HostNames = Annotated[list[str], AfterValidator(_bare_names)]
Origins = Annotated[list[str], AfterValidator(_whole_origins)]
PrivateUrl = Annotated[str, AfterValidator(_private_url)]
OAuthScope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]
