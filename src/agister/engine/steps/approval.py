"""Ask a person to approve, unless an earlier run or a test has the answer."""

from agister.common.errors import RunError
from agister.engine.context import RunContext
from agister.engine.control import UNATTENDED
from agister.engine.limits import Limits
from agister.engine.steps.scope import Frame, Outcome
from agister.plan import model
from agister.plan.expressions.evaluate import render_text
from agister.record import events
from agister.record.model import Approval


async def run_approval(
    run: RunContext, step: model.ApprovalStep, name: str, frame: Frame
) -> Outcome:
    question = run.recorder.redactor.redact_known(render_text(step.question, frame.names))
    answer = run.history.approval(name, question)
    if run.request.dry_run:
        run.progress.any_step_not_reused = True
        run.recorder.emit(events.StepWouldRun(), name)
        return Outcome(unknown=name)
    if run.request.unattended:
        answer = Approval(name, question, "rejected", UNATTENDED)
    if answer := answer or run.overrides.approval(name):
        run.recorder.emit(events.ApprovalRequested(question, answered=True), name)
        run.recorder.emit(events.ApprovalAnswered(answer.decision or "", answer.reason), name)
    else:
        answer = await _ask(run, step, name, question, frame.limits)
    output = {"decision": answer.decision, "reason": answer.reason}
    if answer.decision == "approved":
        return Outcome(output)
    because = f": {answer.reason}" if answer.reason else ""
    return Outcome(output, RunError("rejected", f"the approval was rejected{because}"))


async def _ask(
    run: RunContext, step: model.ApprovalStep, name: str, question: str, outer: Limits
) -> Approval:
    # Without a rewind, ask while the later steps' changes are still on disk: a rejection must not
    # cost them.
    if run.request.rewind or not run.tracker.must_go_back:
        await run.tracker.sync_worktree(name)
    run.progress.any_step_not_reused = True
    try:
        async with run.ignored.watching():
            with outer.narrowed("the approval", step.timeout) as limits:
                return await run.control.ask(name, question, limits)
    finally:
        await run.tracker.look_again(name)
