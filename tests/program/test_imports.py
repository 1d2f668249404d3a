"""What each way in loads before it can begin. Times are for `make bench`."""

import asyncio
import subprocess
import sys
from importlib.util import find_spec

import pytest

from kamchatka_tui import commands, other_agents
from kamchatka_tui.agent import built_in_tools
from kamchatka_tui.ui import screens

SLOW = {
    "PIL",
    "authlib",
    "chardet",
    "genai_prices",
    "httpx",
    "markdown_it",
    "mcp",
    "pathspec",
    "pygments",
    "rapidfuzz",
    "tiktoken",
    "tomlkit",
    "yaml",
}
LATER = {"kamchatka_tui.tools.shell", "kamchatka_tui.debugger.timeline"}
DEFERRED_PACKAGES = (commands, other_agents, screens)
AFTER_THE_FIRST_FRAME = {
    *(f"{package.__name__}.{name}" for package in DEFERRED_PACKAGES for name in package.__all__),
    "kamchatka_tui.agent.built_in_tools",
    "kamchatka_tui.agent.calls",
    "kamchatka_tui.compaction",
    "kamchatka_tui.subagents.task",
    "kamchatka_tui.debugger.why",
    "kamchatka_tui.checkpoints",
    "kamchatka_tui.ui.prompt.question",
    "textual.command",
}
PROGRAM = """
from pathlib import Path
from kamchatka_tui.program.options import Options
from kamchatka_tui.program.program import Program
program = Program(Options(root=Path(), flags={"model": "openai/gpt-5"}))
"""
SCREEN = """
from kamchatka_tui.ui.app import KamchatkaApp
KamchatkaApp(program)
"""
COUNT_PATTERNS = """
import re, sys
compile = re.compile
def counted(*arguments, **keywords):
    if sys._getframe(1).f_globals["__name__"].startswith("kamchatka_tui"):
        print(ascii(arguments[0]))
    return compile(*arguments, **keywords)
re.compile = counted
"""


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import kamchatka_tui.cli", {"asyncio", "pydantic", "textual"}),
        (PROGRAM + "import kamchatka_tui.headless.entry", {"rich", "textual", *SLOW, *LATER}),
        (PROGRAM + SCREEN, SLOW | LATER | AFTER_THE_FIRST_FRAME),
        ("import kamchatka_tui.files.search_process", {"asyncio", "pydantic", *SLOW}),
        ("import kamchatka_tui.tools.web.body", {"asyncio", "pydantic", *SLOW}),
    ],
    ids=["help", "headless", "screen", "a search's process", "a page's process"],
)
def test_nothing_slow_is_imported_up_front(project, code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, cwd=project, text=True).split())
    assert "kamchatka_tui" in loaded
    assert not loaded & unwanted
    assert [name for name in unwanted if not find_spec(name)] == []


@pytest.mark.parametrize("package", DEFERRED_PACKAGES, ids=lambda package: package.__name__)
def test_a_deferred_package_gives_the_modules_that_it_lists_and_no_others(package):
    for name in package.__all__:
        assert package.__getattr__(name).__name__ == f"{package.__name__}.{name}"
    assert not hasattr(package, "missing")


def test_no_pattern_with_all_the_chinese_characters_is_compiled_up_front(project):
    command = [sys.executable, "-c", COUNT_PATTERNS + PROGRAM + SCREEN]
    compiled = subprocess.check_output(command, cwd=project, text=True)
    assert compiled
    assert "9fff" not in compiled


@pytest.mark.parametrize("users_own", [None, "logfire"])
def test_what_the_launch_turns_off_is_as_it_was_afterwards(users_own):
    code = """
import gc, os
from kamchatka_tui.program.interpreter import launching
with launching():
    print(gc.isenabled(), os.getenv("PYDANTIC_DISABLE_PLUGINS"))
print(gc.isenabled(), os.getenv("PYDANTIC_DISABLE_PLUGINS"))
"""
    variables = {"PYDANTIC_DISABLE_PLUGINS": users_own} if users_own else {}
    said = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert said.splitlines() == [f"False {users_own or 1}", f"True {users_own}"]


@pytest.mark.parametrize("servers", [{}, {"one": {"command": "false"}}], ids=["alone", "with MCP"])
async def test_the_loop_goes_on_while_the_tools_are_loaded(start, monkeypatch, servers):
    make, loop = built_in_tools.built_in_tools, asyncio.get_running_loop()

    def slowly(thread):
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.2), loop).result(timeout=20)
        return make(thread)

    monkeypatch.setattr(built_in_tools, "built_in_tools", slowly)
    rig = await start(mcpServers=servers)
    assert "shell" in [tool.name for tool in rig.context.tools]
