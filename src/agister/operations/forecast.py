"""A dry run in a process of its own, since it takes a hold, starts programs and may block."""

import asyncio
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_BUG, EXIT_CODES
from agister.common.text import one_line
from agister.engine.replay.dry_run import Forecast, Forecaster
from agister.record.request import Request

_PATIENCE, _GRACE = 120, 2  # seconds


class _Said(msgspec.Struct):
    forecast: Forecast | None = None
    error: str = ""
    exit_code: int = EXIT_BUG


def forecast_apart(request: Request, home: Path) -> Forecast:
    """Raises AgisterError where `run --dry-run` would print no forecast."""
    said = _ask(msgspec.structs.replace(request, dry_run=True), home)
    if said.forecast is None:
        error = AgisterError(said.error)
        error.exit_code = said.exit_code
        raise error
    return said.forecast


def _ask(request: Request, home: Path) -> _Said:
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__, str(home)]
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", start_new_session=True
    ) as child:
        try:
            out, err = child.communicate(msgspec.json.encode(request), _PATIENCE)
        except subprocess.TimeoutExpired:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE)
            child.kill()
            said = f"the forecast took over {_PATIENCE} s; make it with `agister run --dry-run`"
            return _Said(error=said, exit_code=EXIT_CODES["failed"])
    try:
        return msgspec.json.decode(out, type=_Said)
    except msgspec.DecodeError:
        last_words = one_line(err.decode(errors="replace")[-300:], 300)
        return _Said(error=f"the forecast could not be made: {last_words}")


async def _answer(request: Request, home: Path) -> _Said:
    from agister.engine.runner import Runner

    runner = Runner(request, home, forecaster := Forecaster())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, runner.cancel)
    try:
        return _Said(forecaster.forecast(await runner.run()))
    except AgisterError as error:
        return _Said(error=str(error), exit_code=error.exit_code)


if __name__ == "__main__":
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_answer(asked, Path(sys.argv[1])))))
