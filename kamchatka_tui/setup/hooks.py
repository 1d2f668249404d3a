"""Hooks in Claude Code's format: how they are written, and when and how each one runs."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic import ConfigDict, Field, ValidationError

from kamchatka_tui.context.content import FrozenModel, Utf8
from kamchatka_tui.context.phrases import one_line
from kamchatka_tui.setup.reader import SetupNote
from kamchatka_tui.setup.tool_names import our_rules
from kamchatka_tui.tools.rules import Rule
from kamchatka_tui.validation import problems_in
from kamchatka_tui.workspace.capture import Captured, run_captured

HookEvent = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Notification",
    "SessionEnd",
]

_SECONDS = {"UserPromptSubmit": 30, "SessionEnd": 1.5}
_DEFAULT_SECONDS = 600
_NOT_STARTED = 127
_LIST_OF_NAMES = re.compile(r"[\w\- ,|]+", re.ASCII)
_FOLDERS = re.compile(r"(?<!\S)\S*/(?=\S)|\"")


class _Handler(FrozenModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    type: str = "command"
    command: Utf8 = Field(min_length=1, pattern=r"^[^\x00]*$")
    args: tuple[Utf8, ...] | None = None
    timeout: float | None = Field(None, gt=0)
    condition: str = Field("", alias="if")
    in_background: bool = Field(False, alias="async")
    status: Utf8 = Field("", alias="statusMessage")


class Hook(NamedTuple):
    """A command that runs on an event. With `args` it runs without a shell."""

    path: Path
    event: str
    matcher: str
    command: str
    args: tuple[str, ...] | None = None
    seconds: float = _DEFAULT_SECONDS
    conditions: tuple[Rule, ...] = ()
    """If there are any, it runs only for a call that one of them fits."""
    in_background: bool = False
    status: str = ""

    @property
    def line(self) -> str:
        """All that it runs, as a shell would be given it."""
        return self.command if self.args is None else shlex.join((self.command, *self.args))

    @property
    def name(self) -> str:
        """What it is called in items and messages."""
        return f"{self.event} hook {one_line(_FOLDERS.sub('', self.line), 40)}"

    def matches(self, subject: str | None) -> bool:
        """Whether it is for this tool, agent or source. An event with none ignores the matcher."""
        if subject is None or self.matcher in ("", "*"):
            return True
        names = (subject, "Task") if subject == "Agent" else (subject,)
        if _LIST_OF_NAMES.fullmatch(self.matcher):
            return any(name.strip() in names for name in re.split(r"[,|]", self.matcher))
        return any(re.search(self.matcher, name) for name in names)


async def run_hook(hook: Hook, stdin: str, root: Path, environment: Mapping[str, str]) -> Captured:
    """Run a hook in the workspace. One that cannot be started fails as it would in a shell."""
    argv = ["/bin/sh", "-c", hook.command]
    if hook.args is not None:
        words = (hook.command, *hook.args)
        argv = [word.replace("${CLAUDE_PROJECT_DIR}", str(root)) for word in words]
    line = f"{stdin}\n".encode(errors="replace")
    variables = {**environment, "CLAUDE_PROJECT_DIR": str(root)}
    try:
        return await run_captured(argv, root, hook.seconds, stdin=line, environment=variables)
    except (OSError, ValueError) as error:
        return Captured(_NOT_STARTED, stderr=str(error))


def parse_hooks(table: object, path: Path) -> Iterator[Hook | SetupNote]:
    """The hooks in a settings file's `hooks`. One that is wrong does not take the rest with it."""
    if not isinstance(table, dict):
        yield SetupNote(path, "hooks must be an object, with a list for each event.", is_fault=True)
        return
    for event, groups in table.items():
        if event not in get_args(HookEvent):
            yield SetupNote(path, f"Not supported: the event {event}.")
        elif not isinstance(groups, list):
            yield SetupNote(path, f"hooks.{event} must be a list.", is_fault=True)
        else:
            for place, group in enumerate(groups):
                yield from _parse_group(group, event, f"hooks.{event}[{place}]", path)


def _parse_group(group: object, event: str, where: str, path: Path) -> Iterator[Hook | SetupNote]:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        yield SetupNote(path, f"{where} must be an object with a list called hooks.", is_fault=True)
        return
    matcher = group.get("matcher") or ""
    try:
        re.compile("" if matcher == "*" else matcher)
    except (re.error, TypeError, OverflowError, RecursionError):
        yield SetupNote(path, f"{where}.matcher is not a regular expression.", is_fault=True)
        return
    for place, handler in enumerate(group["hooks"]):
        if isinstance(handler, dict) and handler.get("type", "command") != "command":
            yield SetupNote(path, f"Not supported: the {handler['type']} hook for {event}.")
            continue
        try:
            yield from _hook(_Handler.model_validate(handler), event, matcher, path)
        except ValidationError as error:
            yield SetupNote(
                path, f"{where}.hooks[{place}]: {problems_in(error)[0]}.", is_fault=True
            )


def _hook(handler: _Handler, event: str, matcher: str, path: Path) -> Iterator[Hook | SetupNote]:
    conditions = our_rules(handler.condition)
    if handler.condition and not conditions:
        yield SetupNote(path, f"No tool here fits {handler.condition}, so its hook never runs.")
        return
    if handler.model_extra:
        yield SetupNote(path, f"Not supported in a hook: {', '.join(handler.model_extra)}.")
    yield Hook(
        path,
        event,
        matcher,
        handler.command,
        handler.args,
        handler.timeout or _SECONDS.get(event, _DEFAULT_SECONDS),
        conditions,
        handler.in_background,
        handler.status,
    )
