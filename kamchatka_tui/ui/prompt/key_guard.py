"""Keeping a key that was meant for something else from answering a question."""

import math

SECONDS_BEFORE_ENTER = SECONDS_BEFORE_ESCAPE = 0.7
"""Longer than a keyboard waits before it repeats a key that is held down."""
SECONDS_BETWEEN_REPEATS = 0.2


class KeyGuard:
    """Judges a key by when it was pressed, so a busy program cannot make an early key count."""

    def __init__(self) -> None:
        self._enter_from = self._escape_from = 0.0
        self._away = False
        self._last_key = ""
        self._first_escape = self._back_at = -math.inf

    @property
    def enter_from(self) -> float:
        """The time from which enter may say yes."""
        return math.inf if self._away else self._enter_from

    def delay_enter(self, now: float) -> None:
        """A question has come up, or a line has been sent."""
        self._enter_from = max(self._enter_from, now + SECONDS_BEFORE_ENTER)

    def note(self, key: str, pressed: float) -> None:
        """A key was pressed, wherever the focus is. An escape after another key is no repeat."""
        if key == "escape" != self._last_key:
            self._first_escape = pressed
        self._last_key = key

    def leave(self) -> None:
        """The focus has moved elsewhere."""
        self._away = True

    def come_back(self, now: float) -> None:
        """Something has closed, and the key that closed it may come twice."""
        self._away, self._escape_from = False, now + SECONDS_BEFORE_ESCAPE
        self._back_at = now
        self.delay_enter(now)

    def accepts_enter(self, pressed: float) -> bool:
        """Whether an enter counts. One that does not keeps its own repeats from counting."""
        if pressed >= self.enter_from:
            return True
        self._enter_from = max(self._enter_from, pressed + SECONDS_BETWEEN_REPEATS)
        return False

    def accepts_escape(self, pressed: float) -> bool:
        """Whether an escape counts. One that does not keeps its own repeats from counting."""
        since = self._back_at if pressed == self._first_escape else self._escape_from
        if not self._away and pressed >= since:
            return True
        self._escape_from = max(self._escape_from, pressed + SECONDS_BETWEEN_REPEATS)
        return False
