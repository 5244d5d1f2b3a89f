"""From `provider:model` to a LangChain chat model, or to one line that says what is missing."""

import os
import re
from importlib.util import find_spec
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.exceptions import (
    ContextOverflowError,
    IncompleteStreamError,
    ModelConnectionError,
    ModelNotFoundError,
)
from langchain_core.language_models import BaseChatModel

from mcp_host_agent.errors import AgentError, one_line

# Several providers load without their key and fail only at the first request.
_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "groq": ("GROQ_API_KEY",),
    "mistralai": ("MISTRAL_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "xai": ("XAI_API_KEY",),
}
_OPENAI_URLS = ("OPENAI_API_BASE", "OPENAI_BASE_URL")
_NO_STREAM = "No generations found in stream"


def load_model(name: str, base_url: str | None = None) -> BaseChatModel:
    provider, colon, model = name.partition(":")
    if not (provider and colon and model):
        raise AgentError(f'Write the model "{name}" as provider:model, as in openai:gpt-4o-mini.')
    # Passing over an empty one would send the data to the provider, not to the server meant.
    if base_url is not None and not base_url.lower().startswith(("http://", "https://")):
        raise AgentError("The base URL must start with http:// or https://.")
    options: dict[str, Any] = {}
    if provider == "openai":
        _require_openai()
        # For a server other than OpenAI's, LangChain would take a broken-off reply as whole.
        options["require_finish_signal"] = True
        base_url = base_url or next(filter(None, map(os.environ.get, _OPENAI_URLS)), None)
    if base_url:
        options["base_url"] = base_url
    keys = _KEYS.get(provider, ())
    lacks_key = bool(keys) and not any(map(_read_key, keys))
    if lacks_key and base_url:
        # A local server wants no key, but the provider's library insists on one.
        options["api_key"], lacks_key = "none", False
    try:
        loaded: BaseChatModel = init_chat_model(model, model_provider=provider, **options)
    except Exception as error:
        if str(error).startswith("Unsupported provider"):
            raise AgentError(
                f'LangChain has no provider "{provider}". For an OpenAI-compatible server, '
                f"write openai:{name} and give its base URL."
            ) from None
        if isinstance(error, ImportError) or not lacks_key:
            raise AgentError(f"Cannot load {name}: {one_line(error)}") from error
    if lacks_key:
        raise AgentError(f"The model {name} needs a key: set the environment variable {keys[0]}.")
    return loaded


def _require_openai() -> None:
    if not find_spec("langchain_openai"):
        raise AgentError(
            "OpenAI's models need langchain-openai, which has no wheels for Windows on ARM. "
            "Use another provider, or a Python for x64."
        )


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "")
    # A key that cannot go in a header would fail as if the server were down.
    if not re.fullmatch(r"([ -~]*[!-~])?", key):
        raise AgentError(f"{variable} holds a line end or another stray character. Set it again.")
    return key


def failure(error: Exception) -> AgentError:
    """What to tell the user when a request to the model fails."""
    if isinstance(error, IncompleteStreamError):
        return AgentError("The model's reply broke off before its end. Ask again.")
    message = f"The model failed: {one_line(error).rstrip('.')}."
    if isinstance(error, ModelConnectionError):
        message += " Check the base URL, and that its server is running."
    if isinstance(error, ModelNotFoundError) or _NO_STREAM in message:
        message += " Check the model's name, and the base URL: most end in /v1."
    if isinstance(error, ContextOverflowError):
        message += " Start a new chat, or lower the limit on its memory."
    return AgentError(message)
