"""Look for each cited quotation in its source or file."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from agister.common.text import shorten
from agister.common.threads import in_thread
from agister.engine.council.citations.files import Unreadable, read_cited
from agister.engine.council.citations.own_words import is_echo, own_words
from agister.engine.council.citations.quotations import MAX_CHARACTERS, Searchable, length_problem
from agister.engine.council.citations.schema import MAX_CITATIONS, Cited
from agister.engine.council.tools.tool import Caller
from agister.record.citations import is_table
from agister.record.council import Citation, Source

_ECHO = "it repeats what a member sent to get this source; quote a page that was fetched without it"


class Checked(NamedTuple):
    citations: list[Citation]
    sources: list[Source]  # the files that were cited, for a move's `adds`

    @property
    def faults(self) -> list[str]:
        return faults_of(self.citations)


def faults_of(citations: Sequence[Citation]) -> list[str]:
    """Say what is wrong with each quotation that was not found, for the member that gave it."""
    return [
        f"{json.dumps(shorten(each.quotation, 80), ensure_ascii=False)}: {each.problem}"
        for each in citations
        if not each.found
    ]


async def check_citations(caller: Caller, cited: Sequence[Cited]) -> Checked:
    """Check each citation once. Do this inside a move, as a cited file becomes a source."""
    checker = _Checker(caller)
    citations = [await checker.check(each) for each in dict.fromkeys(cited)]
    return Checked(citations, checker.sources)


class _Text(NamedTuple):
    source: Source
    searchable: Searchable


class _Checker:
    def __init__(self, caller: Caller) -> None:
        self.sources: list[Source] = []
        self._caller = caller
        self._count = 0
        self._texts: dict[int | str, _Text] = {}

    async def check(self, cited: Cited) -> Citation:
        quotation = shorten(cited.quotation.strip(), MAX_CHARACTERS + 1)
        file = shorten(cited.file, 500) if cited.file else None
        citation = Citation(source=None, quotation=quotation, found=False, file=file)
        citation.member, citation.step = self._caller.member, self._caller.call
        self._count += 1
        if self._count > MAX_CITATIONS:
            citation.problem = f"only {MAX_CITATIONS} citations are checked at a time"
            return citation
        try:
            source, text = await self._text_of(cited)
        except Unreadable as error:
            citation.problem = str(error)
            return citation
        is_file = source.kind == "file"
        citation.source, citation.file = source.number, source.reference if is_file else None
        citation.problem = length_problem(cited.quotation)
        if is_echo(cited.quotation, own_words(self._caller.members.family, source)):
            citation.problem = citation.problem or _ECHO
        if citation.problem:
            return citation
        passage = await in_thread(partial(text.find, cited.quotation))
        citation.found = passage is not None
        if passage is None:
            citation.problem = f"it is not in {'the file' if is_file else 'the source'}"
        elif is_file:  # with no words around it, which a deny rule may keep from the members
            citation.line = None if source.reference.lower().endswith(".pdf") else passage.line
        else:
            citation.before, citation.after = passage.before, passage.after
        return citation

    async def _text_of(self, cited: Cited) -> _Text:
        key = cited.file or cited.source
        if key is None:
            raise Unreadable("it names no source and no file")
        if key not in self._texts:
            self._texts[key] = await (self._file(key) if isinstance(key, str) else self._kept(key))
        return self._texts[key]

    async def _kept(self, number: int) -> _Text:
        source = next((s for s in self._caller.council.sources if s.number == number), None)
        if source is None:
            raise Unreadable(f"there is no source {number}")
        if source.kind == "file":
            return await self._file(source.reference)
        if (text := self._caller.source_text(source)) is None:
            raise Unreadable(f"source {number} was named, but no tool has read it")
        return await _prepared(source, text)

    async def _file(self, typed: str) -> _Text:
        workspace = self._caller.run.workspace
        file = await workspace.in_thread(partial(read_cited, workspace, typed))
        text = await in_thread(file.text)
        source = self._caller.keep_source(file.name, "file", file.name, "", file.digest)
        if source not in self.sources:
            self.sources.append(source)
        return await _prepared(source, text)


async def _prepared(source: Source, text: str) -> _Text:
    return _Text(source, await in_thread(partial(Searchable, text, is_table=is_table(source))))
