"""Find a run's live programs by their marks, so that running one costs no bookkeeping."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from agister.common.exact_text import readable
from agister.common.processes.process_table import start_of, variable_of
from agister.common.processes.process_tree import ProcessTree, mark_name
from agister.common.processes.rlimit_mark import marked_child
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import one_line

_MAX_COMMAND = 1_000


class Found(NamedTuple):
    """A child of a runner, with all that it started."""

    id: str  # holds when it started, so a later process with its pid has another
    pids: list[int]  # the oldest first
    name: str
    step: str | None
    started: float  # in seconds since 1970
    memory: int  # resident bytes


def programs_of(run_id: str, taken: set[int]) -> Iterator[Found]:
    """`taken` are the processes of nested runs, which carry this run's mark too."""
    marks = {mark_of(pid, run_id) for pid in ProcessTree(run_id).pids()}
    for mark in sorted(mark for mark in marks if mark is not None):
        members = []
        for pid in set(ProcessTree(run_id, mark).pids()) - taken:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                members.append((process.create_time(), pid, process.name(), process.memory_info()))
        if members:
            members.sort()
            started, _, name, _ = members[0]
            pids = [pid for _, pid, _, _ in members]
            own = (pid for pid in pids if variable_of(pid, "AGISTER_RUN_ID") == run_id)
            step = next((variable_of(pid, "AGISTER_STEP") for pid in own), None)
            program_id = f"{pids[0]}-{start_of(pids[0]) or round(started * 1000)}"
            resident = sum(memory.rss for *_, memory in members)
            yield Found(program_id, pids, name, step, started, resident)


def command_of(pid: int, scrubber: Scrubber) -> str:
    """Return the command line, also without the secrets of the process's own environment."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        own = Scrubber(process.environ(), set())
        text = " ".join(scrubber.text(own.text(readable(word))) for word in process.cmdline())
        return one_line(scrubber.text(text), _MAX_COMMAND)  # again, for a flag and its value
    return ""


def mark_of(pid: int, run_id: str) -> int | None:
    """Return the number of the runner's child that the process is, or descends from."""
    written = variable_of(pid, mark_name(run_id)) or ""
    return int(written) if written.isdecimal() else marked_child(pid, run_id)
