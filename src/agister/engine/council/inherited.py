"""What a council starts with: the knowledge bases that are linked, and an earlier run's board."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.text import listing
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.knowledge.bases import EARLIER_RUNS, opened
from agister.record.council import Council, Guardrails, LinkedBase, Note
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.model import LIVE
from agister.record.request import Request

_INHERITED_NOTES = 40
_DIRECT = "council"  # the workflow that seats a council for one run


def merged_knowledge(own: Guardrails, asked: dict[str, Any]) -> dict[str, Any]:
    """Return the guardrails on knowledge. A run can link more bases, but only narrow the limit."""
    linked = list(dict.fromkeys([*asked.get("knowledge", ()), *own.knowledge]))
    limit = own.knowledge_bases
    if (narrower := asked.get("knowledge_bases")) is not None:
        limit = [name for name in narrower if limit is None or name in limit]
    return {"knowledge": linked, "knowledge_bases": limit}


def check_linked(home: Path, request: Request, guardrails: Guardrails) -> None:
    """Refuse a link that cannot be searched. A run that repeats another goes on without it."""
    if request.resume or request.reuse or not guardrails.knowledge:
        return
    limit = guardrails.knowledge_bases
    for name in guardrails.knowledge:
        if limit is not None and name not in limit:
            cause = f"{name} is linked, but the council may search {listing(limit) or 'no base'}"
            fixes = ("do not link it", "add it to guardrails.knowledge_bases")
            raise RunError("input", cause, *fixes, field="knowledge")
    try:
        with opened(home) as bases:
            bases.require([name for name in guardrails.knowledge if name != EARLIER_RUNS])
    except AgisterError as error:
        raise restated(error, kind="input", field="knowledge") from None


def linked_bases(run: RunContext, council: Council, earlier: Council | None) -> list[LinkedBase]:
    """Describe the linked bases for the members.

    A resume describes them as before, so that it repeats no task. A reuse describes them as they
    are, so that it takes no answer that was drawn from other documents.
    """
    limit, linked = council.guardrails.knowledge_bases, []
    for name in council.guardrails.knowledge:
        try:
            if name != EARLIER_RUNS and (limit is None or name in limit):
                linked.append(_described(run.store.home, name))
        except AgisterError as error:
            if not run.overrides.is_test:  # whose home has no bases
                run.recorder.warn(f"{name} is left out: {error.cause}", council.step)
    return earlier.linked if earlier and run.request.resume else linked


def _described(home: Path, name: str) -> LinkedBase:
    with opened(home) as bases:
        bases.require([name])
        documents = len(bases.documents(name))
        return LinkedBase(name=name, documents=documents, digest=bases.digest_of(name))


def inherited_notes(run: RunContext, council: Council, earlier: Council | None) -> list[Note]:
    """Return the newest notes of this council's last run. Unsaved councils count as one."""
    if not council.guardrails.inherit_board or council.parent:
        return []
    if earlier:
        return [note for note in earlier.notes if note.earlier_run]
    if run.request.unattended:
        return []
    for run_id in _candidates(run, council):
        with suppress(AgisterError):  # a damaged or deleted run has no board to give
            record, is_followed = run.store.read(run_id), run_id == run.request.follows
            for other in reversed(record.councils):
                fits = other.name == council.name and not record.request.unattended
                if other.parent is None and (fits or is_followed):
                    return [
                        structs.replace(note, earlier_run=note.earlier_run or run_id)
                        for note in other.notes[-_INHERITED_NOTES:]
                    ]
    return []


def _candidates(run: RunContext, council: Council) -> Iterator[str]:
    if run.request.follows:
        yield run.request.follows
    place = run.recorder.record.in_place
    assert place
    workflows = [] if council.name else [_DIRECT]
    fitting = Filter(places=[place.repository or place.path], workflows=workflows)
    yield from (e.run_id for e in find_runs(run.store, fitting).entries if e.status not in LIVE)
