"""One call's side of the council: it makes the call's moves, and asks for more turns."""

import asyncio
import json
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.files import digest
from agister.common.text import one_line
from agister.engine.council.helpers.results import send_results
from agister.engine.council.helpers.started import started_by
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.council.moves import messages
from agister.engine.council.moves.in_answers import MovesInAnswers
from agister.engine.council.moves.schema import for_agister
from agister.engine.council.tools import catalog
from agister.engine.council.tools.approval import approved_arguments
from agister.engine.council.tools.tool import Refused, Tool
from agister.engine.errors import without_flags
from agister.engine.replay.keys import settings_meanings
from agister.engine.steps.companion import OfferedTool, ToolReply
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame
from agister.record.council import Additions, Move, Source
from agister.runtimes.coerce import as_dict

MAX_MOVES = 60
MAX_FOLLOW_UPS = 8
MAX_ARGUMENTS = 200_000  # characters of JSON
_OTHER_NAMES = {"k": "limit", "task_ids": "names"}  # of arguments, in other products


class CallMoves:
    """The `Caller` that tools get, and the `Companion` of the call."""

    def __init__(
        self,
        members: Members,
        job: MemberTask,
        host: StepHost,
        frame: Frame,
        schema: Any,
    ) -> None:
        self.members, self.job, self.run, self.limits = members, job, host.run, frame.limits
        self.host, self.board = host, frame.names["param"]["board"]
        self.content = host.run.workspace.logical
        self.council, self.member, self.call = members.council, job.seat.name, members.name_of(job)
        self.state: dict[str, Any] = {}
        self._log, self._schema = members.log, schema
        self._copied: list[Move] = []
        self._results: dict[str, Any] = {}  # of the moves that stand, by tool and arguments
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._consulted: dict[int, Source] = {}  # since its last move
        self._moves = self._follow_ups = 0
        self._may_stand = False
        known = catalog.tools()
        own = (known[name] for name in job.seat.tools if name in known)
        self._tools = {tool.name: tool for tool in own if not tool.offered or tool.offered(self)}
        self._in_answer = MovesInAnswers(self._move, self._tools)

    def number(self, kind: str, identity: str) -> int:
        return self._log.number(kind, identity, by_move=True)

    def keep_source(self, reference: str, kind: str, title: str, text: str, digest: str) -> Source:
        redact = self.run.recorder.redactor.redact_all
        source = Source(number=0, reference=redact(reference), kind=kind, title=redact(title))
        source.member, source.digest = self.member, digest
        return self._log.keep_source(source, text)

    def source_text(self, source: Source) -> str | None:
        if source.text:
            self._consulted[source.number] = source
        return self._log.source_text(source)

    def tools(self) -> list[OfferedTool]:
        return [catalog.offered(tool.name) for tool in self._tools.values()]

    def guidance(self, *, served: bool) -> str:
        return messages.guidance(self.tools(), served=served)

    def why_not_reuse(self) -> str | None:
        meanings = (settings_meanings(call).items() for call in self.job.seat.calls.values())
        settings = {part: digest(text) for parts in meanings for part, text in parts}
        return self.run.history.why_inner_call_misses(self.call, settings)

    def require_wanted(self) -> None:
        if not self.members.family.is_wanted(self.call):
            raise RunError("cancelled", "it is left off, as the call that started it has ended")

    async def awaited_results(self) -> str | None:
        results, started = await send_results(self, None), started_by(self)
        started.told_at_resume = set(started.told)
        return results

    def may_stand(self) -> bool:
        return self._may_stand

    def copy_earlier(self) -> None:
        self._copied += self._log.copy_earlier(self.call)

    def put_back(self) -> None:
        """Apply the moves that were copied from an earlier run."""
        copied, self._copied = self._copied, []
        for move in copied:
            self._log.apply(move)
            self._note(move)

    async def end(self) -> None:
        for ending in catalog.endings():
            await ending(self)

    def _note(self, move: Move) -> None:
        if move.refused:
            return
        tool = catalog.tools().get(move.tool)
        if not (tool and tool.live):
            self._results[self._key(move.tool, move.arguments)] = move.result
        if tool and tool.after:
            tool.after(self, move)

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        try:
            result = await self._move(name, arguments)
            if within_turn := self._tools[name].within_turn:
                result = await within_turn(self, arguments, result)
            return ToolReply(json.dumps(result, ensure_ascii=False))
        except Refused as refusal:
            return ToolReply(str(refusal), is_error=True)

    async def make(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        key = self._key(tool.name, arguments)
        if key not in self._results:
            await self._record(tool, arguments, msgspec.convert(arguments, tool.arguments))
        return self._results.get(key)

    async def _move(self, name: str, arguments: dict[str, Any]) -> Any:
        """Make a move, unless the call has made it before. Raises Refused, once it is recorded."""
        key = self._key(name, arguments)
        async with self._locks[key]:
            if key in self._results:
                if name in ("spawn_agents", "subcouncil"):
                    started_by(self).ask_again(self._results[key]["started"])
                return self._results[key]
            self._moves += 1
            if self._moves > MAX_MOVES:
                raise Refused(f"a task has at most {MAX_MOVES} moves; answer with what you have")
            try:
                if len(key) > MAX_ARGUMENTS:
                    arguments = {}
                    raise Refused(f"the arguments are over {MAX_ARGUMENTS:,} characters; send less")
                return await self._perform(self._tool(name), arguments)
            except Refused as refusal:
                move = self._log.record(self.call, self.member, name, arguments, str(refusal))
                raise Refused(move.refused) from None

    def _key(self, name: str, arguments: dict[str, Any]) -> str:
        return json.dumps(
            [name, self._log.as_stored(arguments)], sort_keys=True, ensure_ascii=False
        )

    async def _record(self, tool: Tool, arguments: dict[str, Any], typed: Any) -> Any:
        result, adds = await tool.perform(self, typed)
        # A reuse may take this call and not the one that first read a source, so both list it.
        adds = adds or Additions()
        sources = self._consulted | {source.number: source for source in adds.sources}
        adds, self._consulted = structs.replace(adds, sources=[*sources.values()]), {}
        result = self._log.as_stored(result)
        kept = None if tool.live else result
        self._note(self._log.record(self.call, self.member, tool.name, arguments, None, kept, adds))
        return result

    def _tool(self, name: str) -> Tool:
        if name not in self._tools:
            yours = ", ".join(self._tools) or "none"
            raise Refused(f"you have no tool {one_line(name, 80)!r} in this task; yours: {yours}")
        return self._tools[name]

    async def _perform(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        self.limits.check()
        _typed(tool, arguments)  # nobody is asked about a call that cannot be made
        typed = _typed(tool, await approved_arguments(self, tool.name, arguments))
        try:
            return await self._record(tool, arguments, typed)
        except AgisterError as error:
            if isinstance(error, RunError) and not self.limits.can_go_on_after(error):
                raise
            raise Refused(without_flags(error)) from None

    async def follow_up(self, output: Any) -> str | None:
        output = for_agister(output, self._schema)
        started, is_last = started_by(self), self._follow_ups == MAX_FOLLOW_UPS
        if is_last:
            self.members.family.answered.add(self.call)
        had_results = len(started.told)
        replies = await self._in_answer.make(as_dict(output).get("moves") or [])
        if is_last:
            if replies or not started.told.issuperset(started.tasks):
                why = f"a task has at most {MAX_FOLLOW_UPS} follow-up turns"
                self.run.recorder.warn(f"its last moves got no reply: {why}", self.call)
            return None
        parts = [messages.results(replies)] if replies else []
        for ask in () if replies else catalog.follow_ups():  # those wait for a whole answer
            parts += filter(None, [await ask(self, output)])
        if not parts:
            return None
        self.require_wanted()
        started.raise_stop()
        # A vote or a plan that was given before its results came may be a mere placeholder.
        waited = had_results < len(started.tasks) or self._in_answer.has_results(replies)
        self._may_stand = not waited or bool(str(as_dict(output).get("result", "")).strip())
        self._follow_ups += 1
        return messages.another_turn(parts, is_last=self._follow_ups == MAX_FOLLOW_UPS)


def _typed(tool: Tool, arguments: dict[str, Any]) -> Any:
    fields = tool.arguments.__struct_fields__
    renamed = {
        meant: arguments[other]
        for other, meant in _OTHER_NAMES.items()
        if other in arguments and meant in fields
    }
    own = {name: value for name, value in arguments.items() if _OTHER_NAMES.get(name) not in fields}
    refusal = f"the arguments do not fit {tool.name}"
    # One that was ignored would give a result for another question, such as another period.
    if unknown := own.keys() - fields:
        takes = ", ".join(fields)
        raise Refused(f"{refusal}: it has no {one_line(min(unknown), 80)!r}, and takes {takes}")
    try:
        return msgspec.convert(renamed | own, tool.arguments)
    except msgspec.ValidationError as error:
        raise Refused(f"{refusal}: {error}") from None
