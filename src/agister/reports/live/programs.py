"""Find a run's live programs by their marks, so that running one costs no bookkeeping."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from agister.common.processes.process_table import variable_of
from agister.common.processes.process_tree import ProcessTree, mark_name
from agister.common.processes.rlimit_mark import marked_child


class Found(NamedTuple):
    """A child of a runner, with all that it started."""

    pids: list[int]  # the oldest first
    name: str
    step: str | None
    started: float  # in seconds since 1970
    memory: int  # resident bytes


def programs_of(run_id: str, taken: set[int]) -> Iterator[Found]:
    """`taken` are the processes of nested runs, which carry this run's mark too."""
    marks = {_mark_of(pid, run_id) for pid in ProcessTree(run_id).pids()}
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
            yield Found(pids, name, step, started, sum(memory.rss for *_, memory in members))


def _mark_of(pid: int, run_id: str) -> int | None:
    written = variable_of(pid, mark_name(run_id)) or ""
    return int(written) if written.isdecimal() else marked_child(pid, run_id)
