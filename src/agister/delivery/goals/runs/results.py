"""Apply a run's result to the goal's current round."""

from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.jsonvalues import parse_json
from agister.common.text import listing, one_line
from agister.delivery.commits import usable_message
from agister.delivery.goals.git.branch import changed_between
from agister.delivery.goals.model import WORKFLOW, Finding, Goal, Invocation, Item, Round, Verdict
from agister.delivery.goals.runs.prompts import Json, identity_of, item_id, items_by_id
from agister.plan.documents.roles import role_at
from agister.record.model import Call
from agister.record.run_folder import RunFolder
from agister.runtimes.protocol import exit_in_words

_LOG_TAIL = 6_000


def has_result(invocation: Invocation, run: RunFolder) -> bool:
    """Whether the run left a result. For Implement, unverified or committed work counts too."""
    if (error := run.record.result.error) is None:
        return run.record.status == "completed"
    is_implement = role_at(invocation.status, invocation.on) == "implement"
    return is_implement and error.kind in ("verification", "committed")


def apply_result(goal: Goal, invocation: Invocation, run: RunFolder) -> None:
    """Store the run's checklist, outcomes or verdict. Doing it twice changes nothing."""
    if invocation.on in ("setup", "trial"):
        return
    if invocation.on == WORKFLOW:  # its work is what it left in the worktree
        match run.record.result.output:
            case {"commit_message": str(message)}:
                goal.round.commit_message = usable_message(message)
        return
    if not (has_result(invocation, run) and run.record.calls):
        raise RunError("invalid_output", f"run {run.record.run_id} ended without a result")
    round, call = goal.round, run.record.calls[-1]
    output = run.output(call)
    role = role_at(invocation.status, invocation.on)
    source = invocation.skill or "verify"
    if invocation.may_edit:
        invocation.edited = run.record.result.files_changed
    elif role not in ("plan", "implement"):
        _require_commit(call, round.commit, invocation.commit)
    if invocation.on == "verify":
        findings = [*_protected(goal, run), *_failure(call, output)]
        summary = findings[0].title if findings else f"`{one_line(call.command or '')}` passed"
        _add_verdict(round, invocation, run, summary, findings)
        return
    identity = identity_of(goal, call.head)
    if invocation.may_edit:  # the binding before it may have committed; the schema pins the rest
        del identity["commit"]
    for name, value in identity.items():
        if not isinstance(output, dict) or output.get(name) != value:
            raise RunError("invalid_output", f"the result is not for {name} {value}")
    if role == "plan":
        if invocation.result is None:
            _plan(round, source, output["checklist"])
    elif role == "implement":
        _account(round, output.get("items", {}))
        round.commit_message = usable_message(output.get("commit_message")) or round.commit_message
    else:
        _add_verdict(round, invocation, run, output["summary"], _findings(source, output))
    invocation.result = output


def _require_commit(call: Call, *commits: str | None) -> None:
    for commit in filter(None, commits):
        if call.head != commit or call.head_after not in (None, commit):
            cause = f"the {call.step} step did not run on {commit[:12]}"
            raise RunError("invalid_output", f"{cause}, so it does not count for it")


def _plan(round: Round, skill: str, texts: list[str]) -> None:
    for number, text in enumerate(texts, 1):
        name = item_id(f"{skill}.{number}", len(round.checklist) + 1)
        round.checklist.append(Item(id=name, text=text))


def _account(round: Round, accounts: Json) -> None:
    items = items_by_id(round.checklist)
    if missing := [name for name in items if name not in accounts]:
        raise RunError("invalid_output", f"the result does not account for {listing(missing)}")
    for name, item in items.items():
        # An item that one skill did stays done, even if the next skill skips it.
        if item.outcome != "done" or accounts[name]["outcome"] == "done":
            item.outcome, item.evidence = accounts[name]["outcome"], accounts[name]["evidence"]


def _findings(skill: str, output: Json) -> list[Finding]:
    """List a judge's findings. Only a pass with no findings gives an empty list."""
    findings = [Finding(source=skill, **each | _line(each)) for each in output["findings"]]
    if findings or output["verdict"] == "pass":
        return findings
    title = one_line(output["summary"]).strip() or f"{skill} failed the work and gave no reason"
    return [Finding(source=skill, title=title, evidence=output["summary"])]


def _line(finding: Json) -> Json:
    """JSON Schema takes 7.0 for an integer, and a model may write 0 for no line."""
    line = finding.get("line") or 0
    return {"line": int(line) if 0 < line < 2**31 else None}


def _add_verdict(
    round: Round, invocation: Invocation, run: RunFolder, summary: str, findings: list[Finding]
) -> None:
    verdict = Verdict(
        source=invocation.skill or "verify",
        status=invocation.status,
        commit=run.record.calls[-1].head,
        passed=not findings,
        summary=summary,
        findings=findings,
        run_id=run.record.run_id,
    )
    round.verdicts = [*(v for v in round.verdicts if v.run_id != verdict.run_id), verdict]


def _protected(goal: Goal, run: RunFolder) -> list[Finding]:
    paths = {value.name: parse_json(run.input_text(value)) for value in run.record.inputs}
    touched = sorted({*paths.get("changed", ())} - {*paths.get("unprotected", ())})
    intakes = [each.intake for each in goal.rounds if each.intake and each.intake.is_done]
    if touched and intakes:  # what people have pushed to the branch is theirs to change
        since = changed_between(goal, intakes[-1].head, goal.round.commit or "")
        touched = sorted({*touched}.intersection(map(readable, since)))
    title = f"Protected files changed and must be put back: {listing(touched)}"
    return [Finding(source="verify", title=title, evidence="\n".join(touched))] if touched else []


def _failure(call: Call, output: Json) -> list[Finding]:
    code, shown = output["exit_code"], f"`{one_line(call.command or '', 100)}`"
    if code == 0:
        return []
    log = "\n".join(output[name][-_LOG_TAIL:] for name in ("stdout", "stderr") if output[name])
    title = f"{shown} {exit_in_words(code)}"
    if call.step == "setup":
        title = f"In a new checkout of this commit, the setup {title}"
    return [Finding(source="verify", title=title, evidence=log)]
