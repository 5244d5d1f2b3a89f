from typing import Annotated

from pydantic import BaseModel, Field

from mcp_host import Env


class Settings(BaseModel):
    max_file_size: Annotated[int, Env("CSV_MCP_MAX_FILE_SIZE")] = Field(
        default=20 << 30, ge=1, description="Bytes in the largest file to read or write."
    )
    max_rows: Annotated[int, Env("CSV_MCP_MAX_ROWS")] = Field(
        default=10**12, ge=1, description="Rows in a file."
    )
    max_columns: Annotated[int, Env("CSV_MCP_MAX_COLUMNS")] = Field(
        default=10_000, ge=1, description="Columns in a file."
    )
    max_field_length: Annotated[int, Env("CSV_MCP_MAX_FIELD_LENGTH")] = Field(
        default=16 << 20, ge=1, description="Characters in a cell."
    )
    max_returned_rows: Annotated[int, Env("CSV_MCP_MAX_RETURNED_ROWS")] = Field(
        default=1000, ge=1, description="Rows, issues or changes in one reply."
    )
    max_files: Annotated[int, Env("CSV_MCP_MAX_FILES")] = Field(
        default=10_000, ge=1, description="Files in a listing or a merge."
    )
    memory_mb: int = Field(
        default=300, ge=64, description="Memory for one call's query, which then spills to disk."
    )
