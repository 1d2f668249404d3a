"""What a checkpoint holds, what it leaves out, and what taking one costs."""

import mmap
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kamchatka_tui.checkpoints import Reason, objects, scan, tree_cache
from kamchatka_tui.checkpoints.comparing import reading
from kamchatka_tui.checkpoints.entries import LeftOut
from kamchatka_tui.errors import CheckpointCancelledError, WorkspaceError
from tests.support.files import described, go_back, sh, snapshot, write

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
MANY = {f"d{number % 10}/f{number}": f"{number}\n" for number in range(300)}


def left_out(store, checkpoint, paths):
    with reading(store._git) as reader:
        entries = {path: reader.entry(checkpoint, path) for path in paths}
    return {path: entry.reason for path, entry in entries.items() if isinstance(entry, LeftOut)}


@pytest.fixture
def reads(monkeypatch):
    """The files that are read, in a project whose files count as old."""
    paths = []
    monkeypatch.setattr("kamchatka_tui.files.workspace.CLOCK_TICK_NS", -1)
    monkeypatch.setattr(
        scan, "contents", lambda *file: paths.append(file) or tree_cache.contents(*file)
    )
    return paths


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo new > a", {"a": "changed"}),
        ("chmod 600 a", {"a": "changed"}),
        ("chmod 700 d", {"d/": "changed"}),
        ("touch a d", {}),
        ("mv d e", {"d/b": "deleted", "e/b": "added"}),
        ("mkdir -p x/y", {"x/y/": "added"}),
        ("rm -r d; ln -s a d", {"d": "added", "d/b": "deleted"}),
        ("ln a ../link; echo more >> ../link", {"a": "changed"}),
        ("echo more >> data.db", {"data.db": "changed, ignored"}),
        ("rm data.db", {"data.db": "deleted, ignored"}),
        ("rm -r build", {"build/": "deleted, ignored"}),
        ("echo a >> .gitignore", {".gitignore": "changed", "a": "unknown, ignored"}),
        ("head -c 5000001 /dev/zero > big", {"big": "added, too large"}),
        ("mkfifo pipe", {"pipe": "added, a pipe, socket or device"}),
        ("git init -q d", {"d/.git/": "added, git's own data"}),
        (
            "mv ../project ../old; cp -a ../old ../project; echo 2 > ../project/d/b",
            {"d/b": "changed"},
        ),
    ],
)
def test_a_change_is_named_with_its_kind(either_store, project, command, expected):
    write(project, {"a": "a", "d/b": "b", "data.db": "1", "build/o": ""})
    write(project, {".gitignore": "*.db\nbuild/\n"})
    before = either_store.take()
    sh(project, command)
    assert described(either_store, before, either_store.take()) == expected


