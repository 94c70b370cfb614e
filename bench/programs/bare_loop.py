"""The floor: a child process and a synced log line for each step. Prints the exit codes."""

import json
import os
import subprocess
import sys
from pathlib import Path

codes = []
with (Path.home() / f"{os.getpid()}.jsonl").open("w") as log:
    for step in range(int(sys.argv[1])):
        codes.append(subprocess.run(["/bin/sh", "-c", "true"], capture_output=True).returncode)
        print(json.dumps({"step": step, "exit_code": codes[-1]}), file=log, flush=True)
        os.fsync(log.fileno())
print(json.dumps(codes))
