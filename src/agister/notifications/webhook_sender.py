"""Deliver notifications to webhooks. Pending deliveries are in the inbox, and outlive a server."""

import asyncio
import base64
import hmac
import os
import ssl
import time
from collections.abc import Sequence
from functools import cache

import anyio.lowlevel
import httpx
import msgspec
from msgspec.structs import replace

from agister.common.errors import reason
from agister.common.text import count
from agister.common.version import VERSION
from agister.notifications.inbox import MAX_KEPT, Delivery, Inbox, Notification, State, id_of, warn
from agister.notifications.webhook_settings import Hook
from agister.record.log.codec import now

_CLAIM_GRACE = 5  # seconds past its timeout before another server may repeat an attempt
_ORPHAN_LIFETIME = 7 * 86_400  # seconds for which a delivery waits for a hook that no server has
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError)


def queue(state: State, hooks: Sequence[Hook], about: Notification) -> None:
    known, moment = {hook.id for hook in hooks}, time.time()
    state.deliveries = [
        d for d in state.deliveries if d.hook in known or d.due > moment - _ORPHAN_LIFETIME
    ]
    for hook in (hook for hook in hooks if about.type in hook.events):
        name = f"msg_{id_of(about.id, hook.id)}"
        state.deliveries.append(Delivery(id=name, hook=hook.id, about=about, due=moment))
        if len(pending := _pending(state, hook)) > MAX_KEPT:
            _give_up(state, hook, pending[0], f"{MAX_KEPT} newer ones are waiting")


def deliver_due(inbox: Inbox, hook: Hook) -> None:
    """Attempt each of the hook's deliveries that is due. Raises OSError from the inbox."""
    while _first_due(inbox.read(), hook) and (delivery := _claim(inbox, hook)):
        failure = _attempt(hook, delivery)
        with inbox.changing() as state:
            stored = next((d for d in state.deliveries if d.id == delivery.id), None)
            if stored is None:
                continue
            if failure is None:
                state.deliveries.remove(stored)
            elif stored.attempts > len(hook.waits):
                _give_up(state, hook, stored, failure)
            else:
                stored.due = time.time() + hook.waits[stored.attempts - 1]


def _pending(state: State, hook: Hook) -> list[Delivery]:
    return [delivery for delivery in state.deliveries if delivery.hook == hook.id]


def _first_due(state: State, hook: Hook) -> Delivery | None:
    return next((each for each in _pending(state, hook) if each.due <= time.time()), None)


def _claim(inbox: Inbox, hook: Hook) -> Delivery | None:
    """Take the next due delivery, and postpone it so that no other server attempts it too."""
    with inbox.changing() as state:
        while delivery := _first_due(state, hook):
            if delivery.attempts <= len(hook.waits):
                delivery.attempts += 1
                delivery.due = time.time() + hook.timeout + _CLAIM_GRACE
                return delivery
            _give_up(state, hook, delivery, "the server stopped during the last one")
    return None


def _give_up(state: State, hook: Hook, delivery: Delivery, why: str) -> None:
    about, tries = delivery.about, count(delivery.attempts, "attempt")
    message = f"{about.type} did not reach the webhook at {hook.host} in {tries} ({why})"
    subject = f"goal {about.goal_id}" if about.goal_id else f"run {about.run_id}"
    warn(f"{subject}: {message}")
    state.deliveries.remove(delivery)
    failed = replace(about, id=id_of(delivery.id), type="webhook.failed", time=now())
    state.notifications.append(replace(failed, message=message, step=None, read=False))


def _attempt(hook: Hook, delivery: Delivery) -> str | None:
    """Post the delivery once. Return why it failed, or None."""
    data, timestamp = msgspec.to_builtins(delivery.about), str(int(time.time()))
    del data["read"]
    payload = {"type": data.pop("type"), "timestamp": data.pop("time"), "data": data}
    body = msgspec.json.encode(payload)
    signature = hmac.digest(hook.key, f"{delivery.id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"agister/{VERSION}",
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        status = asyncio.run(_post(hook, body, headers))
    except TimeoutError:
        return "it did not answer in time"
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        return _reason_of(error)
    return None if 200 <= status < 300 else f"it answered {status}"


async def _post(hook: Hook, body: bytes, headers: dict[str, str]) -> int:
    """Return the answer's status. Follow no redirect, use no proxy, and read no body."""
    await anyio.lowlevel.checkpoint()  # load httpx's I/O backend before the clock starts
    # httpx's own timeouts start again with each byte, so one deadline covers the whole exchange.
    async with (
        httpx.AsyncClient(verify=_system_trust(), trust_env=False, timeout=None) as client,
        asyncio.timeout(hook.timeout),
        client.stream("POST", hook.url, content=body, headers=headers) as response,
    ):
        return response.status_code


_system_trust = cache(ssl.create_default_context)


def _reason_of(error: BaseException) -> str:
    """Return the system's reason behind a failure. httpx's own words may quote the secret URL."""
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause.exceptions[0] if isinstance(cause, ExceptionGroup) else cause)
    for cause in reversed(causes):
        if isinstance(cause, ConnectionError) and cause.errno:
            return os.strerror(cause.errno).lower()
        if isinstance(cause, OSError) and not isinstance(cause, _WOULD_BLOCK):
            return reason(cause)
    return "its answer was not HTTP"
