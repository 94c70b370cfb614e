"""Changes of status and round, made to a goal in memory."""

from datetime import UTC, datetime

from agister.common.advice import agister_command
from agister.common.errors import Fix, message_for
from agister.delivery.goals.model import Fault, Finding, Goal, Round, Transition
from agister.delivery.goals.repeated_findings import first_repeat

BUDGET = 5  # recovery rounds
FINISHED = ("done", "cancelled")


def now() -> str:
    return stamp(datetime.now(UTC))


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def move(goal: Goal, status: str, note: str | None = None) -> None:
    goal.status, goal.waits_until = status, None
    goal.history.append(Transition(time=now(), status=status, round=len(goal.rounds), note=note))


def fail(goal: Goal, kind: str, cause: str, *fixes: Fix, run_id: str | None = None) -> None:
    message = message_for(cause, fixes)
    goal.error = Fault(
        kind=kind, message=message, status=goal.status, run_id=run_id, cause=cause, fixes=[*fixes]
    )
    move(goal, "failed", message)


def add_round(goal: Goal, kind: str, request: str) -> Round:
    base = goal.round.base if goal.rounds else None
    number = len(goal.rounds) + 1
    goal.rounds.append(Round(number=number, kind=kind, request=request, started=now(), base=base))
    return goal.round


def findings_of(round: Round) -> list[Finding]:
    """List a round's findings. A failed verdict that names none counts as one."""
    return [
        finding
        for verdict in round.verdicts
        if not verdict.passed
        for finding in verdict.findings or [Finding(source=verdict.source, title=verdict.summary)]
    ]


def act_on_findings(goal: Goal) -> None:
    """Open a recovery round, or fail the goal if a finding repeats or no round is left."""
    findings = findings_of(goal.round)
    fix = f"`{agister_command('goals', 'retry', goal.goal_id)}` gives it more rounds"
    before = findings_of(goal.rounds[-2]) if goal.round.kind == "recovery" else []
    if again := first_repeat(before, findings):
        fail(goal, "repeated", f"{again.source} found this twice in a row: {again.title}", Fix(fix))
    elif goal.recoveries >= BUDGET:
        cause = f"{BUDGET} recovery rounds are spent, and a finding is left: {findings[0].title}"
        fail(goal, "exhausted", cause, Fix(fix))
    else:
        recover(goal)


def recover(goal: Goal) -> None:
    findings = findings_of(goal.round)
    add_round(goal, "recovery", "\n\n".join(["Fix these findings.", *map(_as_text, findings)]))
    goal.recoveries += 1
    goal.accepting = False  # what was accepted is about to change
    move(goal, "plan", f"{findings[0].source} found: {findings[0].title}")


def _as_text(finding: Finding) -> str:
    where = f" ({finding.file})" if finding.file else ""
    return f"From {finding.source}: {finding.title}{where}\n{finding.evidence}".rstrip()
