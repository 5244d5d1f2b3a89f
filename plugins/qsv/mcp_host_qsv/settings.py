from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from mcp_host import Env


class Settings(BaseModel):
    bin_path: Annotated[Path | None, Env("QSV_MCP_BIN_PATH")] = Field(
        default=None, description="The qsv program; by default found on PATH or in usual folders."
    )
    allow_code: bool = Field(
        default=False, description="Allow luau, py, foreach and whatever else runs code as you."
    )
    allow_network: bool = Field(
        default=False, description="Allow fetch, geocode's download, URLs and remote lookups."
    )
    allow_unreviewed: bool = Field(
        default=False, description="Allow what a newer qsv adds even if it may touch other files."
    )
    landlock: bool = Field(
        default=True, description="On Linux, have the kernel keep qsv inside its scratch folder."
    )
    geocode_dir: Path | None = Field(
        default=None,
        description="The folder of geocode's index; by default qsv's own, `~/.qsv-cache`.",
    )
    timeout_ms: Annotated[int | None, Env("QSV_MCP_OPERATION_TIMEOUT_MS")] = Field(
        default=None, ge=1, description="How long one qsv process may run, within the call's limit."
    )
    max_processes: Annotated[int, Env("QSV_MCP_MAX_CONCURRENT_OPERATIONS")] = Field(
        default=4, ge=1, description="qsv processes that run at once; more wait their turn."
    )
    max_pipeline_steps: Annotated[int, Env("QSV_MCP_MAX_PIPELINE_STEPS")] = Field(
        default=50, ge=1, description="Steps in one pipeline."
    )
    max_inline_bytes: Annotated[int | None, Env("QSV_MCP_MAX_OUTPUT_SIZE")] = Field(
        default=None,
        ge=0,
        description="Larger output goes to a file even if a reply could hold it.",
    )
    max_listed_files: Annotated[int, Env("QSV_MCP_MAX_FILES_PER_LISTING")] = Field(
        default=1000, ge=1, description="Files in one listing."
    )
    index_over_bytes: int = Field(
        default=10 << 20, ge=0, description="Larger inputs get an index, in the cache."
    )
    max_scan_bytes: int = Field(
        default=1 << 30,
        ge=1,
        description="A larger plain CSV is judged by its start alone, with a warning.",
    )
    check_updates: Annotated[bool, Env("QSV_MCP_CHECK_UPDATES_ON_STARTUP")] = Field(
        default=False, description="Ask GitHub for the newest release, in the background."
    )
    notify_updates: Annotated[bool, Env("QSV_MCP_NOTIFY_UPDATES")] = Field(
        default=True, description="Log a changed binary or a newer release."
    )
    github_repo: Annotated[str, Env("QSV_MCP_GITHUB_REPO")] = Field(
        default="dathere/qsv", pattern=r"^[\w.-]+/[\w.-]+$", description="Whose releases to check."
    )
    github_api: str = Field(
        default="https://api.github.com", pattern="^https?://", description="Where to ask."
    )
