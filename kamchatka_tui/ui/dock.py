"""The place under the chat, which holds the prompt or a question."""

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from textual.containers import Vertical
from textual.widget import Widget

from kamchatka_tui.agent.questions import Answer, Question
from kamchatka_tui.agent.signals import SessionOpened, Signal
from kamchatka_tui.commands.registry import COMMANDS
from kamchatka_tui.context.events import Action, Edited
from kamchatka_tui.ui.bench import Bench
from kamchatka_tui.ui.prompt import Completer, Prompt
from kamchatka_tui.workspace.listing import files_under

if TYPE_CHECKING:
    from kamchatka_tui.ui.question import QuestionBox

_MOST_FILES = 50_000
_PAUSE = 2.0


class Dock(Vertical):
    """A newer question covers an older one, and any question covers the prompt."""

    def __init__(self, bench: Bench) -> None:
        runtime = bench.desk.runtime
        commands = [(one.name, one.usage, one.summary) for one in COMMANDS.values()]
        self.prompt = Prompt(
            runtime.memory.prompts.read().prompts,
            Completer(commands, partial(files_under, runtime.workspace.root, _MOST_FILES)),
            bench.desk.agent.take_back,
            placeholder="A message, /command, @file or !shell",
        )
        super().__init__(self.prompt.suggestions, self.prompt)
        self._memory = runtime.memory
        self._offered = ""
        self._boxes: list[QuestionBox] = []

    @property
    def asking(self) -> bool:
        """Whether a question is waiting."""
        return bool(self._boxes)

    @property
    def focus_target(self) -> Widget:
        """What takes the keys here."""
        return self._boxes[-1].focus_target if self._boxes else self.prompt

    @property
    def draft(self) -> str:
        """What the user has written and not sent. A line that was put there does not count."""
        text = self.prompt.full_text.strip()
        return "" if text == self._offered else text

    def offer(self, text: str) -> None:
        """Put text in the prompt, ahead of anything that the user has typed there."""
        self._offered = text.strip()
        self.prompt.set_text("\n".join(filter(None, (text, self.prompt.full_text))))

    def hear(self, signal: Signal) -> None:
        """Let no question outlive its session, and no redacted text stay in the history."""
        if isinstance(signal, SessionOpened):
            for box in self._boxes:
                box.withdraw()
        elif isinstance(signal, Edited) and signal.action is Action.REDACT:
            self.prompt.replace_history(self._memory.prompts.read().prompts)

    async def pause_in_typing(self) -> None:
        """Wait while the user is writing, so that what opens next does not take their keys."""
        while self.prompt.text:
            if (left := self.prompt.typed_at + _PAUSE - time.monotonic()) <= 0:
                return
            await asyncio.sleep(left)

    async def caught_up(self) -> None:
        """Wait until the prompt has dealt with its keys, which would go wherever the focus does."""
        done = asyncio.Event()
        if self.prompt.call_later(done.set):
            await done.wait()

    async def ask(self, question: Question) -> Answer:
        """Show a question until it is answered. The model's take no focus from another pane."""
        from kamchatka_tui.ui.question import QuestionBox

        box, screen = QuestionBox(question, self.prompt), self.screen
        box.display = False
        try:
            await self.mount(box)
            came_from, here = screen.focused, self._has_keys()
            self._boxes.append(box)
            self._show_top(take_focus=here or question.kind != "permission")
            return await box.answer
        finally:
            if box in self._boxes:
                had_keys = self._has_keys()
                self._boxes.remove(box)
                self._show_top(take_focus=had_keys)
                if had_keys and not here and question.kind != "permission":
                    screen.set_focus(came_from)
            box.remove()

    def _has_keys(self) -> bool:
        focused = self.screen.focused if self.is_attached else None
        return focused is None or self in focused.ancestors

    def _show_top(self, *, take_focus: bool) -> None:
        top = self._boxes[-1] if self._boxes else self.prompt
        top.display = True
        if take_focus and self.is_attached:
            self.screen.set_focus(self.focus_target)
        for widget in (self.prompt, *self._boxes):
            widget.display = widget is top
