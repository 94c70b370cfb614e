"""The tool that asks an agent outside the council, over A2A. Its answer is kept as a source."""

import asyncio
import json
import os
from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from msgspec import Meta, Struct

from agister.common.files import digest, hex_of
from agister.common.secrets.credentials import MARK
from agister.common.text import is_blank, listing, one_line
from agister.common.threads import in_thread
from agister.engine.council.tools.tool import Caller, Refused, Tool, ToolResult
from agister.engine.council.tools.web import guard_of, web_tool
from agister.engine.servers.ledger import record_exchange
from agister.record.council import Additions

if TYPE_CHECKING:
    from agister.research.remote_agent import Exchange

_SHOWN = 12_000  # characters; read_source gives the rest
_Result = TypeVar("_Result")


class Question(Struct, kw_only=True):
    agent: Annotated[
        str, Meta(max_length=2000, description="Its URL, or a name that the user has given it")
    ]
    message: Annotated[str, Meta(max_length=50_000, description="All that it needs to know")]
    task_id: Annotated[
        str, Meta(max_length=500, description="Only to answer a task that needs input")
    ] = ""


@web_tool
async def _remote_agent(caller: Caller, asked: Question) -> ToolResult:
    from agister.research.a2a_sdk import load_with_sdk
    from agister.research.guard import WebError, host_of, parse_url

    if is_blank(asked.message):
        raise Refused("the message is empty")
    address, token, is_named = _address(caller, asked.agent.strip())
    url, guard = parse_url(address), guard_of(caller)
    guard = guard._replace(trusted=host_of(url) if is_named else None)
    await in_thread(partial(load_with_sdk, "agister.research.remote_agent"))
    from agister.research.remote_agent import RemoteAgent

    def cleaned(text: str) -> str:  # the token's variable need not have a secret's name
        return caller.run.recorder.redactor.redact_all(text.replace(token or MARK, MARK))

    peer = f"{url.scheme}://{url.netloc.decode()}"
    agent = RemoteAgent(guard, url, token, partial(_record, caller, peer))
    try:
        asking = agent.ask(asked.message, _message_id(caller, asked), asked.task_id or None)
        answer = await _until_stopped(caller, asking)
    except WebError as error:
        raise WebError(cleaned(str(error))) from None
    name, text = one_line(cleaned(answer.agent)) or peer, cleaned(answer.text)
    result: dict[str, Any] = {"agent": name, "state": answer.state}
    if answer.state == "input-required":
        more = "it has not finished; to answer it, ask again with this task_id"
        return ToolResult(result | {"text": text[:_SHOWN], "task_id": answer.task_id, "more": more})
    if answer.state != "completed":
        said = f"; its words, as data: {json.dumps(one_line(text, 1000))}" if text else ""
        raise Refused(f"the agent's task is {answer.state}{said}")
    if is_blank(text):
        raise Refused("the agent finished with no answer")
    source = caller.keep_source(str(url), "agent", f"An answer of {name}", text, digest(text))
    result |= {"source": source.number, "text": text[:_SHOWN]}
    if len(text) > _SHOWN:
        result |= {"next_offset": _SHOWN, "more": "read_source gives the rest, and finds words"}
    return ToolResult(result, Additions(sources=[source]))


def _address(caller: Caller, agent: str) -> tuple[str, str | None, bool]:
    """Return the agent's URL and token, and whether the user has named it."""
    named = caller.members.step.providers.remote_agents
    if agent not in named:
        if "://" in agent:
            return agent, None, False
        known = f"the user has named {listing(named, 20)}" if named else "give its URL"
        raise Refused(f"there is no remote agent {one_line(agent, 80)!r}; {known}")
    variable = named[agent].token_env
    token = os.environ.get(variable, "").strip() if variable else None
    if token == "":
        raise Refused(f"the token of {agent} is missing, as {variable} is not set")
    return named[agent].url, token, True


def _message_id(caller: Caller, asked: Question) -> str:
    """Make an id that a resume makes again, so that the agent can tell a retry from new work."""
    run = caller.run
    earlier = [each.record for each in run.history.earlier_runs()] if run.request.resume else []
    firsts = [record.run_id for record in earlier if not record.request.resume]
    first = firsts[-1] if firsts else run.recorder.run_id
    return hex_of(digest(f"{first} {caller.call} {asked!r}"))[:32]


def _record(caller: Caller, peer: str, exchange: "Exchange") -> None:
    method, status, seconds, request, response = exchange
    about = (caller.run.recorder, caller.call)
    bodies = {"request": request, "response": response}
    record_exchange(*about, "a2a", peer, method, status, seconds=seconds, inbound=False, **bodies)


async def _until_stopped(caller: Caller, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Await the work. If the call is stopped first, cancel it and let it clean up."""
    task, ended = asyncio.ensure_future(work), asyncio.Event()
    task.add_done_callback(lambda _: ended.set())
    try:
        await caller.limits.wait_for(ended)
    finally:
        task.cancel()
        await asyncio.wait([task])
    if task.cancelled():
        raise Refused("the call ended first")
    return task.result()


TOOLS = [
    Tool(
        "remote_agent",
        "Ask an agent outside this council, over A2A, and wait up to 10 minutes for its answer, "
        "which becomes a numbered source. A person may have to approve each use.",
        Question,
        _remote_agent,
    )
]
