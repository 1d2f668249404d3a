"""How `make` finds a Python, with stand-ins for the Pythons and for uv on the path."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.setup import write

MAKE = shutil.which("make")
pytestmark = pytest.mark.skipif(not MAKE, reason="needs make")

OLD = f'#!/bin/sh\nexec {sys.executable} -c "import sys; sys.version_info = (3, 9, 6); $2"\n'
NEW = '#!/bin/sh\n[ "$1" = -c ] || { mkdir "$3" && echo "$0" >"$3/maker"; }\n'
UV = '#!/bin/sh\nmkdir .venv && echo "$0" >.venv/maker\n'


@pytest.fixture
def make(project, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "Makefile", project)
    (project / "pyproject.toml").touch()
    (path := tmp_path / "path").mkdir()
    for name in ("ls", "mkdir", "rm"):
        (path / name).symlink_to(shutil.which(name))

    def run(programs, *words):
        for name, script in programs.items():
            write(path, {name: script})
            (path / name).chmod(0o755)
        variables = {"PATH": str(path), "SYSTEM_PYTHON": str(path / "system")}
        options = {"cwd": project, "env": variables, "text": True}
        return subprocess.run([MAKE, *words], capture_output=True, check=False, **options)

    return run


@pytest.mark.parametrize("target", ["run", "test"])
def test_with_only_an_old_python_one_line_says_what_to_install(make, project, target):
    done = make({"python3": OLD}, target)
    ours, _makes_own = done.stderr.splitlines()
    assert ours.startswith("Install Python 3.11 or later")
    assert (done.returncode, done.stdout, (project / ".venv").exists()) == (2, "", False)


@pytest.mark.parametrize(("name", "script"), [("python3.12", NEW), ("uv", UV)])
def test_a_newer_python_or_uv_replaces_an_old_environment(make, project, name, script):
    write(project, {".venv/bin/python": OLD, ".venv/bin/pip": "", ".venv/.app": ""})
    for program in (project / ".venv/bin").iterdir():
        program.chmod(0o755)
    assert "pip install" in make({"python3": OLD, name: script}, "run").stdout
    assert (project / ".venv/maker").read_text().strip().endswith(name)


@pytest.mark.parametrize(
    ("system", "words", "used"),
    [(NEW, (), "system"), (OLD, (), "python3"), (NEW, ("PYTHON=python3",), "python3")],
    ids=["new", "old", "another is named"],
)
def test_the_systems_python_comes_first_if_it_will_do(make, project, system, words, used):
    make({"system": system, "python3": NEW}, "environment", *words)
    assert Path((project / ".venv/maker").read_text().strip()).name == used


@pytest.mark.parametrize(("name", "script"), [("python3", NEW), ("uv", UV)])
def test_a_try_that_fails_half_way_leaves_nothing(make, project, name, script):
    assert make({name: script + '[ "$1" = -c ]'}, "run").returncode
    assert not (project / ".venv").exists()


def test_a_folder_that_the_user_names_is_never_deleted(make, project):
    write(project, {"mine/work": ""})
    assert "name another VENV" in make({"python3": NEW}, "run", "VENV=mine").stderr
    assert (project / "mine/work").exists()
