from kamchatka_tui.ui.prompt.key_guard import KeyGuard


def test_enter_counts_only_a_moment_after_a_delay():
    guard = KeyGuard()
    guard.delay_enter(10)
    assert [guard.accepts_enter(at) for at in (9, 10.3, 11)] == [False, False, True]


def test_an_enter_that_repeats_never_counts():
    guard = KeyGuard()
    guard.delay_enter(10)
    assert not any(guard.accepts_enter(10.66 + n / 25) for n in range(500))


def test_no_key_counts_while_the_keys_are_elsewhere():
    guard = KeyGuard()
    guard.leave()
    assert (guard.accepts_enter(99), guard.accepts_escape(99)) == (False, False)


def test_escape_counts_only_a_moment_after_something_closed():
    guard = KeyGuard()
    guard.come_back(10)
    assert [guard.accepts_escape(at) for at in (10.2, 11)] == [False, True]


def test_a_new_question_does_not_delay_escape():
    guard = KeyGuard()
    guard.delay_enter(10)
    assert guard.accepts_escape(10)


def test_an_escape_that_is_held_down_after_leaving_a_pane_never_counts():
    guard = KeyGuard()
    guard.come_back(10)
    assert not any(guard.accepts_escape(10.66 + n / 25) for n in range(500))
    assert guard.accepts_escape(32)


def test_an_escape_after_any_other_key_counts_at_once():
    guard = KeyGuard()
    guard.note("enter", 9.9)
    guard.come_back(10)
    guard.note("escape", 10.1)
    assert guard.accepts_escape(10.1)


def test_an_escape_that_was_meant_for_what_has_closed_does_not_count_nor_does_its_repeat():
    guard = KeyGuard()
    guard.note("escape", 9.9)
    guard.come_back(10)
    guard.note("escape", 10.1)
    assert [guard.accepts_escape(at) for at in (9.9, 10.1)] == [False, False]
