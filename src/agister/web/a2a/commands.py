"""What the A2A methods do to runs. Each function blocks, and raises the errors of either side."""

from datetime import UTC, datetime
from typing import Any

from a2a import types
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict

from agister.common.errors import AgisterError
from agister.common.text import shorten
from agister.operations import control
from agister.operations.a2a.messages import TIMEOUT, send_message
from agister.operations.a2a.starting import body_of, options_in, start_task
from agister.record.index.entries import Entry
from agister.record.index.query import find_runs
from agister.record.mailbox import ControlMessage
from agister.record.request import A2aCall
from agister.record.store import is_run_id
from agister.web.a2a.tasks import context_of, state_of
from agister.web.scopes import require_also, require_steering
from agister.web.site import Site
from agister.web.tokens import Token


def existing_run(site: Site, task_id: str) -> str:
    """Require a run's whole id. A part of one, or `last`, could come to mean another run."""
    if not (is_run_id(task_id) and site.store.folder(task_id).is_dir()):
        raise errors.TaskNotFoundError(f"there is no task {shorten(task_id, 60)!r}")
    return task_id


def send(site: Site, token: Token | None, params: types.SendMessageRequest, call: A2aCall) -> str:
    """Start a run, or pass the message to the one that it names. Return the run's id."""
    require_also(token, "runs:write", "sending a message")
    message = params.message
    if params.configuration.HasField("task_push_notification_config"):
        raise errors.PushNotificationNotSupportedError
    if message.role != types.Role.ROLE_USER:
        raise AgisterError("the message's role must be the user's", field="message.role")
    text, data = _content(message)
    metadata = _plain(params.metadata) | _plain(message.metadata)
    if not message.task_id:
        body = body_of(site, text, options_in(metadata) | data, message.context_id)
        return start_task(site, body, call, may_widen=token is None)
    run_id = existing_run(site, message.task_id)
    require_steering(site, token, run_id)
    if data:
        raise errors.ContentTypeNotSupportedError("a task under way takes only text")
    if message.context_id not in ("", context_of(site.store.read(run_id))):
        raise AgisterError("the contextId is not this task's", "leave it out", field="contextId")
    try:
        send_message(site.store, run_id, call, text, metadata.get("to"))
    except control.OrderRefused as refusal:
        if refusal.category == "conflict":
            raise errors.UnsupportedOperationError(refusal.cause) from None
        raise
    return run_id


def cancel(site: Site, token: Token | None, task_id: str, call: A2aCall) -> str:
    """Cancel a run, and wait for its end. One that is cancelled already stays so."""
    run_id = existing_run(site, task_id)
    require_steering(site, token, run_id)
    try:
        control.deliver(site.store, run_id, ControlMessage("cancel", a2a=call), TIMEOUT)
    except control.OrderRefused as refusal:
        record = site.store.read(run_id)
        if state_of(record.status, record.result.error) != "TASK_STATE_CANCELED":
            raise errors.TaskNotCancelableError(refusal.cause) from None
    return run_id


def matching_runs(site: Site, params: types.ListTasksRequest) -> list[str]:
    """List the ids of the runs that fit, newest first."""
    if params.status not in types.TaskState.values():
        raise errors.InvalidParamsError(f"there is no status {params.status}")
    state = types.TaskState.Name(params.status) if params.status else None
    since = params.status_timestamp_after.ToDatetime(UTC)

    def fits(entry: Entry) -> bool:
        return (
            entry.timing is not None
            and params.context_id in ("", context_of(entry))
            and state in (None, state_of(entry.status, entry.error))
            and datetime.fromisoformat(entry.timing.ended or entry.timing.started) >= since
        )

    return [entry.run_id for entry in find_runs(site.store).entries if fits(entry)]


def _content(message: types.Message) -> tuple[str, dict[str, Any]]:
    """Return the message's text, and the fields in its data parts."""
    texts: list[str] = []
    fields: dict[str, Any] = {}
    for part in message.parts:
        if part.HasField("text"):
            texts.append(part.text)
        elif part.data.HasField("struct_value"):
            fields |= _plain(part.data.struct_value)
        else:
            raise errors.ContentTypeNotSupportedError("a part must be text or a JSON object")
    return "\n\n".join(texts), fields


def _plain(struct: Any) -> dict[str, Any]:
    """Convert a protobuf struct, in which a whole number has become a float."""

    def whole(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: whole(item) for name, item in value.items()}
        if isinstance(value, list):
            return [whole(item) for item in value]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    try:
        return dict(whole(MessageToDict(struct)))
    except ValueError:
        raise errors.InvalidParamsError("a number in the message is not finite") from None
