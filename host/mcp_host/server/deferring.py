"""Importing the SDK without building its validators. It has over 500, and a session uses a few."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, TypeAdapter


@contextmanager
def validators_deferred() -> Iterator[None]:
    """Models and adapters that are defined in this block are built on first use.

    Since pydantic 2.14 that is safe from any thread, and for a model that is nested in another.
    """
    # An adapter has no public default. Should this name go, adapters are only built at once again.
    adapters: Any = TypeAdapter
    usual = getattr(adapters, "_defer_build", False)
    BaseModel.model_config["defer_build"] = adapters._defer_build = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        adapters._defer_build = usual
