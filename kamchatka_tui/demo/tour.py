"""The tour's steps: what to tell the user, and the line to put in their prompt."""

from typing import NamedTuple

from kamchatka_tui.context.items import Kind
from kamchatka_tui.launch.program import Program


class TourStep(NamedTuple):
    """A few words of guidance, and a line to send. `{answer}` is the wrong answer's number."""

    guide: str
    line: str
    at_a_pause: str = ""
    """What to add if the line's run meets a breakpoint."""


_STEPS = (
    TourStep(
        "The model here is scripted; the tools, the context and the log are real. On the right is "
        "all that the model is sent. Send each line as it appears.",
        "Which file is the longest?",
    ),
    TourStep(
        "That answer is wrong. /why asks again with things left out, until it finds the line to "
        "blame. Press escape when you have read its result.",
        "/why {answer} app.py",
    ),
    TourStep(
        "One line of an old note was the cause. You can fix any item, and so can the model.",
        "Please check that, and fix any note that is wrong.",
    ),
    TourStep(
        "The old text is kept, and undo brings it back. Now catch long output before it is sent.",
        "/break tokens>1000",
    ),
    TourStep(
        "The agent will pause when a new item matches.",
        "Run the tests.",
        "The model has not seen this yet. Press ctrl+o, then x to elide it, and f8 to go on.",
    ),
    TourStep(
        "Where did the tokens go? The arrows move along the chart, and escape closes it.",
        "/timeline",
    ),
    TourStep(
        "Your turn. ctrl+o opens the context, where p pins, d drops, e revises and u undoes. "
        "ctrl+t shows the model's reasoning. /model connects a real one: then quit, and start in "
        "a project of your own, where /resume also opens sessions of Claude Code, Codex and pi.",
        "/model",
    ),
)


class Tour:
    """Moves on when the user sends the line that was offered."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._place = 0

    @property
    def at_the_end(self) -> bool:
        """Whether only the invitation is left."""
        return self._place == len(_STEPS) - 1

    def step(self) -> TourStep:
        """The step that the user is on."""
        step = _STEPS[self._place]
        numbered = f"({self._place + 1} of {len(_STEPS)}) {step.guide}"
        return step._replace(guide=numbered, line=step.line.format(answer=self._wrong_answer()))

    def advance(self, line: str) -> bool:
        """Take note of a line that the user sent. True if the tour has moved on."""
        if self.at_the_end or line.strip() != self.step().line:
            return False
        self._place += 1
        if "{answer}" in _STEPS[self._place].line and self._wrong_answer() is None:
            self._place += 1  # The user fixed the note first, so there is nothing to explain.
        return True

    def _wrong_answer(self) -> int | None:
        turns = (
            item for item in self._program.thread.session.context if item.kind is Kind.ASSISTANT
        )
        return next((turn.id for turn in turns if "app.py" in turn.text), None)
