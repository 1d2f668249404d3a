"""The two keys that end the app, neither of which may throw work away at one press."""

import time
from typing import Protocol, runtime_checkable

from kamchatka_tui.ui.bench import Bench

_SECONDS_TO_QUIT = 2


@runtime_checkable
class HoldsWriting(Protocol):
    """A screen with text that closing would lose."""

    def may_close(self, key: str) -> bool:
        """Whether nothing would be lost, or the user has been warned. If neither, warn now."""


class Quitting:
    """Carries out `interrupt` and `quit`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._interrupted_at = 0.0

    def interrupt(self) -> None:
        """Stop the turn. Pressed again at once, quit."""
        bench, key = self._bench, self._bench.keymap.first("app.interrupt")
        last, self._interrupted_at = self._interrupted_at, time.monotonic()
        bench.desk.agent.stop()
        if self._interrupted_at - last < _SECONDS_TO_QUIT:
            self._quit(key)
        else:
            bench.toast(f"Press {key} again to quit.")

    def quit(self) -> None:
        """Quit."""
        self._quit(self._bench.keymap.first("app.quit"))

    def _quit(self, key: str) -> None:
        screens = self._bench.app.screen_stack
        # Each is asked, so that one more press is enough. The top screen's warning is shown.
        answers = [screen.may_close(key) for screen in screens if isinstance(screen, HoldsWriting)]
        if all(answers):
            self._bench.app.exit()
