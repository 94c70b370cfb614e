"""The request of a run that reuses or resumes an earlier one."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from agister.common.advice import agister_command, agister_command_here
from agister.common.errors import AgisterError, Fix, RunError
from agister.common.vocabulary import ErrorClass
from agister.engine.errors import restated
from agister.engine.interactive.earlier import opened_run
from agister.engine.replay.named_files import named_files
from agister.engine.replay.resume import already_resumed, ended_on_a_repeated_command, successor_of
from agister.record.log.reader import LogReader
from agister.record.model import LIVE, Record
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store

_INHERITED = ("timeout", "max_cost_usd", "fail_if", "settings_from", "agent_subpath")
_OWNERS = {"invocation", "gate_role"}  # in the metadata of a goal's runs, and of the gate's
_OF_ONE_START = ("idempotency", "idempotency_body")


def original_request(stored: RunFolder) -> Request:
    """Return the request from the first event, since the record has only digests of long params."""
    return LogReader(stored.folder).first_event().request


def cannot_reuse(error: AgisterError) -> RunError:
    return restated(error, kind="reuse", prefix="cannot reuse: ", field="reuse")


def reuse_request(request: Request, store: Store) -> Request:
    """Fill a request in from the run that it reuses. Raises RunError if there is no such run."""
    assert request.reuse is not None
    try:
        source = RunFolder.find(store, request.reuse)
        while not source.record.redacted and (origin := _came_to_nothing(source)) is not None:
            source = RunFolder.find(store, origin)
        _refuse_redacted(source)
        _refuse_chat(source, "reuse")
    except AgisterError as error:
        raise cannot_reuse(error) from None
    record = source.record
    if record.status in LIVE:
        raise cannot_reuse(AgisterError(f"run {record.run_id} has not finished", "wait for it"))
    in_store = source.folder.resolve() == store.folder(record.run_id).resolve()
    request = structs.replace(
        request,
        workflow=request.workflow or record.workflow,
        worktree=request.worktree or record.request.worktree,
        sandbox=request.sandbox or record.request.sandbox,
        reuse=record.run_id if in_store else str(source.folder),
    )
    if record.request.pull_request and not request.pull_request:
        request.pull_request = original_request(source).pull_request
        request.settings_from = request.settings_from or record.request.settings_from
    if request.workflow != record.workflow:
        return request
    was = original_request(source)
    given = {*request.params, *(["base"] if request.pull_request else ())}
    inherited = [name for name in was.params if name not in given]
    inherited_reach = {name: to for name, to in was.image_params.items() if name in inherited}
    inherited_texts = [name for name in was.text_params if name in inherited]
    return structs.replace(
        request,
        params={name: was.params[name] for name in inherited} | request.params,
        text_params=[*inherited_texts, *request.text_params],
        inherited_params=inherited,
        image_params=inherited_reach | request.image_params,
        images=was.images if inherited else [],
        named_files=named_files(record, was, same_params=not request.params),
        **_kept_marks(was, request),
        full_review=was.full_review,
        fix=was.fix,
        documents=request.documents or was.documents,
        guardrails=was.guardrails | request.guardrails,
        outputs=request.outputs or was.outputs,
        agents=request.agents if "*" in request.agents else was.agents | request.agents,
        models=request.models if "*" in request.models else _kept_models(was, request),
        **{name: getattr(was, name) for name in _INHERITED if getattr(request, name) is None},
    )


def _kept_marks(was: Request, request: Request) -> dict[str, Any]:
    """Add the earlier run's label, tags and metadata, unless they say who else started it."""
    if was.unattended or was.metadata.keys() & _OWNERS:
        return {}
    # With `invocation`, a `goal` would pass the run off as that goal's own.
    dropped = {*_OF_ONE_START, *(["goal"] if "invocation" in request.metadata else ())}
    kept = {name: value for name, value in was.metadata.items() if name not in dropped}
    return {
        "label": request.label or was.label,
        "tags": request.tags or was.tags,
        "metadata": kept | request.metadata,
    }


def _kept_models(was: Request, request: Request) -> dict[str, str]:
    """Add the earlier run's models, except those of nodes that now get another agent."""
    rebound = {node for node, agent in request.agents.items() if was.agents.get(node) != agent}
    kept = {} if "*" in rebound else {k: v for k, v in was.models.items() if k not in rebound}
    return kept | request.models


