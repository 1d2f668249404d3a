"""What a headless run reads: a script's lines, and piped input."""

import asyncio
import io
import os
import select
import stat
import sys
import threading
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from pathlib import Path

from kamchatka_tui.errors import UsageError, WorkspaceError
from kamchatka_tui.headless.printers import write_line
from kamchatka_tui.workspace.files import explained
from kamchatka_tui.workspace.text import decode_text

MOST_BYTES = 10_000_000

_SECONDS_BEFORE_A_HINT = 3


def read_script(path: Path) -> list[str]:
    """A file's messages and commands."""
    try:
        with explained(f"read {path}"), path.open("rb") as file:
            text = _decoded(file.read(MOST_BYTES + 1), str(path))
    except WorkspaceError as error:
        raise UsageError(f"--script: {error}") from error
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [line.strip() for line in lines if line.strip()]


def piped_text() -> str:
    """All of standard input if it is a pipe or a file, and otherwise nothing."""
    if sys.stdin is None:
        return ""
    kind = os.fstat(sys.stdin.fileno()).st_mode
    if not (stat.S_ISFIFO(kind) or stat.S_ISREG(kind) or stat.S_ISSOCK(kind)):
        return ""
    if not select.select([sys.stdin], [], [], _SECONDS_BEFORE_A_HINT)[0]:
        write_line(sys.stderr, "Waiting for piped input. If there is none, add </dev/null.")
    try:
        return _decoded(sys.stdin.buffer.read(MOST_BYTES + 1), "The piped input")
    except WorkspaceError as error:
        raise UsageError(str(error)) from error


async def each_of(lines: Iterable[str]) -> AsyncIterator[str]:
    """Lines that are all there already."""
    for line in lines:
        yield line


async def lines_as_they_come() -> AsyncIterator[str]:
    """Standard input's lines, so that another program can wait for each answer."""
    while data := await asyncio.wrap_future(_next_line()):
        if line := _decoded(data, "A line of the script").strip():
            yield line


def _next_line() -> Future[bytes]:
    """A read that blocks must not keep the program from ending: so a daemon, and no buffer."""
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    stream = io.FileIO(sys.stdin.fileno(), closefd=False)
    reader = threading.Thread(target=lambda: line.set_result(stream.readline(MOST_BYTES + 1)))
    reader.daemon = True
    reader.start()
    return line


def _decoded(data: bytes, name: str) -> str:
    if len(data) > MOST_BYTES:
        raise WorkspaceError(f"{name} is over {MOST_BYTES:,} bytes. Give a smaller part of it.")
    return decode_text(data)
