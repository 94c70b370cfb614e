"""A fake `claude` or `codex` that replays what the real one printed.

The captures are from Claude Code 2.1.358 and Codex 0.177.3, less the fields that nothing reads.
"""

import json
from pathlib import Path

CAPTURES = Path(__file__).parents[2] / "runtimes" / "captures"
RUNTIMES = {"claude": "claude-code", "codex": "codex"}
VERSIONS = {"claude": "2.1.358 (Claude Code)", "codex": "codex-cli 0.177.3"}


def capture(cli, name):
    return [*map(json.loads, (CAPTURES / cli / f"{name}.jsonl").read_text().splitlines())]


def replay(box, cli, *turns, then="", version=None, agent=None, **process):
    """Define workflow `w` on a CLI that prints a capture or a list of events, then runs `then`."""
    for number, turn in enumerate(turns, 1):
        events = capture(cli, turn) if isinstance(turn, str) else turn
        (box.notes / f"events-{number}").write_text("".join(f"{json.dumps(e)}\n" for e in events))
    box.program(
        cli,
        f"""
        [ "$1" = --version ] && echo "{version or VERSIONS[cli]}" && exit
        [ "$1" = sandbox ] && exit
        n=1; while [ -e "$NOTES/message-$n" ]; do n=$((n + 1)); done
        cat > "$NOTES/message-$n"
        printf '%s\\n' "$@" > "$NOTES/argv-$n"
        env > "$NOTES/env-$n"
        cat "$NOTES/events-$n"
        {then}
        """,
    )
    box.one_call(**process)
    fields = {"runtime": RUNTIMES.get(cli, cli), "capacity_waits": [], **(agent or {})}
    box.settings({"agents/a.yaml": fields})


def argv(box, turn=1):
    return (box.notes / f"argv-{turn}").read_text().splitlines()


def values(words, flag):
    return [words[index + 1] for index, word in enumerate(words) if word == flag]
