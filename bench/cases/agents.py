"""Agents and commands that are many, loud or silent."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from bench.fixtures import asking, shell_agent
from bench.lab import Lab, completed
from bench.measuring import MB, PROGRAMS, Program, Running, Unmeasured, Usage, running
from bench.report import Row, Target, memory

_LOG_LINE = "tests/test_prices.py::test_a_total_is_the_sum_of_its_items PASSED [ 42%]"


def _answered(count: int, answer: str) -> Callable[[Any], bool]:
    return lambda record: (
        completed(count)(record)
        and all(call["result"]["output"].strip() == answer for call in record["calls"])
    )


def parallel(lab: Lab) -> Iterator[Row]:
    count, seconds = lab.sizes.parallel_calls, lab.sizes.call_seconds
    user = lab.user().settings(asking(shell_agent(f"sleep {seconds} && echo slept"), count))
    used = lab.compare({"Agister": user.run(worked=_answered(count, "slept"))}, 3)
    target = Target("wall seconds", used["Agister"].wall, "at most", seconds + 1)
    yield Row(f"{count} parallel calls of {seconds:g} s", used, [target])


def budget(lab: Lab) -> Iterator[Row]:
    count, limit, spent = lab.sizes.parallel_calls, 2.5, []
    script = {"*": [{"answer": "ok", "cost_usd": 1}]}
    user = lab.user().settings(asking({"runtime": "scripted", "script": script}, count))

    def stopped(record: Any) -> bool:
        spent.append(record["result"]["cost"]["usd"])
        return bool(record["result"]["error"]["class"] == "budget")

    used = lab.compare({"Agister": user.run("--max-cost", str(limit), worked=stopped, code=2)}, 3)
    target = Target("turns over the limit", max(spent) - limit, "at most", 1)
    yield Row(f"{count} parallel calls of $1 under a limit of ${limit:.2f}", used, [target])


def printing(lab: Lab) -> Iterator[Row]:
    size = lab.sizes.printed_bytes
    printers = {
        "A command step": _plain_printer(lab, as_agent=False),
        "A `command` agent": _plain_printer(lab, as_agent=True),
        "A stream-json agent": _streaming_printer(lab),
    }
    for who, usage in lab.compare(printers, 3, warm=False).items():
        speed = Target("MB/s", size / MB / usage.wall, "at least", 100)
        targets = [memory(usage, "under", 100), speed]
        yield Row(f"{who} prints {size / MB:,.0f} MB", {"with the printer": usage}, targets)


def _plain_printer(lab: Lab, *, as_agent: bool) -> Program:
    user, size = lab.user(), lab.sizes.printed_bytes
    drained = user.folder / "drained"
    script = f"yes '{_LOG_LINE}' | head -c {size} && : > {shlex.quote(str(drained))}"
    step = {"workflows/w.yaml": {"steps": [{"node": "print", "run": script}]}}
    user.settings(asking(shell_agent(script)) if as_agent else step)
    too_long = as_agent and size > 16 * 2**20  # for an answer: it is read to its end, and refused

    def worked(record: Any) -> bool:
        drained.unlink()  # raises unless every byte was taken
        if too_long:
            return bool(record["result"]["error"]["class"] == "invalid_output")
        return completed(1)(record)

    return user.run(worked=worked, code=int(too_long))


def _streaming_printer(lab: Lab) -> Program:
    command = [str(lab.python), str(PROGRAMS / "fake_claude.py"), str(lab.sizes.printed_bytes)]
    user = lab.user().settings(asking({"runtime": "claude-code", "command": command}))
    return user.run(worked=_answered(1, "printed it all"))


def silent(lab: Lab) -> Iterator[Row]:
    user, seconds = lab.user(), lab.sizes.silent_seconds
    os.mkfifo(pipe := user.folder / "answer")
    user.settings(asking({"runtime": "command", "command": ["cat", str(pipe)]}))
    with (
        running(user.run(worked=_answered(1, "at last"))) as run,
        os.fdopen(_once_read(pipe, run), "w") as answer,
    ):
        time.sleep(seconds / 10)  # the start of the call is not waiting
        spent, began = _cpu_below(run), time.perf_counter()
        time.sleep(seconds)
        usage = Usage(_cpu_below(run) - spent, time.perf_counter() - began)
        answer.write("at last")
    target = Target("% of a core", 100 * usage.cpu / usage.wall, "under", 0.5)
    note = f"CPU is counted in ticks of {1000 / os.sysconf('SC_CLK_TCK'):g} ms"
    yield Row("Waiting on a silent agent", {"runner and guardian": usage}, [target], note)


def _once_read(pipe: Path, run: Running) -> int:
    """Opens the pipe for writing, as soon as the agent waits on it."""
    while run.launcher.poll() is None:
        with suppress(OSError):
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        time.sleep(0.01)
    raise Unmeasured("the run ended before its agent started")


def _cpu_below(run: Running) -> float:
    """Of every process of the run, and of the children that they have waited for."""
    spent = 0.0
    for process in psutil.Process(run.launcher.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            spent += sum(process.cpu_times()[:4])
    return spent
