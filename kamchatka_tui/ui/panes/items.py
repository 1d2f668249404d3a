"""A pane whose rows are items, which the keys mark and edit."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.style import Style
from textual.binding import Binding, BindingType

from kamchatka_tui.commands.editing import fold_items
from kamchatka_tui.commands.probing import why
from kamchatka_tui.commands.user_edit import make_edit
from kamchatka_tui.context.content import whole_text
from kamchatka_tui.context.edits import Edit, Part, Redo, SetState, Undo
from kamchatka_tui.context.events import Action
from kamchatka_tui.context.items import Item, State
from kamchatka_tui.context.selectors import Scope, parse
from kamchatka_tui.errors import SelectorError, UsageError
from kamchatka_tui.ui import keys
from kamchatka_tui.ui.bench import Bench
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.panes.pane import Pane, Row

_DIGITS = [Binding(digit, f"digit({digit})", priority=True) for digit in "0123456789"]
_LARGEST_NUMBER = 10**9


class ItemPane(Pane[Row]):
    """An edit applies to the marked items, else to all that the filter found, else to one."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.bindings(keys.ITEMS), *_DIGITS]

    def __init__(self, bench: Bench, name: str) -> None:
        super().__init__(bench, name)
        self._number = 0
        self._range: tuple[int, frozenset[int]] | None = None
        """The item where a range began, and what was marked before it."""
        self._in_order = asyncio.Lock()
        self._followed: int | None = None

    def place_of(self, number: int) -> int | None:
        """Where an item is among all the rows."""
        raise NotImplementedError

    @property
    def item(self) -> Item | None:
        """The item under the cursor."""
        row = self.row
        return self.bench.session.context[row] if isinstance(row, int) else None

    def targets(self) -> tuple[int, ...]:
        """The items that an edit would apply to."""
        if marked := self.bench.marks.marked:
            return tuple(sorted(marked, key=self.bench.session.context.position))
        rows = self.rows if self.filter else [self.row]
        return tuple(row for row in rows if isinstance(row, int))

    def matching(self) -> Callable[[], list[int]]:
        """A function that finds the items that the filter names."""
        session = self.bench.session
        selector = parse(self.filter, plain_words=True)
        scope = Scope(session.context.after(), session.meter.counter)
        return lambda: [item.id for item in scope.context if selector.matches(scope, item)]

    def source_of(self, item: Item) -> str:
        """What is copied from an item: its words, or all of it if it has none."""
        return self.bench.session.whole_output(item) or item.text or whole_text(item.content)

    def entry_background(self, index: int) -> Style | None:
        """Marked items stand out."""
        return self.palette.marked if self.rows[index] in self.bench.marks.marked else None

    def follow_marks(self) -> None:
        """Put the cursor on the current item, if that has changed and is among the rows."""
        marks = self.bench.marks
        if not marks.marked:
            self._range = None
        if marks.current != self._followed:
            self._followed = marks.current
            if marks.current is None:
                self.move_cursor(None)
            elif marks.current != self.row and (place := self._shown_at(marks.current)) is not None:
                self.move_cursor(place)
        self.entries_changed()

    def on_line_view_cursor_moved(self, event: LineView.CursorMoved) -> None:
        """Have the other panes follow, and stretch a range that is being marked."""
        self._number = 0
        if self.screen.focused is self and (item := self.item):
            self.bench.marks.point_at(item.id)
            self._stretch_range()

    def action_digit(self, digit: int) -> None:
        """Take one more digit of an item's number."""
        self._number = (self._number * 10 + digit) % _LARGEST_NUMBER

    def action_last(self) -> None:
        """Go to the item whose number was just typed, or else to the end."""
        number, self._number = self._number, 0
        if not number:
            super().action_last()
        elif (place := self._shown_at(number)) is not None:
            self.move_cursor(place)
        else:
            most = self.bench.session.context.next_id - 1
            self.bench.toast(
                f"There is no #{number} here. Items run from 1 to {most}.", failed=True
            )

    def action_mark(self) -> None:
        """Mark or unmark the item, and go on to the next."""
        if item := self.item:
            self._range = None
            self.bench.marks.mark(self.bench.marks.marked ^ {item.id})
            self.action_cursor_down()

    def action_mark_range(self) -> None:
        """Begin a range, which the cursor then stretches, or end it."""
        self._stretch_range()
        item = self.item
        self._range = (item.id, self.bench.marks.marked) if item and not self._range else None
        self._stretch_range()

    def action_mark_echoes(self) -> None:
        """Mark the items that repeat what the last edit removed."""
        marks = self.bench.marks
        if marks.echoes.ids:
            marks.point_at(marks.echoes.ids[0])
            marks.mark(marks.echoes.ids)
        else:
            self.bench.toast("No item repeats what the last edit removed.")

    async def action_leave(self) -> None:
        """Clear the marks, or else the filter, or else go back to the prompt."""
        if self.bench.marks.marked:
            self.bench.marks.mark(())
        else:
            await super().action_leave()

    def action_open(self) -> None:
        """Open the item in the inspector."""
        if item := self.item:
            self.bench.desk.front.inspect(item.id)

    def action_pin(self) -> None:
        """Pin, or unpin if all are pinned."""

        def edit(ids: tuple[int, ...]) -> Edit:
            pinned = all(self.bench.session.context[n].state is State.PINNED for n in ids)
            return SetState(Action.UNPIN if pinned else Action.PIN, ids)

        self._edit_targets(edit)

    def action_drop(self) -> None:
        """Drop."""
        self._edit_targets(lambda ids: SetState(Action.DROP, ids))

    def action_elide(self) -> None:
        """Elide."""
        self._edit_targets(lambda ids: SetState(Action.ELIDE, ids))

    def action_restore(self) -> None:
        """Restore."""
        self._edit_targets(lambda ids: SetState(Action.RESTORE, ids))

    def action_fold(self) -> None:
        """Fold into a summary."""
        self._with_targets(lambda ids: fold_items(self.bench.desk, ids))

    def action_undo(self) -> None:
        """Take back the last edit."""
        self._edit(Undo())

    def action_redo(self) -> None:
        """Make that edit again."""
        self._edit(Redo())

    def action_revise(self, part: Part = "text", *, externally: bool = False) -> None:
        """Rewrite the item under the cursor."""
        from kamchatka_tui.ui.screens.composer import revise

        if item := self.item:
            self.bench.attempt(lambda: revise(self.bench, item, part, externally=externally))

    def action_revise_externally(self) -> None:
        """Rewrite it in the user's editor."""
        self.action_revise(externally=True)

    def action_revise_reasoning(self) -> None:
        """Rewrite a turn's readable reasoning."""
        self.action_revise("reasoning")

    async def action_reasoning(self) -> None:
        """Read the reasoning of this turn, or of the nearest."""
        await self.run_action(f"screen.reasoning({self.item.id if self.item else None})")

    def action_why(self) -> None:
        """Find why the model said something in this turn."""
        if item := self.item:
            self.bench.attempt(lambda: why(self.bench.desk, str(item.id)))

    def _shown_at(self, number: int) -> int | None:
        if self.selected is None:
            return self.place_of(number)
        return self.selected.index(number) if number in self.selected else None

    def _stretch_range(self) -> None:
        if self._range is None or self.cursor is None:
            return
        start, before = self._range
        if (place := self._shown_at(start)) is not None:
            low, high = sorted((place, self.cursor))
            within = {row for row in self.rows[low : high + 1] if isinstance(row, int)}
            self.bench.marks.mark(before | within)

    def _edit(self, edit: Edit) -> None:
        async def in_turn() -> None:
            async with self._in_order:
                pass
            await make_edit(self.bench.desk, edit, previewed=True)

        self.bench.attempt(in_turn)

    def _edit_targets(self, edit: Callable[[tuple[int, ...]], Edit]) -> None:
        self._with_targets(lambda ids: make_edit(self.bench.desk, edit(ids), previewed=True))

    def _with_targets(self, work: Callable[[tuple[int, ...]], Awaitable[object]]) -> None:
        """A key can come before its filter has finished, so it waits, and later keys wait on it."""
        self._stretch_range()
        session, marks = self.bench.session, self.bench.marks
        marked = marks.marked
        at_the_key = self.targets() if marked or not self.filter else None
        marks.mark(())

        async def in_turn() -> None:
            async with self._in_order:
                await self.selecting.now()
            done = None
            try:
                if self.filter_error and not marked:
                    raise SelectorError(self.filter_error)
                if not (ids := at_the_key or self.targets()):
                    raise UsageError("No item is chosen. Move to one, or mark some with space.")
                done = await work(ids)
            finally:
                if not done and session is self.bench.session:
                    marks.mark(marks.marked | marked)

        self.bench.attempt(in_turn)
