from hypothesis import given
from hypothesis import strategies as st
from textual import events

from kamchatka_tui.ui.terminal.paste_guard import PasteParser

PASTES = st.lists(st.sampled_from(["a", "\r", "\x1b", "\x1b[31m", "\x1b[200~", "\x1b[201"]))


@given(PASTES.map("".join), st.integers(1, 40))
def test_a_paste_stays_whole_however_the_input_is_cut(text, step):
    data = f"x\x1b[200~{text}\x1b[201~\x1b[A" * 2
    parser = PasteParser()
    seen = [
        event.text if isinstance(event, events.Paste) else event.key
        for start in range(0, len(data), step)
        for event in parser.feed(data[start : start + step])
    ]
    assert seen == ["x", text, "up"] * 2
