"""The whole program on a scripted server: in this process, or as the installed command."""

import asyncio
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from kamchatka_tui.commands.dispatch import submit
from kamchatka_tui.commands.env import CommandEnv
from kamchatka_tui.files.workspace import Workspace
from kamchatka_tui.headless.frontend import TextFrontend
from kamchatka_tui.program.options import Options
from kamchatka_tui.program.program import Program
from kamchatka_tui.sandbox.sandbox import Sandbox, SandboxOptions
from kamchatka_tui.thread.questions import Answer, nobody
from tests.support.forking import run_forked
from tests.support.server import Turn

COMMAND = (sys.executable, "-m", "kamchatka_tui")
YES, NO = Answer(choice=0), Answer(choice=None)


@cache
def has_sandbox():
    """Whether this machine has bubblewrap. Under Landlock, most commands would ask."""
    with TemporaryDirectory() as folder:
        sandbox = Sandbox(Workspace(Path(folder).resolve()), SandboxOptions())
        try:
            return sandbox.closes_writable
        finally:
            sandbox.close()


def program_for(
    project, server, *, session=None, interactive=False, api="chat", setup=False, **settings
):
    """With the default settings. Without bubblewrap the sandbox is turned off."""
    model = {"model": "scripted", "base_url": server.url_for(api), "api": api} if server else {}
    sandbox = {} if has_sandbox() else {"sandbox": {"enabled": False}}
    flags = {**model, **sandbox, **settings}
    return Program(
        Options(root=project, flags=flags, session=session, interactive=interactive, setup=setup)
    )


def model_flags(server, api="chat"):
    return ("--base-url", server.url_for(api), "--api", api, "-m", "scripted")


def sandbox_flags():
    """What lets commands run in auto mode on a machine that has no sandbox."""
    return () if has_sandbox() else ("--no-sandbox",)


def run(project, *arguments, stdin="", afresh=False):
    """Run the command to its end. Whatever happens, it may not show a traceback.

    `afresh` starts a new Python, for what is fixed at its start, such as /proc/PID/environ.
    """
    words = [*map(str, arguments)]
    if afresh:
        done = subprocess.run(
            [*COMMAND, *words],
            cwd=project,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
    else:
        done = run_forked(words, project, stdin)
    assert "Traceback" not in done.stderr, done.stderr
    return done


async def until(condition, seconds=20):
    """Look often at first, and then less, since a look may draw the whole screen."""
    pause = 0.005
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(pause)
            pause = min(pause * 1.2, 0.03)


class Rig:
    """Questions take their answers from `answers`. With none left, nobody is there."""

    def __init__(self, project, server, **settings):
        self.server = server
        self.program = program_for(project, server, **settings)
        self.project = self.program.project
        self.questions, self.answers, self.printed = [], [], []
        self.program.state.ask_with(self._ask)
        self._open = True

    async def started(self):
        await self.program.start()
        await self.program.settled()
        return self

    async def aclose(self):
        if self._open:
            self._open = False
            await self.program.aclose()

    @property
    def agent(self):
        return self.program.agent

    @property
    def thread(self):
        return self.program.thread

    @property
    def env(self):
        return CommandEnv(self.program, self.agent, TextFrontend(self.program, self.printed.append))

    @property
    def session(self):
        return self.thread.session

    @property
    def context(self):
        return self.session.context

    @property
    def sent(self):
        return self.server.requests[-1]

    async def say(self, message="Go on.", *script):
        """Send a message, and expect the turn to end well."""
        if script:
            self.server.script += script
        result = await submit(self.env, message)
        assert (result.stopped, result.error) == ("finished", "")
        return result

    async def failure(self):
        """Send a message, and give the error that ends the run."""
        return (await self.agent.send("Hi.")).error

    async def do(self, line):
        """Run a command, and give what it printed."""
        self.printed.clear()
        await submit(self.env, line)
        return "\n".join(self.printed)

    async def call(self, *calls):
        """Have the model make these calls in one turn, and give their results as it got them."""
        await self.say("Go on.", Turn(calls=calls), "Done.")
        results = [said.text for said in self.sent.messages if said.role == "tool"][-len(calls) :]
        return results if len(calls) > 1 else results[0]

    async def _ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else await nobody(question)
