"""Questions for the user. Every one goes through a single function that the front end supplies."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """Something to agree to, in one of a few ways, or to decline."""

    title: str
    detail: str = ""
    language: str = ""
    """How to highlight the detail: `diff`, `bash`, `json`, or nothing."""
    why: str = ""
    options: tuple[str, ...] = ("Yes",)
    """The ways to say yes."""
    always: tuple[str, ...] = ()
    """Rules that would spare the user this question from now on."""
    kind: Literal["permission", "confirmation", "offer"] = "permission"
    """A permission is wanted by the model, and a confirmation by the user's own command. An offer
    is something more than the user asked for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """The user's decision. `choice` is the place of an option, or None for no."""

    choice: int | None
    always: tuple[str, ...] = ()
    """Rules to save for the project."""
    message: str = ""
    """With a no, what to tell the model."""
    unanswered: bool = False
    """Nobody was there to ask."""

    @property
    def agreed(self) -> bool:
        """Whether the answer is a yes of any kind."""
        return self.choice is not None


Ask = Callable[[Question], Awaitable[Answer]]


async def nobody(question: Question) -> Answer:
    """Answer with no user at hand: a script's own commands go ahead, and all else is a no."""
    if question.kind == "confirmation":
        return Answer(choice=0)
    return Answer(choice=None, unanswered=question.kind == "permission")
