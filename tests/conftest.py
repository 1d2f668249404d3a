"""Every test gets a home of its own, no keys, and no way off this machine."""

import atexit
import gc
import os
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, settings
from slipcover import pytest_plugin as slipcover_plugin

pytest.register_assert_rewrite("tests.support")

# Whenever a line has run 50 times, SlipCover goes through every module to take its probes out.
# Its --threshold does not reach the workers, and must be set before the package is imported.
if coverage := slipcover_plugin._slipcover_instance:
    coverage.d_miss_threshold = 1_000_000

gc.set_threshold(200_000)  # Most garbage needs no collector, whose passes are slow.
atexit.register(gc.freeze)  # Nor does what is left at the end.

from tests.support.browser import BROWSER  # noqa: E402
from tests.support.server import ScriptedServer  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Collect garbage without walking through all that has been imported."""
    gc.freeze()


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """One folder for them all, since `mktemp` lists its parent each time."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def home(homes, monkeypatch):
    folder = Path(mkdtemp(dir=homes))
    for name in list(os.environ):
        ours = name.startswith(("KAMCHATKA_", "ANTHROPIC_", "GOOGLE_GEMINI_", "OLLAMA_", "OPENAI_"))
        if ours or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", mkdtemp(dir=homes))
    monkeypatch.setenv("KAMCHATKA_HOME", str(folder))
    monkeypatch.delenv("PI_CODING_AGENT_SESSION_DIR", raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(name, str(folder / name.lower()))
    monkeypatch.setenv("KAMCHATKA_OFFLINE", "1")
    # Else each launch of the command compiles the whole package.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("BROWSER", BROWSER)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(folder / "tiktoken"))
    return folder


@pytest.fixture
def short_waits(monkeypatch):
    """Waits between attempts take a thousandth of their time."""
    monkeypatch.setattr("kamchatka_tui.providers.client.FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr("kamchatka_tui.providers.client.LONGEST_WAIT_SECONDS", 0.03)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def server():
    with ScriptedServer(window=100_000) as scripted:
        yield scripted


@pytest.fixture
async def start(project, server):
    """Starts agents on the scripted server, and closes them at the end."""
    from tests.support.rig import Rig  # The process that only hands out tests never needs it.

    rigs = []

    async def start_one(*script, **settings):
        if script:
            server.script += script
        rigs.append(Rig(project, server, **settings))
        return await rigs[-1].started()

    yield start_one
    for rig in rigs:
        await rig.aclose()
