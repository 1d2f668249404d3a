"""The command line's flags, and the settings that they stand for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

_SAME_AS_SETTINGS = (
    "model",
    "base_url",
    "api",
    "context_limit",
    "effort",
    "system",
    "mode",
    "allow",
    "deny",
    "tools",
    "max_steps",
    "token_budget",
    "deadline",
)


def build_parser() -> ArgumentParser:
    """The parser. It imports nothing slow, so that `--help` is quick."""
    parser = ArgumentParser(
        prog="kamchatka-tui",
        usage="%(prog)s [options] [PROMPT]",
        description="A coding agent whose context you and the model can both read and edit.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("prompt", nargs="?", metavar="PROMPT", help="the first message")
    add("--demo", action="store_true", help="take a tour with a scripted model; needs no key")
    add("--version", action="store_true", help="print the version")
    add("--debug", type=Path, metavar="FILE", help="append what a bug report needs to this file")

    add = parser.add_argument_group("model").add_argument
    add("-m", "--model", help="PROVIDER/MODEL, or a model's name at --base-url")
    add("--base-url", metavar="URL", help="the endpoint; its key is KAMCHATKA_API_KEY")
    add("--api", metavar="API", help="chat (the default), responses, anthropic or gemini")
    add("--context-limit", type=int, metavar="N", help="the size of the window, in tokens")
    add("--effort", metavar="LEVEL", help="how much the model reasons, from none to max")

    session = parser.add_argument_group("context and session")
    add = session.add_argument
    add("--system", metavar="TEXT", help="replace the system instruction")
    add("-f", "--file", action="append", help="attach a file, pinned; repeats")
    add("-C", dest="folder", type=Path, default=Path(), metavar="DIR", help="work in this folder")
    add("--no-notes", action="store_true", help="neither read nor write carried notes")
    add = session.add_mutually_exclusive_group().add_argument
    add(
        "-c",
        "--continue",
        dest="latest",
        action="store_true",
        help="continue the last interactive session",
    )
    add(
        "-r",
        "--resume",
        nargs="?",
        const="",
        metavar="ID",
        help="pick a session, or give an id or a log",
    )
    add("--session", type=Path, metavar="FILE", help="create or continue this log")

    add = parser.add_argument_group("permissions").add_argument
    add("--mode", help="ask (the default), auto, plan or readonly")
    add("--allow", action="append", metavar="RULE", help="allow, as in 'shell:git *'; repeats")
    add("--deny", action="append", metavar="RULE", help="refuse, whatever else allows; repeats")
    add("--tools", metavar="LIST", help="offer only these tools, as in read,search")
    add("--no-sandbox", action="store_true", help="do not confine commands")
    add("--trust-project", action="store_true", help="trust .kamchatka.toml as it is now")
    add(
        "--setup",
        action="store_true",
        help="trust your hooks, servers and allow rules for this run",
    )

    scripting = parser.add_argument_group("scripting")
    add = scripting.add_mutually_exclusive_group().add_argument
    add("-p", "--print", action="store_true", help="print the answer to PROMPT, and exit")
    add("--script", metavar="FILE", help="run a message or /command from each line; - is stdin")
    add = scripting.add_argument
    add("--json", action="store_true", help="print events as JSON lines, then a result")
    add("--max-steps", type=int, metavar="N", help="stop after this many requests")
    add("--token-budget", type=int, metavar="N", help="stop after this many tokens, in and out")
    add("--deadline", type=float, metavar="SECONDS", help="stop after this long")
    return parser


def settings_in(arguments: Namespace) -> dict[str, Any]:
    """The settings that the flags give, under their names in `config.toml`."""
    given = {name: getattr(arguments, name) for name in _SAME_AS_SETTINGS}
    settings = {name: value for name, value in given.items() if value is not None}
    if arguments.no_notes:
        settings["notes"] = False
    if arguments.no_sandbox:
        settings["sandbox"] = {"enabled": False}
    return settings
