from functools import partial

import pytest

from tests.support.screen import on_screen


@pytest.fixture
def app(project, server):
    return partial(on_screen, project, server)
