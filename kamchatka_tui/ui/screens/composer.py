"""Rewriting an item, or a summary's draft."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import TextArea
from textual.widgets.text_area import Selection

from kamchatka_tui.commands.env import CommandEnv
from kamchatka_tui.commands.frontend import DraftSizes, Passage
from kamchatka_tui.commands.user_edit import make_edit
from kamchatka_tui.context.edits import Part, Revise
from kamchatka_tui.context.items import Actor, Item, Kind
from kamchatka_tui.context.planning import text_of
from kamchatka_tui.errors import ConflictError, KamchatkaError, UsageError
from kamchatka_tui.files.text import lines_of
from kamchatka_tui.session.session import Session
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.debouncer import Debouncer
from kamchatka_tui.ui.lines.document import Document
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.quitting import DiscardWarning
from kamchatka_tui.ui.screens.dialog import Dialog
from kamchatka_tui.ui.screens.page import section
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints
from kamchatka_tui.ui.terminal.external_editor import edit_externally
from kamchatka_tui.ui.terminal.textual_patches import EditorLine

_SECONDS_BEFORE_COUNTING = 0.1
# TextArea wraps a whole line again at each key.
_LONGEST_QUICK_LINE = 200_000
_CONTROLS = dict.fromkeys(
    [*range(9), *range(10, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}"
)


async def revise(
    services: UiServices,
    env: CommandEnv,
    item: Item,
    part: Part = "text",
    *,
    externally: bool = False,
    lines: Sequence[int] = (),
    agreed: bool = False,
) -> bool:
    """Let the user rewrite an item, beginning at `lines`. True if they did.

    If saving fails, the editor comes back with their text.
    """
    if part == "reasoning" and item.kind is not Kind.ASSISTANT:
        raise UsageError(f"#{item.id} is not one of the model's turns, so it has no reasoning.")
    title = f"revise #{item.id}" if part == "text" else f"revise the reasoning of #{item.id}"
    was, base, theirs = text_of(item, part), item.version, None
    sizes = _sizes_of_revision(env.session, item, part)
    if externally:
        text = await edit_externally(services.app, was)
    else:
        text = await services.app.push_screen_wait(
            Composer(services, title, was, sizes=sizes, lines=lines)
        )
    while text is not None and text != was:
        try:
            edit = Revise(item.id, text, part, base)
            if await make_edit(env, edit, previewed=True, agreed=agreed):
                services.selection.mark(services.selection.marked - {item.id})
                return True
        except ConflictError as conflict:
            was = theirs = conflict.theirs
            base = env.session.context[item.id].version
            sizes = _sizes_of_revision(env.session, item, part)
        except KamchatkaError as error:
            services.toast(str(error), failed=True)
        text = await services.app.push_screen_wait(
            Composer(services, title, text, was=was, theirs=theirs, sizes=sizes)
        )
    return False


def _sizes_of_revision(session: Session, item: Item, part: Part) -> DraftSizes:
    """The item's size as the panel has it, and what is sent around its text once it is revised."""
    item, counter = session.context[item.id], session.meter.counter
    trial = f"{text_of(item, part)} more"
    planned = session.plan(Revise(item.id, trial, part), Actor.USER, agreed=True)
    before, after = next(change.tokens for change in planned.changes if change.tokens)
    size = session.meter.size_of(session.context, item)
    return DraftSizes(size, size + after - before - counter.text(trial), is_revision=True)


class _Editor(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.UNDOING)

    def get_line(self, line_index: int) -> Text:
        """A line whose control characters stay in the text, but never reach the terminal."""
        return EditorLine(_harmless(self.document[line_index]), end="", no_wrap=True)


@lru_cache(maxsize=1)  # A line is asked for once for each of its rows.
def _harmless(line: str) -> str:
    return line.translate(_CONTROLS)


