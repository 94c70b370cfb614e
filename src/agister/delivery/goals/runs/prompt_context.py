"""The request, corrections, findings and checklists that a goal passes to an agent."""

from collections.abc import Iterator

from agister.delivery.goals.model import Goal, Round
from agister.delivery.goals.runs.prompts import items_by_id


def context_of(goal: Goal, role: str) -> dict[str, str]:
    *earlier, current = goal.rounds
    lists = [line for each in earlier for line in _checklist(each, outcomes=True)]
    if role != "plan":
        lists += _checklist(current, outcomes=role != "implement")
    texts = {
        "goal": goal.request,
        "request": current.request,
        "corrections": "\n\n".join(
            f"Round {each.number}: {each.request}" for each in earlier if each.kind == "decline"
        ),
        "findings": "\n".join(line for each in earlier for line in _findings(each)),
        "checklists": "\n".join(lists),
    }
    return {name: text for name, text in texts.items() if text}


def _findings(round: Round) -> Iterator[str]:
    for finding in (each for verdict in round.verdicts for each in verdict.findings):
        yield f"Round {round.number}, from {finding.source}: {finding.title}"
        if finding.file:
            yield f"File: {finding.file}"
        yield f"{finding.evidence}\n"


def _checklist(round: Round, *, outcomes: bool) -> Iterator[str]:
    if round.checklist:
        yield f"Round {round.number}:"
    for name, item in items_by_id(round.checklist).items():
        yield f"- {name}: {item.text}"
        if outcomes and item.outcome:
            yield f"  Reported as {item.outcome}: {item.evidence}"
