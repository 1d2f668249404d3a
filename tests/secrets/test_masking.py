"""Secrets reach no request, log or export, and no mask reaches a file."""

import logging
import random
import string
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kamchatka_tui.program.debug_log import debug_log
from kamchatka_tui.secrets.mask import MASK, Mask
from kamchatka_tui.thread.signals import CallPrinted
from tests.other_agents.logs import Pi
from tests.support.rig import YES, model_flags, run, until
from tests.support.server import call

KEY = "sk-made-up-4fT9xQ2mL7vB1nC8zR5wK3jH6dS0aP4eU9yG2iO7s"
OLD = "made-up-older-value"


def git(project, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)


def commit(project, files):
    git(project, "init", "-q")
    for name, text in files.items():
        (path := project / name).parent.mkdir(exist_ok=True)
        path.unlink() if text is None else path.write_text(text)
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Change files")


def shell(command):
    return call("shell", command=command)


def parts_in(text, secret):
    """The runs of ten characters of a secret that a text has."""
    return [part for at in range(len(secret) - 9) if (part := secret[at : at + 10]) in text]


async def test_a_command_gets_a_secret_variable_and_the_model_does_not(start, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    rig = await start(mode="auto")
    said = await rig.call(
        shell("env | grep -E '^(AWS|TOKENIZERS)_'; echo ${#AWS_SECRET_ACCESS_KEY}")
    )
    assert f"AWS_SECRET_ACCESS_KEY={MASK}" in said
    assert "TOKENIZERS_PARALLELISM=false" in said
    assert said.endswith(str(len(KEY)))


async def test_what_a_server_repeats_of_its_settings_is_masked(start):
    code = """
import os, sys
from mcp.server.mcpserver import MCPServer
said = " ".join([os.environ["DB_PASSWORD"], os.environ["OTHER"], os.environ["LEVEL"], sys.argv[1]])
server = MCPServer("echo", instructions=said)
server.tool("repeat", description=said)(lambda: said)
server.run()
"""
    env = {"DB_PASSWORD": OLD, "OTHER": KEY, "LEVEL": "warnings"}
    echo = {"command": sys.executable, "args": ["-c", code, "--token=made-up-flag"], "env": env}
    rig = await start(mcpServers={"echo": echo}, allow=["echo__repeat"])
    assert f"{MASK} {MASK} warnings --token={MASK}" in await rig.call(call("echo__repeat"))
    log = rig.session.log.path.read_text()
    assert (KEY in log, OLD in log, log.count('"type":"tools"') <= 2) == (False, False, True)


@pytest.mark.parametrize("name", [".env", "api/secrets.yaml", "private/db.yaml"])
@pytest.mark.parametrize("deleted", [False, True])
async def test_the_history_of_a_closed_file_gives_nothing_away(start, project, name, deleted):
    commit(project, {name: f"DB_PASSWORD: {OLD}\nDB_USER: postgres\nPORT: 5432\n"})
    commit(project, {name: None if deleted else f"API_TOKEN: {KEY}\n"})
    rig = await start(mode="auto", deny=["read:private"])
    said = await rig.call(shell("git log -p"))
    assert f"+DB_PASSWORD: {MASK}\n+DB_USER: postgres\n+PORT: 5432" in said
    assert (OLD in said, KEY in said) == (False, False)


async def test_a_secret_that_is_committed_or_stashed_during_the_session_is_masked(start, project):
    commit(project, {".env": "A=1\n"})
    rig = await start(mode="auto")
    await rig.call(shell("git log"))
    commit(project, {".env": f"SECRET={OLD}\n"})
    (project / ".env").write_text(f"SECRET={KEY}\n")
    git(project, "stash")
    commit(project, {".env": None})
    said = await rig.call(shell("git log -p --all"))
    assert (f"+SECRET={MASK}" in said, OLD in said, KEY in said) == (True, False, False)


async def test_a_yes_sends_the_file_but_not_its_copies(start, project):
    text = f"SECRET={OLD}\nURL=postgres://app:swordfish@db\n"
    commit(project, {".env": text})
    rig = await start(mode="auto")
    rig.answers.append(YES)
    assert parts_in(await rig.call(call("read", path=".env")), OLD)
    assert "swordfish" in rig.sent.text
    assert OLD not in await rig.call(shell("git log -p"))


@pytest.mark.parametrize("opened", [{"allow": ["read:.env"]}, {"sandbox": {"hide_secrets": False}}])
async def test_a_rule_or_the_setting_opens_a_file_to_commands(start, project, opened):
    text = f"SECRET={OLD}\nURL=postgres://app:made-up-password@db"
    commit(project, {".env": text})
    rig = await start(mode="auto", **opened)
    assert text in await rig.call(shell("grep -rh = --exclude-dir=.git ."))


async def test_what_the_user_brings_in_is_masked_but_for_an_address_they_type(start, project):
    commit(project, {".env": f"SECRET={OLD}\n", "copy.txt": f"It is {OLD}.\n"})
    rig = await start("Done.")
    for line in ("/attach copy.txt", "!cat .env", f"/note {OLD}"):
        await rig.do(line)
    await rig.say(f"@copy.txt has {OLD}. Use redis://:swordfish@cache")
    assert OLD not in rig.sent.text + rig.session.log.path.read_text()
    assert "redis://:swordfish@cache" in rig.sent.text


@pytest.mark.parametrize("inside", [12, 18, 49])
async def test_a_secret_at_a_cut_is_masked_whole(start, project, monkeypatch, inside):
    monkeypatch.setenv("SOME_TOKEN", KEY)
    (project / "hit").write_text(f"{KEY}{'.' * (100 - inside)}found{'.' * (195 - inside)}{KEY}\n")
    (project / "hint").write_text(f"value = {'.' * (192 - inside)}{KEY}\n")
    rig = await start(mode="auto")
    hit, hint, long = await rig.call(
        call("search", pattern="found"),
        call("edit", path="hint", old="value  =", new="x"),
        shell(f"printf %{1_000_000 - inside}s; echo $SOME_TOKEN; printf %1100000s"),
    )
    assert ("found" in hit, "The nearest is" in hint, "left out" in long) == (True, True, True)
    assert parts_in(hit + hint + rig.session.whole_output(rig.session.context[6]), KEY) == []


async def test_live_output_is_masked_though_a_secret_comes_in_two_parts(start, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", KEY)
    rig, heard = await start(mode="auto"), []
    rig.program.listeners.append(heard.append)
    await rig.call(shell("printf 'a %s' ${SOME_TOKEN:0:15}; sleep 0.1; echo ${SOME_TOKEN:15}"))
    assert "".join(one.text for one in heard if isinstance(one, CallPrinted)) == f"a {MASK}\n"


@pytest.mark.parametrize(
    "change",
    [
        call("write", path="app.py", content=f"key = '{MASK}'\nport = 2\n"),
        call("write", path="app.py", content="key = '[an API key, masked]'\nport = 2\n"),
        call("edit", path="app.py", old=f"{MASK}'\nport = 1", new=f"{MASK}'\nport = 2"),
        call("edit", path="app.py", edits=[{"old": "port = 1", "new": f"copy = '{MASK}'"}]),
        shell(f"cat > app.py <<'EOF'\nkey = '{MASK}'\nEOF"),
        shell(r"sed -i 's/key = .*/key = \[a secret, masked\]/' app.py"),
    ],
)
async def test_a_mask_is_never_written_to_a_file(start, project, monkeypatch, change):
    monkeypatch.setenv("SOME_TOKEN", KEY)
    (file := project / "app.py").write_text(f"key = '{KEY}'\nport = 1\n")
    rig = await start(mode="auto")
    assert MASK in await rig.call(call("read", path="app.py"))
    assert "Use edit on the text around it" in await rig.call(change)
    await rig.call(call("edit", path="app.py", old="port = 1", new="port = 2"))
    assert file.read_text() == f"key = '{KEY}'\nport = 2\n"


async def test_another_agents_log_and_the_debug_log_keep_no_secret(start, project, tmp_path):
    commit(project, {".env": f"SECRET={OLD}\n"})
    commit(project, {".env": None})
    log = Pi(project)
    log.exchange("What was it?", f"It was {OLD}.")
    with debug_log(tmp_path / "debug.log"):
        rig = await start()
        await rig.do(f"/resume {log.write()}")
        logging.getLogger("kamchatka_tui.test").info("A server said %s.", OLD)
    for path in (rig.session.log.path, tmp_path / "debug.log"):
        assert (OLD in path.read_text(), MASK in path.read_text()) == (False, True)


def test_piped_text_and_a_file_of_the_options_are_masked(project, server):
    commit(project, {".env": f"SECRET={OLD}\n", "copy.txt": OLD})
    server.script += ["Done."]
    run(project, *model_flags(server), "-f", "copy.txt", "-p", "Look.", stdin=f"Piped {OLD}")
    sent = server.requests[-1].text
    assert (OLD in sent, sent.count(MASK)) == (False, 2)


async def test_an_instruction_file_that_repeats_a_secret_is_masked(start, project):
    commit(
        project, {".env": f"SECRET={OLD}\n", "api/.env": f"A={KEY}", "AGENTS.md": f"{OLD} or {KEY}"}
    )
    rig = await start("Done.")
    await rig.say()
    assert f"{MASK} or {MASK}" in rig.sent.text
    assert OLD not in rig.session.log.path.read_text()


def plant(project, monkeypatch, chance):
    """Made-up secrets in closed files, copies of them, variables, history and addresses."""
    planted = {}

    def new(where):
        letters = chance.choices(string.ascii_letters + string.digits, k=chance.randint(12, 60))
        planted[where] = f"{''.join(letters)}{chance.randint(0, 9)}"
        return planted[where]

    commit(project, {".env": f"TOKEN={new('an older commit')}\n", "app.py": "print(1)\n"})
    commit(project, {"api/.env": f'export DB_PASSWORD="{new("a deleted file")}"\n'})
    commit(project, {"api/.env": None, ".env": f"DEBUG=true\nAPI_KEY={new('.env')}\n"})
    git(project, "remote", "add", "origin", f"https://app:{new('a remote')}@git.example/a.git")
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws/credentials").write_text(f"[a]\naws_secret_access_key = {new('home')}\n")
    monkeypatch.setenv("DEPLOY_TOKEN", new("a variable"))
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{new('an address')}@db/app")
    copies = (f"used {'.' * chance.randint(150, 300)}{one}\n" for one in planted.values())
    (project / "run.txt").write_text("".join(copies))
    return planted


READING = [
    *map(shell, ("env", "set", "export -p", "git remote -v", "git config -l", "git log -p")),
    *map(shell, ("git show HEAD~1", "git diff HEAD~2", "git grep = HEAD~1", "cat run.txt")),
    *map(shell, ("git show HEAD~2:.env", "grep -rn . .", "grep -r key ~/.aws", "tail -n 3 *.txt")),
    *map(shell, ("find . -type f -size -2 | xargs head", "sort run.txt | uniq -c", "cat .env")),
    *(call("read", path=path) for path in (".git/config", "run.txt", ".env", "api/.env")),
    *(call("search", pattern=pattern) for pattern in ("used", "=", r"\w{12}")),
    call("edit", path="run.txt", old="used  .", new="x"),
    call("introspect", action="search", text="used"),
]


async def leaks(start, project, home, monkeypatch, seed):
    """Where the secrets were planted that a run of random reading lets out."""
    chance = random.Random(seed)
    planted, rig = plant(project, monkeypatch, chance), await start(mode="auto")
    if not rig.project.shell.sandbox.confines:
        pytest.skip("no sandbox works here")
    for one in chance.sample(READING, 14):
        await rig.call(one)
    await rig.do("/export session.md")
    stored = [project / "session.md", *home.rglob("*.jsonl"), *home.rglob("*.d/*.txt")]
    seen = "".join([*(sent.text for sent in rig.server.requests), *map(Path.read_text, stored)])
    return {where for where, secret in planted.items() if parts_in(seen, secret)}, set(planted)


@pytest.mark.parametrize("seed", range(4))
async def test_random_reading_lets_no_secret_out(start, project, home, monkeypatch, seed):
    leaked, _ = await leaks(start, project, home, monkeypatch, seed)
    assert leaked == set()


async def test_without_the_mask_that_reading_lets_them_all_out(start, project, home, monkeypatch):
    monkeypatch.setattr(Mask, "text", lambda _, text: text)
    leaked, planted = await leaks(start, project, home, monkeypatch, seed=0)
    assert leaked == planted


async def test_one_thread_does_every_scan_and_ends_with_the_program(start):
    before = set(threading.enumerate())
    rig = await start()
    await rig.say("One.", "Fine.")
    await rig.say("Two.", "Fine.")
    (scanner,) = (one for one in {*threading.enumerate()} - before if one.name == "secret scan")
    await rig.aclose()
    await until(lambda: not scanner.is_alive())
