"""A fake `claude` and `codex` that answers validly, and writes hello.txt when allowed to.

It runs as a script. A judge gives `$NOTES/judgement.json` as its answer, if that file exists.
"""

import json
import os
import shlex
import sys
from itertools import pairwise
from pathlib import Path

VERSIONS = {"claude": "2.1.358 (Claude Code)", "codex": "codex-cli 0.177.3"}
SESSION = "11111111-1111-4111-8111-111111111111"


def install(box, *names):
    """Put the named CLIs, and `agister` itself, on the box's PATH."""
    for name in names:
        box.program(name, f'exec {shlex.join([sys.executable, "-IS", __file__, name])} "$@"')
    box.program("agister", f'exec {shlex.quote(sys.executable)} -m agister "$@"')


def smallest(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return smallest(schema["anyOf"][-1])
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "object":
        return {name: smallest(inner) for name, inner in schema["properties"].items()}
    return {"array": [], "string": "Fine.", "boolean": True, "null": None}.get(kind, 1)


def answer(schema):
    chosen = Path(os.environ["NOTES"], "judgement.json")
    if schema and "verdict" in schema["properties"] and chosen.exists():
        return chosen.read_text()
    return json.dumps(smallest(schema)) if schema else "Done."


def claude(options):
    usage = {"model": {"inputTokens": 100, "outputTokens": 20, "costUSD": 0.01}}
    text = answer(json.loads(options.get("--json-schema", "null")))
    yield {"type": "system", "subtype": "init", "session_id": SESSION, "model": "model"}
    yield {
        "type": "result",
        "is_error": False,
        "result": text,
        "model_usage_since_last_result": usage,
    }


def codex(options):
    path = options.get("--output-schema")
    text = answer(path and json.loads(Path(path).read_text()))
    yield {"type": "thread.started", "thread_id": SESSION}
    yield {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": text}}
    yield {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 20}}


def main(name, *arguments):
    if arguments == ("--version",):
        print(VERSIONS[name])
        return
    if arguments[0] == "sandbox":
        return
    options = dict(pairwise(arguments))
    Path(os.environ["NOTES"], os.environ["AGISTER_STEP"].replace("/", ".")).write_bytes(
        sys.stdin.buffer.read()
    )
    if "Write" in options.get("--tools", "") or options.get("-s") == "workspace-write":
        Path("hello.txt").write_text("hello\n")
    for event in {"claude": claude, "codex": codex}[name](options):
        print(json.dumps(event))


if __name__ == "__main__":
    main(*sys.argv[1:])
