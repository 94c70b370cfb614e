"""Ask another agent over A2A, through the guard, and wait for its answer. It needs the SDK."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from google.protobuf.json_format import MessageToDict

from agister.common.text import one_line
from agister.research.client import SECONDS, guarded_client
from agister.research.guard import Guard, WebError, host_of

MAX_WAIT = 600.0  # seconds
_FIRST_POLL, _LAST_POLL = 0.1, 5.0
_MAX_FAILED_POLLS = 3  # in a row
_CANCEL_SECONDS = 5.0
_CARD_PATH = "/.well-known/agent-card.json"
_State = types.TaskState
_AT_WORK = (_State.TASK_STATE_SUBMITTED, _State.TASK_STATE_WORKING)
_Reply = TypeVar("_Reply")


class Exchange(NamedTuple):
    method: str
    status: str  # completed, failed or interrupted
    seconds: float
    request: Any
    response: Any


class Answer(NamedTuple):
    agent: str  # the name on its card
    state: str  # completed, input-required, failed and so on
    text: str
    task_id: str | None = None


class RemoteAgent:
    def __init__(
        self, guard: Guard, url: httpx.URL, token: str | None, record: Callable[[Exchange], None]
    ) -> None:
        self._guard, self._url, self._token, self._record = guard, url, token, record

    async def ask(
        self, text: str, message_id: str, task_id: str | None, seconds: float = MAX_WAIT
    ) -> Answer:
        """Raises WebError. A task that is still at work when this ends is cancelled."""
        async with guarded_client(self._guard, seconds) as http:
            card = await self._card(http)
            client = self._client(http, card)
            message = types.Message(message_id=message_id, task_id=task_id)
            message.role = types.Role.ROLE_USER
            message.parts.add(text=text)
            task, is_done = None, False
            try:
                async with asyncio.timeout(seconds):
                    reply = await self._send(client, message)
                    if reply.task.status.state == _State.TASK_STATE_CANCELED and not task_id:
                        message.message_id = str(uuid4())  # that was an earlier try's task
                        reply = await self._send(client, message)
                    if reply.HasField("message"):
                        return Answer(card.name, "completed", _text_of(reply.message.parts))
                    task = reply.task
                    task, is_done = await self._wait(client, task), True
            except TimeoutError:
                raise WebError(f"the agent did not finish within {seconds:g} s") from None
            finally:
                if task and not is_done:
                    await self._cancel(client, task.id)
        return _answer(card, task)

    async def _card(self, http: httpx.AsyncClient) -> types.AgentCard:
        """Read the card under the agent's URL, or at its host's root, or the URL if it is one."""
        url = self._url
        paths = [url.path.rstrip("/") + _CARD_PATH, _CARD_PATH]
        *others, last = [url.path] if url.path.endswith(".json") else dict.fromkeys(paths)
        resolver = A2ACardResolver(http, str(url.copy_with(raw_path=b"/")))
        options = {"follow_redirects": not self._token}
        if self._token:
            http.headers["Authorization"] = f"Bearer {self._token}"

        async def read(path: str) -> types.AgentCard:
            async with asyncio.timeout(SECONDS):
                return await resolver.get_agent_card(path, options)

        for path in others:
            with suppress(WebError):
                return await self._exchange("GetAgentCard", None, read(path))
        return await self._exchange("GetAgentCard", None, read(last))

    def _client(self, http: httpx.AsyncClient, card: types.AgentCard) -> Client:
        async def keep_token_home(request: httpx.Request) -> None:
            there, here = ((url.scheme, host_of(url)) for url in (request.url, self._url))
            if there != here:
                cause = f"its card leads to {there[0]}://{there[1]}"
                raise WebError(f"{cause}, and its token goes only to {here[0]}://{here[1]}")

        if self._token:
            http.event_hooks = {"request": [keep_token_home]}
        config = ClientConfig(streaming=False, polling=True, httpx_client=http)
        config.supported_protocol_bindings = ["JSONRPC", "HTTP+JSON"]
        try:
            return ClientFactory(config).create(card)
        except ValueError:
            raise WebError("the agent's card offers neither JSON-RPC nor HTTP+JSON") from None

    async def _send(self, client: Client, message: types.Message) -> types.StreamResponse:
        request = types.SendMessageRequest(message=message)

        async def reply() -> types.StreamResponse:
            return [each async for each in client.send_message(request)][-1]

        return await self._exchange("SendMessage", request, reply())

    async def _wait(self, client: Client, task: types.Task) -> types.Task:
        request, pause, failures = types.GetTaskRequest(id=task.id), _FIRST_POLL, 0
        while task.status.state in _AT_WORK:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, _LAST_POLL)
            try:
                task = await self._exchange("GetTask", request, client.get_task(request))
                failures = 0
            except WebError:
                if (failures := failures + 1) == _MAX_FAILED_POLLS:
                    raise
        return task

    async def _cancel(self, client: Client, task_id: str) -> None:
        request = types.CancelTaskRequest(id=task_id)
        with suppress(WebError, TimeoutError):  # the ledger shows that it failed
            async with asyncio.timeout(_CANCEL_SECONDS):
                await self._exchange("CancelTask", request, client.cancel_task(request))

    async def _exchange(self, method: str, request: Any, call: Awaitable[_Reply]) -> _Reply:
        began, status = time.monotonic(), "interrupted"
        response: Any = None
        try:
            reply = await call
            response, status = MessageToDict(reply), "completed"
        except Exception as error:  # the SDK lets a malformed answer out as errors of many types
            status, why = "failed", one_line(str(error), 500) or type(error).__name__
            raise WebError(f"{method} failed: {why}") from None
        finally:
            sent = request and MessageToDict(request)
            self._record(Exchange(method, status, time.monotonic() - began, sent, response))
        return reply


def _answer(card: types.AgentCard, task: types.Task) -> Answer:
    """Join a task's artifacts and its status message. Without those, take its last message."""
    said = [message for message in task.history if message.role == types.Role.ROLE_AGENT]
    parts = [part for artifact in task.artifacts for part in artifact.parts]
    text = _text_of([*parts, *task.status.message.parts]) or _text_of(
        said[-1].parts if said else []
    )
    is_known = task.status.state in _State.values()
    state = _State.Name(task.status.state if is_known else 0).removeprefix("TASK_STATE_")
    return Answer(card.name, state.lower().replace("_", "-"), text, task.id)


def _text_of(parts: Any) -> str:
    return "\n\n".join(filter(None, map(_part_text, parts)))


def _part_text(part: types.Part) -> str:
    match part.WhichOneof("content"):
        case "data":
            return json.dumps(MessageToDict(part.data), ensure_ascii=False)
        case "url":
            return f"[a file, not fetched: {part.url}]"
        case "raw" if part.media_type.startswith("text/"):
            return part.raw.decode(errors="replace")
        case "raw":
            return f"[a file, not read: {part.filename or part.media_type}]"
    return part.text
