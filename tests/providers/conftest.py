import pytest

from tests.providers.talk import Talk
from tests.support.server import APIS, ScriptedServer


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
async def talk(server):
    talk = Talk(server)
    yield talk
    await talk.aclose()
