"""`make bench`: a long session beside a short one, on Linux. The model is scripted."""

import json
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from kamchatka_tui.context.content import plain
from kamchatka_tui.context.context import replay
from kamchatka_tui.context.events import Added
from kamchatka_tui.context.items import Actor, Entry, Kind
from kamchatka_tui.context.request import build_request
from kamchatka_tui.providers.catalogue import catalogue
from kamchatka_tui.providers.client import connect
from kamchatka_tui.providers.transport import serialise
from tests.bench.pty_app import PtyApp
from tests.support.files import read_events
from tests.support.history import write_history
from tests.support.rig import model_flags
from tests.support.server import APIS, ScriptedServer, Turn

SIZES = (10, 1000, 10_000)
ROUNDS = 9
KEY = "§"


def opened(folder, server, items):
    log = write_history(folder / "log", items)
    return PtyApp(folder, *model_flags(server), "--session", log, "--context-limit", 10**8)


def launch(app):
    app.wait_for("\x1b[?1049h")  # Before this, the terminal itself would echo the key.
    app.wait_for("message")
    app.send(KEY)
    return app.wait_for(KEY) - app.began


def milliseconds(app, action):
    times = []
    for round_number in range(ROUNDS):
        app.settle(0.25)
        times.append(action(round_number))
    return median(times) * 1000


def launch_times(folder, server):
    """The sizes take turns, so that a slow spell of the machine falls on all of them."""
    times = {items: [] for items in SIZES}
    for items in SIZES * ROUNDS:
        with opened(folder, server, items) as app:
            times[items].append(launch(app) * 1000)
    return {items: median(times[items]) for items in SIZES}


def timeline_figures(app):
    """The first opening since the resume, which imports it too, and then what is done in it."""

    def context_then(_):
        seconds = app.latency("\r", "since then")
        app.latency("q", "so far")
        return seconds

    app.settle()
    figures = {"/timeline, ms": app.latency("\x19", "×") * 1000}
    figures["a move in it, ms"] = milliseconds(app, lambda n: app.latency("hl"[n % 2], "▲"))
    figures["context then, ms"] = milliseconds(app, context_then)
    app.latency("q", "events")
    return figures


def session_figures(folder, server, items):
    with opened(folder, server, items) as app:
        figures = {"log, MB": (folder / "log").stat().st_size / 1e6}
        launch(app)
        figures["key, ms"] = milliseconds(
            app, lambda n: app.latency("αβγδεζηθι"[n], "αβγδεζηθι"[n])
        )
        app.latency("\x0f", "drop")
        figures["cursor move, ms"] = milliseconds(app, lambda n: app.latency("kj"[n % 2], "\x1b["))
        figures["edit, ms"] = milliseconds(
            app, lambda n: app.latency("du"[n % 2], ("✕", "·")[n % 2])
        )
        figures["resize, ms"] = milliseconds(app, lambda n: app.resize(150 + n, 44, "events"))
        app.settle()
        before = app.cpu()
        time.sleep(5)
        figures |= {
            "idle CPU, %": (app.cpu() - before) / 5 * 100,
            "memory, MB": app.megabytes(),
        }
        return figures | timeline_figures(app)


def longest_stall(folder, server, text):
    """The longest wait for a typed key's echo while a reply streams."""
    done = threading.Event()
    server.script += [
        "Warm.",
        Turn(text, pace=0.0005, piece=8, hold=done, hold_at="text", rest="\n\nTHEEND"),
    ]
    server.holding.clear()
    with opened(folder, server, 10) as app:
        launch(app)
        app.latency("\r", "Warm")
        app.settle(1.5)
        app.send("Go.\r")
        waits = []
        while not server.holding.is_set():
            letter = "αβγδεζηθι"[len(waits) % 9]
            waits.append(app.latency(f"\x7f{letter}", letter))
            time.sleep(0.02)
        done.set()
        app.wait_for("THEEND")
        waits += [app.latency(f"\x7f{letter}", letter) for letter in "κλμνξπ"]
    return max(waits) * 1000


def request_cost(folder, api):
    """The next request of about 200,000 tokens, against `json.dumps` of the same body."""
    context = replay(read_events(write_history(folder / "log", 640)))
    model = connect(
        catalogue({"x": {"base_url": "http://127.0.0.1:1", "api": api}})["x"], "m", key=None
    )
    ours, plain_dumps = [], []
    for _ in range(ROUNDS + 1):
        entry = Entry(id=context.next_id, kind=Kind.USER, label="user", content=plain("More."))
        context.apply(Added(seq=context.seq + 1, by=Actor.USER, item=entry))
        began = time.perf_counter()
        body = model.encode(build_request(context, model.target))
        serialise(body)
        encoded = time.perf_counter()
        json.dumps(body)
        ours.append(encoded - began)
        plain_dumps.append(time.perf_counter() - encoded)
    return median(ours[1:]) / median(plain_dumps), ours[0] / median(plain_dumps)


def main():
    with tempfile.TemporaryDirectory() as name, ScriptedServer() as server:
        folder = Path(name)
        columns = [
            {"launch, ms": launched, **session_figures(folder, server, items)}
            for items, launched in launch_times(folder, server).items()
        ]
        print(f"{'items':<18}" + "".join(f"{items:>10,}" for items in SIZES) + "     ratio")
        for figure, short in columns[0].items():
            ratio = f"{columns[-1][figure] / short:>10.2f}" if "ms" in figure else ""
            print(
                f"{figure:<18}" + "".join(f"{column[figure]:>10.1f}" for column in columns) + ratio
            )
        prose = "".join(
            f"Paragraph {n} has **bold**, `code` and plain words in it. " * 4 + "\n\n"
            for n in range(350)
        )
        code = (
            "```python\n"
            + "".join(f"value_{n} = compute({n}, 'text')\n" for n in range(2000))
            + "```"
        )
        for label, text in (("a 20,000-token answer", prose), ("a 2,000-line code block", code)):
            print(f"longest stall in {label}: {longest_stall(folder, server, text):.0f} ms")
        for api in APIS:
            costs = [request_cost(folder, api) for _ in range(ROUNDS)]
            usual, first = map(median, zip(*costs, strict=True))
            print(
                f"{api} request: {usual:.1f} × json.dumps; the first after a resume, {first:.1f} ×"
            )


if __name__ == "__main__":
    main()
