"""A `claude` that asks about the calls in $NOTES/calls, and logs the answers to $NOTES/answers.

The calls come in batches. All the calls of one batch are open at once.
"""

import json
import os
import sys
from pathlib import Path

NOTES = Path(os.environ["NOTES"])
SESSION = "11111111-1111-4111-8111-111111111111"


def send(**message):
    print(json.dumps(message), flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


if "--version" in sys.argv:
    print("2.1.0 (Claude Code)")
    sys.exit()
send(
    type="control_response", response={"subtype": "success", "request_id": receive()["request_id"]}
)
receive()
send(type="system", subtype="init", session_id=SESSION, model="canned")
for batch in json.loads((NOTES / "calls").read_text()):
    for name, arguments in batch.items():
        call = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": name}
        request = {"subtype": "hook_callback", "input": call}
        send(type="control_request", request_id=name, request=request)
    for _ in batch:
        response = receive()["response"]
        with (NOTES / "answers").open("a") as answers:
            output = response["response"].get("hookSpecificOutput", {})
            print(json.dumps([response["request_id"], output]), file=answers)
send(type="result", subtype="success", is_error=False, result="done", total_cost_usd=0)
