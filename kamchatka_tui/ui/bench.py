"""What the panes and the screens share."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from textual.app import App

from kamchatka_tui.agent.outcome import Stopped
from kamchatka_tui.commands.desk import Desk
from kamchatka_tui.errors import KamchatkaError
from kamchatka_tui.session.session import Session
from kamchatka_tui.ui.keys import Keymap
from kamchatka_tui.ui.lines.text import safe
from kamchatka_tui.ui.marks import Marks
from kamchatka_tui.ui.terminal.clipboard import copy


@dataclass(frozen=True, slots=True)
class Bench:
    """The desk that commands work at, with the keys and the marks of the screen."""

    app: App[Any]
    desk: Desk
    keymap: Keymap
    marks: Marks = field(default_factory=Marks)

    @property
    def session(self) -> Session:
        """The session that is open now."""
        return self.desk.session

    def attempt(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Start some work that may wait for the user. If it fails, say why in passing."""

        async def guarded() -> None:
            try:
                await work()
            except KamchatkaError as error:
                self.toast(str(error), failed=not isinstance(error, Stopped))

        self.app.run_worker(guarded)  # type: ignore[arg-type]

    def toast(self, text: str, *, failed: bool = False) -> None:
        """Say something for a few seconds, in place of the last thing said."""
        self.app.clear_notifications()
        self.app.notify(safe(text), severity="error" if failed else "information", markup=False)

    def copy(self, text: str) -> None:
        """Put text on the clipboard, and say so."""
        copy(self.app, text)
        self.toast(f"Copied {len(text):,} characters.")
