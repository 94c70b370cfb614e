"""A `claude` that talks to its first MCP server, and then answers with $NOTES/answer.

$NOTES/batches lists batches of requests. All of one batch are open at once, and replies go
to $NOTES/replies. A request that is text is sent as it is. None waits for the id `abandoned`.
"""

import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

NOTES = Path(os.environ["NOTES"])
CLIENT = {"name": "fake", "version": "1"}
INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}


def report(**event):
    print(json.dumps(event), flush=True)


def exchange(server, batch):
    awaited = 0
    for request in batch:
        is_text = isinstance(request, str)
        line = request if is_text else json.dumps({"jsonrpc": "2.0", **request})
        print(line, file=server.stdin, flush=True)
        awaited += is_text or ("id" in request and request["id"] != "abandoned")
    for _ in range(awaited):
        with (NOTES / "replies").open("a") as replies:
            replies.write(server.stdout.readline())


def main():
    if "--version" in sys.argv:
        print("2.1.358 (Claude Code)")
        return
    sys.stdin.read()
    config = json.loads(Path(dict(pairwise(sys.argv))["--mcp-config"]).read_text())
    name, entry = next(iter(config["mcpServers"].items()))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([entry["command"], *entry["args"]], **pipes)
    exchange(server, [{"id": "hello", "method": "initialize", "params": INITIALIZE}])
    exchange(server, [{"method": "notifications/initialized"}])
    connected = [{"name": name, "status": "connected"}]
    report(type="system", subtype="init", session_id="s", mcp_servers=connected)
    for batch in json.loads((NOTES / "batches").read_text()):
        for call in (each for each in batch if isinstance(each, dict) and "params" in each):
            tool, arguments = call["params"]["name"], call["params"]["arguments"]
            use = {"id": call["id"], "name": f"mcp__{name}__{tool}", "input": arguments}
            report(type="assistant", message={"content": [{"type": "tool_use", **use}]})
        exchange(server, batch)
    report(type="result", is_error=False, result=(NOTES / "answer").read_text(), total_cost_usd=0)


main()
