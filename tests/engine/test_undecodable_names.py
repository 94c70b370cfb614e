"""A file name that is not UTF-8 goes from step to step unchanged, and such a secret is redacted."""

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


def test_a_secret_that_is_not_utf8_is_kept_out_of_the_record(box):
    box.agent("a", 'echo "$DB_PASSWORD" >&2; echo "it is $DB_PASSWORD"')
    workflow(box, command("show", 'echo "$DB_PASSWORD"'), {"ask": "Go.", "agent": "a"})
    done = box.run(env={"DB_PASSWORD": os.fsdecode(b"zzqq\xe9wwee1234")})
    assert done.output.startswith("it is ")
    files = [path for path in done.folder.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"wwee1234" in path.read_bytes()] == []
