"""A user at the dialogs of a command."""

from dataclasses import replace

from kamchatka_tui.commands.dispatch import submit
from kamchatka_tui.headless.frontend import TextFrontend


class Picking(TextFrontend):
    """Gives its answers in turn: the start of a row's label, a line to type, or None to escape."""

    def __init__(self, rig, *answers):
        super().__init__(rig.program, rig.printed.append)
        self.rig, self.answers, self.menus, self.hints = rig, list(answers), [], []

    async def do(self, line):
        self.rig.printed.clear()
        await submit(replace(self.rig.env, frontend=self), line)
        assert not self.answers
        return "\n".join(self.rig.printed)

    async def choose(self, title, choices):
        self.menus.append({choice.label: choice.detail for choice in choices})
        wanted = self.answers.pop(0)
        return wanted and [choice.label.startswith(wanted) for choice in choices].index(True)

    async def ask_text(self, title, hint="", *, secret=False):
        self.hints.append(hint)
        return self.answers.pop(0)
