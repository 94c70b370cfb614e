"""Tools for the board and the plan."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from agister.common.text import shorten
from agister.engine.council.board import board_parts
from agister.engine.council.tallies import step_faults
from agister.engine.council.tools.tool import Caller, Refused, Tool, ToolResult
from agister.record.council import Additions, Move, Note, Task

_PLANNING = ("plan", "steer")  # their answers give steps
_RESULT_IN_ALL = 2000  # characters; `steps` has more of each
_OPEN_PHASES = ("execute", "deliberate", "converge")


class PostNote(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=4000)]


class ReadBoard(Struct, forbid_unknown_fields=True):
    part: Annotated[
        Literal["all", "at_work", "steps", "notes", "claims", "sources"],
        Meta(description="`all` shortens the steps' results"),
    ] = "all"


class AddStep(Struct, forbid_unknown_fields=True):
    id: str
    title: Annotated[str, Meta(max_length=4000, description="What is to be done")]
    assignee: str
    depends_on: list[str] = []


async def _post_note(caller: Caller, note: PostNote) -> ToolResult:
    if not note.text.strip():
        raise Refused("the note is empty; give it a `text`")
    return ToolResult("posted", Additions(notes=[Note(member=caller.member, text=note.text)]))


async def _read_board(caller: Caller, wanted: ReadBoard) -> ToolResult:
    members = caller.members
    at_work = [
        {"member": job.seat.name, "task": job.path, "title": job.planned and job.planned.title}
        for job in members.at_work.values()
    ]
    results = members.results
    if wanted.part == "all":
        results = {id: shorten(text, _RESULT_IN_ALL) for id, text in results.items()}
    parts: dict[str, Any] = {"at_work": at_work, **board_parts(caller.council, results)}
    return ToolResult(parts if wanted.part == "all" else {wanted.part: parts[wanted.part]})


async def _add_step(caller: Caller, step: AddStep) -> ToolResult:
    task = Task(id=step.id, title=step.title, assignee=step.assignee, added=True)
    task.depends_on = step.depends_on
    if faults := step_faults(caller.council, [task]):
        raise Refused("; ".join(faults))
    return ToolResult("added", Additions(tasks=[task]))


def _announce_step(caller: Caller, move: Move) -> None:
    caller.members.note_steps(task.id for task in move.adds.tasks)


def _may_add_steps(caller: Caller) -> bool:
    return caller.council.phase in _OPEN_PHASES and caller.job.task not in _PLANNING


TOOLS = [
    Tool("post_note", "Tell the other members a short fact.", PostNote, _post_note, silent=True),
    Tool(
        "read_board",
        "Read the board as it is now: who is doing what, and the steps, notes, claims and sources.",
        ReadBoard,
        _read_board,
        live=True,
    ),
    Tool(
        "add_step",
        "Add a step to the plan, for a member to do once the steps that it depends on have ended.",
        AddStep,
        _add_step,
        _announce_step,
        silent=True,
        offered=_may_add_steps,
    ),
]
