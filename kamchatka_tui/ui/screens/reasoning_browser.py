"""The reasoning browser: one document of every thought, with an outline and a search."""

import asyncio
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from kamchatka_tui.commands.frontend import Choice
from kamchatka_tui.context.items import Item, Kind
from kamchatka_tui.context.phrases import one_line, seeking
from kamchatka_tui.errors import UsageError
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.debouncer import Debouncer
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.screens.dialog import ScrollingDialog
from kamchatka_tui.ui.screens.reasoning_document import Thoughts, thought_holds
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints, spread

_NARROWEST_WITH_AN_OUTLINE = 120
_SECONDS_BEFORE_SEARCHING = 0.1


async def browse_reasoning(services: UiServices, near: int | None) -> bool:
    """Open at an item's turn, the next one, or the last. True if the user then went to a turn."""
    context = services.session.context.snapshot()
    thoughts = Thoughts(context)
    if not any(item.kind is Kind.ASSISTANT for item in thoughts.items):
        raise UsageError("The model has taken no turn yet, so there is no reasoning to read.")
    place = last = len(thoughts.items) - 1
    if near is not None:
        start = context.position((context.turn_of(context[near]) or context[near]).id)
        place = bisect_left(thoughts.items, start, hi=last, key=lambda i: context.position(i.id))
    if chosen := await services.app.push_screen_wait(ReasoningBrowser(services, thoughts, place)):
        services.frontend.mark([chosen])
        services.selection.mark(())
    return bool(chosen)


class _Messages(LineView, can_focus=False):
    """The outline. After a search, each message has the number of its thoughts that match."""

    ALLOW_SELECT = False

    def __init__(self, messages: Sequence[Item]) -> None:
        super().__init__(classes="outline")
        self.messages = messages
        self.hits: Mapping[int, int] = {}

    def entry_count(self) -> int:
        return len(self.messages)

    def entry_key(self, index: int) -> Hashable:
        return index, self.hits.get(index)

    def entry_source(self, index: int) -> str:
        return one_line(self.messages[index].text, 120)

    def render_entry(self, index: int, width: int) -> Sequence[Strip]:
        item, palette = self.messages[index], self.palette
        number = f"{item.id:>{len(str(self.messages[-1].id))}} "
        words = (
            self.entry_source(index),
            palette.user if item.state.is_sent_whole else palette.muted,
        )
        hits = [(str(self.hits[index]), palette.warning)] if index in self.hits else []
        return [spread([(number, palette.muted), words], hits, width)]


