"""An Agent Client Protocol agent that plays $NOTES/script, and logs its input to $NOTES/heard."""

import json
import os
import sys
from pathlib import Path

NOTES = Path(os.environ["NOTES"])
SCRIPT = json.loads((NOTES / "script").read_text())


def send(message):
    print(message if isinstance(message, str) else json.dumps(message), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with (NOTES / "heard").open("a") as heard:
        heard.write(line)
    return json.loads(line)


def play(messages):
    for message in messages:
        if message == "exit":
            sys.exit("it broke")
        send(message)
        if isinstance(message, dict) and "id" in message:
            receive()


while request := receive():
    method = request["method"]
    if method == "session/prompt":
        play(SCRIPT["turns"][(NOTES / "heard").read_text().count('"session/prompt"') - 1])
    if method == "session/load":
        play(SCRIPT["turns"][0])
    send({"id": request["id"], **SCRIPT["replies"].get(method, {"result": {}})})
