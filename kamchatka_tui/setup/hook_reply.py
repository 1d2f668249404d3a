"""What a hook's exit status and output mean."""

import json
from typing import Any, NamedTuple

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.setup.hooks import Hook
from kamchatka_tui.workspace.capture import Captured

MOST_CHARACTERS = 10_000

_BLOCKS = 2
_PRINTS_CONTEXT = ("SessionStart", "UserPromptSubmit")
_ONLY_TELLS_THE_USER = ("SessionStart", "PostCompact", "SessionEnd")
_CANNOT_BLOCK = (*_ONLY_TELLS_THE_USER, "PermissionRequest", "Notification")
_NO_REASON = "It gave no reason."


class HookReply(NamedTuple):
    """What a hook asks for. Each text is empty where it asks for no such thing."""

    hook: Hook
    blocks: str = ""
    """Why the call, the message, the stop or the compaction is not to go ahead."""
    asks: str = ""
    """Why the user is to be asked about the call."""
    allows: bool = False
    new_input: JsonObject | None = None
    new_output: str = ""
    context: str = ""
    message: str = ""
    """For the user alone."""
    stops: str = ""
    """Why the whole run is to end."""
    fault: str = ""
    """How it failed, as the rest of a sentence. A failure blocks nothing."""


def reply_of(hook: Hook, captured: Captured) -> HookReply:
    """Output that opens with a brace is JSON, whatever the status. Nothing overrides status 2."""
    status, stdout, stderr = captured
    if status is None:
        return HookReply(hook, fault=f"was stopped after {hook.seconds:g} s. Raise its timeout.")
    reply = HookReply(hook)
    if stdout.startswith("{"):
        try:
            reply = _from_json(hook, json.loads(stdout))
        except (ValueError, RecursionError) as error:
            reply = HookReply(hook, fault=f"printed JSON that cannot be read: {error}.")
    elif status == 0 and hook.event in _PRINTS_CONTEXT:
        reply = HookReply(hook, context=_text(stdout))
    elif status not in (0, _BLOCKS):
        said = one_line(stderr or stdout, 300)
        reply = HookReply(hook, fault=f"failed with exit {status}" + (f": {said}" if said else "."))
    if status != _BLOCKS:
        return reply
    if hook.event in _ONLY_TELLS_THE_USER:
        return reply._replace(message=_text(stderr) or reply.message)
    if hook.event in _CANNOT_BLOCK:
        return reply._replace(allows=False)
    return reply._replace(allows=False, blocks=_text(stderr) or reply.blocks or _NO_REASON)


def _from_json(hook: Hook, output: JsonObject) -> HookReply:
    own = _table(output.get("hookSpecificOutput"))
    stops = output.get("continue") is False
    reply = HookReply(
        hook,
        context=_text(own.get("additionalContext")),
        message=_text(output.get("systemMessage")),
        stops=_text(output.get("stopReason")) or _NO_REASON if stops else "",
    )
    if hook.event == "PermissionRequest":
        return _with_answer(reply, _table(own.get("decision")))
    if hook.event == "PreToolUse":
        decision = own.get("permissionDecision") or output.get("decision")
        reason = _text(own.get("permissionDecisionReason") or output.get("reason")) or _NO_REASON
        return reply._replace(
            blocks=reason if decision in ("deny", "block") else "",
            asks=reason if decision in ("ask", "defer") else "",
            allows=decision in ("allow", "approve"),
            new_input=_table(own.get("updatedInput")) or None,
        )
    if output.get("decision") == "block" and hook.event not in _CANNOT_BLOCK:
        reply = reply._replace(blocks=_text(output.get("reason")) or _NO_REASON)
    return reply._replace(new_output=_output_text(own.get("updatedToolOutput")))


def _with_answer(reply: HookReply, decision: JsonObject) -> HookReply:
    if decision.get("behavior") == "allow":
        return reply._replace(allows=True, new_input=_table(decision.get("updatedInput")) or None)
    if decision.get("behavior") != "deny":
        return reply
    reason = _text(decision.get("message")) or _NO_REASON
    return reply._replace(blocks=reason, stops=reason if decision.get("interrupt") else reply.stops)


def _output_text(output: object) -> str:
    """A new result, which has the shape of the `tool_response` that the hook was given."""
    if output is None:
        return ""
    table = _table(output)
    if "stdout" in table:
        output = "\n".join(str(table[key]) for key in ("stdout", "stderr") if table.get(key))
    elif "content" in _table(table.get("file")):
        output = table["file"]["content"]
    return (output if isinstance(output, str) else json.dumps(output)) or "(no output)"


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    left_out = len(text) - MOST_CHARACTERS
    return f"{text[:MOST_CHARACTERS]}\n[{left_out:,} more characters]" if left_out > 0 else text
