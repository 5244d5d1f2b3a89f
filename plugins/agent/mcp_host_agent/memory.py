"""The conversation, kept within a size."""

import json

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

Exchange = list[AnyMessage]
"""A request and all that followed from it."""

FORGOTTEN = "[This result was dropped to save room. Do not guess what it held.]"
UNFINISHED = "[This turn was stopped before it finished.]"


class Memory:
    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars
        self._exchanges: list[Exchange] = []

    def begin(self, request: str) -> Exchange:
        """A new exchange. What its turn adds to the list is remembered, however the turn ends."""
        self._exchanges.append([HumanMessage(request)])
        return self._exchanges[-1]

    def clear(self) -> None:
        self._exchanges.clear()

    def messages_for(self, current: Exchange) -> list[AnyMessage]:
        """The messages for the model's next step.

        Room is made from earlier turns' results, then from those turns, then from the current
        turn's results, oldest first. The request and the results not yet read always stay.
        """
        earlier = [exchange for exchange in self._exchanges if exchange is not current]
        excess = _size(current) + sum(map(_size, earlier)) - self._max_chars
        for exchange in earlier:
            excess = _drop_results(exchange, excess)
        while excess > 0 and earlier:
            excess -= _size(earlier.pop(0))
        self._exchanges = [*earlier, current]
        replies = [at for at, message in enumerate(current) if isinstance(message, AIMessage)]
        _drop_results(current[: max(replies, default=0)], excess)
        messages = []
        for exchange in earlier:
            messages += _closed(exchange)
        return messages + current


def _size(messages: Exchange) -> int:
    size = 0
    for message in messages:
        size += len(str(message.content))
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                size += len(json.dumps(call["args"], ensure_ascii=False))
    return size


def _drop_results(messages: Exchange, excess: int) -> int:
    for message in messages:
        saved = len(message.content) - len(FORGOTTEN)
        if excess > 0 and saved > 0 and isinstance(message, ToolMessage):
            message.content = FORGOTTEN
            excess -= saved
    return excess


def _closed(exchange: Exchange) -> Exchange:
    """Left open, a request that the user stopped would be taken up again by the model."""
    last = exchange[-1]
    if isinstance(last, AIMessage):
        return exchange
    return [*exchange, AIMessage(UNFINISHED)]
