"""Keeps a paste whole on its way from the terminal.

Textual 8.2 replays an escape sequence inside a paste as key presses, along with what follows it.
Pasting a coloured log would then press enter and send half of it.
"""

from collections.abc import Iterator

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers import linux_driver
from textual.message import Message


class PasteParser(XTermParser):
    """Takes what lies between the paste marks out of the input before it is read for keys."""

    _pasted: list[str] | None = None
    _tail = ""  # The end of the input so far, where half a mark may be.

    def feed(self, data: str) -> Iterator[Message]:
        """The events in the next piece of input. An empty piece ends the input."""
        if not data:
            yield from super().feed(data)
        while data:
            mark = BRACKETED_PASTE_START if self._pasted is None else BRACKETED_PASTE_END
            before, found, after = (self._tail + data).partition(mark)
            taken, data = data[: len(data) - len(after)], after
            self._tail = "" if found else before[1 - len(mark) :]
            if self._pasted is not None:
                self._pasted.append(taken)
                if found:
                    yield events.Paste("".join(self._pasted).removesuffix(mark))
                    self._pasted = None
            elif found:
                # Textual may have seen half the opening mark, so it is shown an empty paste.
                parsed = super().feed(taken + BRACKETED_PASTE_END)
                yield from (event for event in parsed if not isinstance(event, events.Paste))
                self._pasted = []
            else:
                yield from super().feed(taken)


def guard_pastes() -> None:
    """Have Textual read the terminal with `PasteParser`. Call this before the app runs."""
    # The driver, which serves macOS too, has no setting for its parser.
    linux_driver.XTermParser = PasteParser  # type: ignore[attr-defined]