class Composer(Dialog[str]):
    """An editor with the change in tokens. `theirs` is a text that was saved meanwhile.

    `sizes` are given when the text replaces something other than the draft. Of `lines`, which
    count from 1, the first run is selected.
    """

    DEFAULT_CSS = "Composer Document { height: 1fr; border-bottom: solid $warning; }"
    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(keys.COMPOSER, priority=False),
        Binding("escape", "close", "cancel"),
    ]

    def __init__(
        self,
        services: UiServices,
        title: str,
        draft: str,
        *,
        was: str | None = None,
        theirs: str | None = None,
        sizes: DraftSizes | None = None,
        lines: Sequence[int] = (),
    ) -> None:
        super().__init__(services, title, small=theirs is None)
        self._heading = title
        self._draft = draft
        self._was = draft if was is None else was
        self._theirs = theirs
        self._sizes = sizes
        self._lines = lines
        self._editor = _Editor(draft, soft_wrap=True, highlight_cursor_line=False)
        self._editor.cursor_blink = False
        self._at_first = self._editor.text
        self._warning = DiscardWarning(services, "your changes")
        self._counting = Debouncer(self, _SECONDS_BEFORE_COUNTING, self._count)

    def body(self) -> Iterable[Widget]:
        """The other text, if there was a conflict, over the user's own."""
        if self._theirs is not None:
            heading = (
                "It was changed to this meanwhile. Yours is below; saving keeps both versions."
            )
            document = Document()
            document.show([section(Passage(self._theirs, heading))])
            yield document
        yield self._editor

    def key_hints(self) -> Hints:
        return [
            *self.services.keymap.hints(keys.COMPOSER),
            ("f7", "select all"),
            ("escape", "cancel"),
        ]

    def on_mount(self) -> None:
        """Begin at the end of a short text."""
        if self._lines and self._editor.document.line_count > 1:
            self._select_lines()
        elif self._editor.document.line_count == 1:
            self._editor.move_cursor(self._editor.document.end)
        if max(map(len, self._editor.document.lines)) > _LONGEST_QUICK_LINE:
            key = self.services.keymap.first("item.revise_externally")
            self.services.toast(f"A line this long is slow here. {key} in a pane opens $EDITOR.")
        self._counting.soon()

    def on_text_area_changed(self) -> None:
        self._counting.soon()

    def action_save(self) -> None:
        """Close with the text. An untouched one keeps the line breaks that the editor evens out."""
        text = self._editor.text
        self.finish(self._draft if text == self._at_first else text)

    def action_close(self) -> None:
        """Close. If that would lose text, warn first and close at the second press."""
        if self.may_close("escape"):
            super().action_close()

    def may_close(self, key: str) -> bool:
        """Whether nothing would be lost, or the user has been warned. If neither, warn now."""
        text = self._editor.text
        unchanged = text == self._was or (text == self._at_first and self._draft == self._was)
        return unchanged or self._warning.was_given(key, text)

    def _select_lines(self) -> None:
        editor, first = self._editor, self._lines[0]
        last = next(number for number in count(first) if number + 1 not in self._lines)
        # The editor also ends a row at a lone CR, a form feed and the like.
        lines = lines_of(self._draft)
        top, bottom = (len("".join(lines[:end]).splitlines()) for end in (first - 1, last))
        editor.selection = Selection((top, 0), (bottom - 1, len(editor.document[bottom - 1])))
        self.call_after_refresh(editor.scroll_cursor_visible, center=True)

    async def _count(self) -> None:
        size, text = self.services.session.meter.counter.text, self._editor.text
        before, after = await asyncio.to_thread(lambda: (size(self._was), size(text)))
        if sizes := self._sizes:
            unchanged = sizes.is_revision and text == self._was
            before, after = sizes.replaced, sizes.replaced if unchanged else after + sizes.around
        set_titles(
            self.frame, self._heading, f"{before:,} → {after:,} tokens ({after - before:+,})"
        )
