"""Server-sent events, parsed from bytes.

Lines are split before they are decoded: text methods also split at U+2028, which may stand raw
inside a JSON string, and a network read may end in the middle of a character.
"""

import codecs

from kamchatka_tui.errors import ProviderError

MAX_EVENT_BYTES = 16 * 2**20


class EventParser:
    """Turns chunks of a stream into the data of its events. Every dialect types its own data."""

    def __init__(self, limit: int = MAX_EVENT_BYTES) -> None:
        self._limit = limit
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> list[str]:
        """The events that this chunk completes."""
        if not chunk:
            return []
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._line += piece.rstrip(b"\r\n")
            if self._size + len(self._line) > self._limit:
                raise ProviderError(
                    f"The server sent an event of more than {self._limit:,} bytes. "
                    "Check that the address is a model's API."
                )
            if piece.endswith((b"\n", b"\r")) and (data := self._end_line()):
                events.append(data)
        return events

    def close(self) -> str:
        """The data of a last event that no blank line ended. It may be only part of one."""
        return "".join(self.feed(b"\r\r"))

    def _end_line(self) -> str:
        line = bytes(self._line).removeprefix(codecs.BOM_UTF8)
        self._line.clear()
        if line:
            name, _, value = line.partition(b":")
            if name == b"data":
                self._data.append(value.removeprefix(b" "))
                self._size += len(line)
            return ""
        data = b"\n".join(self._data)
        self._data.clear()
        self._size = 0
        return data.decode(errors="replace")
