"""What each way in loads before it can begin. Times are for `make bench`."""

import subprocess
import sys

import pytest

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
LATER = {"kamchatka_tui.agent.built_in", "kamchatka_tui.ui.screens", "kamchatka_tui.views.timeline"}
PROGRAM = """
from pathlib import Path
from kamchatka_tui.launch.options import Options
from kamchatka_tui.launch.program import Program
program = Program(Options(root=Path(), flags={"model": "openai/gpt-5"}))
"""


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import kamchatka_tui.cli", {"asyncio", "pydantic", "textual"}),
        (PROGRAM + "import kamchatka_tui.headless.entry", {"rich", "textual", *SLOW, *LATER}),
        (PROGRAM + "from kamchatka_tui.ui.app import *; KamchatkaApp(program)", SLOW | LATER),
    ],
    ids=["help", "headless", "screen"],
)
def test_nothing_slow_is_imported_up_front(project, code, unwanted):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, cwd=project, text=True).split())
    assert "kamchatka_tui" in loaded
    assert not loaded & unwanted
