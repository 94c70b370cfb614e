"""A file name that is not UTF-8 goes from step to step unchanged."""

import os
import sys

import pytest

from support.control import MENDED, WRITER, command, mend, ran, resume, workflow

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "darwin", reason="APFS refuses such names"),
]

NAMES = [os.fsdecode(b"caf\xe8.txt"), os.fsdecode(b"caf\xe9.txt")]


def append_to_each(items, word):
    step = command("add", f'{MENDED} && echo {word} >> "$F"', env={"F": "${item}"}, **WRITER)
    return {"node": "each", "for_each": {"in": items, "steps": [step]}}


def texts(box):
    return {path.name: path.read_text() for path in box.repo.glob("caf*")}


def test_a_name_in_a_commands_output_reaches_the_next_also_on_resume_and_reuse(box):
    box.commit(dict.fromkeys(NAMES, "x\n"))
    box.agent("a", "cat")
    piped = command("piped", 'cat > "$NOTES/piped"', stdin="${steps.list.output.stdout}")
    shown = {"node": "shown", "ask": "Files: ${steps.list.output.stdout}", "agent": "a"}

    def steps(word):
        each = append_to_each("steps.list.output.lines", word)
        return command("list", "LC_ALL=C ls caf*"), piped, shown, each

    workflow(box, *steps("one"), output="${steps.list.output.lines}")
    assert "caf\ufffd.txt" in box.run(code=1).calls["shown"]["result"]["output"]
    assert (box.notes / "piped").read_bytes() == b"caf\xe8.txt\ncaf\xe9.txt\n"
    mend(box)
    ran(box)
    done = resume(box)
    assert ran(box) == ["each/1/add", "each/2/add"]
    assert texts(box) == dict.fromkeys(NAMES, "x\none\n")
    box.cli("runs", "verify", done.id)
    box.cli("runs", "export", done.id, "--redact", "--to", box.notes)

    workflow(box, *steps("two"))
    box.run("--reuse", "last", "--rewind")
    assert ran(box) == ["each/1/add", "each/2/add"]
    assert texts(box) == dict.fromkeys(NAMES, "x\ntwo\n")


def test_a_long_output_with_such_a_name_is_recorded(box):
    workflow(box, command("list", r"seq 20000; printf 'caf\351\n'"))
    assert box.run().output["lines"][-1] == "caf\ufffd"


def test_a_name_among_the_changed_files_reaches_a_command_also_on_resume(box):
    box.files(dict.fromkeys(NAMES, "x\n"))
    values = {"values": {"files": {"source": "git.changed_files"}}}
    workflow(box, append_to_each("value.files", "one"), input=values)
    box.run(code=1)
    mend(box)
    resume(box)
    assert texts(box) == dict.fromkeys(NAMES, "x\none\n")
