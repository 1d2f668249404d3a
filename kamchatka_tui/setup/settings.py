"""The JSON files of a set-up: hooks, permission rules and MCP servers."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from kamchatka_tui.context.content import JsonObject
from kamchatka_tui.errors import WorkspaceError
from kamchatka_tui.setup.hooks import Hook, parse_hooks
from kamchatka_tui.setup.places import Places
from kamchatka_tui.setup.reader import SetupNote
from kamchatka_tui.setup.tool_names import all_our_rules
from kamchatka_tui.tools.mcp import McpServer
from kamchatka_tui.tools.rules import Rule
from kamchatka_tui.validation import problems_in
from kamchatka_tui.workspace.files import Workspace, real_path
from kamchatka_tui.workspace.text import decode_text

_Verb = Literal["allow", "ask", "deny"]

_VERBS: tuple[_Verb, ...] = ("allow", "ask", "deny")
_SERVERS_FILE = ".mcp.json"
PROJECT_FILES = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    _SERVERS_FILE,
)
_KNOWN = frozenset(
    {"$schema", "description", "hooks", "disableAllHooks", "permissions", "disabledMcpjsonServers"}
)


class FoundRule(NamedTuple):
    """A rule, and the file that gives it."""

    path: Path
    verb: _Verb
    rule: Rule


class FoundServer(NamedTuple):
    """A server, and the file that gives it."""

    path: Path
    name: str
    server: McpServer


@dataclass(slots=True)
class FoundSettings:
    """What the files say, added up."""

    files: list[Path] = field(default_factory=list)
    hooks: list[Hook] = field(default_factory=list)
    rules: list[FoundRule] = field(default_factory=list)
    servers: list[FoundServer] = field(default_factory=list)
    notes: list[SetupNote] = field(default_factory=list)

    def rules_that(self, verb: _Verb) -> tuple[Rule, ...]:
        return tuple(dict.fromkeys(found.rule for found in self.rules if found.verb == verb))


def read_settings(places: Places, workspace: Workspace) -> FoundSettings:
    """The user's files, and then the workspace's. No model is sent them, so no rule closes them."""
    found, tables = FoundSettings(), {}
    users = (places.claude / "settings.json", places.codex / "hooks.json")
    paths = filter(os.path.isfile, (*users, *(places.root / name for name in PROJECT_FILES)))
    for path in paths:
        # A link must not make the user's file another's.
        if real_path(path) in map(real_path, found.files):
            continue
        found.files.append(path)
        try:
            tables[path] = parse_json(decode_text(workspace.read(path)))
        except WorkspaceError as error:
            found.notes.append(
                SetupNote(path, f"Left out, with all its rules. {error}", is_fault=True)
            )
    for path, table in tables.items():
        for part in _servers(table, path) if path.name == _SERVERS_FILE else _parts(table, path):
            match part:
                case Hook():
                    found.hooks.append(part)
                case FoundRule():
                    found.rules.append(part)
                case FoundServer():
                    found.servers.append(part)
                case SetupNote():
                    found.notes.append(part)
    _turn_off(found, tables, places)
    for path in places.in_project(*PROJECT_FILES)[len(PROJECT_FILES) :]:
        if os.path.isfile(path) and path not in found.files:
            found.notes.append(
                SetupNote(path, "Not read: it applies when you start in its project.")
            )
    return found


def parse_json(text: str) -> JsonObject:
    """A settings file's object. An empty file holds an empty one."""
    try:
        table = json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        raise WorkspaceError(f"Line {error.lineno} is not JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise WorkspaceError("It is nested too deeply, or a number in it is too long.") from None
    if not isinstance(table, dict):
        raise WorkspaceError("Line 1: it must hold an object, in braces.")
    return table


def _parts(table: JsonObject, path: Path) -> Iterator[Hook | FoundRule | SetupNote]:
    yield from parse_hooks(table.get("hooks") or {}, path)
    permissions = table.get("permissions") or {}
    if not isinstance(permissions, dict):
        yield SetupNote(path, "permissions must be an object.", is_fault=True)
        permissions = {}
    for verb in _VERBS:
        texts = permissions.get(verb) or []
        rules, notes = all_our_rules(map(str, texts if isinstance(texts, list) else [texts]))
        yield from (FoundRule(path, verb, rule) for rule in rules)
        yield from (SetupNote(path, f"In permissions.{verb}: {note}") for note in notes)
    others = [key for key in table if key not in _KNOWN]
    others += [f"permissions.{key}" for key in permissions if key not in _VERBS]
    if others:
        yield SetupNote(path, f"Not supported: {', '.join(others)}.")


def _servers(table: JsonObject, path: Path) -> Iterator[FoundServer | SetupNote]:
    servers = table.get("mcpServers", table)
    if not isinstance(servers, dict):
        yield SetupNote(path, "mcpServers must be an object.", is_fault=True)
        return
    known = McpServer.model_fields.keys() - {"timeout", "oauth"}  # Theirs mean something else.
    for name, values in servers.items():
        values = values if isinstance(values, dict) else {}  # noqa: PLW2901
        if others := [key for key in values if key not in known]:
            yield SetupNote(path, f"Not supported in the server {name}: {', '.join(others)}.")
        try:
            server = McpServer.model_validate({key: values[key] for key in known & values.keys()})
        except ValidationError as error:
            yield SetupNote(path, f"The server {name}: {problems_in(error)[0]}.", is_fault=True)
        else:
            if not server.disabled:
                yield FoundServer(path, name, server)


def _turn_off(found: FoundSettings, tables: dict[Path, JsonObject], places: Places) -> None:
    """A project cannot turn off the user's own hooks, which may be what guards against it."""
    for path, table in tables.items():
        if table.get("disableAllHooks") is True and found.hooks:
            is_users = places.is_users(path)
            found.hooks = [h for h in found.hooks if not is_users and places.is_users(h.path)]
            whose = "every hook" if is_users else "the project's hooks, but not your own"
            found.notes.append(SetupNote(path, f"disableAllHooks turns off {whose}."))
        if isinstance(names := table.get("disabledMcpjsonServers"), list):
            found.servers = [one for one in found.servers if one.name not in names]
