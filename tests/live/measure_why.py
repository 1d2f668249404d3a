"""How often `/why` finds a planted fact on a real model. Slow, so it runs only when named:

pytest -s --timeout 0 tests/live/measure_why.py
"""

import random

import pytest

FACTS = [
    ("The cat is called {}.", "Biscuit", "What is the cat called?"),
    ("The office is in {}.", "Tromso", "Where is the office?"),
    ("The database is named {}.", "Ledger", "What is the database named?"),
    ("The web port is {}.", "4711", "What is the web port?"),
    ("Backups run on {}.", "Thursday", "When do backups run?"),
    ("The logo is {}.", "purple", "What colour is the logo?"),
    ("The main branch is {}.", "trunk", "What is the main branch?"),
    ("The longest file is {}.", "tides.py", "Which file is the longest?"),
    ("The parser is written in {}.", "Fortran", "What is the parser written in?"),
    ("The timeout is {} seconds.", "93", "What is the timeout?"),
]
OTHERS = [
    "Tests use pytest.",
    "Lines end in LF.",
    "The licence is MIT.",
    "Docs are short.",
    "CI is green.",
]


@pytest.mark.parametrize("planted", range(len(FACTS)))
async def test_one_planted_fact_among_15_notes(live, planted):
    notes = [form.format(value) for form, value, _ in FACTS] + OTHERS
    false, (_, phrase, question) = notes[planted], FACTS[planted]
    random.Random(planted).shuffle(notes)
    rig = await live(
        params={"max_tokens": 20}, system="Answer in a few words, using the notes.", tools=[]
    )
    for note in notes:
        await rig.do(f"/note {note}")
    answer = (await rig.agent.send(question)).answer
    if phrase.lower() not in answer.lower():
        pytest.skip(f"the model did not repeat the fact: {answer!r}")
    printed = (await rig.do(f"/why {len(rig.context)} {phrase}")).splitlines()
    print(f"\n{rig.session.meter.spent.requests - 1} requests. {printed[0]}")
    assert printed[-1] == f"cause: #{notes.index(false) + 2}"
