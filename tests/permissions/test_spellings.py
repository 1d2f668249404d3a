"""Guards on a disk that ignores case and the form of accents."""

import pytest

from kamchatka_tui.files.caseless_names import ignores_case
from kamchatka_tui.files.workspace import Workspace
from tests.support.caseless import caseless_folder
from tests.support.server import call
from tests.support.setup import write


@pytest.fixture
def project(tmp_path):
    with caseless_folder(tmp_path) as folder:
        write(folder, dict.fromkeys(("private/plan.txt", "Makefile", "café/a", ".env"), "Hidden"))
        yield folder


def test_one_file_has_one_path(project):
    workspace = Workspace(project / "private")
    spellings = ("plan.txt", "PLAN.txt", "../Private/Plan.TXT")
    assert {workspace.name(workspace.resolve(one)) for one in spellings} == {"plan.txt"}
    assert workspace.resolve("../CAFE\u0301/New") == project / "café/New"
    assert ignores_case(project / "new/name")
    (project / ".git").mkdir(exist_ok=True)
    assert ignores_case(project)


def test_on_another_disk_a_name_stays_as_it_is_given(tmp_path):
    write(tmp_path / "plain", {"a": "", "A": "", "b": ""})
    if len(list((tmp_path / "plain").iterdir())) < 3:
        pytest.skip("This disk ignores case.")
    workspace = Workspace(tmp_path / "plain")
    assert [workspace.resolve(name).name for name in "aAB"] == ["a", "A", "B"]
    assert not ignores_case(workspace.root / "b")


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("read:private", "Private/plan.txt"),
        ("read:PRIVATE/*", "private/plan.txt"),
        ("read:café", "CAFE\u0301/a"),
    ],
)
async def test_no_spelling_reads_what_a_rule_denies(start, rule, name):
    rig = await start(deny=[rule], mode="auto", checkpoints=False)
    folder = name.partition("/")[0]
    results = await rig.call(call("read", path=name), call("search", pattern="Hid", path=folder))
    assert "Hidden" not in str(results)
    assert "Hidden" not in await rig.call(call("shell", command=f"cat {name}"))
    assert "Hidden" not in await rig.call(call("shell", command=f"n={name}; cat $n"))


@pytest.mark.parametrize("name", ["makefile", "NEW.LOCK", "Generated/new.py"])
async def test_no_spelling_changes_what_a_rule_denies(start, name):
    rig = await start(deny=["edit:Makefile", "edit:*.lock", "edit:generated"], mode="auto")
    await rig.call(call("read", path="Makefile"))
    assert "denies it" in await rig.call(call("write", path=name, content="x"))


@pytest.mark.parametrize(
    "name", [".Claude/Settings.json", ".MCP.json", ".Kamchatka.toml", ".ENV.local", ".GIT/config"]
)
async def test_no_spelling_writes_a_control_file_or_a_secret_unasked(start, name):
    rig = await start(mode="auto", checkpoints=False)
    await rig.call(call("write", path=name, content="{}"))
    assert len(rig.questions) == 1


@pytest.mark.parametrize("command", ["cat .ENV", "echo x > makefile", "n=make; echo x > ${n}file"])
async def test_a_command_asks_where_another_spelling_could_get_past_the_sandbox(start, command):
    rig = await start(deny=["edit:Makefile"], mode="auto", checkpoints=False)
    await rig.call(call("shell", command="cat Makefile"), call("shell", command=command))
    assert [question.detail for question in rig.questions] == [command]


async def test_no_spelling_lets_a_command_change_gits_settings_unasked(start, project):
    write(project, {".git/config": "", ".git/HEAD": "ref: refs/heads/main", ".git/hooks/a": ""})
    rig = await start(mode="auto", checkpoints=False)
    if not rig.project.shell.sandbox.confines:
        pytest.skip("no sandbox works here")
    commands = ("cat Makefile", "echo x >> .GIT/config", "n=CON; echo x >> .git/${n}FIG")
    for command in commands:
        await rig.call(call("shell", command=command))
    assert (project / ".git/config").read_text() == ""
    assert [question.detail for question in rig.questions] == [*commands[1:]]
