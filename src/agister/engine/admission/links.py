"""Links to earlier runs: the goal that a run serves and the judgement that it answers."""

from agister.common.errors import AgisterError, RunError
from agister.common.text import listing
from agister.engine.context import RunContext
from agister.record.model import Link, Record, all_inputs


def earlier_run(run: RunContext, flag: str, name: str) -> Record:
    try:
        named = run.history.read(run.history.find(name, besides=run.id))
        return _last_admitted(run) if name == "last" and named.status == "refused" else named
    except AgisterError as error:
        raise RunError("link", f"{flag}: {error}") from None


def _last_admitted(run: RunContext) -> Record:
    """A refused run is recorded too, and must not be in the way of its own correction."""
    for run_id in run.history.ids():
        if run_id != run.id and (record := run.history.read(run_id)).status != "refused":
            return record
    raise AgisterError(f"every run in {run.history.runs} was refused; start a fresh one")


def links_of(run: RunContext) -> dict[str, Link]:
    links = {}
    if run.request.goal is not None:
        links["goal"] = _goal(run, run.request.goal)
    if run.request.answers is not None:
        judged = earlier_run(run, "--answers", run.request.answers)
        if judged.status != "completed":
            said = f"run {judged.run_id} is {judged.status}, so it holds no judgement"
            raise RunError("link", f"--answers: {said}; name one that completed")
        links["judgement"] = Link(judged.run_id)
    return links


def _goal(run: RunContext, named: str) -> Link:
    run_name, _, name = named.partition(":")
    record, name = earlier_run(run, "--goal", run_name), name or "goal"
    inputs = all_inputs(record)
    found = next((item for item in inputs if item.name == name), None)
    if found is None:
        names = listing(dict.fromkeys(item.name for item in inputs)) or "none"
        fix = f"name one as {record.run_id}:<input> (it has {names})"
        raise RunError("link", f"--goal: run {record.run_id} has no input {name!r}; {fix}")
    folder = run.history.folder(record.run_id)
    if found.value is None and not (found.artifact and (folder / found.artifact).is_file()):
        said = f"run {record.run_id} keeps the text of its input {name!r} nowhere"
        raise RunError("link", f"--goal: {said}; name another run")
    return Link(record.run_id, name, found.digest, found.artifact)
