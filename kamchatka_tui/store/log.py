"""A session's log file, open for writing."""

import contextlib
import fcntl
import os
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from kamchatka_tui.context.events import Event
from kamchatka_tui.errors import SessionBusyError, StoreError
from kamchatka_tui.store import log_format
from kamchatka_tui.store.folders import make_private, storing
from kamchatka_tui.store.payloads import Payloads

_SECONDS_FOR_A_LOCK = 0.5


class Log:
    """Appends whole lines, or nothing. It holds a lock, so there is one writer at a time."""

    def __init__(self, path: Path, descriptor: int, size: int) -> None:
        self.path = path
        self.payloads = Payloads(path)
        self._descriptor = descriptor
        self._size = size
        self._closed = False

    @classmethod
    def open(cls, path: Path) -> tuple["Log", list[Event], Path | None]:
        """Open or create a log. Also gives its events, and where a torn last line was put."""
        with storing(f"open {path}"):
            make_private(path.parent)
            descriptor = _open_locked(path)
            try:
                with os.fdopen(os.dup(descriptor), "rb") as file:
                    reading = log_format.read(file, str(path))
                log = cls(path, descriptor, reading.size)
                return log, reading.events, log._mend(reading.torn)
            except BaseException:
                os.close(descriptor)
                raise

    def append(self, event: Event) -> None:
        """Write one event. If that fails, the file is left as it was."""
        self._check_open()
        line = log_format.encode(event)
        with storing(f"write to {self.path}", " All that was stored before is safe."):
            try:
                _write_all(self._descriptor, line)
            except OSError:
                os.ftruncate(self._descriptor, self._size)
                raise
        self._size += len(line)

    def rewrite(self, events: Iterable[Event]) -> None:
        """Replace the whole log in one step. The new file is locked before it takes the name."""
        self._check_open()
        draft = self.path.with_name(f".{self.path.name}.new")
        with storing(f"rewrite {self.path}", " It is as it was."):
            draft.unlink(missing_ok=True)
            descriptor = _open_locked(draft)
            try:
                for event in events:
                    _write_all(descriptor, log_format.encode(event))
                os.fsync(descriptor)
                draft.replace(self.path)
            except BaseException:
                os.close(descriptor)
                draft.unlink()
                raise
        os.close(self._descriptor)
        self._descriptor, self._size = descriptor, os.fstat(descriptor).st_size

    def close(self, *, discard: bool = False) -> None:
        """Flush the log to the disk and let go of it. `discard` deletes it instead."""
        with contextlib.suppress(OSError):
            if discard:
                self.path.unlink()
            else:
                os.fsync(self._descriptor)
        os.close(self._descriptor)
        self._closed = True

    def _check_open(self) -> None:
        """A closed descriptor's number may by now belong to another file."""
        if self._closed:
            raise StoreError("That session has been closed. /resume opens it again.")

    def _mend(self, torn: bytes) -> Path | None:
        kept = None
        if torn:
            kept = self.payloads.write(f"torn-{secrets.token_hex(4)}.txt", torn)
            os.ftruncate(self._descriptor, self._size)
        if self._size and os.pread(self._descriptor, 1, self._size - 1) != b"\n":
            self._size += os.write(self._descriptor, b"\n")
        os.fchmod(self._descriptor, 0o600)
        return kept


def read_events(path: Path) -> list[Event]:
    """A log's events, read without taking it from whoever is writing it."""
    with storing(f"read {path}"), path.open("rb") as file:
        return log_format.read(file, str(path)).events


def _open_locked(path: Path) -> int:
    if path.exists() and not path.is_file():
        raise StoreError(f"{path} is not a file, so it cannot be a session. Name a file.")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    # A rewrite may have put a new file under this name since we opened it.
    if _lock(descriptor) and os.path.samestat(os.fstat(descriptor), path.stat()):
        return descriptor
    os.close(descriptor)
    raise SessionBusyError(f"Another kamchatka-tui is writing {path}.")


def _lock(descriptor: int) -> bool:
    """A child that a killed writer had just forked holds the lock for a moment, so wait one."""
    deadline = time.monotonic() + _SECONDS_FOR_A_LOCK
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.01)
    return False


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
