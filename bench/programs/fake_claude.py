"""Prints about as many bytes of Claude Code's stream-json as it is asked to, in tool calls.

Each call is a remark, a Read and the 10 kB of source that it returned.
"""

import json
import sys


def line(kind: str, **fields: object) -> bytes:
    return json.dumps({"type": kind, "session_id": "bench", **fields}).encode() + b"\n"


def message(kind: str, **block: object) -> bytes:
    return line(kind, message={"role": kind, "content": [block]})


if "--version" in sys.argv:
    print("2.1.0 (Claude Code)")
    sys.exit()

source = '    total = add(total, prices["item"])  # in cents\n' * 200
call = (
    message("assistant", type="text", text="I will read the next file.")
    + message("assistant", type="tool_use", id="%d", name="Read", input={"file_path": "a.py"})
    + message("user", type="tool_result", tool_use_id="%d", content=source)
)
sys.stdin.buffer.read()
out = sys.stdout.buffer
out.write(line("system", subtype="init"))
for number in range(int(sys.argv[1]) // len(call) + 1):
    out.write(call % (number, number))
out.write(line("result", subtype="success", is_error=False, result="printed it all"))
