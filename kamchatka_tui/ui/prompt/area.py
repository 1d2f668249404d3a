"""The prompt, and the questions above it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from textual import events
from textual.containers import Vertical

from kamchatka_tui import commands
from kamchatka_tui.commands.env import is_message
from kamchatka_tui.commands.frontend import Choice
from kamchatka_tui.context.events import Action, Edited, Paused
from kamchatka_tui.context.items import Actor, Kind, State
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.files.search import files_under
from kamchatka_tui.store.user_state import Draft
from kamchatka_tui.thread.project import Project
from kamchatka_tui.thread.questions import Answer, Question
from kamchatka_tui.thread.signals import SessionOpened, Signal, StatusChanged
from kamchatka_tui.ui import screens
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.panes.pane import Pane
from kamchatka_tui.ui.prompt import Completer, Prompt
from kamchatka_tui.ui.prompt.history import DraftKeeper, PromptHistory
from kamchatka_tui.ui.prompt.key_guard import KeyGuard
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints

if TYPE_CHECKING:
    from kamchatka_tui.ui.prompt.question import QuestionBox

_MOST_FILES = 50_000
_COMMAND_SIGNS = ("/", "!")
_PAUSE = 2.0
_LONGEST_ROW = 200
_PLACEHOLDER = "A message, /command, @file or !shell"


class PromptArea(Vertical):
    """A newer question covers an older one. Only enter on an empty prompt can say yes."""

    def __init__(self, services: UiServices) -> None:
        thread = services.thread
        self.prompt = Prompt(
            thread.project.user_state.history(),
            Completer(
                partial(_commands, thread.project),
                partial(files_under, thread.project.workspace.root, _MOST_FILES, links=True),
            ),
            lambda: services.agent.inbox.take_back(),  # noqa: PLW0108 (the agent in view changes)
            placeholder=_PLACEHOLDER,
        )
        super().__init__(self.prompt.suggestions, self.prompt)
        self.prompt.intercept = self._take_key
        self.guard = KeyGuard()
        self._user_state = thread.project.user_state
        self._services = services
        self.keeper = DraftKeeper(self, self._user_state, lambda: self.unsent)
        self._prefilled = self._hint = ""
        self._set_aside = self._waiting = Draft()
        self._boxes: list[QuestionBox] = []

    @property
    def question(self) -> Question | None:
        return self._boxes[-1].question if self._boxes else None

    @property
    def is_armed(self) -> bool:
        """Whether enter would choose an answer."""
        waited = time.monotonic() >= self.guard.enter_from
        return bool(self._boxes) and not self.prompt.text and waited

    @property
    def is_being_typed_in(self) -> bool:
        """Whether the user has just typed, and left the text unsent."""
        return bool(self.prompt.text) and time.monotonic() < self.prompt.typed_at + _PAUSE

    @property
    def draft(self) -> Draft:
        """What the user has written and not sent. A line that was put there does not count."""
        draft = self._set_aside.then(self.prompt.draft)
        return Draft() if draft.text.strip() in ("", self._prefilled) else draft

    @property
    def unsent(self) -> Draft:
        """All that closing would lose: the messages that wait for a run, and then the draft."""
        return self._waiting.then(self.draft)

    def restore_draft(self) -> bool:
        """Bring back what an earlier run left unsent, unless the user has begun to type."""
        if self.prompt.typed_at or self.prompt.text or not (draft := self.keeper.left_over()).text:
            return False
        self.prompt.set_draft(draft)
        return True

    def prefill(self, text: str) -> None:
        """Put text in the prompt, ahead of anything that the user has typed there."""
        self._prefilled = text.strip()
        self.give_back(text)

    def give_back(self, text: str) -> None:
        """Make a message that was never read part of the draft again."""
        self._prepend(self.prompt.prompt_history.find(text))

    def follow_rewind(self, event: Edited) -> None:
        """Offer a rewound message for editing, and withdraw it if the rewind is undone."""
        context = self._services.session.context
        if context.history.edits[event.reverses or event.seq].event.action is not Action.REWIND:
            return
        # Of the items that came after the point, the first is the one that was gone back before.
        moved = [context[change.id] for change in event.changes if change.to.state is State.DROPPED]
        first = min(moved, key=lambda item: item.id, default=None)
        if event.action is Action.UNDO:
            if not self.draft.text:
                self.prompt.reset()
        elif (
            first and first.kind is Kind.USER and first.author is Actor.USER and not first.redacted
        ):
            if not self.draft.text:
                self.prompt.reset()
            self.prefill(first.text)

    async def search_history(self) -> None:
        """Let the user pick an earlier message by its words."""
        if not (texts := self.prompt.prompt_history.newest_first()):
            self._services.toast("You have sent no message in this folder yet.")
            return
        choices = [Choice(one_line(text, _LONGEST_ROW), holds=_holder(text)) for text in texts]
        place = await self.app.push_screen_wait(
            screens.choices.Picker(self._services, "earlier messages", choices)
        )
        if place is not None:
            self.screen.set_focus(self.prompt)
            self.prompt.walk_history(self.prompt.prompt_history.distance_to(texts[place]))

    def set_draft_aside(self) -> None:
        """Empty the prompt until the questions have been answered."""
        if self._boxes and self.prompt.text:
            self._set_aside = self._set_aside.then(self.prompt.draft)
            self.prompt.reset()
            self.redraw()

    def decline_question(self, message: str) -> bool:
        """Say no to the question that is showing. True if the model is sent the message."""
        if not self._message_answers() or self._boxes[-1].answer.done():
            return False
        box = self._boxes[-1]
        is_reason = box.question.kind == "permission"
        box.settle(Answer(choice=None, message=message.strip() if is_reason else ""))
        return is_reason

    def question_hints(self) -> Hints:
        """The keys that work while a question is showing."""
        stops = self.question and self.question.kind == "permission"
        escape = ("escape", "no, and stop" if stops else "no")
        if not self.prompt.text:
            answer = [("enter", "answer")] if self.is_armed else []
            return [*answer, ("↑↓", "choose"), escape]
        return [(self._services.keymap.first("prompt.set_aside"), "set draft aside"), escape]

    def on_signal(self, signal: Signal) -> None:
        """Cancel a closed session's questions, and remove redacted text from the history."""
        if isinstance(signal, StatusChanged | SessionOpened):
            self._note_waiting_messages()
        if isinstance(signal, Paused | StatusChanged) and self.prompt.text:
            self._show_hint()
        elif isinstance(signal, SessionOpened):
            for box in self._boxes:
                box.settle(Answer(choice=None))
        elif isinstance(signal, Edited) and signal.action is Action.REDACT:
            self.prompt.prompt_history = PromptHistory(self._user_state.history())

    def keys_left(self) -> None:
        """A pane or a dialog has taken the focus."""
        self.guard.leave()
        self.redraw()

    def keys_came_back(self) -> None:
        """The prompt has the focus again."""
        self.guard.come_back(time.monotonic())
        self.redraw()

    def on_text_area_changed(self) -> None:
        """What enter does depends on what the prompt holds."""
        self.keeper.save_soon()
        self._show_hint()
        if self._boxes:
            self.redraw()

    def on_prompt_suggestions_changed(self) -> None:
        self._show_hint()

    def on_prompt_paste_opened(self) -> None:
        def edit(text: str) -> Awaitable[str | None]:
            return self.app.push_screen_wait(
                screens.composer.Composer(self._services, "pasted text", text)
            )

        self._services.run_in_background(lambda: self.prompt.edit_chip(edit))

    def on_unmount(self) -> None:
        self.keeper.save()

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
        """Show a question until it is answered. The model's take no focus from a pane."""
        from kamchatka_tui.ui.prompt.question import QuestionBox

        box, screen = QuestionBox(question, self.prompt, lambda: self.is_armed), self.screen
        box.display, came_from = False, None
        try:
            await self.mount(box, before=self.prompt.suggestions)
            self._boxes.append(box)
            if question.kind in ("confirmation", "offer") and screen.focused is not self.prompt:
                came_from = screen.focused
                self.set_draft_aside()
                screen.set_focus(self.prompt)
            self._show_top()
            answer = await box.answer
            if box.escaped and question.kind == "permission":
                # The stop takes hold at the run's next wait, by when the no has been recorded.
                self._services.program.stop()
            return answer
        finally:
            if box in self._boxes:
                self._boxes.remove(box)
                self._show_top()
            if came_from and screen.focused is self.prompt:
                screen.set_focus(came_from)
            box.remove()

    def _note_waiting_messages(self) -> None:
        waiting, history = Draft(), self.prompt.prompt_history
        for agent in self._services.program.agents():
            for message in agent.inbox.waiting:
                waiting = waiting.then(history.find(message.typed or message.text))
        if waiting != self._waiting:
            self._waiting = waiting
            self.keeper.save_soon()

    def _message_answers(self) -> bool:
        """In a subagent, a message is for that subagent, and so is no answer to another's call."""
        question, link = self.question, self._services.thread.parent
        if question is None:
            return False
        return link is None or question.call is None or question.asker == link.name

    def _begin_typing(self, character: str | None) -> None:
        """A command takes the place of a message that we put there. Other typing edits that."""
        prompt = self.prompt
        is_ours = prompt.text == self._prefilled and not prompt.text.startswith(_COMMAND_SIGNS)
        if is_ours and character in _COMMAND_SIGNS and prompt.cursor_at_end_of_text:
            prompt.reset()
        if not self._boxes:
            self._prefilled = ""

    def _take_key(self, event: events.Key) -> bool:
        """Act on a key before the prompt does. True if the prompt is not to have it."""
        if event.is_printable:
            self._begin_typing(event.character)
            return False
        if self.prompt.suggestions.chosen and event.key == "escape":
            self.guard.come_back(time.monotonic())
            return False
        if event.key == "escape" and not self.guard.accepts_escape(event.time):
            return True
        if not self._boxes:
            return False
        box = self._boxes[-1]
        match event.key:
            case "escape":
                box.escape()
            case "pageup" if box.detail.is_cut:
                box.detail.action_page_up()
            case "pagedown" if box.detail.is_cut:
                box.detail.action_page_down()
            case "up" | "down" if not self.prompt.text:
                box.move(1 if event.key == "down" else -1)
            case "enter" if not self.prompt.text:
                self.guard.delay_enter(self.prompt.sent_at)
                if self.guard.accepts_enter(event.time):
                    box.choose()
            case _:
                return False
        return True

    def _show_top(self) -> None:
        if not self.is_attached:
            return
        for box in self._boxes:
            box.display = box is self._boxes[-1]
        self.guard.delay_enter(time.monotonic())
        if not self._boxes and self._set_aside.text:
            draft, self._set_aside = self._set_aside, Draft()
            self._prepend(draft)
        self.redraw()

    def _prepend(self, draft: Draft) -> None:
        self.prompt.set_draft(draft.then(self.prompt.draft))

    def redraw(self) -> None:
        """Bring the placeholder, the hints and the question's pointer up to date."""
        if not self.is_attached:
            return
        self.prompt.placeholder = self._placeholder()
        self._show_hint()
        if self._boxes:
            self.guard.delay_enter(self.prompt.sent_at)
            self._boxes[-1].redraw()
            if 0 < (wait := self.guard.enter_from - time.monotonic()) < math.inf:
                self.set_timer(wait, self.redraw)
        self.post_message(Prompt.HintsChanged())

    def _placeholder(self) -> str:
        if isinstance(pane := self.screen.focused, Pane):
            back = self._services.keymap.first("pane.leave")
            return f"Keys go to the {pane.name} now. {back} comes back here"
        if self._set_aside.text:
            return "Your draft comes back once you have answered"
        if self._message_answers() and self._boxes[-1].question.kind == "permission":
            return "Or say no in your own words"
        if self._message_answers() and self._boxes[-1].question.kind == "plan":
            return "Or say what to change in the plan"
        if self._message_answers() and self._boxes[-1].question.kind == "news":
            return "Or send a message of your own"
        if link := self._services.thread.parent:
            return f"A message to {link.name}"
        return _PLACEHOLDER

    def _show_hint(self) -> None:
        if (hint := self._editing_hint() or self._what_enter_does()) != self._hint:
            self._hint = hint
            set_titles(self.prompt, "", hint)

    def _editing_hint(self) -> str:
        key = self._services.keymap.first
        if self.prompt.suggestions.chosen and (self.prompt.enter_completes or not self.question):
            return f"{key('prompt.complete')} completes"
        if self.prompt.nearest_chip and not self.question:
            return f"{key('prompt.open_paste')} opens the paste"
        return ""

    def _what_enter_does(self) -> str:
        if not self.prompt.text.strip():
            return ""
        if not self.question:
            waits = self._services.agent.paused and is_message(self.prompt.text)
            return "enter adds this, and it stays paused" if waits else ""
        if not is_message(self.prompt.text):
            return "enter runs this, and the question waits"
        if not self._message_answers():
            return "enter sends this, and the question waits"
        if self.question.kind == "permission":
            return "enter says no, and gives this reason"
        if self.question.kind == "plan":
            return "enter sends this, and planning goes on"
        if self.question.kind == "news":
            return "enter sends this, with the job's output"
        return "enter says no, and sends this"


def _holder(text: str) -> Callable[[str], bool]:
    return lambda words: words.casefold() in text.casefold()


def _commands(project: Project) -> list[tuple[str, str, str]]:
    built_in = ((one.name, one.usage, one.summary) for one in commands.registry.COMMANDS.values())
    return [*built_in, *commands.registry.own_commands(project)]
