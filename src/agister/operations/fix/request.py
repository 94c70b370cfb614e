"""Build the request that has a review's findings fixed, or say why none is needed."""

from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from agister.common.advice import agister_command, agister_command_in
from agister.common.errors import AgisterError, Fix, RunError
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.engine.project import project_for
from agister.operations.fix.documents import WORKFLOW, fix_documents, planned_step
from agister.operations.fix.implementer import Implementer, find_implementer
from agister.operations.fix.reviewed_change import is_elsewhere, is_unapplied
from agister.operations.request import make_request
from agister.record.model import LIVE, Record, all_inputs
from agister.record.request import FixOf, PinnedImage, Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.files import changes_of
from agister.reports.fixes import answer_to, asks_for_changes, findings_to_fix
from agister.reports.page.findings import Finding, Review, has_result, review_of
from agister.settings.files import Ref


class NothingToFix(Struct, kw_only=True):
    run_id: None = None  # as no run is made
    status: str = "skipped"
    review: str
    reason: str


def fix_request(
    store: Store, name: str, *, agent: str | None = None, again: bool = False, **options: Any
) -> Request | NothingToFix:
    """`options` are fields of `RunOptions`. Raises RunError if the run cannot be fixed."""
    run = RunFolder.find(store, _review_id(store, name))
    record, review = run.record, review_of(run)
    _require_review(record, review)
    if not (findings := findings_to_fix(review)):
        return NothingToFix(review=record.run_id, reason=_why_not(record, review))
    directory = _directory(run)
    if not again:
        _require_current(store, run, review)
    implementer = find_implementer(store, run)
    texts = {"findings": as_text([*map(_item, findings)]), "brief": _brief(run, implementer)}
    options |= {"dir": directory, "settings_from": record.request.settings_from}
    request = make_request(WORKFLOW, {}, text=texts, agent=agent, allow_dirty=True, **options)
    request.label = request.label or record.label
    request.images = _images(run, implementer)
    return _for_implementer(store, request, FixOf(review=record.run_id), implementer, agent)


def _for_implementer(
    store: Store, request: Request, fix: FixOf, found: Implementer | None, agent: str | None
) -> Request:
    settings, step = project_for(request, store.home).settings, None
    if found is None:
        agent = agent or "default"
        cause = "no recorded run made this change"
        fix.warnings.append(f"{cause}, so agent {agent} fixes it in a fresh session")
    else:
        step, own = planned_step(found, store.home), found.call.agent or "default"
        fix.implementer, fix.step = found.run.record.run_id, found.call.step
        agent = agent or (own if settings.get(Ref("agent", own)) else "default")
        if step and step.work.process.session != "resumable":
            fix.step, cause = None, f"process {step.work.name} is fresh-only"
            fix.warnings.append(f"{cause}, so agent {agent} fixes it in a fresh session")
        if step is None:
            cause = f"the settings no longer have step {found.call.step} of run {fix.implementer}"
            fix.warnings.append(f"{cause}, so the fix has the permissions of process revise")
        request.sandbox |= found.call.sandbox is not None
    documents, warnings = fix_documents(settings, agent, step)
    fix.warnings += warnings
    return structs.replace(request, documents=documents, fix=fix)


def _refusal(cause: str, *fixes: str | Fix) -> RunError:
    return RunError("link", f"cannot fix: {cause}", *fixes, field="run_id")


def _review_id(store: Store, name: str) -> str:
    """`last` passes over refused runs and what a person did by hand since the review."""
    named = store.find(name)
    if name != "last":
        return named
    records = map(store.read, store.latest())
    workflows = (r for r in records if not (r.request.exec or r.request.interactive))
    return next((r.run_id for r in workflows if r.status != "refused"), named)


