"""One query through Trino's own client, which loads only now."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from trino import auth, dbapi, exceptions

from mcp_host import Context, ToolError
from mcp_host_duckdb.queries import Column, Query, Result, collect_rows
from mcp_host_duckdb.settings import Settings
from mcp_host_duckdb.trino.read_only import check_read_only
from mcp_host_duckdb.trino.values import row_encoder

# For connecting and for each answer. A coordinator answers every second while a query runs.
_TIMEOUT_SECONDS = (5, 30)


def run(url: str, settings: Settings, query: Query, context: Context) -> Result:
    text = check_read_only(query.text)
    with _as_tool_errors(url, settings), _connect(url, settings) as connection:
        cursor = connection.cursor(stats_callback=lambda _stats: context.check_cancelled())
        try:
            cursor.execute(text, [_parameter(value) for value in query.parameters])
            columns = [Column(name=c.name, type=c.type_code) for c in cursor.description]
            encode = row_encoder([column["type"] for column in columns])
            return collect_rows(columns, map(encode, iter(cursor)), query.limit)
        finally:
            # Whether we were cancelled or have enough rows, the cluster can stop.
            with suppress(exceptions.Error, exceptions.HttpError):
                cursor.cancel()


def _connect(url: str, settings: Settings) -> Any:
    parts = urlsplit(url)
    catalog, _, schema = parts.path.strip("/").partition("/")
    credentials: auth.Authentication | None = None
    if settings.trino_token:
        credentials = auth.JWTAuthentication(settings.trino_token.get_secret_value())
    elif settings.trino_password:
        password = settings.trino_password.get_secret_value()
        credentials = auth.BasicAuthentication(settings.trino_user, password)
    return dbapi.Connection(
        f"{parts.scheme}://{parts.netloc}",
        user=settings.trino_user,
        auth=credentials,
        catalog=unquote(catalog),
        schema=unquote(schema) or None,
        source="mcp-host",
        timezone="UTC",
        request_timeout=_TIMEOUT_SECONDS,
        legacy_prepared_statements=False,
        # Python's types would round picoseconds and refuse years past 9999.
        legacy_primitive_types=True,
    )


def _parameter(value: Any) -> Any:
    is_huge = isinstance(value, int) and not -(2**63) <= value < 2**63
    return Decimal(value) if is_huge else value


@contextmanager
def _as_tool_errors(url: str, settings: Settings) -> Iterator[None]:
    try:
        yield
    except exceptions.TrinoQueryError as error:
        raise ToolError(f"{error.error_name}: {error.message}") from None
    except (exceptions.TrinoConnectionError, requests.RequestException) as error:
        raise ToolError(
            f"Trino at {url} cannot be reached. Check that it is running and that "
            f"duckdb.trino_url is right. Cause: {_without_secrets(error, settings)}"
        ) from None
    except (exceptions.Error, exceptions.HttpError, ValueError, KeyError) as error:
        raise ToolError(
            f"Trino at {url} did not run the query. Check duckdb.trino_url, duckdb.trino_user and "
            f"the credentials in the environment. Cause: {_without_secrets(error, settings)}"
        ) from None


def _without_secrets(error: Exception, settings: Settings) -> str:
    """A proxy's error page may quote the request, headers and all, so no body is passed on."""
    text = str(error).partition(": b'")[0].partition(': b"')[0]
    for secret in filter(None, (settings.trino_password, settings.trino_token)):
        text = text.replace(secret.get_secret_value(), "***")
    return text[:500]
