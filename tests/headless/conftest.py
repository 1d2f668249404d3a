import pytest

from tests.support.rig import model_flags, run


@pytest.fixture
def ask(project, server):
    def ask(*arguments, stdin=""):
        return run(project, *model_flags(server), *arguments, stdin=stdin)

    return ask
