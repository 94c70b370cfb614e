"""Stop a program that `agister ps` lists."""

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.common.processes.process_tree import ProcessTree
from agister.common.text import listing, shorten
from agister.operations import control
from agister.record.mailbox import ControlMessage
from agister.record.store import Store
from agister.reports.live.listing import list_live
from agister.reports.live.programs import mark_of


class StoppedProgram(Struct):
    run_id: str
    status: str  # the run's, afterwards


def stop_program(store: Store, run_id: str, program_id: str, timeout: float) -> StoppedProgram:
    """Cancel the program's run. If its runner is dead, end the program and all that it started.

    A live run's program gets no signal from here: its runner would take that for a crash, and
    might pay for a retry or a repair.
    """
    programs = list_live(store.home).programs
    program = next((p for p in programs if (p.run_id, p.id) == (run_id, program_id)), None)
    mark = mark_of(program.pid, run_id) if program else None
    if program is None or (program.status == "lost" and mark is None):
        cause = f"run {run_id} has no live program {shorten(program_id, 60)!r}"
        raise _conflict(f"{cause}, so nothing was stopped", "see what runs now")
    if program.status != "lost":
        record = control.deliver(store, run_id, ControlMessage("cancel"), timeout)
        return StoppedProgram(run_id, record.status)
    if left := ProcessTree(run_id, mark).end():
        cause = f"these processes did not end: {listing(map(str, left))}"
        raise _conflict(cause, "end them as the user who owns them")
    return StoppedProgram(run_id, "lost")


def _conflict(cause: str, fix: str) -> AgisterError:
    return AgisterError(cause, fix, field="program_id", category="conflict")
