"""What leaves a run by a card, a diff, a trace, a tool or a page is redacted again."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from agister.common.scrubbing import Scrubber, given_secrets
from agister.record.log.codec import EVENTS
from agister.record.request import Request

_LONGEST_START = 64 * 1024 * 1024


class _Start(msgspec.Struct):
    request: Request


def scrubber_of(*requests: Request) -> Scrubber:
    """It also knows the params and metadata that these requests give under a secret's name."""
    given = (named for request in requests for named in (request.params, request.metadata))
    return Scrubber(os.environ, {secret for named in given for secret in given_secrets(named)})


def scrubber_in(folder: Path) -> Scrubber:
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        if (folder / EVENTS).is_file():
            with (folder / EVENTS).open("rb") as file:
                start = msgspec.json.decode(file.readline(_LONGEST_START), type=_Start)
            return scrubber_of(start.request)
    return scrubber_of()
