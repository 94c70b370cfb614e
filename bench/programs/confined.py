"""Usage: confined.py bare|sandbox COUNT. Runs a program that often, through the local executor."""

import asyncio
import os
import sys
from pathlib import Path

from agister.supervisor.confinement import Confinement
from agister.supervisor.executor import LocalExecutor
from agister.supervisor.process import Program


async def main(mode: str, count: int) -> None:
    home, checkout = Path.home(), Path.cwd()
    (temp := home / "temp").mkdir(exist_ok=True)
    (home / "key").touch()
    writer = Confinement(temp, readable=[checkout / ".git"], writable=[checkout], throwaway=[home])
    argv = ["test", "-e", str(home / "key")]  # which tells whether it was confined
    program = Program(argv, checkout, os.environ, confinement=writer if mode == "sandbox" else None)
    for _ in range(count):
        ended = await LocalExecutor().run(program, "bench", asyncio.Event(), print, None)
        print(ended.code)


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
