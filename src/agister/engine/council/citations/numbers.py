"""Find the numbers of a text that no source holds."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from agister.common.threads import in_thread
from agister.deliverables.numbers import HeldNumbers, numbers_in_markdown
from agister.engine.council.citations.files import Unreadable, read_cited
from agister.engine.council.tools.tool import Caller


async def held_numbers(caller: Caller, given: Iterable[str] = ()) -> HeldNumbers:
    """Collect the numbers of the sources that were read, and of the texts that the user gave."""
    held, council, workspace = HeldNumbers(), caller.council, caller.run.workspace
    for text in (council.topic, *given):
        await in_thread(partial(held.add, text))
    for source in list(council.sources):
        if source.kind != "file":
            text, is_table = caller.source_text(source) or "", source.kind in ("table", "market")
            await in_thread(partial(held.add, text, is_table=is_table))
            continue
        with suppress(Unreadable):
            file = await workspace.in_thread(partial(read_cited, workspace, source.reference))
            await in_thread(partial(held.add, file.text(), is_table=file.name.endswith(".csv")))
    return held


def unsourced_numbers(text: str, held: HeldNumbers) -> list[str]:
    """List the numbers of a Markdown text that are not held, each once and as it is written."""
    return list(dict.fromkeys(n.text for n in numbers_in_markdown(text) if not held.holds(n)))
