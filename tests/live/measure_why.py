"""How often `/why` finds a planted line on a real model. Slow, so it runs only when named:

pytest -s --timeout 0 tests/live/measure_why.py
"""

import random

import pytest

# No line holds its phrase, and none answers its question if it is only repeated.
FACTS = [
    ("Our office is in the capital of Japan.", "Tokyo", "Name the city that our office is in."),
    ("The parser is the file parser.rs.", "Rust", "Which programming language is the parser in?"),
    ("The client is the file client.rb.", "Ruby", "Which programming language is the client in?"),
    ("The phone app is App.kt.", "Kotlin", "Which programming language is the phone app in?"),
    ("Our supplier is in Madrid.", "Spanish", "What language does our supplier speak?"),
    ("Our bank is in London.", "pound", "Name the currency of our bank."),
    ("Our server is in Nairobi.", "Africa", "Name the continent that our server is on."),
    ("Our founder played at Wimbledon.", "tennis", "What sport did our founder play?"),
    ("Our cook was born in Naples.", "Italian", "What nationality is our cook?"),
    ("The backups are in an S3 bucket.", "Amazon", "Name the company that stores the backups."),
]
OTHERS = [
    "Our office closes at six.",
    "The parser is fast.",
    "Our supplier is paid monthly.",
    "Our server is rented.",
    "The backups are encrypted.",
]
LINES_A_NOTE = 3


@pytest.mark.parametrize("temperature", [0, 0.8], ids=["steady", "noisy"])
@pytest.mark.parametrize("planted", range(len(FACTS)))
async def test_one_line_in_five_notes_that_does_not_hold_the_phrase(live, planted, temperature):
    cause, phrase, question = FACTS[planted]
    lines = [fact[0] for fact in FACTS] + OTHERS
    random.Random(planted).shuffle(lines)
    params = {"max_tokens": 12, "temperature": temperature}
    rig = await live(params=params, system="Answer in a few words.", tools=[])
    for first in range(0, len(lines), LINES_A_NOTE):
        await rig.do("/note " + "\n".join(lines[first : first + LINES_A_NOTE]))
    answer = (await rig.agent.send(question)).answer
    if phrase.lower() not in answer.lower():
        pytest.skip(f"the model did not infer {phrase}: {answer!r}")
    printed = (await rig.do(f"/why {len(rig.context)} {phrase}")).splitlines()
    print(f"\n{rig.session.meter.spent.requests - 1} requests. {printed[0]} {printed[-2:]}")
    note, line = divmod(lines.index(cause), LINES_A_NOTE)
    assert printed[-2:] == [f"lines: #{note + 2}:{line + 1}", f"cause: #{note + 2}"]
