"""The tries of a `best_of`: how each ended, and which of them are left to choose from."""

from pathlib import Path
from typing import Any, NamedTuple

from agister.engine.context import RunContext
from agister.engine.steps.scope import Outcome
from agister.plan import model
from agister.record.model import Fork, Try, is_within


class Entrant(NamedTuple):
    step: model.Step
    number: int
    name: str


def describe_tries(
    run: RunContext, ended: list[tuple[Entrant, Outcome]], forks: dict[str, Fork]
) -> list[Try]:
    """Give each try its verdict. Of those with one content, only the first has passed."""
    tries: list[Try] = []
    first_with: dict[str | None, str] = {}
    for (step, number, name), outcome in ended:
        calls = (call for call in run.recorder.record.calls if is_within(call.step, name))
        agents = [*dict.fromkeys(call.agent for call in calls if call.agent)]
        entry = Try(step=name, node=step.node, number=number, agents=agents, verdict="passed")
        fork = forks.get(name)
        if fork and fork.patch:
            entry.lines = _changed_lines(run.recorder.journal.folder / fork.patch.path)
        if outcome.error:
            entry.verdict, entry.error = "failed", run.recorder.stored(outcome.error)
        elif outcome.skipped or fork is None:
            entry.verdict = "skipped"
        elif fork.patch is None:
            entry.verdict = "unchanged"
        elif first_with.setdefault(fork.result, name) != name:
            entry.verdict, entry.same_as = "duplicate", first_with[fork.result]
        tries.append(entry)
    return tries


def _changed_lines(patch: Path) -> int:
    """Count added and removed lines. Each line of a binary file's encoding counts too."""
    lines, part = 0, "header"
    with patch.open("rb") as file:
        for line in file:
            if line.startswith(b"diff --git "):
                part = "header"
            elif part == "header" and line.startswith((b"@@", b"GIT binary patch")):
                part = "text" if line.startswith(b"@@") else "binary"
            elif part == "binary" or (part == "text" and line.startswith((b"+", b"-"))):
                lines += 1
    return lines


def for_output(entry: Try, outcome: Outcome, fork: Fork | None) -> dict[str, Any]:
    return {
        "node": entry.node,
        "step": entry.step,
        "number": entry.number,
        "agents": entry.agents,
        "verdict": entry.verdict,
        "status": outcome.status,
        "output": outcome.output,
        "error": entry.error and {"class": entry.error.kind, "message": entry.error.message},
        "lines": entry.lines,
        "files_changed": fork.files_changed if fork else [],
        "patch": fork.patch.path if fork and fork.patch else None,
    }