def with_continued_models(request: Request, store: Store) -> Request:
    """Keep the models of the run that is continued, unless the request has its own."""
    name = request.continue_run or ""
    with suppress(AgisterError):  # admission says why that run cannot be continued
        for run_id in store.latest() if name == "last" else [store.find(name)]:
            if (record := opened_run(store, store.read(run_id))).status != "refused":
                models = record.request.models if record.workflow == request.workflow else {}
                return structs.replace(request, models=request.models or models)
    return request


def refuse_to_repeat_exec(request: Request, store: Store) -> None:
    earlier = request.resume or request.reuse
    if earlier and request.workflow == "exec":
        record = RunFolder.find(store, earlier).record
        if record.request.exec:
            cause = f"run {record.run_id} was made by agister exec, so it cannot be repeated"
            fix = f"give the command to `{agister_command_here('exec')}` again"
            raise RunError("link" if request.resume else "reuse", cause, fix)


def _refuse_redacted(source: RunFolder) -> None:
    if source.record.redacted:
        cause = f"{source.folder} is a redacted copy, whose inputs and patches may not be the run's"
        raise RunError("reuse", cause, "use the original", "an export that is not redacted")


def _refuse_chat(source: RunFolder, kind: ErrorClass) -> None:
    if source.record.request.interactive:
        run_id = source.record.run_id
        again = agister_command("runs", "open", run_id)
        raise RunError(kind, f"run {run_id} is an interactive session", f"go on with `{again}`")


def _came_to_nothing(source: RunFolder) -> str | None:
    """Return the run that this one tried to repeat, if it ended without making any step.

    So after a refusal, `--reuse last --rewind` means the run that the refused one named.
    """
    record = source.record
    if record.request.interactive:
        return record.request.interactive.opens
    made = [call for call in record.calls if call.reused_from is None]
    only_repeated = ended_on_a_repeated_command(record) and all(c.kind == "command" for c in made)
    if record.status in (*LIVE, "completed") or (made and not only_repeated):
        return None
    return record.request.resume or record.request.reuse or None


def _resumable(store: Store, run_id: str) -> RunFolder:
    stored = RunFolder.find(store, run_id)
    record = stored.record
    _refuse_redacted(stored)
    if record.request.interactive and record.request.interactive.opens:
        return _resumable(store, record.request.interactive.opens)
    _refuse_chat(stored, "link")
    if record.request.resume and (record.in_place is None or record.status == "refused"):
        return _resumable(store, record.request.resume)  # that try never began
    if record.status not in ("failed", "interrupted", "lost"):
        fix: str | Fix = "wait for it"
        if record.request.exec and record.status in ("completed", "refused"):
            fix = f"give the command to `{agister_command('exec')}` again"
        elif record.status == "completed":
            fix = Fix(f"to run it again, pass {{option}} {run_id}", "reuse")
        elif record.status == "refused":
            fix = "run the workflow again"
        cause = f"run {run_id} is {record.status}, so there is nothing to resume"
        raise RunError("link", cause, fix, field="run_id")
    if successor := successor_of(store, run_id):
        raise already_resumed(run_id, successor)
    return stored


def _require_same_attempt(record: Record, *, has_new_limits: bool) -> None:
    """Refuse to give an experiment's attempt more than its variant allows, since it would count."""
    marks = record.request.metadata
    what = f"run {record.run_id} is an attempt of experiment {marks['experiment']}"
    if record.in_place and not Path(record.in_place.path).is_dir():
        cause = f"{what}, and its checkout has been removed"
        raise RunError("link", cause, "run the experiment again for any attempt that it lacks")
    if has_new_limits:
        fix = "resume its task" if "series" in marks else "run the experiment again, which goes on"
        raise RunError("link", f"{what}, which sets its limits", fix)


def resume_request(
    store: Store,
    name: str,
    *,
    timeout: float | None,
    max_cost_usd: float | None,
    allow_dirty: bool,
    wait: bool,
    guardrails: dict[str, Any] | None = None,
) -> Request:
    stored = _resumable(store, store.find(name))
    was = original_request(stored)
    passed = {"timeout": timeout, "max_cost_usd": max_cost_usd}
    limits = {name: value for name, value in passed.items() if value}
    if was.unattended and "experiment" in was.metadata:
        _require_same_attempt(stored.record, has_new_limits=bool(limits or guardrails))
    kept = {name: value for name, value in was.guardrails.items() if name not in limits}
    return structs.replace(
        was,
        guardrails=kept | (guardrails or {}),
        resume=stored.record.run_id,
        accept_changes=allow_dirty,
        wait=wait or was.wait,
        rewind=False,
        forecast_state=None,
        named_files=named_files(stored.record, was, same_params=True),
        replaced_limits=sorted({*was.replaced_limits, *limits}),
        **limits,
    )
