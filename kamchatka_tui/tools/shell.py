"""The `shell` tool."""

import os
import re
from functools import partial

from pydantic import Field

from kamchatka_tui.context.content import JsonObject, Utf8, plain
from kamchatka_tui.errors import ToolError
from kamchatka_tui.tools import syntax
from kamchatka_tui.tools.arguments import Arguments, parse_arguments, spec_for
from kamchatka_tui.tools.base import Effect, Intent, Outcome, Prepared
from kamchatka_tui.workspace.files import Workspace
from kamchatka_tui.workspace.jobs import Job
from kamchatka_tui.workspace.output import Output
from kamchatka_tui.workspace.secrets import is_secret
from kamchatka_tui.workspace.shell import Shell

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600

# No later shell knows our jobs, and a confined one cannot signal them, so we answer this ourselves.
_KILL_JOB = re.compile(r"\s*kill\s+(?:-\w+\s+)?%(\d{1,9})\s*")
_SANDBOX_SYMPTOM = re.compile(
    "Read-only file system|Permission denied|Operation not permitted|Network is unreachable"
    "|resource busy|name resolution|Could not resolve|Connection refused|EAI_AGAIN|EROFS|EACCES"
)


class ShellArguments(Arguments):
    """A command, and how to run it."""

    command: Utf8
    timeout: float = Field(DEFAULT_SECONDS, ge=0, description=f"Seconds, default {DEFAULT_SECONDS}")
    background: bool = Field(False, description="Start a job, such as a server")
    unconfined: bool = Field(False, description="Ask to run outside the sandbox")


class ShellTool:
    """Runs a command, or starts it as a job."""

    def __init__(self, workspace: Workspace, shell: Shell) -> None:
        description = "Run a command in a fresh bash in the workspace, with no terminal or input."
        self.spec = spec_for("shell", description, ShellArguments)
        self._workspace = workspace
        self._shell = shell

    def prepare(self, arguments: JsonObject) -> Prepared:
        """Say what would run, and whether a sandbox would hold it."""
        call = parse_arguments(ShellArguments, arguments)
        if not call.command.strip():
            raise ToolError("`command` is empty.")
        confines = self._shell.sandbox.confines
        intent = Intent(
            "shell",
            Effect.EXECUTE,
            subject=call.command,
            preview=call.command,
            preview_language="bash",
            secret=self._names_secret(call.command),
            confined=confines and not call.unconfined,
            unconfined=confines and call.unconfined,
        )
        return Prepared(intent, partial(self._run, call, intent.confined))

    def _names_secret(self, command: str) -> bool:
        words = {word for words in syntax.parse(command).commands for word in words}
        return any(
            os.path.isfile(self._workspace.resolve(word))  # noqa: PTH113 (no word makes it raise)
            for word in filter(is_secret, words)
        )

    async def _run(self, call: ShellArguments, confined: bool, output: Output) -> Outcome:
        if kill := _KILL_JOB.fullmatch(call.command):
            job = await self._shell.jobs.stop(int(kill[1]))
            return Outcome(plain(f"exit 0\nJob {job.id} ended with status {job.status}."), "exit 0")
        if call.background:
            job = await self._shell.start(call.command, confined=confined)
            summary = f"started job {job.id}"
            return Outcome(plain(f"{summary}\n{_about(job)}"), summary)
        seconds = min(call.timeout or DEFAULT_SECONDS, MAX_SECONDS)
        ending = await self._shell.run(call.command, output, timeout=seconds, confined=confined)
        printed = output.text().removesuffix("\n")
        lines = [ending.summary, printed]
        if ending.job:
            lines.append(_about(ending.job))
        if ending.timed_out:
            lines.append(f"[Stopped after {seconds:g} s. Raise `timeout`, or set `background`.]")
        elif ending.failed and confined and _SANDBOX_SYMPTOM.search(printed):
            lines.append(
                f"[This ran in a sandbox ({self._shell.sandbox.summary}) that writes only in the "
                "workspace and $TMPDIR. If that is the cause, set `unconfined` to ask the user.]"
            )
        return Outcome(plain("\n".join(filter(None, lines))), ending.summary, ending.failed)


def _about(job: Job) -> str:
    return f"[Its output goes to {job.log}. The command `kill %{job.id}`, alone, stops it.]"
