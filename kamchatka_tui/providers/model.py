"""What the rest of the program knows of a model."""

from typing import NamedTuple, Protocol

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.context.events import Usage
from kamchatka_tui.context.messages import Request, RequestTarget
from kamchatka_tui.providers.reply import Reply


class ModelFacts(NamedTuple):
    """What could be found out about a model. None means unknown."""

    window: int | None = None
    warnings: tuple[str, ...] = ()
    efforts: tuple[str, ...] = ()
    """The levels of effort that it takes."""
    provisional: bool = False
    """The endpoint may know more once the model has answered."""
    larger_window: str = ""
    """How to give it a larger window, where the user can."""


class Model(Protocol):
    """One model at one endpoint."""

    @property
    def name(self) -> str:
        """The name to show and to log."""

    @property
    def target(self) -> RequestTarget:
        """The rules for this model's history. The object is replaced when they change."""

    def encode(self, request: Request) -> JsonObject:
        """The exact body that would be sent next. Parts of it are shared, so do not change it."""

    async def complete(self, request: Request, reply: Reply, *, probe: bool = False) -> None:
        """Stream an answer into `reply`. Cancel the task to stop.

        A stream that just ends leaves the reply cut off; other failures raise a `ProviderError`.
        After an `OmissionError`, make the request again for the new `target`.
        A probe is a request on the side, which leaves the conversation's cache marks alone.
        """

    async def describe(self) -> ModelFacts:
        """Ask the endpoint about the model, briefly. Never raises."""

    def price(self, usage: Usage) -> float | None:
        """What this usage costs in US dollars, if the model is hosted and its price is known."""

    async def aclose(self) -> None:
        """Close the connections."""
