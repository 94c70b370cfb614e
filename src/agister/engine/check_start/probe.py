"""Ask a program a question through the executor, where there is no run and no event loop."""

import asyncio

from agister.common.processes.blocking import raise_if_told_to_stop
from agister.engine.check_start.model import ProbeResult
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.supervisor.process import Program


def probe_outside_a_run(program: Program, seconds: float) -> ProbeResult | None:
    """Wait for `Programs.probe`. Raises Stopped after a stop request, as git does."""
    return asyncio.run(_probe(program, seconds))


async def _probe(program: Program, seconds: float) -> ProbeResult | None:
    limits = Limits()
    answer = asyncio.ensure_future(Programs(program.cwd).probe(program, seconds, limits))
    try:
        await asyncio.wait([answer], timeout=1)  # the grace that `stopping_when` gives a program
        while not answer.done():
            raise_if_told_to_stop()
            await asyncio.wait([answer], timeout=0.1)
    finally:
        limits.stop(None)
        await answer
    return answer.result()
