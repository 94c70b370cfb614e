"""Spoil each file of real runs in every way, and verify must name it."""

import random

import pytest

from agister.archive.verify import verify_run
from support.box import write
from support.control import MENDED, WRITER, ask, command, mend, resume, workflow
from support.runs import LONG
from support.trees import tree

pytestmark = pytest.mark.slow

REPAIRS = 'if [ -e tried ]; then echo ok > fixed; else echo "$AGISTER_STEP" > tried; fi; echo done'


def rich_runs(box):
    box.one_call(
        REPAIRS,
        verify={"command": "echo checking; test -e fixed", "max_attempts": 3},
        workspace=WRITER,
        session="resumable",
    )
    workflow(
        box,
        {"node": "fix", "uses": "process:p", "agent": "a"},
        ask("read", ask="Read ${param.brief}"),
        command("bad", "echo bad > bad.txt; exit 1", on_failure="revert", **WRITER),
        command("gate", f"echo out; echo err >&2; {MENDED}"),
        input={"params": {"brief": {}}},
    )
    failed = box.run("--text", f"brief={LONG}", code=1)
    assert failed.calls["fix"]["turns"][1]["kind"] == "verification_repair"
    mend(box)
    resumed = resume(box)
    box.git("clean", "-fdq")
    reused = box.run("--reuse", resumed.id)
    assert resumed.events("STEP_REUSED")
    assert reused.events("STEP_REUSED")
    return failed.folder, resumed.folder, reused.folder


def spoilt(data, chance, tries):
    yield from (None, data + b"\n", data + b"x")
    for _ in range(tries if data else 0):
        at = chance.randrange(len(data))
        yield data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]
        yield data[:at] + data[at + 1 :]
        yield data[:at]


def rearranged(log):
    lines = log.splitlines(keepends=True)
    for at in range(len(lines)):
        yield b"".join(lines[:at])
        yield b"".join(lines[:at] + lines[at + 1 :])
        if at:
            yield b"".join([*lines[: at - 1], lines[at], lines[at - 1], *lines[at + 1 :]])


def test_every_flipped_dropped_or_cut_part_is_found_and_its_file_named(box):
    chance = random.Random(1)
    for folder in rich_runs(box):
        verdict = verify_run(folder)
        assert (verdict.faults, verdict.unnamed, verdict.complete) == ([], [], True)
        files = tree(folder)
        assert verdict.files == len(files) - 2 > 10
        for name, data in files.items():
            cases = [*spoilt(data, chance, 1 if "/" in name else 40)]
            for case in cases + [*rearranged(data)] * (name == "events.jsonl"):
                write(folder, {name: case})
                verdict = verify_run(folder)
                assert verdict.integrity == "damaged", (name, case)
                assert any(name in str(fault) for fault in verdict.faults), (name, verdict.faults)
                write(folder, {name: data})
