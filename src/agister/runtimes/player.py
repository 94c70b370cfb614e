"""The child process of the scripted runtime. It runs as a script, on the standard library alone."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def play(scene: dict[str, Any]) -> None:
    print(json.dumps({"started": True}), flush=True)
    edits = [*scene.get("write", {}).items(), *((name, None) for name in scene.get("delete", []))]
    pause = scene.get("delay", 0) / (len(edits) + 1)
    for name, content in edits:
        time.sleep(pause)
        path = Path(name)
        allowed = scene["may_write"] and path.resolve().is_relative_to(Path.cwd())
        if allowed and content is None:
            path.unlink(missing_ok=True)
        elif allowed and content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
        tool = "delete" if content is None else "write"
        print(json.dumps({"tool": tool, "path": name, "done": allowed}), flush=True)
    time.sleep(pause)


if __name__ == "__main__":
    play(json.loads(Path(sys.argv[1]).read_bytes()))
