"""Claude Code's names for tools, their arguments and rules about them, and ours."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.tools.rules import Rule

_OURS = {
    "Bash": ("shell",),
    "Read": ("read",),
    "Write": ("write",),
    "Edit": ("edit",),
    "MultiEdit": ("edit",),
    "Grep": ("search",),
    "Glob": ("search",),
    "LS": ("search",),
    "Agent": ("task",),
    "Task": ("task",),
}
_THEIRS = {"shell": "Bash", "read": "Read", "write": "Write", "edit": "Edit", "task": "Agent"}
_FIELDS = {
    "Bash": {"background": "run_in_background"},
    "Read": {"path": "file_path"},
    "Write": {"path": "file_path"},
    "Edit": {"path": "file_path", "old": "old_string", "new": "new_string", "all": "replace_all"},
    "Glob": {"glob": "pattern"},
    "Agent": {"agent": "subagent_type"},
}
_AGENTS = {"general": "general-purpose", "explore": "Explore"}
_OUR_AGENTS = {theirs: ours for ours, theirs in _AGENTS.items()}
_RULE = re.compile(r"([\w*-]+)(?:\((.*)\))?", re.DOTALL)


class ToolUse(NamedTuple):
    """A call as a hook is told of it."""

    name: str
    input: JsonObject


def their_agent(name: str) -> str:
    return _AGENTS.get(name, name)


def their_uses(tool: str, arguments: JsonObject, root: Path) -> list[ToolUse]:
    """A valid call of ours. Several edits are one `Edit` each, so that a hook sees them all."""
    given = {key: value for key, value in arguments.items() if value is not None}
    if tool == "search":
        name = "Grep" if given.get("pattern") else "Glob"
        given = {key: value for key, value in given.items() if value}
    else:
        name = _THEIRS.get(tool, f"mcp__{tool}" if "__" in tool else tool)
    if name == "Edit" and (edits := given.pop("edits", None)):
        return [use for one in edits for use in their_uses(tool, given | one, root)]
    fields = {_FIELDS.get(name, {}).get(key, key): value for key, value in given.items()}
    if name in ("Read", "Write", "Edit"):
        fields["file_path"] = _absolute(fields["file_path"], root)
    if name == "Edit":
        fields.setdefault("replace_all", False)
    if name == "Bash" and "timeout" in fields:
        fields["timeout"] = round(float(fields["timeout"]) * 1000)
    if name == "Agent":
        fields["subagent_type"] = their_agent(fields.get("subagent_type", "general"))
        fields["run_in_background"] = False
        fields["description"] = fields["prompt"].strip().partition("\n")[0][:80]
    return [ToolUse(name, fields)]


def our_arguments(uses: Iterable[ToolUse]) -> JsonObject:
    """The call that `their_uses` would give these for."""
    first, *more = map(_our_arguments, uses)
    if not more:
        return first
    edits = [{key: one[key] for key in one if key != "path"} for one in (first, *more)]
    return {"path": first.get("path"), "edits": edits}


def our_tools(name: str) -> tuple[str, ...]:
    """The tools of ours that a name stands for, as patterns. A server's name covers its tools."""
    if name.startswith("mcp__"):
        rest = name.removeprefix("mcp__")
        return (rest if "__" in rest else f"{rest}__*",)
    return ("*",) if name == "*" else _OURS.get(name, ())


def our_rules(text: str) -> tuple[Rule, ...]:
    """The rules that say what one of Claude Code's does. There are none for a tool that we lack."""
    if not (found := _RULE.fullmatch(text.strip())):
        return ()
    name, pattern = found[1], (found[2] or "").strip()
    tools = our_tools(name)
    if pattern in ("", "*"):
        covered = {"Edit": ("edit", "write"), "Read": ("read", "search")}.get(name, tools)
        return tuple(map(Rule, covered))
    if name == "Bash":
        return (Rule("shell", re.sub(r":\*$", " *", pattern)),)
    if tools == ("task",):
        return (Rule("task", _OUR_AGENTS.get(pattern, pattern)),)
    if pattern.startswith("/"):
        pattern = pattern[1:] if pattern.startswith("//") else f".{pattern}"
    return tuple(Rule(tool, pattern) for tool in tools if name in _OURS)


def all_our_rules(texts: Iterable[str]) -> tuple[tuple[Rule, ...], tuple[str, ...]]:
    """The rules for several of Claude Code's, and a note on those that have none."""
    mapped = {text: our_rules(text) for text in texts}
    rules = tuple(dict.fromkeys(rule for each in mapped.values() for rule in each))
    unknown = [text for text, each in mapped.items() if not each]
    return rules, (f"No tool here fits: {', '.join(unknown)}.",) if unknown else ()


def _our_arguments(use: ToolUse) -> dict[str, Any]:
    names = {theirs: ours for ours, theirs in _FIELDS.get(use.name, {}).items()}
    arguments = {names.get(key, key): value for key, value in use.input.items()}
    if use.name in ("Bash", "Agent"):
        arguments.pop("description", None)
    if use.name == "Agent":
        arguments.pop("run_in_background", None)
    if use.name == "Bash" and isinstance(arguments.get("timeout"), int | float):
        arguments["timeout"] /= 1000
    if use.name == "Agent" and isinstance(agent := arguments.get("agent"), str):
        arguments["agent"] = _OUR_AGENTS.get(agent, agent)
    return arguments


def _absolute(path: str, root: Path) -> str:
    return os.path.normpath(root / os.path.expanduser(path))
