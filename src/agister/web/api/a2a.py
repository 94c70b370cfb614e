"""Take a message for a run's members in the form that A2A gives it."""

from typing import Annotated, Any, Literal
from uuid import uuid4

from litestar.params import FromPath
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.operations.a2a.messages import send_message
from agister.record.redact import redacted
from agister.record.request import A2aCall
from agister.web.api.openapi import action_route
from agister.web.auth import AnyRequest
from agister.web.site import TheSite
from agister.web.tokens import Token


class A2aPart(Struct, kw_only=True):
    kind: Literal["text"] = "text"
    text: str


class A2aMessage(Struct, kw_only=True, rename="camel"):
    kind: Literal["message"] = "message"
    role: Literal["user", "ROLE_USER"] = "user"
    parts: list[A2aPart]
    message_id: Annotated[str | None, Meta(description="The same id is delivered once")] = None
    task_id: Annotated[str | None, Meta(description="The run's id")] = None
    metadata: Annotated[dict[str, Any] | None, Meta(description="`to` names a member")] = None


class A2aParams(Struct, kw_only=True):
    message: Annotated[A2aMessage, Meta(description="Text `parts`, and `metadata.to`")]
    metadata: dict[str, Any] | None = None


def peer_of(token: Token | None) -> str:
    """Name a caller for the ledger."""
    return f"{token.name} ({token.id})" if token else "the server's token"


@action_route("/runs/{run_id:str}/a2a", status_code=202)
def message_members(
    site: TheSite, request: AnyRequest, run_id: FromPath[str], data: A2aParams
) -> A2aMessage:
    """Send a message to one member of a live council, by name or role, or to all."""
    run_id, message = site.run_id(run_id), data.message
    if message.task_id not in (None, run_id):
        raise AgisterError("the taskId is another run's", "leave it out", field="message.taskId")
    message_id = str(uuid4()) if message.message_id is None else message.message_id
    call = A2aCall(peer=peer_of(request.auth), method="message/send", message_id=message_id)
    text = "\n\n".join(part.text for part in message.parts)
    to = ((data.metadata or {}) | (message.metadata or {})).get("to")
    member = send_message(site.store, run_id, call, text, to)
    parts, metadata = [A2aPart(text=text)], {"to": member or "council"}
    recorded = A2aMessage(parts=parts, message_id=message_id, task_id=run_id, metadata=metadata)
    return redacted(recorded)
