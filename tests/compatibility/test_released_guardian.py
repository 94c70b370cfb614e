"""A run of the first release may still be live when Agister is upgraded."""

import subprocess
import sys

from agister.common.processes.process_tree import mark_name

RUN_ID = "20261225T141013Z-b12ce3"


def test_its_guardian_still_starts_by_name_and_ends_the_runs_processes(box):
    marked = box.env | {mark_name(RUN_ID): "1"}
    with subprocess.Popen(["sleep", "100"], env=marked, start_new_session=True) as child:
        try:
            guardian = [sys.executable, "-P", "-m", "agister.supervisor.guardian", RUN_ID]
            subprocess.run(guardian, env=box.env, check=True)

            assert child.wait(30) < 0
        finally:
            child.kill()
