"""`/timeline` in a script, after a run on a scripted server."""

from tests.support.family import Family, task
from tests.support.rig import Rig
from tests.support.server import Turn, call


async def test_its_tables_agree_with_what_was_spent(project, server):
    (project / "big.txt").write_text("a line of words\n" * 300)
    rig = await Rig(project, server).started()
    assert "No request has been logged yet" in await rig.do("/timeline")
    turns = [Turn(calls=[call("read", path="big.txt"), task("Look.")]), Turn("Done.", usage=False)]
    Family(server, turns, **{"Look.": ["Seen."]})
    await rig.say()
    await rig.do("/ask Why?")
    await rig.do("/elide 4")
    await rig.say()
    printed, spent = await rig.do("/timeline"), rig.session.meter.spent
    await rig.aclose()
    requests, totals, items, tools = (
        [line.split() for line in table.splitlines()[2:]] for table in printed.split("\n\n")
    )
    assert [row[1][0] == "~" for row in requests] == [False, True, False]
    assert " ".join(requests[2]).endswith("cache broke at #4: you elided #4")
    assert [row[5] for row in totals[:3]] == ["this", "/ask", "subagents"]
    assert totals[3][:4] == [f"{n:,}" for n in (5, spent.input, spent.cached, spent.output)]
    assert items[0][2:] == ["1", "#4", "read", "big.txt", "(elided)"]
    assert {"shell", "read", "task"} & {row[-1] for row in tools} == {"shell"}
