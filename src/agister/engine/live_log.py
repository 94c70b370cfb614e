"""Show the end of a program's output while it runs. Its log is saved only when it has ended."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from agister.common.files import MIB, write_atomically
from agister.common.log_text import TERMINAL_CODE, plain
from agister.common.secrets.redactor import Redactor, assigned_secrets
from agister.record.live_output import LiveOutput, live_folder
from agister.supervisor.capture import MARGIN, BoundedLog

_SECONDS = 0.5
_MAX_READ, _MAX_SHOWN = 64 * 1024, 20_000
_MAX_SEARCHED = MIB  # each time, which takes about 0.1 s
_ENDS_AS_PROGRESS = re.compile(r"(?:(?:^|\s)\.[.FEsxX]*|\.{3}|\s\d+%\]?) ?\Z")
Redact = Callable[[str], str]


@contextmanager
def shown_live(
    scratch: Path, step: str | None, redact: Redact, **logs: BoundedLog
) -> Iterator[None]:
    """Keep a file with the end of each log, named by its kind, for as long as this lasts."""
    loop = asyncio.get_running_loop()
    files = {kind: live_folder(scratch) / f"{os.urandom(8).hex()}.json" for kind in logs}
    written = dict.fromkeys(logs, 0)
    assigned: set[str] = set()  # they stay secret once their lines are no longer among the last
    timer: asyncio.TimerHandle

    def write() -> None:
        nonlocal timer
        timer = loop.call_later(_SECONDS, write)
        for kind, log in logs.items():
            if (size := log.size) > written[kind]:
                assigned.update(_assigned_in(log, size - written[kind]))
                written[kind] = size
                text, is_cut = _end_of(log, redact, Redactor({}, assigned).redact_known)
                with suppress(OSError):  # the run does not depend on it
                    files[kind].parent.mkdir(mode=0o700, exist_ok=True)
                    output = LiveOutput(step, kind, text, size, is_cut)
                    write_atomically(files[kind], msgspec.json.encode(output))

    timer = loop.call_later(_SECONDS, write)
    try:
        yield
    finally:
        timer.cancel()
        for kind in filter(written.get, logs):
            with suppress(OSError):
                files[kind].unlink()


def _assigned_in(log: BoundedLog, new: int) -> set[str]:
    """Return the secrets that are assigned in the lines which the last `new` bytes finish."""
    text = log.last(min(new + MARGIN, _MAX_SEARCHED)).decode(errors="replace")
    lines = text.replace("\r", "\n").rpartition("\n")[0]  # also those that were drawn over
    return assigned_secrets(TERMINAL_CODE.sub("", lines))


def _end_of(log: BoundedLog, redact: Redact, redact_earlier: Redact) -> tuple[str, bool]:
    """Return the last lines, and whether earlier ones are left out.

    Half a secret is not recognised. So an unfinished line waits, unless it ends in dots or a
    percentage, and what follows the cut is dropped once it is redacted.
    """
    data = log.last(_MAX_READ)
    text, is_cut = data.decode(errors="replace"), len(data) == _MAX_READ
    finished = max(text.rfind("\n"), text.rfind("\r")) + 1
    if not _ENDS_AS_PROGRESS.search(plain(text[finished:])[-200:]):
        text = text[:finished]
    if is_cut:
        text = redact(text)[MARGIN:]
    text = redact_earlier(redact(plain(text)))
    if is_cut := is_cut or len(text) > _MAX_SHOWN:
        text = text[-_MAX_SHOWN:]
        text = text.partition("\n")[2] or text
    return text, is_cut
