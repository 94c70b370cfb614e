"""Ask a program a question through the executor, where there is no run and no event loop."""

import asyncio

from agister.common.processes.blocking import raise_if_told_to_stop
from agister.engine.check_start.model import ProbeResult
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.sandbox.enclosure import RunSandboxes
from agister.supervisor.process import Program


def probe_outside_a_run(
    program: Program, seconds: float, sandboxes: RunSandboxes | None = None
) -> ProbeResult | None:
    """Wait for `Programs.probe`. Raises Stopped after a stop request, as git does."""
    return asyncio.run(_probe(program, seconds, sandboxes))


async def _probe(
    program: Program, seconds: float, sandboxes: RunSandboxes | None
) -> ProbeResult | None:
    limits, programs = Limits(), Programs(program.cwd)
    if sandboxes:
        programs.sandboxes = sandboxes
    answer = asyncio.ensure_future(
        programs.probe(program, seconds, limits, confine=bool(sandboxes))
    )
    try:
        await asyncio.wait([answer], timeout=1)  # the grace that `stopping_when` gives a program
        while not answer.done():
            raise_if_told_to_stop()
            await asyncio.wait([answer], timeout=0.1)
    finally:
        limits.stop(None)
        await answer
    return answer.result()
