"""Find the numbers of a text that no source holds."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from agister.common.errors import AgisterError
from agister.common.threads import in_thread
from agister.deliverables.numbers import HeldNumbers, numbers_in_markdown
from agister.engine.context import RunContext
from agister.engine.council.citations.files import Unreadable, read_cited
from agister.engine.council.citations.own_words import own_words
from agister.engine.council.member_tasks import Members
from agister.engine.workspace.workspace import Workspace
from agister.plan.documents.council import FOLLOWED_TITLE, OUTCOMES_TITLE
from agister.record.citations import citations_at, is_table
from agister.record.council import Council, Draft
from agister.record.model import council_to_follow


async def held_numbers(members: Members, only: Collection[int] | None = None) -> HeldNumbers:
    """Collect the numbers of the user's own texts, and of all or `only` some of the sources."""
    held, council, workspace = HeldNumbers(), members.council, members.run.workspace
    for text in members.lineage[0].subject.values():  # a sub-council's is the chair's words
        await in_thread(partial(held.add, _users_part(text)))
    held.add(await in_thread(partial(_checked_earlier, members.run)))
    for source in [each for each in council.sources if only is None or each.number in only]:
        if source.kind != "file":
            text = members.log.source_text(source) or ""
            sent = "\n".join(own_words(members.family, source))
            await in_thread(partial(held.add, text, is_table=is_table(source), without=sent))
            continue
        if await workspace.in_thread(partial(_is_written, workspace, source.reference)):
            continue
        with suppress(Unreadable):
            file = await workspace.in_thread(partial(read_cited, workspace, source.reference))
            text = await in_thread(file.text)
            await in_thread(partial(held.add, text, is_table=is_table(source)))
    return held


def _users_part(text: str) -> str:
    """Cut off the documents that agents wrote, which come last."""
    for title in (FOLLOWED_TITLE, OUTCOMES_TITLE):
        text = text.partition(f"# {title}\n")[0]
    return text


def _checked_earlier(run: RunContext) -> str:
    """List the numbers of the text that this run follows up, as far as its sources held them."""
    with suppress(AgisterError):  # it has been deleted
        council = (
            council_to_follow(run.store.read(run.request.follows)) if run.request.follows else None
        )
        if council and _checks_numbers(council):
            draft = council.drafts[-1]
            numbers = (each.text for each in numbers_in_markdown(draft.text))
            return "; ".join(text for text in numbers if text not in draft.unsourced)
    return ""


def _is_written(workspace: Workspace, name: str) -> bool:
    return name in workspace.changed(workspace.origin.initial, workspace.logical)


def _checks_numbers(council: Council) -> bool:
    """A council that does not research is not expected to have a source for each number."""
    return council.procedure > 1 and bool(council.mode == "research" or council.guardrails.report)


def unsourced_numbers(text: str, held: HeldNumbers) -> list[str]:
    """List the numbers of a Markdown text that are not held, each once and as it is written."""
    return list(dict.fromkeys(n.text for n in numbers_in_markdown(text) if not held.holds(n)))


async def mark_draft(members: Members, draft: Draft, *calls: str) -> None:
    """Give a draft the citations of the calls that wrote it, and list its unsourced numbers."""
    council = members.council
    draft.citations = citations_at(council, *calls)
    if _checks_numbers(council):
        draft.unsourced = unsourced_numbers(draft.text, await held_numbers(members))
