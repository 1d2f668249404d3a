"""A question, in the prompt's place. No letter answers it."""

import asyncio
import time
from collections.abc import Hashable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Size
from textual.strip import Strip
from textual.widgets import Input

from kamchatka_tui.agent.questions import Answer, Question
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.code import render_code
from kamchatka_tui.ui.lines.diff import hunks_of, render_diff
from kamchatka_tui.ui.lines.document import Document, Section
from kamchatka_tui.ui.lines.lazy import chain
from kamchatka_tui.ui.lines.text import row, safe, wrap, wrap_spans
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.prompt import Prompt

SECONDS_OF_TYPING = 0.6
"""An `enter` this soon after a letter was meant for the message, not for the question."""

_RULE_SEPARATOR = " ;; "
_ALWAYS = "Always, in this project: "
_EXPLAIN = "No, and tell the model why…"


class _Detail(Document, can_focus=False):
    """The question and what it is about, as tall as it needs up to half the screen."""

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question = question
        self.show([Section(self._lines, question.detail)])

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        lines, most = self._lines(max(width - 1, 1), self.palette), max(viewport.height // 2 - 3, 3)
        return sum(1 for _ in zip(range(most), lines, strict=False))

    def _lines(self, width: int, palette: Palette) -> Sequence[Strip]:
        question = self._question
        head = wrap(question.title, width, palette.text + BOLD)
        head += (
            wrap(f"Asked because {question.why}.", width, palette.warning) if question.why else []
        )
        if not question.detail:
            return head
        if question.language == "diff":
            return chain(head, render_diff(hunks_of(question.detail), width, palette))
        if question.language:
            return chain(head, render_code(question.detail, question.language, width, palette))
        return chain(head, wrap_spans([(question.detail, palette.muted)], width))


class _Options(LineView):
    """The ways to answer."""

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self.labels = labels
        self.styles.height = len(labels)

    def on_mount(self) -> None:
        self.move_cursor(0)

    def entry_count(self) -> int:
        return len(self.labels)

    def entry_key(self, index: int) -> Hashable:
        return index, index == self.cursor

    def render_entry(self, index: int, width: int) -> Sequence[Strip]:
        pointer = ("❯ " if index == self.cursor else "  ", self.palette.accent)
        return [row([pointer, (self.labels[index], self.palette.text)], width)]

    def entry_source(self, index: int) -> str:
        return self.labels[index]


class QuestionBox(Vertical):
    """Arrows and enter answer. What is typed meanwhile goes on into the hidden draft."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "decline", "no")]

    def __init__(self, question: Question, draft: Prompt) -> None:
        labels = list(question.options)
        if question.always:
            labels.append(f"{_ALWAYS}{', '.join(question.always)}…")
        labels += ["No", _EXPLAIN] if question.kind == "permission" else ["No"]
        self._detail, self._options = _Detail(question), _Options(labels)
        self._line = Input(compact=True, select_on_focus=False)
        self._line.display, self._line.cursor_blink = False, False
        super().__init__(self._detail, self._options, self._line)
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._question = question
        self._draft = draft
        self._typed_at = time.monotonic() if draft.text and question.kind == "permission" else 0
        set_titles(self, question.kind if question.kind == "permission" else "question")

    @property
    def focus_target(self) -> LineView | Input:
        """The part that takes the keys."""
        return self._line if self._line.display else self._options

    def on_key(self, event: events.Key) -> None:
        """Move, choose, or pass a letter on to the draft."""
        if self._line.display:
            return
        moves = {
            "up": self._options.action_cursor_up,
            "down": self._options.action_cursor_down,
            "pageup": self._detail.action_page_up,
            "pagedown": self._detail.action_page_down,
            "backspace": self._draft.action_delete_left,
        }
        if event.key in moves:
            moves[event.key]()
        elif event.is_printable and event.character:
            self._draft.insert(event.character)
            self._typed_at = time.monotonic()
        elif event.key != "enter":
            return
        elif time.monotonic() - self._typed_at > SECONDS_OF_TYPING:
            self._choose()
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        """A paste goes to the draft too."""
        event.stop()
        self._draft.insert(event.text)

    def on_line_view_opened(self) -> None:
        """A double click chooses."""
        self._choose()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        """Take the rule, or the message for the model."""
        if self._options.labels[self._options.cursor or 0] == _EXPLAIN:
            self._settle(Answer(choice=None, message=event.value.strip()))
        else:
            rules = (rule.strip() for rule in event.value.split(_RULE_SEPARATOR.strip()))
            self._settle(Answer(choice=0, always=tuple(filter(None, rules))))

    def withdraw(self) -> None:
        """Answer no on the user's behalf."""
        self._settle(Answer(choice=None))

    def action_decline(self) -> None:
        """Go back from the line of text, or else say no."""
        if self._line.display:
            self.screen.set_focus(self._options)
            self._line.display = False
        else:
            self._settle(Answer(choice=None))

    def _choose(self) -> None:
        place = self._options.cursor or 0
        label = self._options.labels[place]
        if place < len(self._question.options):
            self._settle(Answer(choice=place))
        elif label.startswith(_ALWAYS):
            self._ask_for_text(_RULE_SEPARATOR.join(self._question.always), "the rule to save")
        elif label == _EXPLAIN:
            self._ask_for_text("", "what the model should do instead")
        else:
            self._settle(Answer(choice=None))

    def _ask_for_text(self, text: str, placeholder: str) -> None:
        line = self._line
        line.value, line.placeholder, line.display = safe(text), placeholder, True
        line.cursor_position = len(line.value)
        self.screen.set_focus(line)

    def _settle(self, answer: Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)
