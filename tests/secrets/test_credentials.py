"""The user's credentials, wherever they are kept, are closed to commands and to the file tools."""

import pytest

from kamchatka_tui.secrets.file_patterns import is_credential
from tests.support.calling import run
from tests.support.files import write
from tests.support.server import call

SIGN_INS = {
    "CLAUDE_CONFIG_DIR": (
        ".claude",
        [".credentials.json", ".claude.json", "settings.json", "projects/a/b.jsonl"],
    ),
    "CODEX_HOME": (".codex", ["auth.json", "auth.json.bak", "config.toml", "sessions/1/a.jsonl"]),
    "PI_CODING_AGENT_DIR": (".pi/agent", ["auth.json", "models.json", "sessions/a/b.jsonl"]),
    "XDG_DATA_HOME": (".local/share", ["opencode/auth.json"]),
}
OPEN = ["AGENTS.md", "skills/a/SKILL.md"]


@pytest.mark.parametrize("kept", ["at home", "by a variable", "by a link", "in the project"])
async def test_sign_ins_are_closed_and_the_skills_beside_them_are_not(
    confined, backend, project, user_home, monkeypatch, kept
):
    top = project if kept == "in the project" else user_home
    secrets = [user_home / name for name in (".claude.json", ".claude.json.backup.17", ".s3cfg")]
    texts = []
    for number, (variable, (usual, names)) in enumerate(SIGN_INS.items()):
        monkeypatch.delenv(variable, raising=False)
        folder = top / (usual if kept == "at home" else f"moved [{number}]")
        if kept == "by a link":
            (user_home / usual).parent.mkdir(exist_ok=True)
            (user_home / usual).symlink_to(folder)
        elif kept != "at home":
            monkeypatch.setenv(variable, str(folder))
        secrets += (folder / name for name in names)
        texts += (folder / name for name in OPEN)
    write(top, dict.fromkeys(secrets, "TOKEN swordfish\n") | dict.fromkeys(texts, "TOKEN open\n"))
    # Opening the folder brings it into view under /tmp.
    sandbox = {"writable": [str(user_home)]}
    rig = await confined(sandbox, mode="plan", read_setup=False, allow=[f"read:{user_home}"])
    found = await run(rig, f"grep -rhs TOKEN {user_home} .")
    assert (found.count("open"), "swordfish" in found) == (len(texts), False)
    reads = [call("read", path=str(path)) for path in secrets]
    assert "swordfish" not in "".join(await rig.call(*reads))
    assert "swordfish" not in await rig.call(call("search", pattern="TOKEN", path=str(top)))
    assert "TOKEN open" in await rig.call(call("read", path=str(texts[0])))


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    ("link", "secret"),
    [
        ("home", ".ssh/key"),
        ("home", ".claude.json.backup"),
        ("home/.config", "gh/hosts.yml"),
        ("home/.config/gh", "hosts.yml"),
        ("home/.netrc", ""),
    ],
)
def test_a_credential_is_known_where_any_link_on_its_way_leads(
    tmp_path, monkeypatch, link, secret, exists
):
    top = tmp_path.resolve()
    (top / link).parent.mkdir(parents=True, exist_ok=True)
    (top / link).symlink_to(top / "real")
    if exists:
        write(top, {top / "real" / secret: "TOKEN"})
    monkeypatch.setenv("HOME", str(top / "home"))
    assert is_credential(top / "real" / secret)
    assert not is_credential(top / "other" / secret)


async def test_settings_that_a_build_needs_are_open_with_their_passwords_masked(
    confined, user_home
):
    files = {
        ".m2/settings.xml": "<id>mirror</id><password>made-up-one</password>",
        ".gradle/gradle.properties": "org.gradle.daemon=false\nsigning.password=made-up-two",
    }
    write(user_home, files)
    rig = await confined({"writable": [str(user_home)]}, mode="plan")
    found = await run(rig, "cat ~/.m2/* ~/.gradle/*")
    assert ("mirror" in found, "daemon=false" in found, "made-up" in found) == (True, True, False)


async def test_a_rule_that_names_one_opens_it_alone(confined, user_home, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    write(user_home, {".codex/config.toml": "effort = 3", ".codex/auth.json": "hunter2"})
    sandbox = {"writable": [str(user_home)]}
    rig = await confined(sandbox, mode="plan", allow=["read:~/.codex/config.toml"])
    found = await run(rig, "cat ~/.codex/*")
    assert ("effort = 3" in found, "auth.json: Permission denied" in found) == (True, True)
