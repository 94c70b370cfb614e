"""Read a document from the web off the event loop, and within a time limit.

A thread cannot be stopped, so whatever could keep a parser busy for long is read by a child
process: this module, run as a program.
"""

import asyncio
import resource
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE

import msgspec

from agister.common.errors import AgisterError, BadValue
from agister.common.threads import in_thread
from agister.research.extract import PDF, Extracted, extract

SECONDS = 60.0
_SMALL = 128 * 1024  # even a small PDF can unpack to any size
_MAX_MEMORY = 2 * 1024**3


class _Answer(msgspec.Struct):
    read: Extracted | None = None
    cause: str = ""
    fix: str = ""
    is_bad_value: bool = False


async def read_document(
    data: bytes, media_type: str, charset: str | None, seconds: float = SECONDS
) -> Extracted:
    """As `extract`, and with the same errors."""
    if media_type != PDF and len(data) <= _SMALL:
        return await in_thread(lambda: extract(data, media_type, charset))
    # -P keeps the current directory, which is the user's repository, out of the child's imports.
    argv = (sys.executable, "-P", "-m", __name__, media_type, charset or "")
    child = await asyncio.create_subprocess_exec(*argv, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        async with asyncio.timeout(seconds):
            printed, _ = await child.communicate(data)
    except TimeoutError:
        raise BadValue(f"could not be read within {seconds:g} s", "use a smaller one") from None
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    try:
        answer = msgspec.msgpack.decode(printed, type=_Answer)
    except msgspec.DecodeError:
        raise BadValue("made its parser fail", "use another copy of it") from None
    if answer.read is None:
        raise (BadValue if answer.is_bad_value else AgisterError)(answer.cause, answer.fix)
    return answer.read


def _main(media_type: str, charset: str) -> None:
    # The limit on CPU ends this process even if its parent was killed.
    for limit, most in (resource.RLIMIT_CPU, int(SECONDS) + 5), (resource.RLIMIT_AS, _MAX_MEMORY):
        with suppress(ValueError, OSError):  # it is lower already, or macOS has no such limit
            resource.setrlimit(limit, (most, most))
    try:
        answer = _Answer(extract(sys.stdin.buffer.read(), media_type, charset or None))
    except BadValue as error:
        answer = _Answer(None, error.cause, error.fix, is_bad_value=True)
    except AgisterError as error:
        answer = _Answer(None, error.cause, error.fixes[0].text)
    sys.stdout.buffer.write(msgspec.msgpack.encode(answer))


if __name__ == "__main__":
    _main(*sys.argv[1:])