def _require_review(record: Record, review: Review) -> None:
    run_id = record.run_id
    if record.status in LIVE:
        raise _refusal(f"run {run_id} has not finished", "wait for it")
    if record.request.fix or not has_result(record):
        what = "is itself a fix" if record.request.fix else f"is {record.status}, with no verdict"
        next_steps = agister_command("runs", "next", run_id)
        raise _refusal(f"run {run_id} {what}", f"see `{next_steps}`")
    # A review of an empty diff ran no step, and has nothing to fix.
    if record.steps and not (review.verdicts or review.findings or review.steps):
        fix = "name a review's run"
        if place := record.in_place:
            fix += f", or make one with `{agister_command_in(place.path, 'run', 'code_review')}`"
        raise _refusal(f"run {run_id} ({record.workflow}) gave no verdict and no findings", fix)


def _why_not(record: Record, review: Review) -> str:
    if not record.steps:
        return "it reviewed nothing"
    if asks_for_changes(review):
        return "it has no finding that is to be fixed"
    return f"its verdict is {one_line(review.verdict or review.verdicts[0], 40)}, and not revise"


def _require_current(store: Store, run: RunFolder, review: Review) -> None:
    record = run.record
    fixes = "review the change again", Fix("pass {option} to send them all the same", "again")
    if answer := answer_to(store, record.run_id):
        cause = f"run {answer.run_id} ({answer.status}) has the findings of run {record.run_id}"
        raise _refusal(f"{cause} already", *fixes)
    if review.is_outdated:
        raise _refusal(f"run {record.run_id} changed files after it gave its findings", *fixes)
    if (place := record.in_place) and is_elsewhere(run, Path(place.path)):
        cause = f"the change that run {record.run_id} reviewed is no longer in {place.path}"
        raise _refusal(cause, "go back to its branch, or bring it back from the stash", fixes[1])


def _directory(run: RunFolder) -> Path:
    """Return the directory whose worktree holds the reviewed change."""
    record, place = run.record, run.record.in_place
    assert place  # it has a result
    if pull := record.request.pull_request:
        post = agister_command("runs", "report", record.run_id, "--post")
        cause = f"run {record.run_id} reviewed pull request {pull.number}, and not the worktree"
        raise _refusal(cause, f"send its author the findings with `{post}`")
    if record.request.settings_dir:
        raise _refusal(f"run {record.run_id} belongs to a goal, which sends its findings itself")
    if not Path(place.path).is_dir():
        raise _refusal(f"{place.path}, where run {record.run_id} worked, is gone")
    if record.request.worktree and _is_unapplied(run, Path(place.path)):
        apply = agister_command_in(place.path, "runs", "apply", record.run_id)
        cause = f"the change of run {record.run_id} is not in the worktree"
        raise _refusal(cause, f"first run `{apply}`")
    directory = Path(record.request.dir or record.request.cwd)
    return directory if directory.is_dir() else Path(place.path)


def _is_unapplied(run: RunFolder, root: Path) -> bool:
    if (patch := changes_of(run.record)) is None:
        return False
    return is_unapplied(run.read(patch.path, patch.digest), root)


def _item(finding: Finding) -> Any:
    return finding.title if finding.item is None else finding.item


def _images(review: RunFolder, implementer: Implementer | None) -> list[PinnedImage]:
    """Return the images that came with the brief. The findings' own links are never followed."""
    runs = [review, *([implementer[0]] if implementer else [])]
    return [
        PinnedImage(name=image.name, path=str(path), digest=image.file.digest)
        for run in runs
        for image in run.record.images
        if (path := run.folder / image.file.path).is_file()
    ]


def _brief(review: RunFolder, implementer: Implementer | None) -> str:
    """Return the goal that the review was given, or else the implementer's brief."""
    places = [(review, all_inputs(review.record), ["goal", "brief"])]
    if implementer and "goal" not in review.record.request.params:
        run, call = implementer
        own = (run, call.inputs, ["brief"] if call.process else ["prompt"])
        places = [own, (run, all_inputs(run.record), ["brief"]), *places]
    for run, inputs, names in places:
        for item in (item for item in inputs if item.name in names):
            try:
                return run.input_text(item)
            except AgisterError:
                continue
    return "None was recorded."
