"""Find the numbers of a text that no source holds."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from agister.common.threads import in_thread
from agister.deliverables.numbers import HeldNumbers, numbers_in_markdown
from agister.engine.council.citations.files import Unreadable, read_cited
from agister.engine.council.member_tasks import Members
from agister.record.citations import citations_at, is_table
from agister.record.council import Draft


async def held_numbers(members: Members, only: Collection[int] | None = None) -> HeldNumbers:
    """Collect the numbers of the user's own texts, and of all or `only` some of the sources."""
    held, council, workspace = HeldNumbers(), members.council, members.run.workspace
    for text in members.subject.values():
        await in_thread(partial(held.add, text))
    for source in [each for each in council.sources if only is None or each.number in only]:
        if source.kind != "file":
            text = members.log.source_text(source) or ""
            await in_thread(partial(held.add, text, is_table=is_table(source)))
            continue
        with suppress(Unreadable):
            file = await workspace.in_thread(partial(read_cited, workspace, source.reference))
            text = await in_thread(file.text)
            await in_thread(partial(held.add, text, is_table=is_table(source)))
    return held


def unsourced_numbers(text: str, held: HeldNumbers) -> list[str]:
    """List the numbers of a Markdown text that are not held, each once and as it is written."""
    return list(dict.fromkeys(n.text for n in numbers_in_markdown(text) if not held.holds(n)))


async def mark_draft(members: Members, draft: Draft, *calls: str) -> None:
    """Give a draft the citations of the calls that wrote it, and list its unsourced numbers.

    A council that does not research is not expected to have a source for each number.
    """
    council = members.council
    draft.citations = citations_at(council, *calls)
    if council.procedure > 1 and (council.mode == "research" or council.guardrails.report):
        draft.unsourced = unsourced_numbers(draft.text, await held_numbers(members))
