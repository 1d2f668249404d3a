"""The frame that every dialog has, and the plainest of them, which asks for one line."""

from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from kamchatka_tui.ui import keys
from kamchatka_tui.ui.lines.document import Document, Section
from kamchatka_tui.ui.lines.text import row, wrap
from kamchatka_tui.ui.lines.view import LineView
from kamchatka_tui.ui.panes.frame import set_titles
from kamchatka_tui.ui.services import UiServices
from kamchatka_tui.ui.static_lines import Hints, StaticLines, hint_spans

_Result = TypeVar("_Result")


class Dialog(ModalScreen[_Result | None]):
    """Closing it without an answer gives None."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 70%;

        .dialog { width: 100%; height: 100%; max-width: 160; padding: 0 0 0 1; }
        .hints { height: 1; dock: bottom; }
        .heading { height: 2; }
        .facts { height: 3; padding-right: 1; }
        .gauge { height: 5; }
        TextArea { height: 1fr; border: none; padding: 0; background: $background; }
        TextArea:focus { border: none; }
        Input { margin: 0 1 1 0; background: $surface; }

        &.-column .dialog { max-width: 112; }
        &.-small .dialog { width: 90%; max-width: 110; height: 80%; max-height: 30; }
    }
    """

    def __init__(self, services: UiServices, title: str, *, small: bool = False) -> None:
        super().__init__(classes="-small" if small else None)
        self.services = services
        self.frame = Vertical(classes="dialog")
        self.hint_line = StaticLines(
            lambda width, palette: [row(hint_spans(self.key_hints(), width, palette), width)],
            classes="hints",
        )
        set_titles(self.frame, title)
        self._finished = False

    def body(self) -> Iterable[Widget]:
        """What the frame holds."""
        raise NotImplementedError

    def key_hints(self) -> Hints:
        """The keys that work here."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self.hint_line

    def finish(self, result: _Result | None) -> None:
        """Close with a result. Of several keys that each would, only the first counts."""
        if not self._finished:
            self._finished = True
            self.dismiss(result)

    def action_close(self) -> None:
        """Close with no result."""
        self.finish(None)


class ScrollingDialog(Dialog[_Result]):
    """A dialog whose keys move through its views."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(keys.MOVING, keys.PAGE)

    def views(self) -> Iterable[LineView]:
        """The views that the keys move."""
        return self.query(LineView)

    def action_cursor_down(self) -> None:
        self._move(LineView.action_cursor_down)

    def action_cursor_up(self) -> None:
        self._move(LineView.action_cursor_up)

    def action_page_down(self) -> None:
        self._move(LineView.action_page_down)

    def action_page_up(self) -> None:
        self._move(LineView.action_page_up)

    def action_first(self) -> None:
        self._move(LineView.action_first)

    def action_last(self) -> None:
        self._move(LineView.action_last)

    def _move(self, move: Callable[[LineView], None]) -> None:
        for view in self.views():
            move(view)


class LineDialog(Dialog[str]):
    """A hint over a line to type in, which is masked if it is to hold a secret."""

    DEFAULT_CSS = "LineDialog.-small .dialog { max-width: 80; max-height: 9; }"
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "cancel")]

    def __init__(self, services: UiServices, title: str, hint: str, *, secret: bool) -> None:
        super().__init__(services, title, small=True)
        self._hint = hint
        self._secret = secret

    def body(self) -> Iterable[Widget]:
        hint, line = Document(), Input(password=self._secret, compact=True)
        hint.show([Section(lambda width, palette: wrap(self._hint, width, palette.muted))])
        line.cursor_blink = False
        return hint, line

    def key_hints(self) -> Hints:
        return [("enter", "go on"), ("escape", "cancel")]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.finish(event.value)
