"""Find out whether a sandbox can start, by starting one."""

import asyncio
import tempfile
from pathlib import Path

from agister.common.errors import reason
from agister.common.files import MIB
from agister.supervisor.capture import BoundedLog
from agister.supervisor.confinement import Confinement, SandboxError
from agister.supervisor.executor import Executor
from agister.supervisor.process import Program

_SECONDS = 30
_FIX = "check that /bin/sh works, and that the machine is not overloaded"


async def why_unavailable(
    executor: Executor, run_id: str, stop: asyncio.Event, *, network: bool, memory: bool, pids: bool
) -> tuple[str, str] | None:
    """Return a cause and a fix, or None if such a sandbox starts or `stop` comes first."""
    output = BoundedLog()
    try:
        with tempfile.TemporaryDirectory(prefix="agister-probe-") as temp:
            confinement = Confinement(
                Path(temp),
                domains=["probe.invalid"] if network else [],  # never asked for
                memory=1024 * MIB if memory else None,
                pids=64 if pids else None,
            )
            program = Program(["/bin/sh", "-c", ":"], Path(temp), {}, confinement=confinement)
            async with asyncio.timeout(_SECONDS):
                ended = await executor.run(program, run_id, stop, output.feed, None)
    except SandboxError as error:
        return error.cause, error.fix
    except TimeoutError:
        return f"the sandbox did not start in {_SECONDS} s", _FIX
    except OSError as error:
        return f"the sandbox cannot start a shell ({reason(error)})", _FIX
    if ended.code == 0 or ended.stopped:
        return None
    return f"a shell in the sandbox ended with status {ended.code}: {output.text().strip()}", _FIX
