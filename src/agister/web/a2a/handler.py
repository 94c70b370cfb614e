"""The SDK's interface of a server, over runs. It keeps no tasks: each is read from its record."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable
from typing import Any, NoReturn, TypeVar

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import RequestHandler
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length, validate_page_size
from litestar.types import Receive

from agister.common.errors import AgisterError
from agister.record.log.reader import LogReader
from agister.record.model import LIVE
from agister.record.request import A2aCall
from agister.record.store import is_run_id
from agister.web.a2a import commands
from agister.web.a2a.card import extended_card
from agister.web.a2a.tasks import task_of
from agister.web.api.a2a import peer_of
from agister.web.auth import is_still_active
from agister.web.errors import START_OPTIONS, failure_of
from agister.web.site import Site
from agister.web.tokens import Token

_MAX_WAIT = 600  # seconds for which a blocking message waits
_POLL = 0.1
_PAGE_SIZE = 50
_LIVE_STATES = (types.TaskState.TASK_STATE_WORKING, types.TaskState.TASK_STATE_INPUT_REQUIRED)
_Result = TypeVar("_Result")


class RunHandler(RequestHandler):
    """Answers one request."""

    def __init__(self, site: Site, token: Token | None, address: str, receive: Receive) -> None:
        self.forbidden: str | None = None  # why, if the token may not do what was asked
        self._site, self._token, self._address, self._receive = site, token, address, receive

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        task = await self._send(params, context)
        if not params.configuration.return_immediately:
            hung_up = asyncio.ensure_future(self._receive())  # the body is read, so only that comes
            try:
                async for task in self._changes(task.id, _MAX_WAIT, hung_up.done):  # noqa: B020
                    if task.status.state != types.TaskState.TASK_STATE_WORKING:
                        break
            finally:
                hung_up.cancel()
        return apply_history_length(task, params.configuration)

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        task = await self._send(params, context)
        yield apply_history_length(task, params.configuration)
        async for event in self._updates(task, until_waiting=True):
            yield event

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        task = await self._do(self._task, params.id)
        if task.status.state not in _LIVE_STATES:
            raise errors.UnsupportedOperationError(f"task {task.id} has ended; get it instead")
        yield task
        async for event in self._updates(task, until_waiting=False):
            yield event

    async def on_get_task(
        self, params: types.GetTaskRequest, context: ServerCallContext
    ) -> types.Task:
        validate_history_length(params)
        return apply_history_length(await self._do(self._task, params.id), params)

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> types.Task:
        call = A2aCall(peer=peer_of(self._token), method=context.state["method"])
        run_id = await self._do(commands.cancel, self._site, self._token, params.id, call)
        return await self._do(self._task, run_id)

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        size = params.page_size if params.HasField("page_size") else _PAGE_SIZE
        validate_page_size(size)
        validate_history_length(params)
        if params.page_token and not is_run_id(params.page_token):
            raise errors.InvalidParamsError("the pageToken is none that this server gave")
        every = await self._do(commands.matching_runs, self._site, params)
        left = [each for each in every if not params.page_token or each < params.page_token]
        tasks = [await self._do(self._task, run_id) for run_id in left[:size]]
        for task in () if params.include_artifacts else tasks:
            task.ClearField("artifacts")
        return types.ListTasksResponse(
            tasks=[apply_history_length(task, params) for task in tasks],
            next_page_token=left[size - 1] if len(left) > size else "",
            page_size=size,
            total_size=len(every),
        )

    async def on_get_extended_agent_card(
        self, params: types.GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> types.AgentCard:
        return await self._do(extended_card, self._site, self._address)

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def _send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task:
        validate_history_length(params.configuration)
        peer, method = peer_of(self._token), context.state["method"]
        call = A2aCall(peer=peer, method=method, message_id=params.message.message_id)
        run_id = await self._do(commands.send, self._site, self._token, params, call)
        return await self._do(self._task, run_id)

    def _task(self, task_id: str) -> types.Task:
        run_id = commands.existing_run(self._site, task_id)
        return task_of(self._site.store.read(run_id), self._address)

    async def _updates(self, task: types.Task, *, until_waiting: bool) -> AsyncGenerator[Event]:
        """Yield each new status, and the artifacts before the last."""
        ids: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
        was = task.status
        async for now in self._changes(task.id):
            has_ended = now.status.state not in _LIVE_STATES
            is_last = has_ended or (
                until_waiting and now.status.state != types.TaskState.TASK_STATE_WORKING
            )
            for artifact in now.artifacts if has_ended else ():
                yield types.TaskArtifactUpdateEvent(**ids, artifact=artifact, last_chunk=True)
            if is_last or (now.status.state, now.status.message.parts) != (
                was.state,
                was.message.parts,
            ):
                yield types.TaskStatusUpdateEvent(**ids, status=now.status)
            if is_last:
                return
            was = now.status

    async def _changes(
        self, run_id: str, seconds: float = math.inf, is_unwanted: Callable[[], bool] = bool
    ) -> AsyncGenerator[types.Task]:
        """Yield the task as its log grows, until the time, the token or the server ends."""
        site, deadline = self._site, time.monotonic() + seconds
        reader, seen = LogReader(site.store.folder(run_id)), None

        def read() -> types.Task:
            record = reader.record() if site.store.is_live(run_id) else None
            is_live = record is not None and record.status in LIVE
            return task_of(record, self._address) if record and is_live else self._task(run_id)

        while time.monotonic() < deadline and not (site.closing.is_set() or is_unwanted()):
            if not is_still_active(site, self._token):
                return
            if (state := (site.store.is_live(run_id), reader.stamp())) != seen:
                seen = state
                yield await self._do(read)
            await asyncio.sleep(_POLL)

    async def _do(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        """Run a blocking function, and turn its failure into one of the protocol's."""
        try:
            return await asyncio.to_thread(work, *arguments)
        except errors.A2AError:
            raise
        except Exception as error:
            status, failure = failure_of(error, START_OPTIONS)
            message, field = failure.error.message, failure.error.field
            if isinstance(error, AgisterError) and field == "Authorization":
                self.forbidden = message
            kind = errors.InternalError if status >= 500 else errors.InvalidParamsError
            raise kind(message, {"field": field} if field else None) from None
