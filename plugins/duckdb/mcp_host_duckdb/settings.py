from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, ValidationInfo, field_validator


class Settings(BaseModel):
    database: Path | None = Field(
        default=None,
        description="The DuckDB file; by default the only `.duckdb` file near the top of a root.",
    )
    max_memory_mb: int = Field(
        default=4096, ge=256, description="Memory that one query may take before it is stopped."
    )
    max_spill_mb: int = Field(
        default=32_768, ge=0, description="Temporary disk space for one large sort or join."
    )
    lock_wait_seconds: float = Field(
        default=2, ge=0, description="How long to wait while a writer holds the database."
    )
    trino_url: str | None = Field(
        default=None,
        description="Query Trino instead of a file: `https://HOST:PORT/CATALOG[/SCHEMA]`.",
    )
    trino_user: str = Field(default="mcp-host", description="The user name for Trino.")
    trino_password: SecretStr | None = Field(
        default=None, description="That user's password. Set it in the environment."
    )
    trino_token: SecretStr | None = Field(
        default=None, description="A JWT to send instead of a password. Set it in the environment."
    )

    @field_validator("trino_url")
    @classmethod
    def _check_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        """No message repeats the URL, which may hold a password."""
        if not url:
            return None
        if info.data.get("database"):
            raise ValueError("set either this or duckdb.database, not both")
        if set(url) & set("@?#"):
            raise ValueError(
                "it takes no credentials or options; use the environment variables "
                "MCP_HOST_DUCKDB_TRINO_USER and MCP_HOST_DUCKDB_TRINO_PASSWORD"
            )
        try:
            parts = urlsplit(url)
            reachable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            names = parts.path.strip("/").split("/")
        except ValueError:
            reachable, names = False, []
        if not (reachable and all(names) and len(names) <= 2):
            raise ValueError("write it as https://HOST:PORT/CATALOG or .../CATALOG/SCHEMA")
        return url

    @field_validator("trino_password", "trino_token")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if secret and (info.data.get("trino_url") or "").lower().startswith("http:"):
            raise ValueError("it is sent only over TLS; use https:// in duckdb.trino_url")
        # The HTTP library would refuse such a header with an error that quotes it.
        if secret and not secret.get_secret_value().isprintable():
            raise ValueError("it holds a line break or another control character")
        return secret
