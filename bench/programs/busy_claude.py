"""Prints Claude Code's stream-json for so many tool calls, with so many seconds between them."""

import json
import sys
import time


def say(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, "session_id": "bench", **fields}), flush=True)


def message(kind: str, **block: object) -> None:
    say(kind, message={"role": kind, "content": [block]})


if "--version" in sys.argv:
    print("2.1.0 (Claude Code)")
    sys.exit()

calls, pause = int(sys.argv[1]), float(sys.argv[2])
sys.stdin.buffer.read()
say("system", subtype="init")
for number in range(calls):
    given = {"command": f"pytest tests/test_{number}.py"}
    message("assistant", type="tool_use", id=f"call-{number}", name="Bash", input=given)
    message("user", type="tool_result", tool_use_id=f"call-{number}", content="passed")
    if pause:
        time.sleep(pause)
say("result", subtype="success", is_error=False, result="done")
