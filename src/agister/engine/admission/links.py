"""Links to earlier runs: the goal that a run serves and the judgement that it answers."""

from agister.common.errors import AgisterError, RunError
from agister.common.text import listing
from agister.engine.context import PendingRun
from agister.engine.errors import restated
from agister.engine.interactive.earlier import opened_run
from agister.engine.replay.resume import already_resumed, successor_of
from agister.record.model import Link, Record, all_inputs

_PREFIXES = {
    "continue": "cannot continue: ",
    "goal": "cannot link the goal: ",
    "answers": "cannot link the judgement: ",
}


def _refusal(field: str, cause: str, fix: str) -> RunError:
    return RunError("link", _PREFIXES[field] + cause, fix, field=field)


def earlier_run(run: PendingRun, field: str, name: str) -> Record:
    try:
        named = run.store.read(run.store.find(name, besides=run.recorder.run_id))
        named = _last_admitted(run) if name == "last" and named.status == "refused" else named
        return opened_run(run.store, named)
    except AgisterError as error:
        raise restated(error, kind="link", prefix=_PREFIXES[field], field=field) from None


def _last_admitted(run: PendingRun) -> Record:
    """Return the latest run that was not refused, so that a corrected retry finds the same."""
    for run_id in run.store.latest():
        if run_id != run.recorder.run_id and (record := run.store.read(run_id)).status != "refused":
            return record
    raise AgisterError(f"every run in {run.store.runs} was refused; start a fresh one")


def links_of(run: PendingRun) -> dict[str, Link]:
    request = run.request
    if request.resume:
        if successor := successor_of(run.store, request.resume, run.recorder.run_id):
            raise already_resumed(request.resume, successor)
        resumed = run.store.read(request.resume)
        if resumed.in_place:
            return {name: link for name, link in resumed.links.items() if name != "reused_from"}
    links = {}
    if request.goal is not None:
        links["goal"] = _goal(run, request.goal)
    if request.answers is not None:
        judged = earlier_run(run, "answers", request.answers)
        if judged.status != "completed":
            cause = f"run {judged.run_id} is {judged.status}, so it holds no judgement"
            raise _refusal("answers", cause, "name one that completed")
        links["judgement"] = Link(judged.run_id)
    if fix := request.fix:
        links["judgement"] = Link(fix.review)
        if fix.implementer and run.store.folder(fix.implementer).is_dir():
            links["implementer"] = Link(fix.implementer)
    return links


def _goal(run: PendingRun, named: str) -> Link:
    run_name, _, name = named.partition(":")
    record, name = earlier_run(run, "goal", run_name), name or "goal"
    inputs = all_inputs(record)
    goal = next((item for item in inputs if item.name == name), None)
    if goal is None:
        names = listing(dict.fromkeys(item.name for item in inputs)) or "none"
        fix = f"name one as {record.run_id}:<input> (it has {names})"
        raise _refusal("goal", f"run {record.run_id} has no input {name!r}", fix)
    folder = run.store.folder(record.run_id)
    if goal.value is None and not (goal.artifact and (folder / goal.artifact).is_file()):
        cause = f"run {record.run_id} keeps the text of its input {name!r} nowhere"
        raise _refusal("goal", cause, "name another run")
    return Link(record.run_id, name, goal.digest, goal.artifact)
