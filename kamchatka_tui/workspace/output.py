"""What a command or a tool prints, kept within bounds."""

from collections import deque
from collections.abc import Callable

HEAD_CHARACTERS = 1_000_000
TAIL_CHARACTERS = 1_000_000


class Output:
    """Keeps the head and the tail of a stream of text, and passes every chunk to a listener."""

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self._listener = listener
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._tail_size = 0
        self._size = 0

    def write(self, text: str) -> None:
        """Add a chunk."""
        if not text:
            return
        room = max(HEAD_CHARACTERS - self._size, 0)
        self._size += len(text)
        if room:
            self._head.append(text[:room])
        if rest := text[room:][-TAIL_CHARACTERS:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= TAIL_CHARACTERS:
                self._tail_size -= len(self._tail.popleft())
        if self._listener:
            self._listener(text)

    def text(self) -> str:
        """All that was written, or its two ends and how much lay between them."""
        head, tail = "".join(self._head), "".join(self._tail)[-TAIL_CHARACTERS:]
        cut = self._size - len(head) - len(tail)
        return f"{head}\n[{cut:,} characters cut]\n{tail}" if cut else head + tail
