"""What a headless run reads: a script's lines, and piped input."""

import asyncio
import io
import os
import stat
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import Future
from pathlib import Path

from kamchatka_tui.errors import UsageError, WorkspaceError
from kamchatka_tui.headless.printers import write_line
from kamchatka_tui.workspace.text import decode_text

MOST_BYTES = 10_000_000
_SECONDS_BEFORE_A_HINT = 3


def read_script(path: Path) -> list[str]:
    """A file's messages and commands."""
    try:
        with path.open("rb") as file:
            text = _decoded(file.read(MOST_BYTES + 1), f"--script: {path}")
    except OSError as error:
        raise UsageError(f"--script: Cannot read {path}: {error.strerror}.") from error
    return [line.strip() for line in text.split("\n") if line.strip()]


def is_piped() -> bool:
    """Whether standard input is a pipe or a file."""
    kind = os.fstat(sys.stdin.fileno()).st_mode
    return stat.S_ISFIFO(kind) or stat.S_ISREG(kind) or stat.S_ISSOCK(kind)


async def piped_text() -> str:
    """All of standard input."""
    waiting = "Waiting for piped input to end. If there is none, add </dev/null."
    loop = asyncio.get_running_loop()
    hint = loop.call_later(_SECONDS_BEFORE_A_HINT, write_line, sys.stderr, waiting)
    try:
        data = await _from_stdin(lambda raw: io.BufferedReader(raw).read(MOST_BYTES + 1))
    finally:
        hint.cancel()
    return _decoded(data, "The piped input")


async def each_of(lines: Iterable[str]) -> AsyncIterator[str]:
    """Lines that are all there already."""
    for line in lines:
        yield line


async def lines_as_they_come() -> AsyncIterator[str]:
    """Standard input's lines, so that another program can wait for each answer."""
    while data := await _from_stdin(lambda raw: raw.readline(MOST_BYTES + 1)):
        if line := _decoded(data, "A line of the script").strip():
            yield line


async def _from_stdin(read: Callable[[io.FileIO], bytes]) -> bytes:
    """A read that blocks must not keep the program from ending, so it has a daemon thread."""
    result: Future[bytes] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(read(io.FileIO(sys.stdin.fileno(), closefd=False)))
        except OSError as error:
            result.set_exception(UsageError(f"Cannot read standard input: {error.strerror}."))

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(result)


def _decoded(data: bytes, name: str) -> str:
    if len(data) > MOST_BYTES:
        raise UsageError(f"{name} is over {MOST_BYTES:,} bytes. Give a smaller part of it.")
    try:
        return decode_text(data)
    except WorkspaceError as error:
        raise UsageError(f"{name}: {error}") from error
