"""Changes of status and round, made to a goal in memory."""

from datetime import UTC, datetime
from itertools import takewhile

from agister.common.advice import agister_command
from agister.common.errors import AgisterError, Fix, message_for
from agister.common.exact_text import readable
from agister.common.text import listing, one_line
from agister.delivery.goals.model import Ask, Fault, Finding, Goal, Refusal, Round, Transition
from agister.delivery.goals.repeated_findings import first_repeat

BUDGET = 5  # recovery rounds, and those that skills ask for
MAX_EDITS = 2  # rounds that Governance's edits may open, for each request or decline
FINISHED = ("done", "cancelled")


def title_of(request: str) -> str:
    return one_line(request.strip().splitlines()[0].lstrip("# ") or request, 72)


def now() -> str:
    return stamp(datetime.now(UTC))


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def move(goal: Goal, status: str, note: str | None = None) -> None:
    goal.status, goal.waits_until, goal.refusal = status, None, None
    if goal.publication:
        goal.publication.note = None
    goal.history.append(Transition(time=now(), status=status, round=len(goal.rounds), note=note))


def fail(goal: Goal, kind: str, cause: str, *fixes: Fix, run_id: str | None = None) -> None:
    message = message_for(cause, fixes)
    goal.error = Fault(
        kind=kind, message=message, status=goal.status, run_id=run_id, cause=cause, fixes=[*fixes]
    )
    move(goal, "failed", message)


def refuse(goal: Goal, action: str, error: AgisterError) -> None:
    """Note why `action` was refused. The same refusal again keeps the time of the first."""
    message = readable(str(error))
    if not (goal.refusal and (goal.refusal.action, goal.refusal.message) == (action, message)):
        goal.refusal = Refusal(
            action=action,
            time=now(),
            message=message,
            cause=readable(error.cause),
            fixes=[Fix(readable(fix.text), fix.option) for fix in error.fixes],
            field=error.field,
        )


def forget_refusal(goal: Goal, *actions: str) -> None:
    if goal.refusal and goal.refusal.action in actions:
        goal.refusal = None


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
    parts = ["Fix these findings.", *map(_as_text, findings), *_grant_rounds(goal)]
    add_round(goal, "recovery", "\n\n".join(parts))
    goal.recoveries += 1
    goal.accepting = False  # what was accepted is about to change
    move(goal, "plan", f"{findings[0].source} found: {findings[0].title}")


def open_asked_round(goal: Goal) -> bool:
    """Open the round that skills wait for, once the work is verified. Return whether it opened."""
    is_verified = any(each.source == "verify" and each.passed for each in goal.round.verdicts)
    if not (is_verified and (waiting := _waiting(goal))):
        return False
    if goal.recoveries >= BUDGET:
        for ask in waiting:
            ask.outcome, ask.reason = "refused", f"the goal's {BUDGET} further rounds are spent"
        return False
    add_round(goal, "asked", "\n\n".join(_grant_rounds(goal)))
    goal.recoveries += 1
    goal.accepting = False
    move(goal, "plan", f"{waiting[0].source} asked for: {one_line(waiting[0].request, 100)}")
    return True


def _waiting(goal: Goal) -> list[Ask]:
    return [ask for ask in goal.asks if ask.outcome == "waiting"]


def _grant_rounds(goal: Goal) -> list[str]:
    """Grant the asks that wait for a round, and return their words for its request."""
    waiting = _waiting(goal)
    for ask in waiting:
        ask.outcome = "granted"
    return [f"{ask.source} asked for this:\n{ask.request}" for ask in waiting]


def has_edits_left(goal: Goal) -> bool:
    """Whether Governance may still edit. A judge that always edits would never let the goal end."""
    kinds = (each.kind for each in reversed(goal.rounds))
    since_owner = takewhile(lambda kind: kind not in ("request", "decline"), kinds)
    return sum(kind == "edit" for kind in since_owner) < MAX_EDITS


def open_edit_round(goal: Goal, commit_message: str | None) -> None:
    """Open a round in which Governance's edit becomes the candidate, and is judged from nothing."""
    judged = goal.round
    editors = [each for each in judged.invocations if each.may_edit and each.status == "governance"]
    round = add_round(goal, "edit", judged.request)
    round.checklist = judged.checklist
    round.commit_message = commit_message
    goal.accepting = False  # what was accepted is about to change
    files = listing(dict.fromkeys(name for each in editors for name in each.edited), 3)
    move(goal, "implement", f"governance edited {files or 'the work'}, so the verdicts are void")


def _as_text(finding: Finding) -> str:
    where = f" ({finding.place})" if finding.file else ""
    return f"From {finding.source}: {finding.title}{where}\n{finding.evidence}".rstrip()
