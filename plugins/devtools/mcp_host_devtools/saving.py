"""Replacing a file so that a reader sees all of the old content or all of the new."""

import os
import secrets
import shutil
from pathlib import Path

import click


def save(file: Path, content: bytes) -> None:
    """A link is written through, and an existing file keeps its mode."""
    real = file.resolve()
    draft = real.with_name(f".{real.name}.{secrets.token_hex(4)}.tmp")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                if real.exists():
                    shutil.copymode(real, draft)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot write {file}: {error.strerror}.") from None
