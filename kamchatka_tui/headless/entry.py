"""The three ways into a headless run."""

import asyncio
import sys
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from kamchatka_tui.agent.oversize import fitted, result_limit
from kamchatka_tui.commands.dispatch import is_message
from kamchatka_tui.context.content import plain
from kamchatka_tui.context.items import Actor, Entry, Kind
from kamchatka_tui.demo.tour import Tour
from kamchatka_tui.errors import UsageError
from kamchatka_tui.headless.inputs import each_of, lines_as_they_come, piped_text, read_script
from kamchatka_tui.headless.printers import JsonPrinter, TextPrinter, write_line
from kamchatka_tui.headless.runner import Exit, Runner
from kamchatka_tui.launch.options import Options
from kamchatka_tui.launch.program import Program


def run_prompt(options: Options, prompt: str, *, as_json: bool) -> Exit:
    """Answer one prompt. Piped input is attached to it, or is the prompt if there is no other."""
    piped = piped_text()
    if not prompt.strip() and not piped.strip():
        raise UsageError('-p needs a prompt, as in: kamchatka-tui -p "What does this project do?"')
    program = Program(options)

    async def lines() -> AsyncIterator[str]:
        if not prompt.strip():
            yield piped if is_message(piped) else f" {piped}"  # Piped text is never a command.
            return
        if piped.strip():
            session = program.runtime.session
            entry = Entry(kind=Kind.REFERENCE, label="piped input", content=plain(piped))
            session.add(fitted(session, entry, result_limit(program.runtime)), Actor.USER)
        yield prompt

    return _run(program, lines(), as_json=as_json)


def run_script(options: Options, name: str, *, as_json: bool) -> Exit:
    """Run the lines of a file, or of standard input if its name is `-`."""
    lines = lines_as_they_come() if name == "-" else each_of(read_script(Path(name)))
    return _run(Program(options), lines, as_json=as_json)


def run_tour(program: Program, tour: Tour) -> Exit:
    """Take the tour with no screen, and print all of it."""

    async def lines() -> AsyncIterator[str]:
        while not tour.at_the_end:
            step = tour.step()
            write_line(sys.stdout, f"\nTour: {step.guide}\n\n> {step.line}")
            yield step.line
            tour.advance(step.line)
        write_line(sys.stdout, "\nRun kamchatka-tui --demo in a terminal to edit by keyboard.")

    return asyncio.run(Runner(program, TextPrinter(program, sys.stdout)).run(lines()))


def _run(program: Program, lines: AsyncIterable[str], *, as_json: bool) -> Exit:
    printer = JsonPrinter(program) if as_json else TextPrinter(program, sys.stderr)
    return asyncio.run(Runner(program, printer).run(lines))
