"""Answers that are not quite JSON-RPC, which the SDK would drop while their calls wait on."""

import json
import re

from mcp import types
from pydantic import ValidationError

from kamchatka_tui.context.surrogates import scrub

MAX_MESSAGE_BYTES = 32_000_000
UNREADABLE = "It sent an answer that cannot be read. The call may or may not have taken effect."

_OPENING = re.compile(r'\s*\{\s*"(?:jsonrpc|id|result|error)"\s*:')
_VERSION = r'(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?'
_REQUEST = re.compile(rf'\s*\{{\s*{_VERSION}(?:"id"\s*:[^,]*,\s*)?{_VERSION}"method"')
_ID = re.compile(rf'\s*\{{\s*{_VERSION}"id"\s*:\s*(\d{{1,18}})\s*,')


def mended(data: bytes) -> bytes:
    """An answer as valid JSON-RPC, if little is wrong with it. Anything else is left as it is.

    Text that was cut inside a character, raw tabs, and a log's words on the same line are common.
    """
    text = data.decode(errors="replace")
    try:
        answer, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
    except (ValueError, RecursionError):
        return data
    outcome = "error" if answer.get("error") else "result"
    if "id" not in answer or outcome not in answer:
        return data
    answer = {"jsonrpc": "2.0", "id": answer["id"], outcome: answer[outcome]}
    return scrub(json.dumps(answer, ensure_ascii=False)).encode()


def message_in(line: bytes) -> types.JSONRPCMessage | ValidationError | None:
    """A line's message, or the fault in an answer that names no call. A log's line gives None."""
    try:
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValidationError:
        line = mended(line)
    try:
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValidationError as fault:
        if not is_broken_answer(fault):
            return None
        if not (found := _ID.match(line.decode(errors="replace"))):
            return fault
        error = types.ErrorData(code=types.PARSE_ERROR, message=UNREADABLE)
        return types.JSONRPCError(jsonrpc="2.0", id=int(found[1]), error=error)


def is_broken_answer(fault: ValidationError) -> bool:
    """Whether what was refused was meant as an answer. Servers also print banners and logs."""
    match fault.errors()[0]["input"]:
        case dict(fields):
            is_ours = "jsonrpc" in fields and "method" not in fields
            return is_ours and not fields.keys().isdisjoint(("id", "result", "error"))
        case bytes(data):
            text = data.decode(errors="replace")
        case other:
            text = str(other)
    return bool(_OPENING.match(text)) and not _REQUEST.match(text)
