"""Changes that rely on Textual's internals, which is why its version is pinned exactly.

Each patch has a test in `tests/ui/terminal/test_textual_patches.py` that fails if it stops working.
"""

import codecs
import logging
import os
import re
import select
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TextIO, TypeVar, cast

from rich.containers import Lines
from rich.text import Span, Text
from textual import _xterm_parser, constants, events
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Size
from textual.keys import Keys
from textual.message import Message
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import AwaitMount
from textual.worker import WorkerFailed

from kamchatka_tui.ui.terminal.input import Chord, PasteSplitter, read_key

_log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

_UNFINISHED = re.compile(r"\x1b\[[\d:;]{8,}")
_REPORT_BASE_LAYOUT = "\x1b[=4;2u"
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b]2;\x07\x1b[23;2t"

# An input method commits a whole phrase as one sequence. Textual gives up after 32 characters.
_xterm_parser._MAX_SEQUENCE_SEARCH_THRESHOLD = 8_000


class InputParser(_xterm_parser.XTermParser):
    """Textual's own dies of bytes that are not UTF-8, and presses the keys inside a paste."""

    def __init__(self) -> None:
        super().__init__()
        self._splitter = PasteSplitter()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed_bytes(self, data: bytes) -> Iterator[Message]:
        """The events in the next piece of input."""
        for piece in self._splitter.feed(data):
            if isinstance(piece, str):
                yield events.Paste(piece)
            elif text := self._decoder.decode(piece):
                yield from (one for one in self.feed(text) if not isinstance(one, events.Paste))

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        if _UNFINISHED.fullmatch(sequence):  # Textual's pattern takes cubic time to refuse it.
            return
        try:
            match read_key(sequence):
                case Chord(code, modifiers):
                    held = modifiers + 1 if modifiers else ""
                    parsed = self._parse_extended_key(f"\x1b[{code};{held}u") or ()
                    yield from (key.copy() for key in parsed)
                case str(text):
                    for character in text:
                        yield from super()._sequence_to_key_events(character)
                case None:
                    yield from super()._sequence_to_key_events(sequence, alt)
        except (ValueError, OverflowError):  # A number that is no character.
            yield events.Key(Keys.Ignore, sequence)


class _ForgivingStream:
    """Ignores a failed write, which would end Textual's writer thread and so hang the exit."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


class TerminalDriver(LinuxDriver):
    """Reads with `InputParser`, and ends the app in good order when the terminal closes."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._file = cast(Any, _ForgivingStream(cast(TextIO, self._file)))
        self._title = ""
        self._has_terminal = False

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self._writer_thread and not constants.DISABLE_KITTY_KEY:
            self.write(_REPORT_BASE_LAYOUT)
        if self._writer_thread and not self._has_terminal:
            self._has_terminal = True
            self.write(_SAVE_TITLE)
            self.show_title(self._title)

    def stop_application_mode(self) -> None:
        """Put the title back, or clear it in a terminal that cannot."""
        if self._has_terminal:
            self._has_terminal = False
            self.write(_RESTORE_TITLE)
        super().stop_application_mode()

    def show_title(self, title: str) -> None:
        """Give the terminal a title, for as long as the app has it."""
        self._title = "".join(filter(str.isprintable, title))
        if self._has_terminal and title:
            self.write(f"\x1b]2;{self._title}\x07")

    def run_input_thread(self) -> None:
        """Textual would read a closed terminal for ever. Under `make`, no SIGHUP says it is."""
        parser = InputParser()
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.1)[0]:
                if not (data := self._read()):
                    self._loop.call_soon_threadsafe(self._app.exit)
                    return
                for event in parser.feed_bytes(data):
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 4096)
        except OSError:
            return b""


class PatchedApp(App[_Result], inherit_bindings=False, inherit_css=False):
    """Styles itself once at launch, where Textual does so twice, and loses no early key."""

    # Textual's own rules are for ANSI themes and for widgets that we do not have.
    DEFAULT_CSS = "PatchedApp { background: $background; color: $foreground; }"

    def __init__(self, themes: Iterable[Theme], first: Theme) -> None:
        self._styled_for = ""
        super().__init__(driver_class=TerminalDriver)
        self._disable_tooltips = True  # Each screen would mount a widget to show them.
        for theme in themes:
            self.register_theme(theme)
        self.theme = self._styled_for = first.name
        self.stylesheet.set_variables(self.get_css_variables())

    def on_load(self) -> None:
        """Hold keys typed during the launch until the first screen can receive them."""
        self.call_later(lambda: AwaitMount(self.screen, [self.screen]))

    def watch_title(self, title: str) -> None:
        """Textual shows the title only in a header of its own."""
        if isinstance(self._driver, TerminalDriver):
            self._driver.show_title(title)

    def get_css_variables(self) -> dict[str, str]:
        """Textual would first work out every shade of a theme of its own."""
        return super().get_css_variables() if self._styled_for else {}

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Our colours are all true colours, so no line need be copied to convert any."""
        return [one for one in super().get_line_filters() if not isinstance(one, ANSIToTruecolor)]

    def refresh_css(self, animate: bool = True) -> None:
        """Style the app again, if its theme has changed."""
        if self.theme != self._styled_for:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def _handle_exception(self, error: Exception) -> None:
        """Textual prints a crash and returns as usual, so nothing else could log it."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        _log.info("The screen crashed", exc_info=cause)
        super()._handle_exception(error)


class EditorLine(Text):
    """A line with no control characters. `TextArea` asks for all of it for each row in view.

    Rich would search it for such characters and cut it into rows every time.
    """

    def __init__(self, text: str = "", **keywords: Any) -> None:
        super().__init__(**keywords)
        self._text, self._length = [text], len(text)

    def pad_right(self, count: int, character: str = " ") -> None:
        self.append(character * count)

    def divide(self, offsets: Iterable[int]) -> Lines:
        return _rows_of(self.plain, tuple(self.spans), tuple(offsets))


@lru_cache(maxsize=2)
def _rows_of(line: str, spans: tuple[Span, ...], offsets: tuple[int, ...]) -> Lines:
    return Text(line, spans=list(spans), end="", no_wrap=True).divide(offsets)


class PatchedScreen(Screen[_Result], inherit_bindings=False):
    """Skips work that changes nothing."""

    def _on_screen_resume(self, event: events.ScreenResume) -> None:
        """Textual would style every widget again, straight after it has mounted them."""
        event.refresh_styles = False

    def _compositor_refresh(self) -> None:
        # The first layout would be painted twice: before the widgets hear their sizes, and after.
        if self.app._dom_ready:
            super()._compositor_refresh()

    def _screen_resized(self, size: Size) -> None:
        # Textual reports the first size three times, and would draw the whole screen for each.
        if size != self.outer_size:
            super()._screen_resized(size)
