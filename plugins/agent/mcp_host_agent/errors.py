"""What the client and the agent raise. Each message is one line for a person or a model."""


class ClientError(Exception):
    """The client cannot do what was asked, such as find a name that no server has."""


class ConfigError(ClientError):
    """The list of servers cannot be used as it is written."""


class ServerError(ClientError):
    """A server could not be reached, died or did not answer in time."""


class AgentError(Exception):
    """The model cannot be loaded, or did not finish its answer."""


class StepLimitError(AgentError):
    """The model was still calling tools when the turn ran out of steps."""


def innermost(error: BaseException) -> BaseException:
    """What went wrong, without the task groups that it passed through."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def one_line(error: BaseException) -> str:
    error = innermost(error)
    return " ".join(str(error).split())[:500] or type(error).__name__
