"""How a question looks. It appears above the prompt, which keeps the focus."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual.containers import Vertical
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.permissions.rules import Rule
from kamchatka_tui.thread.questions import Answer, Question
from kamchatka_tui.ui.colours import BOLD, Palette
from kamchatka_tui.ui.lines.code import render_code
from kamchatka_tui.ui.lines.diff import hunks_of, render_diff
from kamchatka_tui.ui.lines.document import Document, Section
from kamchatka_tui.ui.lines.lazy import chain
from kamchatka_tui.ui.lines.text import prefixed, wrap, wrap_spans
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.prompt import Prompt
from kamchatka_tui.ui.static_lines import StaticLines

NO = Answer(choice=None)

_LONGEST_GRANT = 160
_BORDER_ROWS = 2
_FIXED_ROWS = 7
"""The question's border, the status line, and the chat's border with one line in it."""


class Option(NamedTuple):
    """One way to answer, and the rules that it would put in force. With none, it only asks why."""

    label: str
    answer: Answer | None


def options_of(question: Question) -> list[Option]:
    """Every answer to a question, from the least that it can allow to the most, and then no."""
    given = [Option(label, Answer(choice=n)) for n, label in enumerate(question.options)]
    if question.kind != "permission":
        return [*given, Option("Go on planning" if question.kind == "plan" else question.no, NO)]
    yes = f"Yes, {question.host}," if question.host else "Yes,"
    lasting = [
        Option(f"{yes} for this session", Answer(choice=0, session_rules=question.always)),
        Option(f"{yes} always in this project", Answer(choice=0, always=question.always)),
    ]
    if question.host:
        return [given[0], *(lasting if question.always else ()), *given[1:], Option("No", NO)]
    once = Option("Yes, once", Answer(choice=0))
    auto = [Option("Yes, and go on in auto mode", Answer(choice=0, auto=True))]
    why = [Option("Why does it want this?", None)] if question.call else []
    yeses = [once, *(lasting if question.always else ()), *(auto if question.offers_auto else ())]
    return [*yeses, Option("No", NO), *why]


def rule_in_words(text: str) -> str:
    """What a rule allows, as the object of a sentence."""
    match Rule.parse(text)[:2]:
        case "shell", pattern:
            return f"“{pattern}”"
        case "write" | "edit", pattern:
            return (
                f"changes to {pattern.removeprefix('./')}"
                if pattern
                else "all edits in this project"
            )
        case "read" | "search", pattern if pattern:
            return f"reading {pattern.removeprefix('./')}"
        case "net", host if host:
            return f"any command, and fetch, to reach {host}"
        case "amend", action if action:
            return f"the model to {action} without asking"
        case _:
            return text


class _Detail(Document, can_focus=False):
    """What the question is about, as tall as it needs and the screen allows."""

    def __init__(self, question: Question, rows_under: Callable[[int], int]) -> None:
        super().__init__()
        self._rows_under = rows_under
        self._question = question
        self.is_cut = False
        self.show([Section(self._lines, question.detail)])

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        lines = self._lines(max(width - 1, 1), self.palette)
        room = viewport.height - _FIXED_ROWS - self._rows_under(width)
        most = max(min(room, viewport.height // 2), 1)
        height = sum(1 for _ in zip(range(most + 1), lines, strict=False))
        self.is_cut = height > most
        return min(height, most)

    def _lines(self, width: int, palette: Palette) -> Sequence[Strip]:
        question = self._question
        head = wrap(question.title, width, palette.text + BOLD)
        head += wrap(question.why, width, palette.warning) if question.why else []
        if not question.detail:
            return head
        if question.language == "diff":
            return chain(head, render_diff(hunks_of(question.detail), width, palette))
        if question.language:
            return chain(head, render_code(question.detail, question.language, width, palette))
        return chain(head, wrap_spans([(question.detail, palette.muted)], width))


class _Options(StaticLines):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width))


class QuestionBox(Vertical):
    """The pointer is lit only while `is_armed` says that enter would choose what it points at."""

    @dataclass
    class WhyAsked(Message):
        """The user wants to know what led to the call, before they answer."""

        question: Question

    def __init__(self, question: Question, prompt: Prompt, is_armed: Callable[[], bool]) -> None:
        self.question = question
        self.answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.detail = _Detail(question, self._rows_under_detail)
        self._prompt = prompt
        self._options = options_of(question)
        self.escaped = False
        self._cursor = len(question.options) if question.destroys else 0
        self._is_armed = is_armed
        self._list = _Options(self._draw_options)
        super().__init__(self.detail, self._list)

    def on_resize(self) -> None:
        """Say so if there is more to read than is shown."""
        kind = self.question.kind
        more = "pagedown shows the rest" if self.detail.is_cut else ""
        title = kind if kind == "permission" else "question"
        set_titles(self, f"{title} for {asker}" if (asker := self.question.asker) else title, more)

    def move(self, step: int) -> None:
        """Point at another option."""
        self._cursor = min(max(self._cursor + step, 0), len(self._options) - 1)
        self.redraw()

    def redraw(self) -> None:
        self._list.refresh()

    def choose(self) -> None:
        """Answer with the option that is pointed at, or ask why and go on waiting."""
        if answer := self._options[self._cursor].answer:
            self.settle(answer)
        else:
            self.post_message(self.WhyAsked(self.question))

    def escape(self) -> None:
        """Say no, and want nothing more of the model."""
        self.escaped = not self.answer.done()
        self.settle(NO)

    def settle(self, answer: Answer) -> None:
        """Give an answer, unless there is one already."""
        if not self.answer.done():
            self.answer.set_result(answer)

    def _rows_under_detail(self, width: int) -> int:
        return len(self._list.lines(width)) + self._prompt.rows + _BORDER_ROWS

    def _draw_options(self, width: int, palette: Palette) -> Sequence[Strip]:
        armed = self._is_armed()
        # Code and diffs stand apart by their looks. Plain text would run into the options.
        is_plain = self.question.detail and not self.question.language
        lines = [Strip.blank(width, palette.text)] if is_plain else []
        for place, option in enumerate(self._options):
            pointed_at = place == self._cursor
            lit = palette.accent + BOLD if armed else palette.faint
            style = palette.muted if not armed else lit if pointed_at else palette.text
            first, *later = wrap(option.label, width - 2, style)
            lines.append(prefixed(first, "❯ " if pointed_at else "  ", lit))
            lines += (prefixed(line, "  ", lit) for line in later)
        if rules := self.question.always:
            covered = one_line(" and ".join(map(rule_in_words, rules)), _LONGEST_GRANT)
            lines += wrap(f"A lasting yes allows {covered}.", width, palette.muted)
        return lines