def test_a_write_through_a_map_is_seen(either_store, project):
    write(project, {"a": "old"})
    with (project / "a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        before = either_store.take()
        memory[:] = b"new"
        assert either_store.changed(before, either_store.take(scan=True)) == ["a"]
        memory[:] = b"old"
    assert either_store.take() == before


def test_a_workspace_is_followed_when_the_folder_above_is_replaced(open_store, project):
    write(project, {"up/root/d/a": "1"})
    store = open_store(project / "up/root")
    before = store.take()
    sh(project, "mv up old; cp -a old up; echo 2 > up/root/d/a")
    assert store.changed(before, store.take()) == ["d/a"]


@pytest.mark.parametrize(
    "file",
    [
        "project/.gitignore",
        "project/.git/info/exclude",
        "project/root/.gitignore",
        "user/.config/git/ignore",
    ],
)
def test_a_change_to_any_ignore_file_takes_effect(open_store, project, tmp_path, file):
    write(project, {".git/HEAD": "", "root/d/a.log": ""})
    store = open_store(project / "root")
    assert left_out(store, store.take(), ["d/a.log"]) == {}
    write(tmp_path, {file: "*.log\r\n"})
    assert left_out(store, store.take(), ["d/a.log"]) == {"d/a.log": Reason.IGNORED}


def test_a_workspace_that_the_repository_above_ignores_stands_by_itself(open_store, project):
    write(project, {".git/HEAD": "", ".gitignore": "root/\n*.log\n", "root/a.log": ""})
    store = open_store(project / "root")
    assert left_out(store, store.take(), ["a.log"]) == {}


@pytest.mark.parametrize(
    ("top", "inner"),
    [
        ("*\n!*/\n!*.py", ""),
        ("*.txt", "!b.txt"),
        ("d/*\n!d/e/", ""),
        ("d/**\n!d/e/\n!d/e/c.py", ""),
        ("/a.py\ne", ""),
        ("*.txt\n!d/", ""),
        ("*.txt", "!e/"),
        ("e/", "!e/"),
        ("**/e/*.py", "[ab].*"),
        ("d/*/", ""),
        ("# a.py\n\n[\n!\n/\nb.txt  ", "/c.py"),
        ("**\n!d", "!**"),
        ("d/**/", ""),
        ("\ufeffa.py\r\nc.py/\r\n", "?.t[!a]t"),
    ],
)
def test_what_is_ignored_is_what_git_ignores(store, project, top, inner):
    names = [f"{d}{f}" for d in ("", "d/", "d/e/") for f in ("a.py", "b.txt", "c.py")]
    write(project, dict.fromkeys(names, "") | {".gitignore": top, "d/.gitignore": inner})
    seen = sh(project, "git init -q; git ls-files -o --exclude-standard").decode().split()
    assert set(left_out(store, store.take(), names)) == set(names) - set(seen)


def test_what_cannot_be_read_is_left_out(either_store, project):
    write(project, {"a": "a", "d/b": "b"})
    before = either_store.take()
    sh(project, "chmod 0 a d")
    if os.access(project / "a", os.R_OK):
        pytest.skip("this user can read everything")
    changes = described(either_store, before, either_store.take())
    sh(project, "chmod 755 d")
    assert changes == {"a": "unknown, unreadable", "d/b": "unknown, unreadable"}


@pytest.mark.parametrize("name", ["data.db", "build/deep/old", "build/deep/new", "dist/new"])
def test_an_ignored_file_can_be_included_by_name(either_store, project, name):
    write(project, {".gitignore": "*.db\nbuild\ndist", "data.db": "1", "build/deep/old": "1"})
    write(project, {"build/deep/other": ""})
    files = snapshot(project)
    either_store.take()
    either_store.include(name)
    before = either_store.take()
    write(project, {name: "2"})
    assert list(go_back(either_store, before)) == [name]
    assert snapshot(project) == files
    assert left_out(either_store, before, ["build/deep/other"])


def test_a_path_that_is_excluded_later_is_not_stored_or_restored(store, project):
    write(project, {"chat.jsonl": "1"})
    before = store.take()
    store.exclude(project / "chat.jsonl")
    store.include("chat.jsonl")
    excluded = store.take()
    write(project, {"chat.jsonl": "12"})
    assert (store.take(), store.changes(before, excluded)) == (excluded, [])
    assert store.restore({"chat.jsonl": before}, store.take())[0].why == Reason.EXCLUDED


def test_a_session_log_is_never_stored(store, project):
    before = store.take()
    write(project, {"chat": '{"seq":1,"type":"session"}\n', "chat.d/1.txt": "", "conf.d/a": ""})
    (project / "chat").chmod(0o600)
    assert described(store, before, store.take()) == {"conf.d/a": "added"}


@pytest.mark.parametrize("limit", [{"files": 320}, {"total_bytes": 1200}], ids=str)
def test_passing_a_limit_leaves_out_only_new_files(open_store, project, limit):
    write(project, MANY)
    store = open_store(**limit)
    before = store.take()
    write(project, {"d1/f1": "broken"} | {f"a{number}": "generated" for number in range(50)})
    for launch in (store, open_store(**limit)):
        after = launch.take()
        assert left_out(launch, after, MANY) == {}
        assert "added, over the limit" in described(launch, before, after).values()
    assert go_back(store, before)["d1/f1"] == "put back"


def test_what_was_over_the_limit_is_stored_once_there_is_room(open_store, project):
    write(project, {"a": "", "b": "", "c": ""})
    store = open_store(files=2)
    assert left_out(store, store.take(), "abc") == {"c": Reason.OVER_LIMIT}
    (project / "a").unlink()
    assert left_out(store, store.take(), "abc") == {}


@linux
def test_a_take_reads_only_what_changed_and_starts_no_process(store, project, reads, monkeypatch):
    write(project, MANY | {f"d{number}/.git/info/exclude": "" for number in range(10)})
    first = store.take()
    reads.clear()
    monkeypatch.setattr(subprocess, "Popen", None)
    assert store.take() == first
    write(project, {"d1/f1": "new"})
    assert store.take() != first
    assert len(reads) == 1


def test_a_later_launch_reads_only_what_changed(open_store, project, reads):
    write(project, MANY)
    first = open_store().take()
    reads.clear()
    write(project, {"d1/f1": "new"})
    later = open_store()
    assert (later.changed(first, later.take()), len(reads)) == (["d1/f1"], 1)


@pytest.mark.parametrize("damage", ["rm -r store", "rm -r store/objects"])
def test_a_store_that_is_deleted_is_filled_again(store, project, tmp_path, damage):
    write(project, MANY)
    files, _ = snapshot(project), store.take()
    sh(tmp_path, damage)
    before = store.take()
    shutil.rmtree(project / "d1")
    go_back(store, before)
    assert snapshot(project) == files


@pytest.mark.parametrize("damage", ["rm store/objects/pack/*", "echo '[1, {' > store/stamps"])
def test_a_launch_does_not_trust_a_damaged_store(open_store, project, tmp_path, reads, damage):
    write(project, MANY)
    open_store().take()
    sh(tmp_path, damage)
    store = open_store()
    before = store.take()
    (project / "d1/f1").unlink()
    assert go_back(store, before) == {"d1/f1": "put back"}


@pytest.mark.parametrize("checkpoint", ["0" * 40, "--output=x", "a\nb"])
def test_a_checkpoint_that_is_not_there_is_an_error(store, checkpoint):
    with pytest.raises(WorkspaceError, match="checkpoint"):
        store.changes(checkpoint, store.take())


def test_closing_stops_a_take_at_once_and_the_next_is_whole(open_store, project, monkeypatch):
    def close_half_way(*file):
        progress.append(store.progress)
        if len(progress) == 150:
            store.close()
        return tree_cache.contents(*file)

    write(project, MANY)
    store, progress = open_store(), []
    monkeypatch.setattr(scan, "contents", close_half_way)
    with pytest.raises(CheckpointCancelledError):
        store.take()
    assert (len(progress), progress[-1] >= 150, store.progress) == (150, True, None)
    store = open_store()
    whole = store.take()
    assert whole == open_store(name="other").take()
    shutil.rmtree(project)
    assert len(go_back(store, whole)) == len(MANY)


def test_a_first_take_is_packed(store, project, tmp_path):
    write(project, MANY)
    store.take()
    assert not list(tmp_path.glob("store/objects/??/*"))


def test_two_programs_lose_no_checkpoint_while_the_store_is_packed(
    open_store, project, tmp_path, monkeypatch
):
    def work(name):
        (project / name).mkdir()
        store, taken = open_store(project / name), []
        for number in range(60):
            write(project / name, {"file": f"{name} {number}\n"})
            taken.append(store.take())
        return store, taken

    monkeypatch.setattr(objects, "MAX_LOOSE_OBJECTS", 10)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(work, "ab"))
    for thread in threading.enumerate():
        if thread.name == "repack":
            thread.join()
    assert 1 <= len(list(tmp_path.glob("store/objects/pack/*.pack"))) <= 8
    assert len(list(tmp_path.glob("store/objects/??/*"))) < 240
    sh(tmp_path, "git --git-dir store gc -q")
    for name, (store, taken) in zip("ab", results, strict=True):
        for number, checkpoint in enumerate(taken[1:], 1):
            [file] = store.patches({"file": (taken[0], checkpoint)})
            assert f"+{name} {number}\n".encode() in file.patch
