"""The two keys that end the app, neither of which may throw work away at one press."""

import time
from typing import Protocol, runtime_checkable

from kamchatka_tui.ui.services import UiServices

_SECONDS_TO_QUIT = 2
_SECONDS_IN_FORCE = 5


@runtime_checkable
class HasUnsavedText(Protocol):
    """A screen with text that closing would lose."""

    def may_close(self, key: str) -> bool:
        """Whether nothing would be lost, or the user has been warned. If neither, warn now."""


class QuitHandler:
    """Carries out `interrupt` and `quit`."""

    def __init__(self, services: UiServices) -> None:
        self._services = services
        self._interrupted_at = 0.0

    def interrupt(self) -> None:
        """Stop the run. Pressed again at once, quit."""
        services, key = self._services, self._services.keymap.first("app.interrupt")
        last, self._interrupted_at = self._interrupted_at, time.monotonic()
        services.program.stop()
        if self._interrupted_at - last < _SECONDS_TO_QUIT:
            self._quit(key)
        else:
            services.toast(f"Press {key} again to quit.")

    def quit(self) -> None:
        self._quit(self._services.keymap.first("app.quit"))

    def _quit(self, key: str) -> None:
        screens = self._services.app.screen_stack
        # Each is asked, so that one more press is enough. The top screen's warning is shown.
        answers = [
            screen.may_close(key) for screen in screens if isinstance(screen, HasUnsavedText)
        ]
        if all(answers):
            self._services.app.exit()


class DiscardWarning:
    """A warning that counts for one key and one text, for as long as it is on the screen."""

    def __init__(self, services: UiServices, what: str) -> None:
        self._services = services
        self._what = what
        self._about: tuple[str, str] | None = None
        self._until = 0.0

    def was_given(self, key: str, text: str) -> bool:
        """Whether the user has just been warned of this. If not, warn them now."""
        if self._about == (key, text) and time.monotonic() < self._until:
            return True
        self._about, self._until = (key, text), time.monotonic() + _SECONDS_IN_FORCE
        self._services.toast(f"Press {key} again to throw {self._what} away.")
        return False
