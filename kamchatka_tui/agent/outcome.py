"""How a turn ended, and the limits that can end one."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

from kamchatka_tui.context.phrases import counted
from kamchatka_tui.errors import KamchatkaError


class Stop(StrEnum):
    """Why the agent stopped working."""

    FINISHED = "finished"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    LENGTH = "length"
    MAX_STEPS = "max_steps"
    TOKEN_BUDGET = "token_budget"
    DEADLINE = "deadline"


@dataclass(frozen=True, slots=True)
class Refusal:
    """A call that was not run, because of a rule, a no, or a question that nobody answered."""

    tool: str
    subject: str
    why: str
    unanswered: bool = False
    allow: tuple[str, ...] = ()
    """The rules that would have let an unanswered call run."""


@dataclass(frozen=True, slots=True)
class Result:
    """What came of a message. `error` explains any ending but a finished one."""

    answer: str
    stopped: Stop
    error: str = ""
    refused: tuple[Refusal, ...] = ()


class Stopped(KamchatkaError):  # noqa: N818 - an ending, not a fault
    """Ends a turn early, from wherever the reason is found."""

    def __init__(self, stop: Stop, why: str) -> None:
        super().__init__(why)
        self.stop = stop


@dataclass(slots=True)
class Limits:
    """Bounds on a run, and how much of each is used. None is no bound."""

    max_steps: int | None = None
    token_budget: int | None = None
    deadline: float | None = None
    _steps: int = field(default=0, init=False)
    _tokens: int = field(default=0, init=False)
    _began: float = field(default_factory=time.monotonic, init=False)

    def restart(self) -> None:
        """Begin a new run."""
        self._steps, self._tokens, self._began = 0, 0, time.monotonic()

    def seconds_left(self) -> float | None:
        """The time until the deadline."""
        return self.deadline and self.deadline - (time.monotonic() - self._began)

    def past_deadline(self) -> Stopped:
        """The ending that the deadline brings."""
        return Stopped(Stop.DEADLINE, f"Stopped at the deadline of {self.deadline:g} s.")

    def spend(self, tokens: int) -> None:
        """Count a request's tokens, in and out."""
        self._tokens += tokens

    def check(self) -> None:
        """Stop the run if its time or its tokens are used up."""
        if (left := self.seconds_left()) is not None and left <= 0:
            raise self.past_deadline()
        if self.token_budget is not None and self._tokens >= self.token_budget:
            used = f"{self._tokens:,} tokens are used of a budget of {self.token_budget:,}"
            raise Stopped(Stop.TOKEN_BUDGET, f"Stopped: {used}.")

    def take_step(self) -> None:
        """Count one more request, or stop the run if none is left."""
        self.check()
        if self.max_steps is not None and self._steps >= self.max_steps:
            limit = counted(self.max_steps, "step")
            raise Stopped(Stop.MAX_STEPS, f"Stopped at the limit of {limit}.")
        self._steps += 1
