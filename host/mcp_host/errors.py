"""The errors that reach a person or a model, and the wording they share."""

from collections.abc import Iterable


class ToolError(Exception):
    """A message for the caller: the thing, the cause and the way out."""


class Cancelled(BaseException):
    """The call was cancelled or ran out of time. `except Exception` does not swallow it."""


class StartupError(Exception):
    """The host cannot start with the options and settings that it was given."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "x"?` for the nearest known name, or "" when none is near."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in known}
    wanted = name.casefold()
    near = get_close_matches(wanted, folded, n=1) or [
        candidate for candidate in folded if len(wanted) > 2 and wanted in candidate
    ]
    return f' Did you mean "{folded[near[0]]}"?' if near else ""


def describe(error: BaseException) -> str:
    """One line about an exception that a plugin raised."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})"
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, ToolError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
