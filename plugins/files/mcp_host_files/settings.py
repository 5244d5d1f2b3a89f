from typing import Annotated

from pydantic import BaseModel, Field

from mcp_host import Env


class Settings(BaseModel):
    max_file_size: Annotated[int, Env("FILESYSTEM_MCP_MAX_FILE_SIZE")] = Field(
        default=10 << 20, ge=1, description="Bytes in the largest file to read or write."
    )
    max_returned_chars: Annotated[int, Env("FILESYSTEM_MCP_MAX_RETURNED_CHARS")] = Field(
        default=100_000, ge=1, description="The highest `limit` of `read_text_file`."
    )
    max_entries: Annotated[int, Env("FILESYSTEM_MCP_MAX_ENTRIES")] = Field(
        default=10_000, ge=1, description="Entries in one listing."
    )
    max_described_files: int = Field(
        default=2000, ge=1, description="Data files that one `describe_files` reads."
    )
