"""A real model, at KAMCHATKA_LIVE_URL. Its name and its APIs can be set too."""

import os

import pytest

from tests.support.rig import Rig

# Read now: the `home` fixture clears the environment before each test.
URL, KEY = os.environ.get("KAMCHATKA_LIVE_URL"), os.environ.get("KAMCHATKA_API_KEY")
MODEL = os.environ.get("KAMCHATKA_LIVE_MODEL", "default")
APIS = os.environ.get("KAMCHATKA_LIVE_APIS", "chat,responses,anthropic").split(",")
VOCABULARY = os.environ.get("TIKTOKEN_CACHE_DIR")


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
async def live(project, monkeypatch):
    if not URL:
        pytest.fail("Set KAMCHATKA_LIVE_URL to an endpoint, such as http://127.0.0.1:8080/v1.")
    for name, value in (("KAMCHATKA_API_KEY", KEY), ("TIKTOKEN_CACHE_DIR", VOCABULARY)):
        if value:
            monkeypatch.setenv(name, value)
    rigs = []

    async def start(api="chat", params=(), **settings):
        table = {
            "base_url": URL,
            "api": api,
            "key_variable": "KAMCHATKA_API_KEY",
            "params": dict(params),
        }
        rigs.append(
            Rig(project, None, model=f"live/{MODEL}", providers={"live": table}, **settings)
        )
        return await rigs[-1].started()

    yield start
    for rig in rigs:
        await rig.aclose()
