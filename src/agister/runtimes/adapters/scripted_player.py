"""The child process of the scripted runtime. It runs as a script, on the standard library alone."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def edit(path: Path, content: str | None) -> bool:
    if not path.resolve().is_relative_to(Path.cwd()):
        return False
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
    return True


def ask(tool: str, name: str, content: str | None) -> dict[str, Any]:
    """Return the arguments with which the engine lets an edit be made, or none."""
    arguments = {"path": name} if content is None else {"path": name, "content": content}
    print(json.dumps({"asks": tool, "arguments": arguments}), flush=True)
    answer = json.loads(sys.stdin.readline() or "null")
    fits = answer and all(isinstance(answer.get(key), str) for key in arguments)
    return {key: answer[key] for key in arguments} if fits else {}


def play(scene: dict[str, Any]) -> None:
    print(json.dumps({"started": True}), flush=True)
    edits = [*scene.get("write", {}).items(), *((name, None) for name in scene.get("delete", []))]
    pause = scene.get("delay", 0) / (len(edits) + 1)
    for path, text in edits:
        time.sleep(pause)
        name, content, allowed = path, text, scene["may_write"]
        tool = "delete" if content is None else "write"
        if allowed and scene["asks"]:
            answer = ask(tool, name, content)
            allowed, name, content = bool(answer), answer.get("path", name), answer.get("content")
        try:
            allowed = allowed and edit(Path(name), content)
        except (OSError, ValueError, RuntimeError) as error:
            sys.exit(f"cannot {tool} {name} ({getattr(error, 'strerror', error)})")
        print(json.dumps({"tool": tool, "path": name, "done": allowed}), flush=True)
    time.sleep(pause)


def stand_in_for_command(scene: dict[str, Any]) -> None:
    for name, content in (*scene["write"].items(), *((name, None) for name in scene["delete"])):
        edit(Path(name), content)
    sys.stdout.buffer.write(scene["stdout"].encode())
    sys.stderr.buffer.write(scene["stderr"].encode())
    sys.exit(scene["exit_code"])


if __name__ == "__main__":
    script = json.loads(Path(sys.argv[1]).read_bytes())
    (stand_in_for_command if "exit_code" in script else play)(script)
