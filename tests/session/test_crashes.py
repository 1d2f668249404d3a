"""SIGKILL at seeded random moments. Set KILLS=200 for a longer run."""

import json
import os
import random
import subprocess
import time

import pytest

from tests.support.rig import COMMAND, model_flags
from tests.support.server import Turn, call

KILLS = int(os.environ.get("KILLS", "20"))


@pytest.mark.parametrize("seed", range(KILLS))
async def test_a_killed_session_reopens_with_all_that_was_sent_or_shown(
    start, server, project, seed
):
    def work(request):
        step = f"step {len(server.requests)}."
        calls = [
            call("shell", command=f"echo {step} | tee -a out"),
            call("amend", action="revise", ids=[2], content=step, reason="progress"),
        ]
        return Turn(f"Doing {step}", "Thinking.", calls, pace=0.001)

    server.script, log, dice = work, project / "log", random.Random(seed)
    (project / "script").write_text("/remember the start\nWork.\n")
    flags = ("--mode", "auto", "--no-sandbox", "--session", log, "--json", "--script", "script")
    with subprocess.Popen(
        [*COMMAND, *model_flags(server), *flags], cwd=project, stdout=subprocess.PIPE
    ) as process:
        shown = [process.stdout.readline() for _ in range(dice.randrange(1, 60))]
        time.sleep(dice.random() * 0.03)
        process.kill()
        shown += process.stdout.readlines()
    events = [json.loads(line) for line in shown if line.endswith(b"\n")]
    received = server.requests[-1].messages if server.requests else []

    server.script = lambda _: "Carrying on."
    rig = await start(session=log)
    stored = [json.loads(line) for line in log.read_bytes().splitlines()]
    events = [event for event in events if "seq" in event]
    assert stored[: len(events)] == events != []
    kept = [item.text for item in rig.context]
    assert all(said.text in kept for said in received if said.role == "assistant")
    assert (await rig.say()).answer == "Carrying on."
    assert not server.refusals
