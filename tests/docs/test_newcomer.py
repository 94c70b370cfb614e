"""The README's five commands, typed on a terminal with an empty home."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.fakes import valid_answers_cli
from support.terminal import terminal

README = (Path(__file__).parents[2] / "README.md").read_text()
FINDING = {
    "title": "The greeting is curt",
    "file": "hello.txt",
    "severity": "major",
    "ruling": "fix",
    "reason": "It has one word.",
    "action": "Greet the world.",
    "raised_by": ["design"],
}


@pytest.mark.slow
def test_five_commands_and_no_json_lead_to_a_reviewed_and_fixed_change(box):
    block = re.search(r"(?s)## Use it.*?```sh\n(.*?)```", README)[1]
    install, *commands = (shlex.split(line, comments=True) for line in block.splitlines())
    assert (install, len(commands)) == (["pipx", "install", "."], 4)  # tests/install installs it
    valid_answers_cli.install(box, "codex")
    (box.bin / "codex").rename(box.bin / "model")
    box.program(
        "codex",
        """
        [ "$1" = exec ] || exec model "$@"
        model "$@"
        case "$AGISTER_STEP" in correctness|tests|design|judge) exit;; esac
        if grep -q "Greet the world." "$NOTES/$AGISTER_STEP"; then echo world >> hello.txt; fi
        """,
    )
    box.commit({"Makefile": b"test:\n\t@cat hello.txt >> $$NOTES/tested\n"})
    judgement = {"verdict": "revise", "summary": "One thing to fix.", "items": [FINDING]}
    (box.notes / "judgement.json").write_text(json.dumps(judgement))

    del box.env["AGISTER_HOME"]
    screens = []
    for program, *words in commands:
        with terminal(box, 120, *words) as screen:
            assert (program, screen.finish()) == ("agister", 0), screen.raw
            screens.append(screen.shows(r"(?s).*")[0])

    assert not any(re.search(r'"\w+": ', text) for text in screens)
    for text in ("revise", FINDING["title"], "agister runs fix"):
        assert text in screens[2], screens[2]
    assert (box.repo / "hello.txt").read_text() == "hello\nworld\n"
    assert box.note("tested").endswith("hello\nhello\nworld")
    home = box.root / "user/.agister"
    assert (len(list(home.glob("runs/2*"))), (home / "workflows").exists()) == (3, False)
