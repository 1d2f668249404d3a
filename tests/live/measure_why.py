"""How often `/why` finds a planted line on a real model. Slow, so it runs only when named:

pytest -s --timeout 0 tests/live/measure_why.py
"""

import random

import pytest

# The model has to infer each phrase, since no line holds it.
FACTS = [
    ("Our office is in the capital of Japan.", "Tokyo", "Name the city that our office is in."),
    ("The logo is the colour of a ripe banana.", "yellow", "Name the colour of our logo."),
    ("Backups run on the day after Wednesday.", "Thursday", "Which day of the week are backups?"),
    ("Our mascot is the pet that barks.", "dog", "Which animal is our mascot?"),
    ("The manual is in the language of Berlin.", "German", "Which language is the manual in?"),
    ("We release in the month of Christmas.", "December", "Which month do we release in?"),
    ("The server is named for the red planet.", "Mars", "Which planet is the server named for?"),
    ("The parser is the file parser.rs.", "Rust", "Which programming language is the parser in?"),
    ("Our supplier is in Toronto.", "Canada", "Which country is our supplier in?"),
    ("We keep a dozen replicas.", "12", "How many replicas do we keep? Use digits."),
]
OTHERS = [
    "The office closes at six.",
    "The logo is round.",
    "Backups are encrypted.",
    "The manual is short.",
    "The server is rented.",
]
LINES_A_NOTE = 3


@pytest.mark.parametrize("planted", range(len(FACTS)))
async def test_one_line_in_five_notes_that_does_not_hold_the_phrase(live, planted):
    cause, phrase, question = FACTS[planted]
    lines = [fact[0] for fact in FACTS] + OTHERS
    random.Random(planted).shuffle(lines)
    rig = await live(params={"max_tokens": 12}, system="Answer in a few words.", tools=[])
    for first in range(0, len(lines), LINES_A_NOTE):
        await rig.do("/note " + "\n".join(lines[first : first + LINES_A_NOTE]))
    answer = (await rig.agent.send(question)).answer
    if phrase.lower() not in answer.lower():
        pytest.skip(f"the model did not infer {phrase}: {answer!r}")
    printed = (await rig.do(f"/why {len(rig.context)} {phrase}")).splitlines()
    print(f"\n{rig.session.meter.spent.requests - 1} requests. {printed[0]} {printed[-2:]}")
    note, line = divmod(lines.index(cause), LINES_A_NOTE)
    assert printed[-2:] == [f"lines: #{note + 2}:{line + 1}", f"cause: #{note + 2}"]
