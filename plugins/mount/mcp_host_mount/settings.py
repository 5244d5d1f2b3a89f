"""The settings of the mount plugin."""

from pathlib import Path

from pydantic import BaseModel, Field


class Settings(BaseModel):
    servers: Path | None = Field(default=None, description="An `mcpServers` JSON file.")
    skip: list[str] = Field(default=[], description="Servers of that file to leave out.")
    allow: list[str] = Field(
        default=["*"], description="Serve only the names and URIs that match these globs."
    )
    prefixes: dict[str, str] = Field(
        default={}, description="A prefix for a server, in place of its key. It may be empty."
    )
    read_only_tools: list[str] = Field(
        default=[], description="Globs for the tools that you know to change nothing."
    )
    trust_annotations: list[str] = Field(
        default=[], description="Servers that are believed when they say that a tool only reads."
    )
    shared: bool = Field(
        default=False, description="Mount over HTTP too, where all callers share each connection."
    )
    connect_timeout_seconds: float = Field(
        default=60, gt=0, description="How long a server may take to start and list."
    )
