"""The session log as bytes: one JSON event on each line."""

import codecs
import json
from functools import cache
from typing import BinaryIO, NamedTuple

from pydantic import TypeAdapter, ValidationError

from kamchatka_tui.context.events import FORMAT, Event, Started
from kamchatka_tui.errors import StoreError

MAX_LINE = 64 * 1024 * 1024

_LINE_START = b'{"seq":'


class Reading(NamedTuple):
    """A log's whole events, the bytes that they take, and what a crash left after them."""

    events: list[Event]
    size: int
    torn: bytes = b""


def encode(event: Event) -> bytes:
    """An event's line, as it is stored and as `--json` prints it."""
    line = event.model_dump_json(exclude_none=True).encode() + b"\n"
    if len(line) > MAX_LINE:
        raise StoreError(f"One event may take {MAX_LINE >> 20} MB at most. Add less at a time.")
    return line


def read(file: BinaryIO, name: str) -> Reading:
    """Read a log from its start. Only its last line may be damaged."""
    events: list[Event] = []
    size = number = 0
    while raw := file.readline(MAX_LINE + 1):
        number += 1
        if len(raw) > MAX_LINE:
            raise StoreError(f"Line {number} of {name} is over {MAX_LINE >> 20} MB: not a session.")
        line = raw.removeprefix(codecs.BOM_UTF8)
        if not line.isspace():
            if not events:
                _check_format(line, name)
            try:
                event = _adapter().validate_json(line)
            except ValidationError as error:
                if _is_torn(line, first=not events):
                    return Reading(events, size, torn=raw)
                raise _damaged(name, number, error.errors()[0]["msg"], first=not events) from None
            if event.seq != len(events) + 1 or isinstance(event, Started) != (not events):
                why = f"event {len(events) + 1} should stand here"
                raise _damaged(name, number, why, first=not events)
            events.append(event)
        size += len(raw)
    return Reading(events, size)


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _check_format(line: bytes, name: str) -> None:
    try:
        version = json.loads(line)["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"{name} is a session in format {version}, and this version reads up to format "
            f"{FORMAT}. Upgrade kamchatka-tui to open it. The file was not changed."
        )


def _is_torn(line: bytes, *, first: bool) -> bool:
    """Whether a write stopped part-way. A file that never was a log must not pass for that."""
    return not line.endswith(b"\n") and (not first or line.startswith(_LINE_START))


def _damaged(name: str, number: int, why: str, *, first: bool) -> StoreError:
    if first:
        return StoreError(f"{name} is not a session log, and was not changed. Name another file.")
    return StoreError(
        f"Line {number} of {name} is damaged ({why}). The file was not changed. Mend that line, "
        f"or open a copy of the first {number - 1} lines."
    )
