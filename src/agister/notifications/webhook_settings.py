"""The webhooks that the user wrote in home. No repository and no request can add one."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import urlsplit

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.notifications.inbox import GoalEventType, RunEventType, id_of
from agister.settings.files import DOCUMENT_SUFFIXES, Ref, header_problems, parse, read_source
from agister.settings.formats.base import Duration, Pause
from agister.settings.parse.convert import Converter
from agister.settings.problems import UnreadableSettings

_NAME = "webhooks"
_DEFAULT_WAITS = (5.0, 30.0, 300.0, 1800.0)  # before each retry
_MAX_RETRIES, _MAX_WAIT, _MAX_TIMEOUT = 10, 86_400, 300
_MIN_KEY_BYTES = 16


class _Webhook(Struct, kw_only=True):
    url: str
    secret_env: str
    events: list[Literal[RunEventType, GoalEventType]] | None = None
    timeout: Duration | None = None
    retry_after: list[Pause] | None = None


class _WebhooksFile(Struct, kw_only=True):
    schema: str | None = None
    webhooks: list[_Webhook] = []


class Hook:
    def __init__(self, written: _Webhook) -> None:
        self.url, self.id = written.url, id_of(written.url)
        # The only part of the URL that is shown, as many services put a secret in the path.
        self.host = urlsplit(written.url).netloc
        self.key = _key_of(os.environ[written.secret_env])
        self.events = written.events or get_args(RunEventType)
        self.timeout = written.timeout or 10
        self.waits = _DEFAULT_WAITS if written.retry_after is None else written.retry_after


def load_hooks(home: Path) -> list[Hook]:
    """Read the webhooks, and take their secrets out of the environment, away from agents."""
    paths = [path for end in DOCUMENT_SUFFIXES if os.path.lexists(path := home / f"{_NAME}{end}")]
    if len(paths) > 1:
        raise AgisterError(f"{paths[1]} repeats {paths[0].name}; keep one of them")
    written = _read(paths[0]) if paths else []
    hooks = list(map(Hook, written))
    for each in written:
        os.environ.pop(each.secret_env, None)
    return hooks


def _read(path: Path) -> list[_Webhook]:
    converter = Converter()
    try:
        node = parse(read_source(path, "home"), converter.problems)
    except UnreadableSettings as error:
        raise AgisterError(str(error.problem)) from None
    converter.problems += header_problems(node, Ref(_NAME, _NAME))
    document: _WebhooksFile = converter.convert(node, _WebhooksFile)
    if not converter.problems:
        for index, each in enumerate(document.webhooks):
            for field, message, fix in _faults(each, document.webhooks[:index]):
                where = (_NAME, index, field)
                converter.problems.append(node.nearest(where).problem(where, message, fix))
    if converter.problems:
        raise AgisterError("\n".join(map(str, converter.problems)))
    return document.webhooks


def _faults(hook: _Webhook, earlier: list[_Webhook]) -> Iterator[tuple[str, str, str]]:
    """Yield each fault's field, cause and fix, never quoting a text that may hold a secret."""
    if not _is_usable(hook.url):
        yield "url", "is not usable", "write http(s)://host/path in ASCII, with no user or space"
    elif any(other.url == hook.url for other in earlier):
        yield "url", "repeats an earlier one", "list all its events in one entry"
    if not (secret := os.environ.get(hook.secret_env)):
        fix = "give the name of a variable, and export the secret in it before the server starts"
        yield "secret_env", "names no variable that is set", fix
    elif len(_key_of(secret)) < _MIN_KEY_BYTES:
        fix = f"use {_MIN_KEY_BYTES} bytes or more, as plain text or as whsec_ and base64"
        yield "secret_env", f"the secret in {hook.secret_env} is too short or malformed", fix
    if hook.events == []:
        yield "events", "is empty", "name some, or leave it out for all"
    if (hook.timeout or 0) > _MAX_TIMEOUT:
        yield "timeout", "is too long", "give at most 5m"
    waits = hook.retry_after or []
    if len(waits) > _MAX_RETRIES or any(wait > _MAX_WAIT for wait in waits):
        yield "retry_after", "is too long", f"give at most {_MAX_RETRIES} waits, of at most 24h"


def _is_usable(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        has_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
        return has_host and "@" not in parts.netloc and bool(re.fullmatch(r"https?://[!-~]+", url))
    return False


def _key_of(secret: str) -> bytes:
    """Decode a secret. Standard Webhooks writes a key as `whsec_` and base64."""
    if not secret.startswith("whsec_"):
        return os.fsencode(secret)
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    return b""