class ReasoningBrowser(ScrollingDialog[int]):
    """All the reasoning, with an outline and a search. Its result is the item to go to."""

    DEFAULT_CSS = """
    ReasoningBrowser {
        .outline { width: 34; margin-right: 1; background: $surface; }
        Input { margin: 0 1 0 0; }
    }
    """
    AUTO_FOCUS = "Thoughts"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(
        keys.TURNING, keys.BROWSER, keys.FOLLOWING
    )

    def __init__(self, services: UiServices, thoughts: Thoughts, place: int) -> None:
        super().__init__(services, "reasoning")
        self._thoughts, self._first_place = thoughts, place
        self._starts = [at for at, item in enumerate(thoughts.items) if item.kind is Kind.USER]
        self._outline = _Messages([thoughts.items[at] for at in self._starts])
        self._line = Input(placeholder="Search all the reasoning", compact=True)
        self._line.cursor_blink = self._line.display = False
        self._searching = Debouncer(self, _SECONDS_BEFORE_SEARCHING, self._search)
        self._found: list[int] = []

    @property
    def _place(self) -> int:
        return self._thoughts.cursor or 0

    def body(self) -> Iterable[Widget]:
        return Horizontal(self._outline, self._thoughts), self._line

    def views(self) -> Iterable[LineView]:
        return [self._thoughts]

    def key_hints(self) -> Hints:
        if self.focused is self._line:
            return [("enter", "keep"), ("escape", "clear")]
        keymap, unit = self.services.keymap, "match" if self._found else "message"
        return [
            (f"{keymap.first('page.next')} {keymap.first('page.previous')}", f"{unit} by {unit}"),
            *keymap.hints(keys.BROWSER),
            (keymap.first("page.follow"), "go to it"),
            *keymap.hints(keys.PAGE),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a search is being typed, every key is part of it."""
        return self.focused is not self._line

    def on_mount(self) -> None:
        self._thoughts.jump_to(self._first_place)

    def on_resize(self, event: events.Resize) -> None:
        self._outline.display = event.size.width >= _NARROWEST_WITH_AN_OUTLINE

    def on_line_view_cursor_moved(self, event: LineView.CursorMoved) -> None:
        if event.view is self._thoughts:
            self._show_place()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._outline and self._outline.cursor is not None:
            self._thoughts.jump_to(self._starts[self._outline.cursor])

    def on_line_view_opened(self, event: LineView.Opened) -> None:
        if event.view is self._thoughts:
            self.action_follow()

    def on_input_changed(self) -> None:
        self._searching.after_a_pause()

    async def on_input_submitted(self) -> None:
        self.set_focus(self._thoughts)
        await self._searching.now()
        self._show_place()

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" and self.focused is self._line:
            event.stop()
            self.action_close()

    def action_next(self, step: int = 1) -> None:
        """Go to the next message, or after a search to the next match, round the ends."""
        places = (self._found or self._starts)[::step]
        beyond = (place for place in places if (place - self._place) * step > 0)
        self._thoughts.jump_to(next(beyond, places[0] if self._found else self._place))

    def action_previous(self) -> None:
        self.action_next(-1)

    def action_outline(self) -> None:
        """Pick a message to go to."""
        from kamchatka_tui.ui.screens.choices import Picker

        def go(chosen: int | None) -> None:
            if chosen is not None:
                self._thoughts.jump_to(self._starts[chosen])

        choices = [Choice(f"#{one.id} {one_line(one.text, 120)}") for one in self._outline.messages]
        self.app.push_screen(Picker(self.services, "Go to a message", choices), go)

    def action_copy(self) -> None:
        self.services.copy(self._thoughts.entry_source(self._place))

    def action_follow(self) -> None:
        """Go to this item in the panes."""
        self.finish(self._thoughts.items[self._place].id)

    def action_search(self) -> None:
        """Find the thoughts that hold some words, whatever their case and spacing."""
        self._line.display = True
        self.set_focus(self._line)
        self.hint_line.refresh()

    def action_close(self) -> None:
        """Forget the search, or else close."""
        if self._line.display:
            self.set_focus(self._thoughts)
            self._line.value, self._line.display = "", False
            self._show_place()
        else:
            super().action_close()

    async def _search(self) -> None:
        words, items = self._line.value.strip(" >\"'“”‘’").strip(), self._thoughts.items
        sought = seeking(words) if words else None

        def find() -> list[int]:
            return [at for at, item in enumerate(items) if sought and thought_holds(item, sought)]

        self._found, self._thoughts.sought = await asyncio.to_thread(find), sought
        self._outline.hits = Counter(map(self._message_at, self._found))
        if self._found:
            onward = (place for place in self._found if place >= self._place)
            self._thoughts.jump_to(next(onward, self._found[0]))
        self._thoughts.entries_changed()
        self._show_place()

    def _message_at(self, place: int) -> int:
        return max(bisect_right(self._starts, place) - 1, 0)

    def _show_place(self) -> None:
        message, found = self._message_at(self._place), self._found
        self._outline.move_cursor(message)
        if self._place in found:
            said = f"match {found.index(self._place) + 1:,} of {len(found):,}"
        else:
            said = f"{len(found):,} found" if found else "No turn's reasoning holds that"
        title = f"reasoning · message {message + 1:,} of {len(self._starts):,}"
        set_titles(self.frame, title, said if self._thoughts.sought else "")
        self.hint_line.refresh()
