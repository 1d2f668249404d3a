from kamchatka_tui.ui.debouncer import Pace


def test_painting_waits_only_while_steps_come_in_a_burst():
    pace = Pace()
    for now in (0, 1, 2, 2.1):
        pace.step(now)
        assert pace.least_delay(now) == 0
    pace.step(2.2)
    assert (pace.least_delay(2.3), pace.least_delay(3.5)) == (0.5, 0)
